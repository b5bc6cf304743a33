"""Each lane's running totals, and how they reach the loop's records."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.records import Budget
from solvers.engine.vectors import bit_width, convert, load, settled, store, where

# Lower than any cost in units.
_UNREACHABLE = -(2**62)


@compiled
class Totals(NamedTuple):
    """Arrays over lanes. Costs are in whole units, counted from the lane's `origin`."""

    cost: np.ndarray
    best: np.ndarray
    best_step: np.ndarray
    goal: np.ndarray  # a new best at or below this may hit the target or end the restart
    accepted: np.ndarray
    climbs: np.ndarray
    origin: np.ndarray
    unit: float
    rounding: float  # how far a cost in units may be from the user's

    def add(
        self,
        step: int,
        change: Any,
        lowest: Any,
        lowest_after: Any,
        accepted: Any,
        climbs: Any,
        every_lane: Any,
    ) -> None:
        """Take in the vectors of a burst that began after `step` moves."""
        width = bit_width(every_lane)
        cost, best = load(self.cost, 0, width), load(self.best, 0, width)
        low = cost + convert(lowest, np.int64)
        if low < best:
            low_step = convert(lowest_after, np.int64) + step
            low_step = where(low < best, low_step, load(self.best_step, 0, width))
            # Unless settled, these become masked stores, which are very slow on many processors.
            store(self.best, 0, settled(where(low < best, low, best)))
            store(self.best_step, 0, settled(low_step))
        store(self.cost, 0, cost + convert(change, np.int64))
        store(self.accepted, 0, load(self.accepted, 0, width) + convert(accepted, np.int64))
        store(self.climbs, 0, load(self.climbs, 0, width) + convert(climbs, np.int64))

    def report(self, restart: Any, lane: int, step: int) -> None:
        restart["cost"] = self.origin[lane] + self.unit * self.cost[lane]
        restart["best"] = self.origin[lane] + self.unit * self.best[lane]
        restart["best_step"], restart["steps_done"] = self.best_step[lane], step
        restart["accepted"], restart["climbs"] = self.accepted[lane], self.climbs[lane]

    def review(self, budget: Budget, restart: Any, lane: int) -> bool:
        """Note a hit that has been reported, and set the next goal. True if the restart is over."""
        if restart["best"] <= budget.hit_cost and restart["hit_step"] < 0:
            restart["hit_step"] = restart["best_step"]
        aims_to_hit = restart["hit_step"] < 0 and budget.hit_cost > budget.stop_cost
        aim = budget.hit_cost if aims_to_hit else budget.stop_cost
        self.goal[lane] = _UNREACHABLE
        # Rounding must not hide a hit, and a false alarm only costs another review.
        goal = (aim + self.rounding - self.origin[lane]) / self.unit
        if goal > _UNREACHABLE:
            self.goal[lane] = math.floor(goal) if goal < self.best[lane] else self.best[lane] - 1
        return restart["best"] <= budget.stop_cost
