"""Rewrites a spin problem in whole numbers, so that no sum of cost changes can drift."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.vectors import aligned_zeros
from solvers.problems.spins.energy import Energy

#: The most spins that are tried without taking stock.
BURST = 64
# With this many units in all weights together, every field and cost fits in 64 bits.
_MOST_UNITS = 2.0**58


class Couplings(NamedTuple):
    """The cost of bits x is `offset + unit·(Σ linear_i·x_i + Σ_{i<j} weight_ij·x_i·x_j)`.

    Spin i's weights are `weights[starts[i] : starts[i + 1]]`: those of its `neighbours` or, if
    there is a `stride`, those of every spin in turn, padded to that length.
    """

    linear: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    stride: int
    unit: float
    offset: float
    reach: int  # more than any weight or any flip's cost change, and exact as a float32
    rounding: float  # how far a cost may be from the float sum of the user's terms

    def narrowest_type(self) -> Any:
        kinds = (np.int8, np.int16, np.int32, np.int64)
        return next(kind for kind in kinds if self.reach <= np.iinfo(kind).max)

    def as_type(self, kind: Any) -> "Couplings":
        return self._replace(linear=self.linear.astype(kind), weights=self.weights.astype(kind))

    def as_rows(self) -> "Couplings":
        size = len(self.linear)
        # The extra cache line keeps the rows from competing for the same few places in the cache.
        stride = size + -size % BURST + 64 // self.weights.itemsize
        starts = np.arange(size + 1) * stride
        weights = aligned_zeros(size * stride + BURST, self.weights.dtype)
        weights[np.repeat(starts[:-1], np.diff(self.starts)) + self.neighbours] = self.weights
        window = np.arange(BURST, dtype=np.uint32)
        return self._replace(starts=starts, neighbours=window, weights=weights, stride=stride)


def couplings_of(energy: Energy) -> Couplings:
    from scipy.sparse import coo_array

    size, rows, columns = energy.size, energy.rows, energy.columns
    unit = _unit_of(energy.values)
    units = np.rint(energy.values / unit).astype(np.int64)
    pair = rows != columns
    linear = np.zeros(size, np.int64)
    np.add.at(linear, rows[~pair], units[~pair])
    rows, columns, units = rows[pair], columns[pair], units[pair]
    if energy.by_parity:  # x xor y = x + y - 2xy
        np.add.at(linear, rows, units)
        np.add.at(linear, columns, units)
        units *= -2
    if energy.on < energy.off:
        linear, units = -linear, -units
    half = coo_array((units, (rows, columns)), shape=(size, size)).tocsr()
    matrix = half + half.T

    # A field is highest with just the positive neighbours set, and lowest with the others.
    highest = linear + matrix.maximum(0).sum(axis=1)
    lowest = linear + matrix.minimum(0).sum(axis=1)
    largest = max(highest.max(), -lowest.min(), np.abs(matrix.data).max(initial=0))
    return Couplings(
        linear,
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.uint32),
        matrix.data,
        0,
        unit * abs(energy.on - energy.off),
        energy.offset + energy.off * float(energy.values.sum()),
        math.ceil(np.nextafter(np.float32(largest), np.float32(np.inf))),
        1e-10 * (float(np.abs(energy.values).sum()) + abs(energy.offset)),
    )


def _unit_of(values: np.ndarray) -> float:
    """The largest number that all values are multiples of, or else one too small to matter."""
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return 1.0
    finest = math.ldexp(1.0, max(math.frexp(sizes.sum() / _MOST_UNITS)[1], -1022))
    binary = finest * int(np.gcd.reduce(np.rint(sizes / finest).astype(np.int64)))
    if (sizes == np.rint(sizes)).all():
        return binary

    # Numbers such as 0.1 and 0.3 have a common unit but for their last bits.
    smallest, parts = float(sizes.min()), 1
    while (unit := smallest / parts) > max(binary / 2, finest, sizes.max() * 2.0**-31):
        multiples = sizes / unit
        strays = multiples[np.abs(multiples - np.rint(multiples)) > 1e-15 * multiples]
        if not len(strays):
            return unit
        if (more := Fraction(strays.min()).limit_denominator(1 << 20).denominator) == 1:
            break
        parts *= more
    return binary
