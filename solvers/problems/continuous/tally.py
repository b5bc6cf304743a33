"""Counts the evaluations of an objective, keeps the best of them, and ends them."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.intrinsics import cpu_now, now
from solvers.problems.continuous.arrays import assign

CALLS, MOST_CALLS, LOWEST, HIGHEST, ENOUGH, DEADLINE, CPU_DEADLINE = range(7)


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
        elif value > figures[HIGHEST]:
            figures[HIGHEST] = value
        if value < figures[LOWEST]:
            figures[LOWEST] = value
            assign(self.x, x)
        if (
            value <= figures[ENOUGH]
            or (figures[DEADLINE] < math.inf and now() > figures[DEADLINE])
            or (figures[CPU_DEADLINE] < math.inf and cpu_now() > figures[CPU_DEADLINE])
        ):
            figures[MOST_CALLS] = figures[CALLS]
        return value


def new_tally(
    objective: Any, size: int, most_calls: float = math.inf, enough: float = -math.inf
) -> Tally:
    figures = np.full(CPU_DEADLINE + 1, math.inf)
    figures[[CALLS, MOST_CALLS, HIGHEST, ENOUGH]] = 0, most_calls, -math.inf, enough
    return Tally(objective, figures, np.zeros(size))
