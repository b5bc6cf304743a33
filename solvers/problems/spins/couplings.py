"""Rewrites a spin problem in whole numbers, so that no sum of cost changes can drift."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.vectors import aligned_zeros
from solvers.problems.spins.energy import Energy

#: A dense row is padded to a multiple of this, and updated so many fields at a time.
ROW_BLOCK = 16
_DENSE_FROM = 1 / 8
# With this many units in all weights together, every field and cost fits in 64 bits.
_MOST_UNITS = 2.0**58


class Couplings(NamedTuple):
    """The cost of bits x is `offset + unit·(Σ linear_i·x_i + Σ_{i<j} weight_ij·x_i·x_j)`.

    Spin i's weights are `weights[starts[i] : starts[i + 1]]`: those of its `neighbours` or, if
    there is no such list, those of every spin in turn.
    """

    linear: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    unit: float
    offset: float
    reach: int  # more than any weight or any flip's cost change, and exact as a float32
    rounding: float  # how far a cost may be from the float sum of the user's terms

    def narrowest_type(self) -> Any:
        kinds = (np.int8, np.int16, np.int32, np.int64)
        return next(kind for kind in kinds if self.reach <= np.iinfo(kind).max)

    def as_type(self, kind: Any) -> "Couplings":
        return self._replace(linear=self.linear.astype(kind), weights=self.weights.astype(kind))

    def is_dense(self) -> bool:
        return len(self.neighbours) >= _DENSE_FROM * len(self.linear) * self._row_length()

    def as_rows(self) -> "Couplings":
        size, length = len(self.linear), self._row_length()
        starts = np.arange(size + 1) * length
        weights = aligned_zeros(size * length, self.weights.dtype)
        weights[np.repeat(starts[:-1], np.diff(self.starts)) + self.neighbours] = self.weights
        return self._replace(starts=starts, neighbours=np.empty(0, np.uint32), weights=weights)

    def _row_length(self) -> int:
        return len(self.linear) + -len(self.linear) % ROW_BLOCK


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
    exact = finest * int(np.gcd.reduce(np.rint(sizes / finest).astype(np.int64)))
    # Decimals such as 0.1 and 0.3 have a common unit but for rounding. Euclid's algorithm finds it.
    unit = smallest = float(sizes.min())
    while unit > exact and unit > smallest * 2.0**-20 and unit > sizes.max() * 2.0**-31:
        misses = np.abs(sizes - np.rint(sizes / unit) * unit)
        strays = np.flatnonzero(misses > 1e-15 * sizes)
        if not len(strays):
            return unit
        remainder = float(misses[strays[sizes[strays].argmin()]])
        if remainder < smallest * 2.0**-20:
            break
        unit = smallest / round(smallest / remainder)
    return exact
