"""The engine for spins: up to 64 restarts side by side, or one, with the same results either way.

Spins are tried in order, and a spin's state in all lanes is one mask. Attempts go in *bursts* of up
to 64, within which the running totals are small enough to stay in registers.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, inlined, uncounted
from solvers.engine.records import RUNNING, Budget, Stretch
from solvers.engine.vectors import bit_width, convert, first_lane, full, load, settled, store, where
from solvers.problems.spins.couplings import BURST, Couplings
from solvers.problems.spins.energy import Energy
from solvers.problems.spins.fields import bias_of
from solvers.problems.spins.limits import KEY_SPAN, Limits, mixed, row_length
from solvers.problems.spins.totals import Totals

u64 = np.uint64
_BLOCK = 16  # masks that are saved at a time


class Spins(NamedTuple):
    """A mask of lanes for each spin, and then padding."""

    bits: np.ndarray
    flipped: np.ndarray  # at the latest attempt
    saved: np.ndarray  # the best state before the current sweep
    marks: np.ndarray  # scratch, left all zero


@compiled
class Lanes(NamedTuple):
    """It holds its working data, so each thread needs an engine of its own."""

    energy: Energy
    couplings: Couplings  # its weights have the type of the fields
    given: np.ndarray  # masks to start from; empty for random starts
    #: For one restart: bit k of a spin's mask is set if the spin k places on is its neighbour.
    followers: np.ndarray
    spins: Spins
    fields: Any
    limits: Limits
    totals: Totals
    sums: np.ndarray  # empty, of a type that holds the cost changes of a burst
    every_lane: Any  # an unsigned number or a bool, whose type tells the compiler the width
    lanes: int

    @uncounted
    def begin(self, group: np.ndarray) -> int:
        energy, couplings, given, _, spins, fields, limits, totals, _, every_lane, _ = self
        width = bit_width(every_lane)
        bits = spins.bits
        limits.assign(group)
        for spin in range(energy.size):
            bits[spin] = given[spin] if len(given) else 0
        for lane in range(0 if len(given) else len(group)):
            key, word = mixed(~u64(group[lane]["seed"])), u64(0)
            for spin in range(energy.size):
                word = word >> u64(1) if spin % 64 else mixed(key + u64(spin))
                bits[spin] |= (word & u64(1)) << u64(lane)

        for spin in range(energy.size):
            spins.saved[spin] = bits[spin]
            field = full(width, couplings.linear[spin] ^ bias_of(fields.near), fields.near)
            for entry in range(u64(couplings.starts[spin]), u64(couplings.starts[spin + 1])):
                is_set = u64(bits[couplings.neighbours[entry]])
                field = where(is_set, field + couplings.weights[entry], field)
            fields.put(spin, field)
        store(totals.origin, 0, energy.of(bits, 0, full(width, 0, np.float64)))
        for lane in range(len(group)):
            totals.cost[lane] = totals.best[lane] = totals.best_step[lane] = 0
            totals.accepted[lane] = totals.climbs[lane] = 0
            totals.report(group[lane], lane, 0)
        return 0

    @uncounted
    def advance(
        self, work: int, budget: Budget, group: np.ndarray, stretch: Stretch, table: np.ndarray
    ) -> None:
        energy, totals, size = self.energy, self.totals, self.energy.size
        running, has_goal = u64(0), budget.hit_cost > -np.inf or budget.stop_cost > -np.inf
        for lane in range(len(group)):
            restart = group[lane]
            if restart["stop"] == RUNNING and not (
                has_goal and totals.review(budget, restart, lane)
            ):
                running |= u64(1) << u64(lane)

        step = drawn_from = drawn_to = stretch.first
        spin = step % size
        while step < stretch.last and running:
            if step == drawn_to:
                count = min(stretch.last - step, KEY_SPAN - step % KEY_SPAN)
                count = count if count < BURST else BURST
                drawn_from, drawn_to = step, step + count
                offset = stretch.offset + step - stretch.first
                self.limits.draw(budget, len(group), step, count, table, offset)
            count = min(drawn_to - step, size - spin)
            aiming = running if has_goal else u64(0)
            made, arrived = self.burst(running, aiming, step, spin, step - drawn_from, count)
            step, spin = step + made, spin + made
            while arrived:
                lane = first_lane(arrived)
                arrived &= arrived - u64(1)
                if totals.rounding:  # only the user's own weights can tell whether this is a hit
                    exact = energy.of(self.spins.bits, lane, full(1, 0, np.float64))
                    store(totals.origin, lane, exact)
                    totals.cost[lane] = totals.best[lane] = 0
                totals.report(group[lane], lane, step)
                if totals.review(budget, group[lane], lane):
                    running ^= u64(1) << u64(lane)
            if spin == size:
                _save_best(self.spins, totals.best_step, len(group), step - size, size, size)
                spin = 0

        for lane in range(len(group)):
            if running >> u64(lane) & u64(1):
                totals.report(group[lane], lane, step)

    def burst(
        self, running: np.uint64, aiming: np.uint64, step: int, first: int, turn: int, count: int
    ) -> tuple[int, np.uint64]:
        """Try `count` spins from `first` on, with the draws from `turn` on.

        Leaves off if `aiming` lanes reach their goal. Returns the spins tried, and those lanes.
        """
        _, couplings, _, followers, spins, fields, limits, totals, sums, every_lane, _ = self
        width = bit_width(every_lane)
        bits, flipped, near, bias = spins.bits, spins.flipped, fields.near, bias_of(fields.near)
        origin = fields.open(first, count)
        change = lowest = goal = full(width, 0, sums)
        if aiming:
            way = load(totals.goal, 0, width) - load(totals.cost, 0, width)
            aiming, goal = (-couplings.burst_reach <= way) & aiming, convert(way, sums)
        lowest_after = accepted = climbs = zeros = full(width, 0, near)
        alive = settled(where(running, -1, zeros))

        hopeful = within = ~u64(0) >> u64(BURST - count)
        if width == 1:  # pass over the refusals in bulk
            store(flipped, first, where(within, 0, load(flipped, first, BURST)))
            ahead = load(near, first, BURST)
            deltas = where(load(bits, first, BURST) == 0, ahead, -ahead)
            hopeful &= deltas <= load(limits.largest, turn, BURST)
        place, arrived = -1, u64(0)
        while hopeful if width == 1 else place + 1 < count:
            place = first_lane(hopeful) if width == 1 else place + 1
            hopeful &= hopeful - u64(1)
            spin, slot = u64(first + place), u64((turn + place) * row_length(width))
            was_set = u64(bits[spin])
            sets = settled(where(was_set, -1, zeros))
            field = load(near, (spin - u64(origin)) * u64(width), width) ^ bias
            delta = (field ^ sets) - sets
            # Spins in a fixed order that always took a free flip could circle for ever.
            willing = where((field | limits.keen_at(slot)) == 0, 0, alive)
            moves = settled(where(delta <= load(limits.largest, slot, width), willing, 0))
            flipped[spin] = flips = moves < 0
            if not flips:
                continue
            fields.flip(spin, origin, moves, sets)
            bits[spin] = was_set ^ flips
            if width == 1:
                hopeful |= followers[spin] << u64(place) & within
            delta = delta & moves
            accepted, climbs = accepted - moves, where(delta <= 0, climbs, climbs + 1)
            change = change + convert(delta, sums)
            lowest_after = where(change < lowest, place + 1, lowest_after)
            lowest = where(change < lowest, change, lowest)
            if aiming:
                arrived = (change <= goal) & aiming
                if arrived:
                    count = place + 1
                    break

        fields.close(first, count, flipped, bits)
        totals.add(step, change, lowest, lowest_after, accepted, climbs, every_lane)
        return count, arrived

    @uncounted
    def finish(self, work: int, group: np.ndarray) -> None:
        energy, _, _, _, spins, _, _, totals, _, every_lane, _ = self
        steps = 0
        for lane in range(len(group)):
            steps = max(steps, group[lane]["steps_done"])
        tried = steps % energy.size
        _save_best(spins, totals.best_step, len(group), steps - tried, tried, energy.size)

        for which in range(2):  # the best states, and then the last
            zeros = full(bit_width(every_lane), 0, np.float64)
            store(totals.origin, 0, energy.of(spins.bits if which else spins.saved, 0, zeros))
            for lane in range(len(group)):
                restart, exact = group[lane], totals.origin[lane]
                drift = abs((restart["cost"] if which else restart["best"]) - exact)
                if drift > totals.rounding:
                    restart["drift"] = drift
                if which:
                    restart["cost"] = exact if exact > restart["best"] else restart["best"]
                else:
                    restart["best"] = exact

    def best_state(self, work: int, lane: int) -> np.ndarray:
        saved = self.spins.saved
        bits = np.empty(self.energy.size, np.int8)
        for spin in range(len(bits)):
            bits[spin] = saved[spin] >> u64(lane) & u64(1)
        return bits

    def finals(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """From Python: the last states of the latest group's restarts, and their exact costs."""
        size = self.energy.size
        bits = np.unpackbits(self.spins.bits[:size].view(np.uint8), bitorder="little")
        return bits.reshape(size, -1)[:, :count].T, self.totals.origin[:count]


@inlined
def _save_best(
    spins: Spins, best_steps: np.ndarray, lanes: int, sweep_start: int, tried: int, size: int
) -> None:
    """Save each best state of this sweep, by undoing the flips that came after it."""
    bits, flipped, saved, marks = spins
    improved = u64(0)
    for lane in range(lanes):
        if best_steps[lane] > sweep_start:
            improved |= u64(1) << u64(lane)
            marks[best_steps[lane] - sweep_start - 1] |= u64(1) << u64(lane)
    past_best = u64(0)
    for spin in range(u64(tried if improved else 0)):
        past_best, marks[spin] = past_best | marks[spin], past_best
    for first in range(0, size if improved else 0, _BLOCK):
        old = load(saved, first, _BLOCK)
        new = load(bits, first, _BLOCK) ^ load(flipped, first, _BLOCK) & load(marks, first, _BLOCK)
        store(saved, first, old ^ (old ^ new) & improved)
        store(marks, first, old ^ old)
