"""Each lane's running totals, and how they reach the loop's records."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.records import Budget
from solvers.problems.spins.couplings import Couplings

#: Lower than any cost in units.
UNREACHABLE = -(2**62)


@compiled
class Scores(NamedTuple):
    """Arrays over lanes. Costs are in whole units."""

    cost: np.ndarray
    best: np.ndarray
    best_step: np.ndarray
    goal: np.ndarray  # a new best at or below this may hit the target or end the restart
    accepted: np.ndarray
    climbs: np.ndarray

    def report(self, couplings: Couplings, restart: Any, lane: int, step: int) -> None:
        restart["cost"] = couplings.offset + couplings.unit * self.cost[lane]
        restart["best"] = couplings.offset + couplings.unit * self.best[lane]
        restart["best_step"], restart["steps_done"] = self.best_step[lane], step
        restart["accepted"], restart["climbs"] = self.accepted[lane], self.climbs[lane]

    def review(self, couplings: Couplings, budget: Budget, restart: Any, lane: int) -> bool:
        """Note a hit that has been reported, and set the next goal. True if the restart is over."""
        if restart["best"] <= budget.hit_cost and restart["hit_step"] < 0:
            restart["hit_step"] = restart["best_step"]
        aim = max(budget.stop_cost, budget.hit_cost if restart["hit_step"] < 0 else -math.inf)
        # Rounding must not hide a hit, and a false alarm only costs another review.
        goal = (aim + couplings.rounding - couplings.offset) / couplings.unit
        goal = min(max(goal, UNREACHABLE), -UNREACHABLE)
        self.goal[lane] = min(math.floor(goal), self.best[lane] - 1)
        return restart["best"] <= budget.stop_cost
