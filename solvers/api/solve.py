"""`solve`: the best answer that some seconds give, on all cores."""

import math
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from solvers.api.request import Callback, Options, Reporter, problem_and_setting
from solvers.api.result import Result, result_of
from solvers.components import Positive, Whole
from solvers.cpus import usable_cpus
from solvers.crew import Board, on_all
from solvers.engine.interrupts import SignalGuard
from solvers.engine.launch import launch_starts
from solvers.engine.records import CALLED_OFF, INTERRUPTED, STOP_REASONS
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.resolved import Resolved, resolve
from solvers.restarts import Runs
from solvers.rounds import Merged, Round, Rounds
from solvers.scores import is_judged, score_of

# However long the pilot took, so much of the time is spent on annealing: a start is no answer.
_LEAST_SHARE = 0.1


class _Options(Options):
    seconds: Positive
    workers: Annotated[Whole, Field(ge=1, le=1024)] | None


def solve(
    problem: Any,
    seconds: float = 5.0,
    *,
    workers: int | None = None,
    seed: int = 0,
    callback: Callback | None = None,
    start: Any = None,
    target: float | None = None,
    tolerance: float | None = None,
    **setting: Any,
) -> Result:
    """Return the best solution that so many seconds of wall time give, compiling aside.

    It chooses the number and length of the restarts, and merges those of sparse spin models.
    Ctrl-C ends it early with the best so far.

    Parameters
    ----------
    workers
        How many cores to use; by default all. Code of your own runs in forked processes.
    callback
        Gets a `Progress` about ten times a second. If it returns True, the search ends.
    start
        A solution to start from, which is returned if nothing beats it.
    target, tolerance
        End the search at this result, or within this gap of it.
    **setting
        Any key of a spec's `[settings]`, such as those of a `best.toml`. The cooling that they
        describe is stretched or squeezed to fit the time, whatever budget they name.

    Examples
    --------
    >>> from solvers import Queens
    >>> solve(Queens(50), seconds=5).best
    0.0
    """
    if "restarts" in setting:
        raise InputError("solve chooses the number of restarts itself; `anneal` takes one")
    reporter = Reporter(callback)
    aims = {"seed": seed, "target": target, "tolerance": tolerance}
    options = _Options.parse(aims | {"seconds": seconds, "workers": workers})
    instance, chosen = problem_and_setting(problem, start, options, setting)
    stops = chosen.stop_at_target if "stop_at_target" in setting else target is not None
    # Where the cost holds penalties, only a restart's end shows whether it hit the target.
    ends = {"stop_at_target": stops and not is_judged(instance)}
    chosen = chosen.model_copy(update=ends | {"duration": None, "max_seconds": None})
    board = Board(options.workers or usable_cpus())

    def on_look() -> None:
        if reporter.is_due:
            best, fraction = instance.sign * board.costs.min(), reporter.seconds / options.seconds
            if reporter.tell(float(best), fraction, int(board.steps.sum())):
                board.stop(CALLED_OFF)

    with _ctrl_c_stops(board), SignalGuard():
        resolved = resolve(instance, chosen, {}, seconds=options.seconds)
        for notice in resolved.notices:
            warnings.warn(notice, stacklevel=2)
        aim = instance.hit_cost if stops else -math.inf
        end = max(options.seconds, reporter.seconds + _LEAST_SHARE * options.seconds)

        def left() -> float:
            return end - reporter.seconds

        start_itself = _scored_start(instance, resolved)
        plan = Rounds(instance, resolved, options.seed, board, left, on_look, aim)
        count = 1 if board.reason else len(board.costs)
        by_worker = [[plan.trial], *on_all(plan.work, count, board, instance.runs_user_code)]
        reason = STOP_REASONS[board.reason] or "seconds"
        rounds = [one for own in by_worker for one in own]
        seeds = np.concatenate([one.seeds for one in rounds])
        if all(one.runs.faults for one in rounds):
            plan.trial.runs.check()
        result = result_of(instance, resolved, _joined(rounds), seeds)
        merges = [own[-1].merged for own in by_worker if own and own[-1].merged]
        whole = plan.merged([found.solution for found in merges]) if len(merges) > 1 else None
        for found in filter(None, [*merges, whole, start_itself]):
            result = _improved(instance, result, found)
        result = replace(result, stop_reason=reason, seconds=reporter.seconds)
        reporter.tell(result.best, 1.0, int(board.steps.sum()))
    return result


@contextmanager
def _ctrl_c_stops(board: Board) -> Iterator[None]:
    """It raises as usual if there is nothing to return yet, or when it is pressed again."""
    is_pressed = False

    def handle(number: int, frame: Any) -> None:
        nonlocal is_pressed
        if is_pressed or board.costs.min() == math.inf:
            raise KeyboardInterrupt
        is_pressed = True
        board.stop(INTERRUPTED)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    try:
        signal.signal(signal.SIGINT, handle)
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _scored_start(problem: Problem, resolved: Resolved) -> Merged | None:
    """A restart keeps its lowest cost, whose score may be worse than the start's, or infeasible."""
    if problem.start is None or not is_judged(problem):
        return None
    engine = problem.engine(resolved.move, resolved.move_scale, 1)
    state = launch_starts(engine, np.zeros(1, np.int64)).states[0]
    score = score_of(problem, state)
    return None if math.isnan(score) else Merged(problem.solution(state), score)


def _joined(rounds: list[Round]) -> Runs:
    parts = [one.runs for one in rounds]
    columns = {key: np.concatenate([p.columns[key] for p in parts]) for key in parts[0].columns}
    solutions = dict(enumerate(one for part in parts for one in part.solutions.values()))
    hits_at_once = sum(part.hits_at_once for part in parts)
    return Runs(columns, {}, parts[0].traces, {}, solutions, hits_at_once)


def _improved(problem: Problem, result: Result, found: Merged) -> Result:
    if result.feasible and problem.sign * found.score >= problem.sign * result.best:
        return result
    gap = None if problem.target is None else float(problem.gap(np.array([found.score]))[0])
    is_hit = problem.sign * found.score <= problem.hit_cost
    hit_step = result.steps_done if is_hit and result.hit_step is None else result.hit_step
    changes: dict[str, Any] = {"best": found.score, "solution": found.solution, "feasible": True}
    return replace(result, **changes, gap=gap, hit_step=hit_step)
