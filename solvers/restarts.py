"""Runs restarts of resolved settings and reports them in the problem's own sign."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.launch import launch
from solvers.engine.loop import is_sound
from solvers.engine.overseer import Watch
from solvers.engine.records import OUT_OF_STEPS, RESTART
from solvers.engine.stopwatch import Times, times
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.resolved import Cooling, Resolved

_NO_TRACES = {
    **{name: np.empty(0, np.int64) for name in ("index", "step")},
    **{name: np.empty(0) for name in ("temperature", "cost", "best", "acceptance_rate")},
}


class Runs(NamedTuple):
    """Columns with a value per restart, the traces as columns too, and the best solutions."""

    columns: dict[str, np.ndarray]
    faults: dict[int, str]  # by restart index: why its result cannot be trusted
    traces: dict[str, np.ndarray]  # `index` is the restart's
    states: dict[int, Any]  # by restart index: the best, for `Problem.solution` to present
    solutions: dict[int, Any]
    hits_at_once: int = 0  # restarts that began at the target or beyond

    def check(self) -> None:
        """Raise the first of the faults."""
        for fault in self.faults.values():
            raise InputError(fault)


def batch_key(resolved: Resolved) -> tuple[Any, ...]:
    """Settings with the same key can run in one call, side by side."""
    setting = resolved.setting
    return resolved.move, resolved.move_scale, resolved.budget, setting.acceptance, setting.polish


def run(
    problem: Problem,
    settings: Sequence[Resolved],
    which: np.ndarray,
    seeds: np.ndarray,
    traced: np.ndarray,
    trace_points: int,
    keep_all: bool = False,
    *,
    width: int | None = None,
    watch: Watch | None = None,
    origin: Times | None = None,
) -> Runs:
    """Run restart i with `settings[which[i]]` and `seeds[i]`; the settings share a `batch_key`.

    Returns every solution if `keep_all`, and otherwise the first of the best. The engine is the
    one for `width` restarts. `watch` and `origin` go to `launch`.
    """
    shared = settings[0]
    restarts = np.zeros(len(seeds), RESTART)
    restarts["seed"] = seeds
    coolings = np.array([resolved.cooling for resolved in settings])
    for place, field in enumerate(Cooling._fields):
        restarts[field] = coolings[which, place]
    restarts["trace_slot"] = np.where(traced, np.cumsum(traced) - 1, -1)
    budget = shared.budget._replace(trace_points=min(trace_points, shared.budget.steps))
    engine = problem.engine(shared.move, shared.move_scale, width or len(seeds))
    curves = [partial(one.setting.schedule.levels, ramp=one.ramp) for one in settings]
    restarts["curve"] = which
    with ExitStack() as stack:
        for place, resolved in enumerate(settings):
            if resolved.setting.schedule.react:
                call: Any = stack.enter_context(resolved.setting.schedule.reaction())
                restarts["reaction"][which == place] = call.address
                restarts["reaction_data"][which == place] = call.data
        budget = budget._replace(acceptance=stack.enter_context(shared.setting.acceptance.rule()))
        if shared.setting.polish:
            polishing: Any = problem.polishing()
            shortened, before = polishing.before_polish(budget), origin or times()
            outcome = launch(engine, shortened, restarts, curves, True, watch, origin)
            outcome = polishing.polished(outcome, budget, keep_all, times().since(before))
        else:
            outcome = launch(engine, budget, restarts, curves, keep_all, watch, origin)

    restarts = outcome.restarts
    which = which[: len(restarts)]
    best = problem.sign * restarts["best"] + 0.0  # adding 0 turns -0.0 into 0.0
    planned = np.array([resolved.t_final for resolved in settings])[which]
    is_as_planned = (restarts["stop"] == OUT_OF_STEPS) & ~np.isnan(planned)
    # The re-evaluated cost decides whether the target was hit.
    first_hit = np.where(restarts["hit_step"] < 0, restarts["best_step"], restarts["hit_step"])
    columns = {
        "best": best,
        "final": problem.sign * restarts["cost"] + 0.0,
        "gap": problem.gap(best),
        "hit_step": np.where(restarts["best"] <= budget.hit_cost, first_hit, -1),
        "t_final": np.where(is_as_planned, planned, restarts["temperature"] / restarts["gain"]),
        "lanes": _lanes(engine, len(restarts)),
        **{
            key: restarts[key] for key in ("steps_done", "accepted", "best_step", "seconds", "stop")
        },
    }
    with np.errstate(invalid="ignore"):
        faults = {int(i): _fault(restarts[i]) for i in (~is_sound(restarts)).nonzero()[0]}
    solutions = {int(i): problem.solution(state) for i, state in outcome.states.items()}
    traces = _traces(problem, restarts, outcome.traces)
    hits_at_once = int(np.count_nonzero(restarts["hit_step"] == 0))
    return Runs(columns, faults, traces, outcome.states, solutions, hits_at_once)


def _lanes(engine: Any, count: int) -> np.ndarray:
    """For each restart, how many ran side by side with it and so shared its timing."""
    width = getattr(engine, "lanes", 1)
    return np.minimum(width, count - np.arange(count) // width * width)


def _fault(restart: Any) -> str:
    if restart["best"] == math.inf:
        return "the cost is NaN or infinite at every state that was tried"
    return (
        f"the cost changes of the moves add up to a cost that is {restart['drift']:.6g} away from "
        "the solution's own. A move must return the change of cost, not the new cost, and must "
        "not alter the state unless it is accepted; `sweep check` shows an example"
    )


def _traces(problem: Problem, restarts: np.ndarray, points: np.ndarray) -> dict[str, np.ndarray]:
    if not len(points):
        return dict(_NO_TRACES)
    owners = np.flatnonzero(restarts["trace_slot"] >= 0)
    lengths = restarts["trace_length"][owners]
    points = points[: len(owners)][np.arange(points.shape[1]) < lengths[:, None]]
    moves = np.diff(points["step"], prepend=0)
    rate = np.diff(points["accepted"], prepend=0) / np.maximum(moves, 1)
    return {
        "index": np.repeat(owners, lengths),
        "step": points["step"],
        "temperature": points["temperature"],
        "cost": problem.sign * points["cost"],
        "best": problem.sign * points["best"],
        "acceptance_rate": np.where(moves > 0, rate, math.nan),
    }
