"""The engine for spins: 64 restarts side by side, or one, with the same results either way.

Spins are tried in order, and a spin's state in all lanes is one mask. Attempts go in *bursts* of up
to 64, within which the running totals are small enough to stay in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, inlined, signed
from solvers.engine.intrinsics import borrow
from solvers.engine.records import RUNNING, Budget, Stretch
from solvers.engine.rng import seeded
from solvers.engine.vectors import (
    aligned_zeros,
    bit_width,
    convert,
    count_lanes,
    first_lane,
    full,
    load,
    store,
    where,
)
from solvers.problems.spins.couplings import BURST, Couplings
from solvers.problems.spins.energy import Energy
from solvers.problems.spins.fields import Fields, cleared_fields
from solvers.problems.spins.limits import GOLDEN, KEY_SPAN, SLOTS, Limits
from solvers.problems.spins.scores import UNREACHABLE, Scores

u64 = np.uint64
# A single restart looks so many spins ahead at once, if at most so many of them could flip.
_SCAN, _QUIET = 32, 8


class Spins(NamedTuple):
    """A mask of lanes for each spin."""

    bits: np.ndarray
    flipped: np.ndarray  # at the latest attempt
    saved: np.ndarray  # the best state before the current sweep
    marks: np.ndarray  # scratch, left all zero


class Work(NamedTuple):
    spins: Spins
    fields: Fields
    scores: Scores
    limits: Limits


@compiled
class Lanes(NamedTuple):
    energy: Energy
    couplings: Couplings  # its weights have the type of the fields
    given: np.ndarray  # the bits to start from; empty for a random start
    sums: np.ndarray  # empty, of a type that holds the cost changes of a burst
    every_lane: Any  # a uint64 or a bool, whose type tells the compiler the width
    lanes: int

    def begin(self, group: np.ndarray) -> Work:
        width = bit_width(self.every_lane)
        size, couplings = self.energy.size, self.couplings
        kind = couplings.weights.dtype
        masks, tallies = np.zeros((4, size + BURST), u64), np.zeros((6, width), np.int64)
        spins = Spins(masks[0, :size], masks[1, :size], masks[2, :size], masks[3, :size])
        scores = Scores(tallies[0], tallies[1], tallies[2], tallies[3], tallies[4], tallies[5])
        keys = np.zeros((2, SLOTS), np.uint32)
        largest = aligned_zeros(BURST * width + _SCAN, kind)
        temperatures = aligned_zeros(BURST * width, np.float32)
        limits = Limits(keys[0], keys[1], temperatures, largest, np.zeros(BURST, u64))

        for lane in range(len(group)):
            rng = seeded(group[lane]["seed"])
            phase, key = rng.randrange(KEY_SPAN - 1), rng.randrange(KEY_SPAN - 1)
            for ahead in range(SLOTS // width):
                keys[0, lane + ahead], keys[1, lane + ahead] = phase + ahead * GOLDEN, key
            word = u64(0)
            for spin in range(size):
                word = word >> u64(1) if spin % 64 else rng.bits()
                bit = u64(self.given[spin]) if len(self.given) else word & u64(1)
                spins.saved[spin] |= bit << u64(lane)

        # From all bits clear, flip to the start.
        fields, cost = cleared_fields(couplings, self.every_lane), full(width, 0, np.int64)
        for first in range(0, size, BURST):
            count = min(BURST, size - first)
            origin = fields.open(first, count)
            for spin in range(first, first + count):
                spins.bits[spin] = bits = spins.saved[spin]
                field = load(fields.near, (spin - origin) * width, width)
                cost = cost + convert(where(bits, field, 0), np.int64)
                fields.flip(spin, origin, bits, u64(0))
            fields.close(first, count, spins.bits, spins.bits)
        store(scores.cost, 0, cost)
        store(scores.best, 0, cost)
        for lane in range(len(group)):
            scores.report(couplings, group[lane], lane, 0)
        return Work(spins, fields, scores, limits)

    def advance(
        self, work: Work, budget: Budget, group: np.ndarray, stretch: Stretch, table: np.ndarray
    ) -> None:
        engine = borrow(self)
        work = borrow(work)
        spins, _, scores, limits = work
        width = bit_width(engine.every_lane)
        size, couplings = engine.energy.size, engine.couplings
        running = u64(0)
        for lane, restart in enumerate(group):
            if restart["stop"] == RUNNING and not scores.review(couplings, budget, restart, lane):
                running |= u64(1) << u64(lane)

        step = level_end = stretch.first
        while step < stretch.last and running:
            spin = step % size
            count = min(BURST, stretch.last - step, size - spin, KEY_SPAN - step % KEY_SPAN)
            stride = 0
            if step + count > level_end:
                row, made = divmod(stretch.offset + step - stretch.first, budget.cool_every)
                is_one_level = made + count <= budget.cool_every
                level_end = step + budget.cool_every - made if is_one_level else step
                stride = 0 if is_one_level else SLOTS
                for ahead in range(SLOTS // width if is_one_level else count):
                    scaled = load(table[row], 0, width) / couplings.unit
                    scaled = convert(where(scaled < 1e30, scaled, 1e30), np.float32)
                    store(limits.temperatures, ahead * width, scaled)
                    made += not is_one_level
                    if made == budget.cool_every:
                        row, made = row + 1, 0
            draws = -(-count * width // SLOTS)
            limits.draw(budget.acceptance, couplings.reach, couplings.unit, step, draws, stride)
            made, arrived = engine.burst(work, running, step, spin, count)
            step += made
            while arrived:
                lane = first_lane(arrived)
                arrived &= arrived - u64(1)
                scores.report(couplings, group[lane], lane, step)
                if scores.review(couplings, budget, group[lane], lane):
                    running ^= u64(1) << u64(lane)
            if spin + made == size:
                save_best(spins, scores, step - size, size)

        for lane in range(len(group)):
            if running >> u64(lane) & u64(1):
                scores.report(couplings, group[lane], lane, step)

    def burst(
        self,
        work: Work,
        running: np.uint64,
        step: int,
        first_spin: int,
        count: int,
    ) -> tuple[int, np.uint64]:
        """Try `count` spins, or fewer if lanes reach their goal. Returns how many, and those."""
        width = bit_width(self.every_lane)
        spins, fields, scores, limits = work
        origin = fields.open(first_spin, count)
        cost = load(scores.cost, 0, width)
        goal = load(scores.goal, 0, width) - cost
        floor = np.int64(max(-BURST * float(self.couplings.reach), UNREACHABLE))
        goal = convert(where(goal < floor, floor, goal), self.sums)
        change = lowest = full(width, 0, self.sums)
        lowest_after = accepted = climbs = full(width, 0, np.int8)

        made, arrived = 0, u64(0)
        is_quiet = False
        if width == 1:
            store(spins.flipped, first_spin, full(BURST, 0, u64))
            is_quiet = count_lanes(takers(work, first_spin, 0)) <= _QUIET
        while made < count and not arrived:
            if is_quiet:  # skip the refusals in bulk
                refused = first_lane(takers(work, first_spin, made))
                made = min(made + min(refused, _SCAN), count)
                if refused >= _SCAN or made == count:
                    continue
            spin, slot = u64(first_spin + made), u64(made * width)
            made += 1
            field = load(fields.near, (spin - u64(origin)) * u64(width), width)
            delta = where(spins.bits[spin], -field, field)
            lazy = limits.lazy[slot // u64(SLOTS)] >> (slot % u64(SLOTS))
            flips = (delta <= load(limits.largest, slot, width)) & ~((delta == 0) & lazy) & running
            spins.flipped[spin] = flips
            if flips:
                fields.flip(signed(spin), origin, flips, flips & spins.bits[spin])
                spins.bits[spin] ^= flips
                delta = where(flips, delta, 0)
                accepted = where(flips, accepted + 1, accepted)
                climbs = where(delta <= 0, climbs, climbs + 1)
                change = change + convert(delta, self.sums)
                lowest_after = where(change < lowest, made, lowest_after)
                lowest = where(change < lowest, change, lowest)
                arrived = (change <= goal) & running

        fields.close(first_spin, made, spins.flipped, spins.bits)
        best, low = load(scores.best, 0, width), cost + convert(lowest, np.int64)
        improved = low < best
        if improved:
            low_step = convert(lowest_after, np.int64) + step
            store(scores.best, 0, where(improved, low, best))
            store(scores.best_step, 0, where(improved, low_step, load(scores.best_step, 0, width)))
        store(scores.cost, 0, cost + convert(change, np.int64))
        store(scores.accepted, 0, load(scores.accepted, 0, width) + convert(accepted, np.int64))
        store(scores.climbs, 0, load(scores.climbs, 0, width) + convert(climbs, np.int64))
        return made, arrived

    def finish(self, work: Work, group: np.ndarray) -> None:
        width = bit_width(self.every_lane)
        spins, size = work.spins, self.energy.size
        steps = 0
        for restart in group:
            steps = max(steps, restart["steps_done"])
        save_best(spins, work.scores, steps - steps % size, steps % size)

        costs = np.empty((2, width))
        for which, bits in enumerate((spins.bits, spins.saved)):
            store(costs, which * width, self.energy.of(bits, full(width, 0, np.float64)))
        for lane, restart in enumerate(group):
            final, best = costs[0, lane], costs[1, lane]
            drift = max(abs(restart["cost"] - final), abs(restart["best"] - best))
            restart["drift"] = drift if drift > self.couplings.rounding else 0.0
            restart["cost"], restart["best"] = max(final, best), best

    def best_state(self, work: Work, lane: int) -> np.ndarray:
        saved = work.spins.saved
        bits = np.empty(len(saved), np.int8)
        for spin in range(len(saved)):
            bits[spin] = saved[spin] >> u64(lane) & u64(1)
        return bits


@inlined
def takers(work: Work, first_spin: int, made: int) -> np.uint64:
    """For a single restart: which of the next `_SCAN` spins could flip, as things stand."""
    fields = load(work.fields.near, first_spin + made, _SCAN)
    deltas = where(load(work.spins.bits, first_spin + made, _SCAN) == 0, fields, -fields)
    return deltas <= load(work.limits.largest, made, _SCAN)


@inlined
def save_best(spins: Spins, scores: Scores, sweep_start: int, tried: int) -> None:
    """Save each best state of this sweep, by undoing the flips that came after it."""
    improved = u64(0)
    for lane in range(len(scores.best_step)):
        if scores.best_step[lane] > sweep_start:
            improved |= u64(1) << u64(lane)
            spins.marks[scores.best_step[lane] - sweep_start - 1] |= u64(1) << u64(lane)
    past_best = u64(0)
    for spin in range(len(spins.bits) if improved else 0):
        state = spins.bits[spin] ^ (spins.flipped[spin] & past_best if spin < tried else u64(0))
        spins.saved[spin] ^= (spins.saved[spin] ^ state) & improved
        past_best |= spins.marks[spin]
        spins.marks[spin] = 0
