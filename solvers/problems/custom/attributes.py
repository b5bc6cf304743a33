"""Puts an object's attributes back as they were, however deep a change went."""

from collections.abc import MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from typing import Any

import numpy as np

from solvers.engine.fingerprint import GENERATORS, content_digest, reachable
from solvers.usercode.copies import duplicate

_CONTAINERS = (MutableMapping, MutableSequence, MutableSet, np.ndarray)


class Attributes:
    """Copies are made once. Comparing with them is far quicker than copying a large table again."""

    def __init__(self, subject: Any, left_out: str) -> None:
        self._subject, self._left_out = subject, left_out
        self._values: dict[str, Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Attributes, (self._subject, self._left_out)

    def restore(self, with_class: bool = True) -> None:
        """`with_class` also gives the object copies of its class's containers, to work on."""
        values = self._values = self._first_values() if self._values is None else self._values
        memo, changed = self._shared.copy(), []
        for name, original in self._originals.items():
            if name in values and _is_equal(values[name], original):
                memo[id(original)] = values[name]
            else:
                changed.append(name)
        values |= {name: duplicate(self._originals[name], memo) for name in changed}
        # Attributes are quicker to reach in a dict that was built entry by entry.
        kept = {name: value for name, value in values.items() if with_class or name in self._own}
        object.__setattr__(self._subject, "__dict__", kept)

    def _first_values(self) -> dict[str, Any]:
        subject = self._subject
        of_class = {
            name: value
            for cls in reversed(type(subject).__mro__)
            for name, value in vars(cls).items()
            if isinstance(value, _CONTAINERS) and not name.startswith("__")
        }
        # Generators are seeded in place, and bound methods must go on belonging to the subject.
        generators = [one for one in reachable(subject) if isinstance(one, GENERATORS)]
        self._shared = {id(one): one for one in [subject, *generators]}
        self._own = set(vars(subject))
        self._originals: dict[str, Any] = {}
        memo = self._shared.copy()
        for name, value in (of_class | vars(subject)).items():
            with suppress(TypeError):  # a lock or an open file
                if name != self._left_out and (original := duplicate(value, memo)) is not value:
                    self._originals[name] = original
        return vars(subject).copy()


def _is_equal(one: Any, other: Any) -> bool:
    if type(one) is np.ndarray and not one.dtype.hasobject:
        return np.array_equal(one, other, equal_nan=one.dtype.kind == "f")
    with suppress(Exception):  # as of a list of arrays
        if type(one) in (list, dict, set, tuple) and one == other:
            return True
    return callable(one) or content_digest(one) == content_digest(other)
