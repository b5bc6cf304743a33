"""Picks the fastest way to run an instance, and builds its engine. All give the same results."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.vectors import aligned_zeros
from solvers.problems.spins.couplings import BURST, Couplings, couplings_of
from solvers.problems.spins.energy import Energy
from solvers.problems.spins.fields import LIST_BLOCK, Lists, Row, Window
from solvers.problems.spins.lanes import Lanes, Spins
from solvers.problems.spins.limits import limits_for
from solvers.problems.spins.scales import working_range
from solvers.problems.spins.totals import Totals

_MOST_LANE_BYTES = 1 << 28
#: Fewer restarts would gain too little to pay for compiling a second kernel.
FEWEST_SIDE_BY_SIDE = 9
# Smaller models gain too little from rows to pay for their kernel.
_SMALLEST_IN_ROWS = 48


class Layout(NamedTuple):
    lanes: int
    as_rows: bool


class Layouts:
    """The weights as each layout wants them, and their temperatures, worked out on first use."""

    def __init__(self, energy: Energy) -> None:
        self.energy = energy
        self._weights: dict[Layout, Any] = {}

    def __reduce__(self) -> tuple[type, tuple[Energy]]:
        return Layouts, (self.energy,)

    @cached_property
    def couplings(self) -> Couplings:
        return couplings_of(self.energy)

    @cached_property
    def working_range(self) -> tuple[float, float] | None:
        return working_range(self.couplings)

    @property
    def most_lanes(self) -> int:
        return self.fastest(64).lanes

    def fastest(self, restarts: int) -> Layout:
        """The rules are fitted to timings with vectors of 256 bits."""
        size, weights = self.energy.size, self.couplings.weights
        degree, field_bytes = len(weights) / size, weights.itemsize
        # With wide fields, 64 lanes take twice as long as 32, and twice the room in the cache.
        for lanes in (64, 32) if restarts > 32 and field_bytes <= 2 else (32,):
            if restarts >= FEWEST_SIDE_BY_SIDE and size * lanes * field_bytes <= _MOST_LANE_BYTES:
                return Layout(lanes, degree > 90 + 0.3 * size)
        return Layout(1, _SMALLEST_IN_ROWS <= size < 24 * degree / max(4, field_bytes))

    def engine(self, layout: Layout, given: np.ndarray) -> Lanes:
        """`given` holds bits to start from: none, one state, or a row for each lane."""
        lanes, size = layout.lanes, self.energy.size
        couplings = self._widened if lanes == 1 else self.couplings
        mask = np.dtype(f"u{max(1, lanes // 8)}")
        every_lane: Any = True if lanes == 1 else ~mask.type(0)
        if given.ndim == 1:
            given = given.astype(mask) * every_lane
        else:
            states = np.zeros((size, 8 * mask.itemsize), np.uint8)
            states[:, : len(given)] = given.T
            given = np.packbits(states, bitorder="little").view(mask)
        zeros = (*np.zeros((6, lanes), np.int64), np.zeros(lanes))
        sums = np.result_type(np.min_scalar_type(-1 - couplings.burst_reach), np.int16)
        return Lanes(
            self.energy,
            couplings,
            given,
            self._followers if lanes == 1 else np.empty(0, np.uint64),
            Spins(*np.zeros((4, size + BURST), mask)),
            self._fields(layout, couplings, every_lane),
            limits_for(couplings, every_lane, lanes),
            Totals._make((*zeros, couplings.unit, couplings.rounding)),
            np.empty(0, np.int64 if lanes == 1 else np.result_type(sums, couplings.weights)),
            every_lane,
            lanes,
        )

    def _fields(self, layout: Layout, couplings: Couplings, every_lane: Any) -> Any:
        lanes, size, kind = layout.lanes, self.energy.size, couplings.weights.dtype
        if layout not in self._weights:
            self._weights[layout] = (
                _square(couplings) if layout.as_rows else _lists(couplings, lanes)
            )
        weights = self._weights[layout]
        if not layout.as_rows:
            near = aligned_zeros((size + BURST) * lanes, kind)
            starts, places, values = weights
            return Lists(near, starts, places, values, LIST_BLOCK if lanes == 1 else 1, every_lane)
        square, stride = weights
        if lanes == 1:
            return Row(aligned_zeros(size + BURST, kind), square, stride, size)
        near, rows = aligned_zeros(BURST * lanes, kind), aligned_zeros(stride * lanes, kind)
        return Window(near, square, stride, size, rows, np.zeros(2 * lanes, np.uint64), every_lane)

    @cached_property
    def _widened(self) -> Couplings:
        """For one restart narrower fields would gain little, and each type is another kernel."""
        return self.couplings.as_type(np.result_type(self.couplings.weights, np.int32))

    @cached_property
    def _followers(self) -> np.ndarray:
        """For each spin, a mask with bit k set if the spin k places on is its neighbour."""
        couplings, size = self.couplings, self.energy.size
        spins = couplings.owners
        distances = couplings.neighbours - spins
        close = (distances > 0) & (distances < BURST)
        masks = np.zeros(size, np.uint64)
        np.add.at(masks, spins[close], np.uint64(1) << distances[close].astype(np.uint64))
        return masks


def _square(couplings: Couplings) -> tuple[np.ndarray, int]:
    """The weights as a flat square matrix, and the length of its padded rows."""
    size = len(couplings.linear)
    # The extra cache line keeps the rows from competing for the same few places in the cache.
    stride = size + -size % BURST + 64 // couplings.weights.itemsize
    weights = aligned_zeros(size * stride + BURST, couplings.weights.dtype)
    weights[couplings.owners * stride + couplings.neighbours] = couplings.weights
    return weights, stride


def _lists(couplings: Couplings, lanes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, places and weights of `Lists`."""
    weights = couplings.weights.astype(np.result_type(couplings.weights, np.int16), copy=False)
    common = weights[:1] if len(weights) and (weights == weights[0]).all() else None
    if lanes > 1:
        places = couplings.neighbours * np.uint32(lanes)
        return couplings.starts, places, weights if common is None else common
    # Whole blocks, and most lists of one length, which spares the processor wrong guesses.
    size, degrees = len(couplings.linear), couplings.degrees
    usual = min(np.sort(degrees)[size * 4 // 5], len(weights) // size + 8)
    lengths = -(-np.maximum(degrees, usual) // LIST_BLOCK) * LIST_BLOCK
    starts = np.concatenate([[0], lengths.cumsum()])
    # The padding goes to fields beyond the last, to each in turn so that none is waited for.
    places = (np.arange(starts[-1], dtype=np.uint32) % BURST) + np.uint32(size)
    weights = np.zeros(starts[-1], couplings.weights.dtype)
    filled = (starts - couplings.starts)[:-1].repeat(degrees) + np.arange(len(couplings.weights))
    places[filled], weights[filled] = couplings.neighbours, couplings.weights
    return starts, places, weights if common is None else common
