"""Runs a solver from outside, and takes nothing on trust but the solution that it returns."""

import math
import resource
from typing import Any, NamedTuple

import numpy as np

from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.restarts import Runs
from solvers.setting import Setting
from solvers.usercode.generators import Generators

_SEEDS = 2**31  # what every library takes


class Allowance(NamedTuple):
    """What the solver gets as `budget`."""

    steps: int  # the moves that an anneal of this setting would make
    seconds: float | None  # `duration` or `max_seconds`, if there is either
    duration: float | None  # if time is the budget, and not only a cap


def run_outside(problem: Problem, setting: Setting, seed: int) -> Runs:
    """One restart."""
    solver: Any = setting.solver
    budget = Allowance(setting.steps_on(problem), setting.time_limit, setting.duration)
    generators, keywords = Generators(solver.function.function), solver.keywords()
    with generators.preserved():
        generators.seed(seed)
        started = _cpu_seconds()
        solution = solver.function(problem, seed % _SEEDS, budget, **keywords)
        seconds = _cpu_seconds() - started
    try:
        placed = problem.placed(solution)
    except InputError as error:
        raise InputError(f"{solver} returned {solution!r:.60}: {error}") from None
    if placed.restarts["cost"][0] == math.inf:
        raise InputError(f"{solver} returned a solution whose cost is not finite")
    best = problem.sign * placed.restarts["cost"] + 0.0
    columns = {"best": best, "final": best, "gap": problem.gap(best)}
    columns |= {"seconds": np.full(1, seconds), "lanes": np.ones(1, int)}
    return Runs(columns, {}, {}, placed.states, {0: problem.solution(placed.states[0])})


def _cpu_seconds() -> float:
    """Of all threads, and of the commands that were run and have ended."""
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in used)
