"""Counts the evaluations of an objective, keeps the best of them, and ends them."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.intrinsics import now
from solvers.problems.continuous.arrays import assign

CALLS, MOST_CALLS, LOWEST, ENOUGH, DEADLINE = range(5)


@compiled
class Tally(NamedTuple):
    """An objective too. Its value is inf where the cost is not finite, and once it is closed."""

    objective: Any
    figures: np.ndarray
    x: np.ndarray  # where the cost was lowest

    def is_closed(self) -> bool:
        return self.figures[CALLS] >= self.figures[MOST_CALLS]

    def value(self, x: np.ndarray) -> float:
        figures = self.figures
        if figures[CALLS] >= figures[MOST_CALLS]:
            return math.inf
        figures[CALLS] += 1.0
        value = self.objective.value(x)
        if not math.isfinite(value):
            value = math.inf
        if value < figures[LOWEST]:
            figures[LOWEST] = value
            assign(self.x, x)
        if value <= figures[ENOUGH] or (figures[DEADLINE] < math.inf and now() > figures[DEADLINE]):
            figures[MOST_CALLS] = figures[CALLS]
        return value


def new_tally(
    objective: Any, size: int, most_calls: float = math.inf, enough: float = -math.inf
) -> Tally:
    return Tally(objective, np.array([0, most_calls, math.inf, enough, math.inf]), np.zeros(size))
