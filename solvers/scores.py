"""What solutions are really worth, where the cost that was annealed holds penalties."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.restarts import Runs
from solvers.usercode.function import UserFunction


@dataclass(frozen=True)
class ByFunction:
    """A judge that asks the user's `score(solution)`."""

    function: UserFunction

    def __call__(self, problem: Problem, state: Any) -> float | None:
        score = self.function(problem.solution(state))
        if score is None:
            return None
        if isinstance(score, bool) or not isinstance(score, numbers.Real) or math.isnan(score):
            raise InputError(
                f"{self.function.name} gave {score!r:.60}, but a score is a number, or None for "
                "an infeasible solution"
            )
        return float(score)


@dataclass(frozen=True)
class ByCost:
    """A judge that takes a variant's solution at its cost in the `original`."""

    original: Problem

    def __call__(self, problem: Problem, state: Any) -> float:
        try:
            return self.original.evaluate(problem.as_start(state))
        except InputError as error:
            raise InputError(
                "a solution found under these params does not fit the problem that args alone "
                f"build ({error}). Give the [[problem]] a score"
            ) from None


def is_judged(problem: Problem) -> bool:
    return problem.judge is not None or problem.has_score


def score_of(problem: Problem, state: Any) -> float:
    """Of a judged problem. NaN for an infeasible solution."""
    judge = problem.judge
    score = judge(problem, state) if judge else problem.score(problem.solution(state))
    return score if score is not None and math.isfinite(score) else math.nan


def scored(problem: Problem, runs: Runs) -> Runs:
    """Add the column `score`. For a judged problem, `runs` must hold every state."""
    columns = runs.columns
    if not is_judged(problem):
        return runs._replace(columns=columns | {"score": columns["best"]})
    scores = np.full(len(columns["best"]), math.nan)
    for index in runs.states.keys() - runs.faults.keys():
        scores[index] = score_of(problem, runs.states[index])
    columns = columns | {"score": scores, "gap": problem.gap(scores)}
    if "hit_step" in columns:  # a low cost with too low a penalty is no hit
        is_hit = problem.sign * scores <= problem.hit_cost
        columns["hit_step"] = np.where(is_hit, columns["best_step"], -1)
    return runs._replace(columns=columns)
