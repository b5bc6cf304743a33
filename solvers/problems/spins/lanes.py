"""The engine for spins: 64 restarts side by side, or one, with the same results either way.

Spins are tried in order. A spin's state in all lanes is one mask, and its *field* is the cost of
setting its bit, in whole units. Attempts go in *bursts* of up to 64, within which the running
totals are small enough to stay in registers.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiling import compiled, inlined
from solvers.engine.intrinsics import borrow
from solvers.engine.records import RUNNING, Budget, Stretch
from solvers.engine.rng import seeded
from solvers.engine.vectors import aligned_zeros, bit_width, convert, full, load, store, where
from solvers.problems.spins.couplings import ROW_BLOCK, Couplings
from solvers.problems.spins.energy import Energy
from solvers.problems.spins.limits import GOLDEN, KEY_SPAN, SLOTS, Limits

u64 = np.uint64
BURST = 64
_UNREACHABLE = -(2**62)


class Spins(NamedTuple):
    """Arrays over spins. All but the fields hold masks."""

    fields: np.ndarray  # [spin, lane], flat
    bits: np.ndarray
    flipped: np.ndarray  # at the latest attempt
    saved: np.ndarray  # the best state before the current sweep
    marks: np.ndarray  # scratch, left all zero


class Scores(NamedTuple):
    """Arrays over lanes. Costs are in units."""

    cost: np.ndarray
    best: np.ndarray
    best_step: np.ndarray
    goal: np.ndarray  # a cost that may hit the target or end the restart
    accepted: np.ndarray
    climbs: np.ndarray


class Work(NamedTuple):
    spins: Spins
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
        masks, tallies = np.zeros((4, size), u64), np.zeros((6, width), np.int64)
        fields = aligned_zeros((size + ROW_BLOCK) * width, kind)
        spins = Spins(fields, masks[0], masks[1], masks[2], masks[3])
        scores = Scores(tallies[0], tallies[1], tallies[2], tallies[3], tallies[4], tallies[5])
        keys = np.zeros((2, SLOTS), np.uint32)
        largest = aligned_zeros(BURST * width, kind)
        limits = Limits(
            keys[0], keys[1], np.zeros(SLOTS, np.float32), largest, np.zeros(BURST, u64)
        )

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
        for spin in range(size):
            store(fields, spin * width, full(width, couplings.linear[spin], fields))
        cost = full(width, 0, np.int64)
        for spin in range(size):
            field = convert(load(fields, spin * width, width), np.int64)
            cost = where(spins.saved[spin], cost + field, cost)
            self.flip(spins, spin, spins.saved[spin])
        store(scores.cost, 0, cost)
        store(scores.best, 0, cost)
        for lane in range(len(group)):
            group[lane]["cost"] = couplings.offset + couplings.unit * scores.cost[lane]
        return Work(spins, scores, limits)

    def flip(self, spins: Spins, spin: Any, flips: np.uint64) -> None:
        width = bit_width(self.every_lane)
        couplings, fields, weights = self.couplings, spins.fields, self.couplings.weights
        first, end = couplings.starts[spin], couplings.starts[spin + 1]
        clearing, setting = flips & spins.bits[spin], flips & ~spins.bits[spin]
        spins.bits[spin] ^= flips
        if width == 1 and not len(couplings.neighbours):
            for place in range(0, end - first if flips else 0, ROW_BLOCK):
                field, row = load(fields, place, ROW_BLOCK), load(weights, first + place, ROW_BLOCK)
                store(fields, place, field + row if setting else field - row)
            return
        for entry in range(u64(first), u64(end)):
            place, weight = couplings.neighbours[entry] * width, weights[entry]
            field = load(fields, place, width)
            field = where(setting, field + weight, field)
            store(fields, place, where(clearing, field - weight, field))

    def advance(
        self, work: Work, budget: Budget, group: np.ndarray, stretch: Stretch, table: np.ndarray
    ) -> None:
        engine = borrow(self)
        spins, scores, limits = borrow(work)
        width = bit_width(engine.every_lane)
        size, couplings = engine.energy.size, engine.couplings
        running = u64(0)
        for lane in range(len(group)):
            running |= u64(group[lane]["stop"] == RUNNING) << u64(lane)
        # With every lane's goal due for a look, `review` sets the goals.
        running = review(couplings, scores, budget, group, running, running, stretch.first)

        step = level_end = stretch.first
        while step < stretch.last and running:
            if step == level_end:
                row, made = divmod(stretch.offset + step - stretch.first, budget.cool_every)
                level_end = min(step + budget.cool_every - made, stretch.last)
                for slot in range(SLOTS):
                    temperature = table[row, slot % width] / couplings.unit
                    limits.temperatures[slot] = min(temperature, 1e30)
            spin = step % size
            count = min(BURST, level_end - step, size - spin, KEY_SPAN - step % KEY_SPAN)
            limits.draw(budget.acceptance, couplings.reach, step, -(-count * width // SLOTS))
            made, arrived = engine.burst(spins, scores, limits, running, step, spin, count)
            step += made
            if arrived:
                running = review(couplings, scores, budget, group, running, arrived, step)
            if spin + made == size:
                save_best(spins, scores, step - size, size)

        for lane in range(len(group)):
            if running >> u64(lane) & u64(1):
                report(couplings, scores, group[lane], lane, step)

    def burst(
        self,
        spins: Spins,
        scores: Scores,
        limits: Limits,
        running: np.uint64,
        step: int,
        first_spin: int,
        count: int,
    ) -> tuple[int, np.uint64]:
        """Try `count` spins, or fewer if lanes reach their goal. Returns how many, and those."""
        width = bit_width(self.every_lane)
        cost = load(scores.cost, 0, width)
        out_of_reach = -BURST * float(self.couplings.reach)
        goal = load(scores.goal, 0, width) - cost
        floor = np.int64(max(out_of_reach, _UNREACHABLE))
        goal = convert(where(goal < floor, floor, goal), self.sums)
        change = lowest = full(width, 0, self.sums)
        lowest_after = accepted = climbs = full(width, 0, np.int8)

        made, arrived = 0, u64(0)
        while made < count and not arrived:
            spin, slot = u64(first_spin + made), u64(made * width)
            made += 1
            field = load(spins.fields, spin * u64(width), width)
            delta = where(spins.bits[spin], -field, field)
            lazy = limits.lazy[slot // u64(SLOTS)] >> (slot % u64(SLOTS))
            flips = (delta <= load(limits.largest, slot, width)) & ~((delta == 0) & lazy) & running
            spins.flipped[spin] = flips
            if flips:
                self.flip(spins, spin, flips)
                delta = where(flips, delta, 0)
                accepted = where(flips, accepted + 1, accepted)
                climbs = where(0 < delta, climbs + 1, climbs)  # noqa: SIM300
                change = change + convert(delta, self.sums)
                lowest_after = where(change < lowest, made, lowest_after)
                lowest = where(change < lowest, change, lowest)
                arrived = (change <= goal) & running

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
def report(couplings: Couplings, scores: Scores, restart: Any, lane: int, step: int) -> None:
    restart["cost"] = couplings.offset + couplings.unit * scores.cost[lane]
    restart["best"] = couplings.offset + couplings.unit * scores.best[lane]
    restart["best_step"], restart["steps_done"] = scores.best_step[lane], step
    restart["accepted"], restart["climbs"] = scores.accepted[lane], scores.climbs[lane]


@inlined
def review(
    couplings: Couplings,
    scores: Scores,
    budget: Budget,
    group: np.ndarray,
    running: np.uint64,
    due: np.uint64,
    step: int,
) -> np.uint64:
    """Note hits and set new goals in the lanes that are `due`. Returns those that run on."""
    for lane in range(len(group)):
        if not due >> u64(lane) & u64(1):
            continue
        restart = group[lane]
        report(couplings, scores, restart, lane, step)
        if restart["best"] <= budget.hit_cost and restart["hit_step"] < 0:
            restart["hit_step"] = step
        if restart["best"] <= budget.stop_cost:
            running &= ~(u64(1) << u64(lane))
        aim = max(budget.stop_cost, budget.hit_cost if restart["hit_step"] < 0 else -math.inf)
        # Rounding must not hide a hit, and a false alarm only costs another look.
        goal = (aim + couplings.rounding - couplings.offset) / couplings.unit
        goal = min(max(goal, _UNREACHABLE), -_UNREACHABLE)
        scores.goal[lane] = min(math.floor(goal), scores.best[lane] - 1)
    return running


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
