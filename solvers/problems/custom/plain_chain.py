"""The engine for plain Python walkers.

Uncompiled, `Chain.advance` spends longer on each move than a quick move itself takes. So here
compiled code works out a stretch's thresholds beforehand, and a refused move costs one comparison.
"""

import math
from collections.abc import Iterator
from itertools import count, repeat
from typing import Any

import numpy as np

from solvers.engine.chain import AT_BEST, NOISE, ROUNDING, Chain, Walk
from solvers.engine.kernels import kernel
from solvers.engine.records import Budget, Stretch
from solvers.engine.rng import Rng, seeded
from solvers.engine.rule import Rule, threshold

Trial = tuple[int, float, float]  # step, threshold, size of the move
Candidate = tuple[int, float, Any]  # step, change of the minimised cost, move


def _plan(
    words: np.ndarray, seed: int, rule: Rule, table: np.ndarray, every: int, first: int, out: Any
) -> None:
    """Fill `out` with each move's threshold and temperature. `words` are zero at first."""
    if words[3] == 0:
        fresh = seeded(seed).words
        for i in range(4):
            words[i] = fresh[i]
    rng = Rng(words)
    for i in range(out.shape[1]):
        out[1, i] = table[(first + i) // every, 0]
        out[0, i] = threshold(rule, out[1, i], rng.random())


_compiled_plan = kernel(_plan)


class PlainChain(Chain):
    """In place of `propose`, its walker has a generator, `candidates(state, rng, sign, trials)`.

    That proposes a move for each trial, and yields those that are within the threshold or whose
    change is not finite.
    """

    def begin(self, group: np.ndarray) -> Walk:
        walk = super().begin(group)
        return walk._replace(rng=(walk.rng, np.zeros(4, np.uint64)))

    def trials(
        self, words: np.ndarray, budget: Budget, restart: Any, stretch: Stretch, table: np.ndarray
    ) -> Iterator[Trial]:
        plan = np.empty((2, stretch.last - stretch.first))
        rule, every = budget.acceptance, budget.cool_every
        _compiled_plan(words, int(restart["seed"]), rule, table, every, stretch.offset, plan)
        fixed_size, per_degree = float(restart["fixed_size"]), float(restart["size_per_degree"])
        sizes = (fixed_size + per_degree * plan[1]).tolist() if per_degree else repeat(fixed_size)
        return zip(count(stretch.first + 1), plan[0].tolist(), sizes, strict=False)

    def advance(
        self, walk: Walk, budget: Budget, group: np.ndarray, stretch: Stretch, table: np.ndarray
    ) -> None:
        walker, sign, state, restart, inf = self.walker, self.sign, walk.state, group[0], math.inf
        cost, best = float(restart["cost"]), float(restart["best"])
        at_best = bool(walk.marks[AT_BEST])
        bar = best - ROUNDING * abs(best) if best < inf else inf
        accepted = climbs = blocked = 0
        rng, words = walk.rng
        commit, last = walker.commit, stretch.last
        trials = self.trials(words, budget, restart, stretch, table)
        if cost == inf:  # any move is taken, until one finds a way out
            trials = ((step, limit if cost < inf else inf, size) for step, limit, size in trials)

        for step, delta, move in walker.candidates(state, rng, sign, trials):
            if not -inf < delta < inf and cost < inf:
                blocked += 1
                continue
            accepted += 1
            if delta > 0:
                climbs += delta > NOISE * abs(cost)
                if at_best:
                    walker.overwrite(walk.saved, state)
                    at_best = False
            exact = commit(state, move)
            if cost < inf:
                cost = cost + delta if exact is None else sign * exact
            else:
                cost = restart["start_cost"] = self.evaluate(state)
            if cost < bar:
                best, bar, at_best = cost, cost - ROUNDING * abs(cost), True
                restart["best_step"] = step
                if cost <= budget.hit_cost and restart["hit_step"] < 0:
                    restart["hit_step"] = step
                if cost <= budget.stop_cost:
                    last = step
                    break

        walk.marks[AT_BEST] = at_best
        restart["cost"], restart["best"], restart["steps_done"] = cost, best, last
        restart["accepted"] += accepted
        restart["climbs"] += climbs
        restart["blocked"] += blocked
