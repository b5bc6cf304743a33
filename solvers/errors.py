"""The error that users can mend themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class OwnCodeError(InputError):
    """A mistake in a user's schedule, temperature rule or acceptance rule."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is not known, and suggest the nearest one."""
    choices = list(dict.fromkeys(known))
    typed = str(name).lower()
    jumbled = [choice for choice in choices if sorted(choice) == sorted(typed)]
    nearest = jumbled or get_close_matches(typed, choices, n=1, cutoff=0.7)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"unknown {what} {name!r}. {hint}Choose from: {', '.join(choices) or '(none)'}"
