"""Keeps each spin's *field*, the cost of setting its bit, up to date as its neighbours flip.

Each class is one way to lay the fields out, and has these methods:

- `put(spin, field)` sets a spin's field in all lanes;
- `open(first, count)` begins a burst over these spins, and returns the spin that `near` starts at;
- `flip(spin, origin, moves, sets)` flips it. The vector `moves` is -1 in the lanes that flip,
  `sets` is -1 in those where the bit was set, and both are otherwise 0;
- `close(first, count, flipped, bits)` ends the burst, given each spin's flips and bits after it.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, inlined, signed
from solvers.engine.vectors import (
    bit_width,
    count_lanes,
    first_lane,
    full,
    load,
    paired,
    settled,
    store,
    unpaired,
    where,
)
from solvers.problems.spins.couplings import BURST

u64 = np.uint64
LIST_BLOCK, _ROW_BLOCK = 4, 32


@compiled
class Lists(NamedTuple):
    """For sparse models: a flip goes to each neighbour in all lanes at once."""

    near: np.ndarray  # [spin, lane], flat
    starts: np.ndarray
    places: np.ndarray  # in `near`, of each neighbour
    weights: np.ndarray  # of at least 16 bits; only one if all are alike
    #: Entries per round of the loop: `LIST_BLOCK` for one restart, and otherwise 1. Were it a
    #: constant, the compiler would unroll the loop, into more branches that cannot be predicted.
    block: int
    every_lane: Any

    def put(self, spin: int, field: Any) -> None:
        store(self.near, spin * bit_width(self.every_lane), field)

    def open(self, first: int, count: int) -> int:
        return 0

    def flip(self, spin: np.uint64, origin: int, moves: Any, sets: Any) -> None:
        near, starts, places, weights, block, every_lane = self
        width = bit_width(every_lane)
        entry, end = u64(starts[spin]), u64(starts[spin + u64(1)])
        signs, ahead = _signs(moves, sets), u64(LIST_BLOCK if width == 1 else 1)
        if len(weights) == 1:
            weight = weights[0]
            while entry < end:
                for turn in range(ahead):
                    place = places[entry + turn]
                    store(near, place, _added(load(near, place, width), weight, signs))
                entry += u64(block)
        while entry < end:
            for turn in range(ahead):
                place, weight = places[entry + turn], weights[entry + turn]
                store(near, place, _added(load(near, place, width), weight, signs))
            entry += u64(block)

    def close(self, first: int, count: int, flipped: np.ndarray, bits: np.ndarray) -> None:
        pass


@compiled
class Row(NamedTuple):
    """For one restart of a dense model: a flip adds a whole row of weights."""

    near: np.ndarray
    weights: np.ndarray  # [spin, spin], flat, with rows padded to `stride`
    stride: int
    size: int

    def put(self, spin: int, field: Any) -> None:
        store(self.near, spin, field)

    def open(self, first: int, count: int) -> int:
        return 0

    def flip(self, spin: np.uint64, origin: int, moves: Any, sets: Any) -> None:
        near, weights, stride, size = self
        first, negate = signed(spin) * stride, -signed(sets < 0)
        for place in range(0, size, _ROW_BLOCK):
            row = (load(weights, first + place, _ROW_BLOCK) ^ negate) - negate
            store(near, place, load(near, place, _ROW_BLOCK) + row)

    def close(self, first: int, count: int, flipped: np.ndarray, bits: np.ndarray) -> None:
        pass


@compiled
class Window(NamedTuple):
    """For many restarts of a dense model, where `Lists` would mostly add zeros.

    Each lane has a row of fields to itself. The lanes work on a window that holds the fields of one
    burst, and the rows catch up when it closes, from weights that are in the cache for all of them.
    """

    near: np.ndarray  # [place in the window, lane], flat
    weights: np.ndarray  # as in `Row`
    stride: int
    size: int
    rows: np.ndarray  # [lane, spin], flat
    notes: np.ndarray  # scratch, two words for each lane
    every_lane: Any

    def put(self, spin: int, field: Any) -> None:
        store(self.near, 0, field)
        for lane in range(bit_width(self.every_lane)):
            self.rows[u64(lane * self.stride + spin)] = self.near[lane]

    def open(self, first: int, count: int) -> int:
        near, _, stride, _, rows, _, every_lane = self
        width = bit_width(every_lane)
        for lane in range(width):
            for place in range(count):
                near[u64(place * width + lane)] = rows[u64(lane * stride + first + place)]
        return first

    def flip(self, spin: np.uint64, origin: int, moves: Any, sets: Any) -> None:
        near, weights, stride, _, _, _, every_lane = self
        width = bit_width(every_lane)
        first, signs = u64(signed(spin) * stride + origin), _signs(moves, sets)
        for place in range(u64(signed(spin) - origin + 1), u64(BURST)):  # those still to come
            field = load(near, place * u64(width), width)
            store(near, place * u64(width), _added(field, weights[first + place], signs))

    def close(self, first: int, count: int, flipped: np.ndarray, bits: np.ndarray) -> None:
        _, weights, stride, size, rows, notes, every_lane = self
        width = bit_width(every_lane)
        moved = full(width, 0, u64)  # in each lane, a bit for each spin of the burst
        cleared, busy = moved, u64(0)
        for place in range(count):
            flips = u64(flipped[first + place])
            if flips:
                bit = u64(1) << u64(place)
                moved = where(flips, moved ^ bit, moved)
                cleared = where(flips & ~u64(bits[first + place]), cleared ^ bit, cleared)
                busy |= flips
        store(notes, 0, moved)
        store(notes, width, cleared)

        for column in range(0, size if busy else 0, BURST):
            lanes = busy
            while lanes:
                lane = first_lane(lanes)
                lanes &= lanes - u64(1)
                places, negative = notes[lane], notes[width + lane]
                sums = load(rows, lane * stride + column, BURST) + count_lanes(negative)
                while places:
                    place = first_lane(places)
                    places &= places - u64(1)
                    row = load(weights, (first + place) * stride + column, BURST)
                    sums = sums + (row ^ -signed(negative >> u64(place) & u64(1)))
                store(rows, lane * stride + column, sums)


@inlined
def bias_of(near: np.ndarray) -> int:
    """Fields of 8 bits are kept 128 higher, unsigned, so that none carries into the next."""
    return -128 if bit_width(near[0]) == 8 else 0


@inlined
def _signs(moves: Any, sets: Any) -> tuple[Any, Any, Any]:
    """What a flip multiplies the weights by, and -1 where that is not 0, and where negative."""
    clears = settled(moves & sets)
    return settled(paired(-moves) - paired(-clears) - paired(-clears)), moves, clears


@inlined
def _added(field: Any, weight: Any, signs: tuple[Any, Any, Any]) -> Any:
    """Few processors multiply vectors of 8 or 64 bits."""
    factors, moves, clears = signs
    if bit_width(weight) < 64:
        return unpaired(paired(field) + factors * weight, field)
    # With all bits set in c, (w ^ c) - c is -w.
    return field + ((clears ^ weight) & moves) - clears
