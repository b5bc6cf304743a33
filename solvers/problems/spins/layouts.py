"""Picks the fastest way to run an instance. All ways give the same results."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from solvers.problems.spins.couplings import Couplings, couplings_of
from solvers.problems.spins.energy import Energy
from solvers.problems.spins.lanes import Lanes
from solvers.problems.spins.limits import SLOTS

_MOST_LANE_BYTES = 1 << 28
# Fewer would gain too little to pay for compiling a second kernel.
_FEWEST_SIDE_BY_SIDE = 9


class Layout(NamedTuple):
    lanes: int
    as_rows: bool


class Layouts:
    """The weights as each layout wants them, worked out on first use."""

    def __init__(self, energy: Energy) -> None:
        self.energy = energy
        self._laid_out: dict[Layout, Couplings] = {}

    def __reduce__(self) -> tuple[type, tuple[Energy]]:
        return Layouts, (self.energy,)

    @cached_property
    def couplings(self) -> Couplings:
        couplings = couplings_of(self.energy)
        return couplings.as_type(couplings.narrowest_type())

    @property
    def most_lanes(self) -> int:
        return self.fastest(SLOTS).lanes

    def fastest(self, restarts: int) -> Layout:
        size, weights = self.energy.size, self.couplings.weights
        degree, field_bytes = len(weights) / size, weights.itemsize
        count = min(restarts, SLOTS)
        # Nanoseconds for an attempt in each of the restarts, fitted to timings with AVX-512.
        times = {
            Layout(1, False): count * (4.7 + 0.05 * degree),
            Layout(1, True): count * (3.5 + 0.003 * size * max(4, field_bytes)),
        }
        if count >= _FEWEST_SIDE_BY_SIDE and size * SLOTS * field_bytes <= _MOST_LANE_BYTES:
            times[Layout(SLOTS, False)] = 28 + field_bytes * (3 + 0.38 * degree)
            times[Layout(SLOTS, True)] = 65 + 9 * field_bytes + size * (0.1 + 0.04 * field_bytes)
        return min(times, key=times.__getitem__)

    def engine(self, layout: Layout, given: np.ndarray) -> Lanes:
        if layout not in self._laid_out:
            couplings = self.couplings
            if layout.lanes == 1:  # narrower fields would gain little, and each is another kernel
                couplings = couplings.as_type(np.promote_types(couplings.weights.dtype, np.int32))
            self._laid_out[layout] = couplings.as_rows() if layout.as_rows else couplings
        couplings = self._laid_out[layout]
        sums = np.empty(0, f"i{min(8, 2 * couplings.weights.itemsize)}")
        every_lane = True if layout.lanes == 1 else ~np.uint64(0)
        return Lanes(self.energy, couplings, given, sums, every_lane, layout.lanes)
