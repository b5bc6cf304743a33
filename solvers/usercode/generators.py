"""Makes every source of chance in plain Python code follow the restart's seed."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from solvers.engine.fingerprint import GENERATORS, reachable
from solvers.usercode.pickler import global_generators


class PlainRng(random.Random):
    """A `random.Random` with quicker whole numbers, and all that the compiled generator has."""

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        if stop is None and 0 < start < 2**32:
            return int(self.random() * start)
        return super().randrange(start, stop, step)

    def randint(self, a: int, b: int) -> int:
        if 0 <= b - a < 2**32:
            return a + int(self.random() * (b - a + 1))
        return super().randint(a, b)

    def bits(self) -> int:
        return self.getrandbits(64)

    def cauchy(self) -> float:
        return math.tan(math.pi * (self.random() - 0.5))


class Generators:
    """The two global generators, and those in the attributes and globals of `subject`."""

    def __init__(self, subject: Any) -> None:
        found = (value for value in reachable(subject) if isinstance(value, GENERATORS))
        members = dict.fromkeys([*global_generators(), *found])
        self._members = [one for one in members if not isinstance(one, random.SystemRandom)]

    def seed(self, seed: int) -> None:
        for stream, member in enumerate(self._members, 1):
            if isinstance(member, random.Random):
                member.seed(stream << 64 | seed)
            elif isinstance(member, np.random.RandomState):
                member.seed([stream, *divmod(seed, 2**32)])
            else:
                member.bit_generator.state = type(member.bit_generator)([stream, seed]).state

    @contextmanager
    def preserved(self) -> Iterator[None]:
        """Hand the generators back as they were: the caller's own draws must not repeat."""
        states = [_state(member) for member in self._members]
        try:
            yield
        finally:
            for member, state in zip(self._members, states, strict=True):
                _restore(member, state)


def _state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.bit_generator.state


def _restore(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.bit_generator.state = state
