"""The engine for one restart at a time: propose a move, test it, commit it."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, inlined
from solvers.engine.intrinsics import borrow, clone, entries_in, overwrite, read_entry, write_entry
from solvers.engine.records import Budget, Stretch
from solvers.engine.rng import generator
from solvers.engine.rule import threshold

# Rounding in a running sum of deltas must not pass for an improvement.
ROUNDING = 1e-12
# A change within this share of the cost is that of a sum taken in another order, and no climb.
NOISE = 1e-14
AT_BEST, UNSAVED = range(2)
_WORDS_PER_MOVE = 8


class Walk(NamedTuple):
    rng: Any
    state: Any
    saved: Any  # the best state so far, unless `state` is that
    journal: np.ndarray  # the moves that lead from `saved` to `state`, until it is full
    marks: np.ndarray  # whether `state` is the best so far, and the moves made since `saved`


@compiled
class Chain(NamedTuple):
    """Anneals a *walker*, which has these methods:

    - `start(rng)` returns a state, and `cost(state)` evaluates one in full;
    - `propose(state, rng, size)` returns (cost change, move) and leaves the solution as it is.
      A change that is not finite forbids the move;
    - `commit(state, move)` makes the move, and may return the exact new cost.

    The best state is saved only when the walk is about to climb away from it. Where states are
    large and a move alone says what `commit` does, `journal_size` lets up to that many moves be
    replayed on the saved state instead of copying it, which keeps a long descent linear in time.
    """

    walker: Any
    sign: float = 1.0  # -1 to maximise
    journal_size: int = 0
    noise: float = 0.0  # `NOISE`, where changes are differences of whole costs
    lanes: int = 1

    def evaluate(self, state: Any) -> float:
        cost = self.sign * borrow(self.walker).cost(borrow(state))
        return cost if math.isfinite(cost) else math.inf

    def begin(self, group: np.ndarray) -> Walk:
        walker = self.walker
        rng = generator(walker, group[0]["seed"])
        state = clone(walker, walker.start(rng))  # the start may be the problem's own data
        group[0]["cost"] = self.evaluate(state)
        journal = np.empty(self.journal_size * _WORDS_PER_MOVE, np.int64)
        marks = np.empty(2, np.int64)
        marks[AT_BEST], marks[UNSAVED] = True, 0
        return Walk(rng, state, clone(walker, state), journal, marks)

    def advance(
        self, walk: Walk, budget: Budget, group: np.ndarray, stretch: Stretch, table: np.ndarray
    ) -> None:
        chain = borrow(self)
        rng, state, saved, journal, marks = borrow(walk)
        walker, sign, journal_size = chain.walker, chain.sign, chain.journal_size
        rule, cool_every = budget.acceptance, budget.cool_every
        restart = group[0]
        fixed_size, per_degree = restart["fixed_size"], restart["size_per_degree"]
        cost, best = restart["cost"], restart["best"]
        at_best, unsaved = marks[AT_BEST] != 0, marks[UNSAVED]
        inf = math.inf
        bar = best - ROUNDING * abs(best) if best < inf else inf
        slack = 0.0 if rule.is_bounded else inf
        accepted = climbs = blocked = 0

        row, made = divmod(stretch.offset, cool_every)
        level_end = stretch.first + cool_every - made
        temperature = table[row, 0]
        size = fixed_size + per_degree * temperature
        step = stretch.first
        for step in range(stretch.first + 1, stretch.last + 1):
            if step > level_end:
                row += 1
                level_end += cool_every
                temperature = table[row, 0]
                size = fixed_size + per_degree * temperature
            delta, move = walker.propose(state, rng, size)
            delta *= sign
            u = rng.random()
            is_near = delta * abs(delta) * u <= temperature * temperature + slack
            is_taken = is_near and -inf < delta <= threshold(rule, temperature, u)
            # From a state without a finite cost any move is taken, to find a way out.
            if not is_taken and cost < inf:
                blocked += not abs(delta) < inf
                continue

            accepted += 1
            room = min(journal_size, entries_in(journal, move))
            if delta > 0:
                climbs += delta > chain.noise * abs(cost)
                if at_best:
                    if unsaved < room:
                        for place in range(unsaved):
                            walker.commit(saved, read_entry(journal, place, move))
                    else:
                        overwrite(walker, saved, state)
                    at_best, unsaved = False, 0
            exact = walker.commit(state, move)
            if unsaved < room:
                write_entry(journal, unsaved, move)
                unsaved += 1
            if cost < inf:
                cost = _new_cost(cost + delta, sign, exact)
            else:
                cost = restart["start_cost"] = chain.evaluate(state)
            if cost < bar:
                best, bar, at_best = cost, cost - ROUNDING * abs(cost), True
                restart["best_step"] = step
                if cost <= budget.hit_cost and restart["hit_step"] < 0:
                    restart["hit_step"] = step
                if cost <= budget.stop_cost:
                    break

        marks[AT_BEST], marks[UNSAVED] = at_best, unsaved
        restart["cost"], restart["best"], restart["steps_done"] = cost, best, step
        restart["accepted"] += accepted
        restart["climbs"] += climbs
        restart["blocked"] += blocked

    def finish(self, walk: Walk, group: np.ndarray) -> None:
        restart = group[0]
        final = self.evaluate(walk.state)
        best = final if walk.marks[AT_BEST] else self.evaluate(walk.saved)
        if restart["best"] < math.inf:
            restart["drift"] = max(abs(restart["cost"] - final), abs(restart["best"] - best))
        walk.marks[AT_BEST] = final <= best
        restart["cost"], restart["best"] = final, min(best, final)

    def best_state(self, walk: Walk, lane: int) -> Any:
        return walk.state if walk.marks[AT_BEST] else walk.saved


@inlined
def _new_cost(summed: float, sign: float, exact: float | None) -> float:
    if exact is None:
        return summed
    return sign * exact
