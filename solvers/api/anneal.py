"""`anneal`: restarts of one setting, in this process."""

import warnings
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from solvers.api.request import Callback, Options, Reporter, problem_and_setting
from solvers.api.result import Result, result_of
from solvers.components import Whole
from solvers.engine.interrupts import SignalGuard
from solvers.engine.records import CALLED_OFF, RUNNING
from solvers.engine.rng import restart_seeds
from solvers.resolved import resolve, timed
from solvers.scores import run_to_hits, scored

__all__ = ["Result", "anneal"]

# Beside any of these, `max_seconds` is only a cap.
_OTHER_ENDS = ("steps", "sweeps", "duration", "cool_every", "patience", "stop_at_target")


class _Options(Options):
    restarts: Annotated[Whole, Field(ge=1, le=10_000_000)]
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
    callback: Callback | None = None,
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
    callback
        Gets a `Progress` about ten times a second. If it returns True, the run cools and ends.
    **setting
        Any key of a spec's `[settings]`, such as `steps`, `duration`, `schedule` and `t0`.
        Where nothing else ends a restart, it takes all of its `max_seconds`.

    Examples
    --------
    >>> from solvers import Queens
    >>> anneal(Queens(50), seed=1).best
    0.0
    """
    reporter = Reporter(callback)
    aims = {"seed": seed, "target": target, "tolerance": tolerance}
    options = _Options.parse(aims | {"restarts": restarts, "trace_points": trace_points})
    count, points = options.restarts, max(1, options.trace_points)
    instance, chosen = problem_and_setting(problem, start, options, setting)
    seconds = chosen.time_limit
    is_filled = bool(seconds) and not any(getattr(chosen, key) for key in _OTHER_ENDS)
    if is_filled:
        chosen = chosen.model_copy(update={"max_seconds": None})

    def watch(rows: np.ndarray, fraction: float) -> int:
        if not reporter.is_due:
            return RUNNING
        steps = rows["steps_done"]
        best = instance.sign * float(rows["best"][steps > 0].min(initial=np.inf))
        return CALLED_OFF if reporter.tell(best, fraction, int(steps.sum())) else RUNNING

    with SignalGuard():
        resolved = resolve(instance, chosen, {}, seconds=seconds and seconds * count, width=count)
        for notice in resolved.notices:
            warnings.warn(notice, stacklevel=2)
        seeds = restart_seeds(options.seed, np.arange(count))
        runs = run_to_hits(
            instance,
            [timed(resolved, max_seconds=seconds) if is_filled else resolved],
            np.zeros(count, int),
            seeds,
            np.full(count, options.trace_points > 0),
            points,
            keep_all=True,
            watch=watch if callback else None,
            origin=reporter.origin,
        )
        runs.check()
        result = result_of(instance, resolved, scored(instance, runs), seeds)
    reporter.tell(result.best, 1.0, int(runs.columns["steps_done"].sum()))
    return result
