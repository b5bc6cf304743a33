"""Random numbers for compiled problems, and the seed of each restart."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from solvers.engine.compiler import compiled, inlined

u64 = np.uint64


def restart_seeds(seed: int, restarts: np.ndarray) -> np.ndarray:
    """The seeds of these restart numbers. Restart 0 has `seed` itself, so any can be repeated.

    They have 53 bits, which survive a trip through a float.
    """
    stride = u64(0x13C6EF372FE94F)  # odd, and 2^53 over the golden ratio
    return ((u64(seed) + restarts.astype(u64) * stride) % u64(2**53)).astype(np.int64)


@compiled
class Rng(NamedTuple):
    """The SFC64 generator, with the method names of `random.Random`."""

    words: np.ndarray

    def bits(self) -> np.uint64:
        """64 random bits."""
        words = self.words
        a, b, c, counter = words[0], words[1], words[2], words[3]
        result = a + b + counter
        words[0] = b ^ (b >> u64(11))
        words[1] = c + (c << u64(3))
        words[2] = ((c << u64(24)) | (c >> u64(40))) + result
        words[3] = counter + u64(1)
        return result

    def random(self) -> float:
        """Uniform on (0, 1), both ends excluded."""
        return (np.int64(self.bits() >> u64(12)) + 0.5) * 2.0**-52

    def randrange(self, stop: int) -> int:
        """A whole number from 0 to `stop` - 1, for `stop` below 2^32."""
        return below(self.bits(), stop)

    def randint(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + self.randrange(high - low + 1)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def gauss(self, mean: float, deviation: float) -> float:
        radius = math.sqrt(-2.0 * math.log(self.random()))
        return mean + deviation * radius * math.cos(2.0 * math.pi * self.random())

    def cauchy(self) -> float:
        """Standard Cauchy."""
        return math.tan(math.pi * (self.random() - 0.5))

    def shuffle(self, items: np.ndarray) -> None:
        for last in range(len(items) - 1, 0, -1):
            other = self.randrange(last + 1)
            items[last], items[other] = items[other], items[last]


@inlined
def below(bits: np.uint64, stop: int) -> Any:
    """Map the upper 32 of `bits` to 0 .. `stop` - 1, which leaves the lower 32 for other uses."""
    return np.int64(((bits >> u64(32)) * u64(stop)) >> u64(32))


@inlined
def seeded(seed: int) -> Rng:
    rng = Rng(np.empty(4, u64))
    rng.words[0] = rng.words[1] = rng.words[2] = seed
    rng.words[3] = 1
    for _ in range(16):  # neighbouring seeds are unrelated after about twelve rounds
        rng.bits()
    return rng


def generator(problem: Any, seed: int) -> Any:
    """The random generator of one restart. A plain-Python problem supplies its own."""
    return problem.generator(int(seed))


overload(generator)(lambda problem, seed: lambda problem, seed: seeded(seed))
