"""The local search that finishes what a stage or a restart began."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solvers.engine import records
from solvers.engine.compiler import inlined
from solvers.engine.fingerprint import code_digest
from solvers.engine.intrinsics import cpu_now, now
from solvers.engine.kernels import kernel
from solvers.engine.stopwatch import times
from solvers.engine.versions import type_key, versioned
from solvers.problems.continuous.arrays import assign
from solvers.problems.continuous.axes import Point
from solvers.problems.continuous.descent import descend, workspace
from solvers.problems.continuous.tally import (
    CALLS,
    CPU_DEADLINE,
    DEADLINE,
    ENOUGH,
    LOWEST,
    MOST_CALLS,
    Tally,
)
from solvers.problems.continuous.variables import Variables

#: Of a limit on time, or on evaluations: what an anneal leaves for its polish.
POLISH_SHARE = 0.1
_FINAL_STOPS = (records.AT_TARGET, records.CALLED_OFF, records.INTERRUPTED)

_code_version = cache(code_digest)


class Found(NamedTuple):
    x: np.ndarray  # a point of the box
    cost: float


def most_iterations(size: int) -> int:
    return min(max(20 * size, 200), 1000)


def polish_workspace(variables: Variables) -> np.ndarray:
    low, high = variables.box()
    return workspace(low, np.where(variables.is_whole, low, high))


@inlined
def polish(
    tally: Tally,
    x: np.ndarray,
    cost: float,
    work: np.ndarray,
    trial: np.ndarray,
    iterations: int,
    variables: Variables,
) -> tuple[float, int]:
    """As `descend`, and then from the neighbours of each whole variable, while that helps."""
    cost, gradients = descend(tally, x, cost, work, trial, iterations)
    other = np.empty(len(x))
    for _ in range(iterations):
        before = cost
        for turn in range(2 * len(x)):
            i, stride = turn // 2, 1.0 if turn % 2 else -1.0
            while variables.is_whole[i]:
                value = variables.value_at(i, x[i]) + stride
                if not variables.low[i] <= value <= variables.high[i]:
                    break
                assign(other, x)
                other[i] = variables.place_of(i, value)
                left = (3 * iterations - gradients) // 3
                reached, used = descend(tally, other, tally.value(other), work, trial, left)
                gradients += used
                if not reached < cost:
                    break
                assign(x, other)
                cost, stride = reached, 2 * stride
        if cost == before:
            break
    return cost, gradients


def run_search(search: Callable[..., Any], first: Any, *arguments: Any) -> Any:
    """Call a search compiled. Its first argument holds the objective, and is `versioned`."""
    return kernel(search, _code_version(search) + type_key(first))(first, *arguments)


class Polisher:
    """Polishes points under a `versioned` tally, and counts the gradients."""

    def __init__(self, tally: Tally, variables: Variables) -> None:
        self.tally, self.variables, self.gradients = tally, variables, 0
        self._work = polish_workspace(variables)

    def __call__(self, start: Found, least_iterations: int = 0) -> Found:
        x = start.x.copy()
        iterations = max(most_iterations(len(x)), least_iterations)
        arguments = (self.tally, x, start.cost, self._work, x.copy(), iterations)
        if self.variables.is_whole.any():
            cost, gradients = run_search(polish, *arguments, versioned(self.variables))
        else:
            cost, gradients = run_search(descend, *arguments)
        self.gradients += gradients
        return Found(x, cost)

    def finish(self, restart: Any, point: Point, most_wall: float, most_cpu: float) -> None:
        """Polish the best point of a restart. The evaluations count as its steps."""
        if restart["stop"] in _FINAL_STOPS or restart["best"] == math.inf:
            return
        figures, start = self.tally.figures, Found(point.x, float(restart["best"]))
        if min(most_wall, most_cpu) < math.inf:  # compile before the clocks start
            figures[MOST_CALLS] = 0
            self(start)
        before = times()
        figures[[CALLS, MOST_CALLS, LOWEST]] = 0, math.inf, start.cost
        figures[[DEADLINE, CPU_DEADLINE]] = now() + most_wall, cpu_now() + most_cpu
        end = self(start)
        if self.tally.is_closed() and figures[LOWEST] < end.cost:  # in the midst of a gradient
            end = Found(self.tally.x, float(figures[LOWEST]))
        point.x[:], point.cost[0] = end
        spent = times().since(before)
        restart["steps_done"] += int(figures[CALLS])
        restart["seconds"] += spent.cpu + spent.commands
        if end.cost < start.cost:
            restart["best"], restart["best_step"] = end.cost, restart["steps_done"]
        if end.cost <= figures[ENOUGH]:
            restart["stop"] = records.AT_TARGET
