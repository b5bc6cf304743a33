"""Rewrites a spin problem in whole numbers, so that no sum of cost changes can drift."""

import math
from typing import NamedTuple

import numpy as np

from solvers.problems.spins.energy import Energy
from solvers.problems.spins.units import bears_rounding, finest_unit

#: The most spins that are tried without taking stock.
BURST = 64


class Couplings(NamedTuple):
    """But for a constant, bits x cost `unit·(Σ linear_i·x_i + Σ_{i<j} weight_ij·x_i·x_j)`.

    Spin i's weights are `weights[starts[i] : starts[i + 1]]`, to those of its `neighbours`.
    """

    linear: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    unit: float
    reach: int  # more than any weight or any flip's cost change, and exact as a float32
    burst_reach: int  # the most that a burst can change the cost by
    rounding: float  # how far a change of cost may be from that of the user's terms

    @property
    def degrees(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> np.ndarray:
        """For each weight, its spin."""
        return np.arange(len(self.linear)).repeat(self.degrees)

    def as_type(self, kind: np.dtype) -> "Couplings":
        return self._replace(linear=self.linear.astype(kind), weights=self.weights.astype(kind))


def couplings_of(energy: Energy) -> Couplings:
    """In the narrowest type that holds every field, rounded to 32 bits where that cannot matter."""
    unit, is_exact = finest_unit(energy.values)
    coarse = unit if is_exact else _unit_for_32_bits(energy)
    if coarse > unit and bears_rounding(
        energy.size, energy.rows, energy.columns, energy.values / coarse
    ):
        unit = coarse
    couplings = _in_units(energy, unit)
    return couplings.as_type(np.min_scalar_type(-1 - couplings.reach))


def _unit_for_32_bits(energy: Energy) -> float:
    pair, sizes = energy.rows != energy.columns, np.abs(energy.values)
    ends = np.concatenate([energy.rows, energy.columns[pair]])
    largest = max(np.bincount(ends, np.concatenate([sizes, sizes[pair]])).max(), 2 * sizes.max())
    # Each term that is rounded up may add a unit to a field.
    return float(largest / (2**31 - 2**10 - np.bincount(ends).max()))


def _in_units(energy: Energy, unit: float) -> Couplings:
    size, rows, columns, values = energy[:4]
    multiples = np.rint(values / unit)
    rise, total = abs(energy.on - energy.off), float(np.abs(values).sum()) + abs(energy.offset)
    rounding = rise * float(np.abs(values - multiples * unit).sum())
    if unit % 1 or energy.offset % 1 or total > 2**51:  # sums of floats round as well
        rounding += total * (len(values) + 8) * 2.0**-51

    units = multiples.astype(np.int64) * (1 if energy.on > energy.off else -1)
    pair = rows != columns
    linear = np.zeros(size, np.int64)
    np.add.at(linear, rows[~pair], units[~pair])
    ends = np.concatenate([rows[pair], columns[pair]]), np.concatenate([columns[pair], rows[pair]])
    units = np.concatenate([units[pair]] * 2)
    if energy.by_parity:  # x xor y = x + y - 2xy
        np.add.at(linear, ends[0], units)
        units *= -2
    starts, neighbours, weights = _by_row(size, *ends, units)

    # A field is highest with just the positive neighbours set, and lowest with the others.
    fields = np.zeros(size, np.int64)
    for chosen in (np.maximum(weights, 0), np.minimum(weights, 0)):
        sums = np.concatenate([[0], chosen.cumsum()])[starts]
        fields = np.maximum(fields, np.abs(linear + sums[1:] - sums[:-1]))
    largest = max(fields.max(), np.abs(weights).max(initial=0))
    reach = math.ceil(np.nextafter(np.float32(largest), np.float32(np.inf)))
    sums = np.concatenate([np.zeros(BURST, np.int64), fields.cumsum()])
    burst_reach = int((sums[BURST:] - sums[:-BURST]).max())
    return Couplings(linear, starts, neighbours, weights, unit * rise, reach, burst_reach, rounding)


def _by_row(
    size: int, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compressed rows, with repeats added up. SciPy's take longer to build than a small anneal."""
    places = rows.astype(np.int64) * size + columns
    order = places.argsort()
    places = places[order]
    is_first = np.ones(len(places), np.bool_)
    is_first[1:] = places[1:] != places[:-1]
    sums = np.add.reduceat(values[order], is_first.nonzero()[0])
    places = places[is_first][sums != 0]
    starts = places.searchsorted(np.arange(size + 1) * size)
    return starts, (places % size).astype(np.uint32), sums[sums != 0]
