"""Keeps each spin's *field*, the cost of setting its bit, up to date as its neighbours flip.

In a sparse model a flip goes to all neighbours in all lanes at once. In a dense one that would
mostly add zeros, so each lane has a row of fields to itself. Side by side, the lanes then work on a
*window* that holds the fields of one burst, and the rows catch up when it closes, from weights that
are in the cache for all of them.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, inlined, signed
from solvers.engine.vectors import (
    aligned_zeros,
    bit_width,
    count_lanes,
    first_lane,
    full,
    load,
    settled,
    store,
    where,
)
from solvers.problems.spins.couplings import BURST, Couplings

u64 = np.uint64
_ROW_BLOCK = 16


@compiled
class Fields(NamedTuple):
    couplings: Couplings
    near: np.ndarray  # [spin, lane], flat: of all spins, or of those in the window
    rows: np.ndarray  # [lane, spin], flat; empty without a window
    notes: np.ndarray  # scratch, two words for each lane
    every_lane: Any

    def open(self, first: int, count: int) -> int:
        """Prepare for a burst over these spins. Returns the spin that `near` starts with."""
        width, stride = bit_width(self.every_lane), self.couplings.stride
        if width == 1 or not stride:
            return 0
        for lane in range(width):
            for place in range(count):
                self.near[u64(place * width + lane)] = self.rows[u64(lane * stride + first + place)]
        return first

    def flip(self, spin: int, origin: int, flips: np.uint64, clearing: np.uint64) -> None:
        """Flip `spin` in some lanes, among which `clearing` are those where it was set."""
        width = bit_width(self.every_lane)
        couplings, near, weights = self.couplings, self.near, self.couplings.weights
        first, end, shift = couplings.starts[u64(spin)], couplings.starts[u64(spin + 1)], 0
        if couplings.stride and width == 1:
            for place in range(0, len(couplings.linear) if flips else 0, _ROW_BLOCK):
                field, row = load(near, place, _ROW_BLOCK), load(weights, first + place, _ROW_BLOCK)
                store(near, place, field - row if clearing else field + row)
            return
        if couplings.stride:  # only the spins that are still to come in this window
            first, end, shift = spin - origin + 1, BURST, first + origin
        neighbours, entries = couplings.neighbours, range(u64(first), u64(end))

        if width == 1 or 2 * count_lanes(flips) <= weights.itemsize:
            while flips:
                lane = u64(first_lane(flips))
                flips &= flips - u64(1)
                sign = 1 - 2 * signed(clearing >> lane & u64(1))
                for entry in entries:
                    near[neighbours[entry] * u64(width) + lane] += (
                        sign * weights[entry + u64(shift)]
                    )
            return
        # With all bits set in `negate`, (w ^ negate) - negate is -w.
        change = settled(where(flips, -1, full(width, 0, near)))
        negate = settled(where(clearing, -1, full(width, 0, near)))
        for entry in entries:
            place = neighbours[entry] * width
            weight = ((negate ^ weights[entry + u64(shift)]) & change) - negate
            store(near, place, load(near, place, width) + weight)

    def close(self, first: int, count: int, flipped: np.ndarray, bits: np.ndarray) -> None:
        """End a burst, given the masks of each spin's flips and of its bits after them."""
        width, stride = bit_width(self.every_lane), self.couplings.stride
        if width == 1 or not stride:
            return
        moved = full(width, 0, u64)  # in each lane, a bit for each spin of the burst
        cleared, busy = moved, u64(0)
        for place in range(count):
            flips = flipped[first + place]
            if flips:
                bit = u64(1) << u64(place)
                moved = where(flips, moved ^ bit, moved)
                cleared = where(flips & ~bits[first + place], cleared ^ bit, cleared)
                busy |= flips
        store(self.notes, 0, moved)
        store(self.notes, width, cleared)

        weights = self.couplings.weights
        for column in range(0, len(self.couplings.linear) if busy else 0, BURST):
            lanes = busy
            while lanes:
                lane = first_lane(lanes)
                lanes &= lanes - u64(1)
                places, negative = self.notes[lane], self.notes[width + lane]
                sums = load(self.rows, lane * stride + column, BURST) + count_lanes(negative)
                while places:
                    place = first_lane(places)
                    places &= places - u64(1)
                    row = load(weights, (first + place) * stride + column, BURST)
                    sums = sums + (row ^ -signed(negative >> u64(place) & u64(1)))
                store(self.rows, lane * stride + column, sums)


@inlined
def cleared_fields(couplings: Couplings, every_lane: Any) -> Fields:
    """The fields when no bit is set."""
    width = bit_width(every_lane)
    linear, stride = couplings.linear, couplings.stride
    has_window = width > 1 and stride > 0
    near = aligned_zeros((BURST if has_window else len(linear) + BURST) * width, linear.dtype)
    rows = aligned_zeros(stride * width if has_window else 0, linear.dtype)
    for spin in range(len(linear)):
        if has_window:
            for lane in range(width):
                rows[lane * stride + spin] = linear[spin]
        else:
            store(near, spin * width, full(width, linear[spin], near))
    return Fields(couplings, near, rows, np.zeros(2 * width, u64), every_lane)
