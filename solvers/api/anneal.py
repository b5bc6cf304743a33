"""`anneal`: restarts of one setting, in this process."""

import warnings
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from solvers.components import Model, Number, Seed, Whole
from solvers.engine.records import STOP_REASONS
from solvers.engine.rng import restart_seeds
from solvers.errors import InputError
from solvers.problems.adapters import as_problem
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.setting import Setting, check_keys


@dataclass(frozen=True)
class Result:
    """The best restart, in the problem's own sign and units, and a summary of all of them."""

    best: float
    solution: Any = field(repr=False)
    final: float
    gap: float | None
    restart: int
    seed: int
    t0: float
    t_final: float
    steps_done: int
    accepted: int
    best_step: int
    hit_step: int | None
    stop_reason: str
    pilot_steps: int
    seconds: float  # of all restarts
    costs: np.ndarray = field(repr=False)  # the best of each restart
    solutions: list[Any] = field(repr=False)  # the best of each restart
    trace: dict[str, np.ndarray] = field(repr=False)


class _Options(Model):
    seed: Seed
    restarts: Annotated[Whole, Field(ge=1, le=10_000_000)]
    target: Number | None
    tolerance: Annotated[Number, Field(ge=0)] | None
    trace_points: Annotated[Whole, Field(ge=0, le=10_000_000)]


def anneal(
    problem: Any,
    *,
    seed: int = 0,
    restarts: int = 1,
    start: Any = None,
    target: float | None = None,
    tolerance: float | None = None,
    trace_points: int = 0,
    **setting: Any,
) -> Result:
    """Anneal a problem and return the best solution that any restart saw.

    Parameters
    ----------
    problem
        A built-in problem, or one of your own.
    seed, restarts
        The same seed gives the same restarts as in a sweep.
    start
        A solution to start from, which is returned if nothing beats it.
    target, tolerance
        The result to aim for, and the largest gap from it that counts as a hit.
    trace_points
        How many checkpoints to record in `Result.trace`.
    **setting
        Any key of a spec's `[settings]`, such as `steps`, `schedule` and `t0`.

    Examples
    --------
    >>> from solvers import Queens
    >>> anneal(Queens(50), seed=1).best
    0.0
    """
    check_keys(setting, "argument", [*_Options.model_fields, "start"])
    options = _Options.parse(
        {
            "seed": seed,
            "restarts": restarts,
            "target": target,
            "tolerance": tolerance,
            "trace_points": trace_points,
        }
    )
    instance = as_problem(problem).having(start, options.target, options.tolerance)
    chosen = Setting.parse(setting)
    if chosen.is_foreign or chosen.params:
        raise InputError("solver and params are for sweeps; here, build the problem as you want it")
    for key in setting:
        if not chosen.uses(key):
            raise InputError(f"{key} has no effect on the schedule {chosen.schedule}; leave it out")
    chosen.check(instance)
    resolved = resolve(instance, chosen, {})
    for notice in resolved.notices:
        warnings.warn(notice, stacklevel=2)

    count, points = options.restarts, max(1, options.trace_points)
    seeds = restart_seeds(options.seed, np.arange(count))
    traced = np.full(count, options.trace_points > 0)
    runs = run(instance, [resolved], np.zeros(count, int), seeds, traced, points, keep_all=True)
    for fault in runs.faults.values():
        raise InputError(fault)
    leader = int(np.argmin(instance.sign * runs.columns["best"]))
    row = {key: column[leader].item() for key, column in runs.columns.items()}
    in_trace = runs.traces.pop("index") == leader
    return Result(
        **{key: row[key] for key in ("best", "final", "t_final")},
        **{key: row[key] for key in ("steps_done", "accepted", "best_step")},
        solution=runs.solutions[leader],
        gap=None if instance.target is None else row["gap"],
        restart=leader,
        seed=int(seeds[leader]),
        t0=resolved.cooling.t0,
        hit_step=None if row["hit_step"] < 0 else row["hit_step"],
        stop_reason=str(STOP_REASONS[row["stop"]]),
        pilot_steps=resolved.pilot_steps,
        seconds=float(runs.columns["seconds"].sum()),
        costs=runs.columns["best"],
        solutions=list(runs.solutions.values()),
        trace={key: column[in_trace] for key, column in runs.traces.items()},
    )
