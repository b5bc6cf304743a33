"""What `anneal` and `solve` return, and what they tell a callback on the way."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from solvers.engine.records import STOP_REASONS
from solvers.problems.base import Problem
from solvers.random_starts import random_scores, target_notices
from solvers.resolved import Resolved
from solvers.restarts import Runs


@dataclass(frozen=True)
class Result:
    """The best restart, in the problem's own sign and units, and a summary of all of them."""

    best: float  # the score, where the problem has one
    solution: Any = field(repr=False)
    final: float
    gap: float | None
    restart: int
    seed: int
    t0: float
    t_final: float  # the last temperature that it reached
    steps_done: int
    accepted: int
    best_step: int
    hit_step: int | None
    stop_reason: str
    pilot_steps: int
    seconds: float  # `anneal`: the CPU time of all restarts; `solve`: the wall time
    costs: np.ndarray = field(repr=False)  # the best of each restart
    solutions: list[Any] = field(repr=False)  # the best of each restart
    trace: dict[str, np.ndarray] = field(repr=False)
    feasible: bool = True  # if no restart is, `best` is the lowest cost with its penalties
    #: Of each restart, NaN if it is infeasible. They are `costs` for a problem without a score.
    scores: np.ndarray = field(repr=False, default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Progress:
    """A callback gets one about ten times a second, and one at the end."""

    best: float  # so far; until the end, a cost with its penalties
    seconds: float  # of wall time since the call, compiling aside
    fraction: float  # of the budget
    steps_done: int  # by all restarts


def leader_of(problem: Problem, columns: dict[str, np.ndarray]) -> int:
    """The restart with the best score, or if none is feasible, with the best cost."""
    if len(columns["score"]) == 1:
        return 0
    is_any_feasible = not np.isnan(columns["score"]).all()
    return int(np.nanargmin(problem.sign * columns["score" if is_any_feasible else "best"]))


def result_of(problem: Problem, resolved: Resolved, runs: Runs, seeds: np.ndarray) -> Result:
    """`runs` are scored. Any warning names the caller's caller."""
    columns, leader = runs.columns, leader_of(problem, runs.columns)
    row = {key: column[leader].item() for key, column in columns.items()}
    feasible = not np.isnan(row["score"])
    notices = []
    if not feasible:
        notices.append(
            "no restart found a feasible solution; raise the penalty, the budget or the restarts"
        )
    if problem.target is not None and 2 * runs.hits_at_once > len(columns["best"]):
        notices += target_notices(problem, "this problem", random_scores(problem))
    for notice in notices:
        warnings.warn(notice, stacklevel=3)
    in_trace = runs.traces["index"] == leader
    return Result(
        **{key: row[key] for key in ("final", "t_final", "steps_done", "accepted", "best_step")},
        best=row["score" if feasible else "best"],
        solution=runs.solutions[leader],
        gap=row["gap"] if feasible and problem.target is not None else None,
        restart=leader,
        seed=int(seeds[leader]),
        t0=resolved.cooling.t0,
        hit_step=None if row["hit_step"] < 0 else row["hit_step"],
        stop_reason=str(STOP_REASONS[row["stop"]]),
        pilot_steps=resolved.pilot_steps,
        seconds=float(columns["seconds"].sum()),
        costs=columns["best"],
        solutions=list(runs.solutions.values()),
        trace={key: column[in_trace] for key, column in runs.traces.items() if key != "index"},
        feasible=feasible,
        scores=columns["score"],
    )
