"""What solutions are really worth, where the cost that was annealed holds penalties."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from solvers.engine.records import AT_TARGET
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.resolved import Resolved
from solvers.restarts import Runs, run
from solvers.usercode.copies import duplicate
from solvers.usercode.function import UserFunction


@dataclass(frozen=True)
class ByFunction:
    """A judge that asks the user's `score(solution)`."""

    function: UserFunction

    def __call__(self, problem: Problem, state: Any) -> float | None:
        score = self.function(duplicate(problem.solution(state)))  # it may close a tour in place
        if score is None:
            return None
        if isinstance(score, bool) or not isinstance(score, numbers.Real) or math.isnan(score):
            raise InputError(
                f"{self.function.name} gave {score!r:.60}, but a score is a number, or None for "
                "an infeasible solution"
            )
        return float(score)


@dataclass(frozen=True)
class ByOriginal:
    """A judge that takes a variant's solution at its cost, or its score, in the `original`."""

    original: Problem

    def __call__(self, problem: Problem, state: Any) -> float | None:
        try:
            if self.original.has_score:
                return self.original.score(problem.solution(state))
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


def run_to_hits(
    problem: Problem,
    settings: Sequence[Resolved],
    which: np.ndarray,
    seeds: np.ndarray,
    traced: np.ndarray,
    *others: Any,
    **options: Any,
) -> Runs:
    """As `run`, but `stop_at_target` ends only the restarts whose score hits the target.

    An engine sees costs alone, so one that it has stopped short of a hit runs again to its end.
    """
    runs = run(problem, settings, which, seeds, traced, *others, **options)
    if not is_judged(problem):
        return runs
    stopped = np.flatnonzero(runs.columns["stop"] == AT_TARGET).tolist()
    short = [
        index
        for index in stopped
        if index not in runs.faults
        and not problem.sign * score_of(problem, runs.states[index]) <= problem.hit_cost
    ]
    if not short:
        return runs
    whole = [s._replace(budget=s.budget._replace(stop_cost=s.budget.bound)) for s in settings]
    again = run(problem, whole, which[short], seeds[short], traced[short], *others, **options)
    short = short[: len(again.columns["best"])]  # a callback may have called the others off
    for name, values in runs.columns.items():
        values[short] = again.columns[name]
    for part in ("faults", "states", "solutions"):
        getattr(runs, part).update({short[i]: one for i, one in getattr(again, part).items()})
    kept = ~np.isin(runs.traces["index"], short)
    added = again.traces | {"index": np.array(short)[again.traces["index"]]}
    traces = {name: np.concatenate([runs.traces[name][kept], added[name]]) for name in added}
    order = np.argsort(traces["index"], kind="stable")
    return runs._replace(traces={name: values[order] for name, values in traces.items()})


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
