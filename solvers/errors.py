"""The error that users can mend themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is not known, and suggest the nearest one."""
    choices = list(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"unknown {what} {name!r}. {hint}Choose from: {', '.join(choices) or '(none)'}"
