"""A cache of the values that were last asked for."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, most: int) -> None:
        """It keeps values whose weights add up to `most`, and always the latest."""
        self._room = float(most)
        self._kept: dict[str, tuple[T, float]] = {}

    def get(self, key: str, make: Callable[[], T], weight: float = 1) -> T:
        if key in self._kept:
            self._kept[key] = self._kept.pop(key)
        else:
            while self._kept and self._room < weight:
                self._room += self._kept.pop(next(iter(self._kept)))[1]
            self._kept[key] = make(), weight
            self._room -= weight
        return self._kept[key][0]
