"""Stands in for a user's problem, so that its failures touch only the restarts that meet them."""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.launch import Outcome, launch
from solvers.engine.records import Budget
from solvers.problems.base import Problem
from sweep.execution.isolation import Child, RestartError
from sweep.plain_values import plain

#: A restart counts as hung once it has stood still for this much longer than `max_seconds`.
GRACE_SECONDS = 4.0
_KEPT_FAILURES = 1000


class _Job(NamedTuple):
    from_start: bool
    move: str
    move_scale: str
    budget: Budget
    restarts: np.ndarray
    keep_all: bool
    is_pilot: bool


class Guard:
    """Launches a problem's restarts, in a child process if `isolated`."""

    def __init__(self, problem: Problem, isolated: bool) -> None:
        self.problem = problem
        self._child = Child(self._serve, _moves_made) if isolated else None
        self._failed_pilots: dict[Any, RestartError] = {}

    def stand_in(self, max_seconds: float | None, is_pilot: bool = False) -> Problem:
        """The problem, with engines that launch through this guard and plain solutions."""
        other: Any = object.__new__(_stand_in_class(type(self.problem)))
        vars(other).update(vars(self.problem))
        patience = (max_seconds or math.inf) + GRACE_SECONDS
        other.launch = partial(self._pilot if is_pilot else self._run, patience)
        other.is_pilot = is_pilot
        return other

    def close(self) -> None:
        if self._child is not None:
            self._child.close()

    def _serve(self, job: _Job) -> Outcome:
        problem = self.problem if job.from_start else self.problem.without_start()
        engine = problem.engine(job.move, job.move_scale, len(job.restarts))
        outcome = launch(engine, job.budget, job.restarts, job.keep_all)
        states = {} if job.is_pilot else outcome.states
        return outcome._replace(states={i: plain(problem.solution(states[i])) for i in states})

    def _run(self, patience: float, job: _Job) -> Outcome:
        return self._serve(job) if self._child is None else self._child.call(job, patience)

    def _pilot(self, patience: float, job: _Job) -> Outcome:
        """Every batch repeats a pilot that failed, and should not wait for its hangs again."""
        key = (patience, *job[:4], job.restarts["seed"].tobytes(), job.restarts["t0"].tobytes())
        if key in self._failed_pilots:
            raise self._failed_pilots[key].with_traceback(None)
        try:
            return self._run(patience, job)
        except RestartError as error:
            if len(self._failed_pilots) < _KEPT_FAILURES:
                self._failed_pilots[key] = error
            raise


def _moves_made(job: _Job) -> tuple[int, int]:
    return int(job.restarts["steps_done"].sum()), int(job.restarts["stop"].sum())


class _StandIn:
    start: Any
    launch: Any
    is_pilot: bool

    def engine(self, move: str, move_scale: str, count: int) -> Any:
        def launcher(budget: Budget, restarts: np.ndarray, keep_all: bool) -> Outcome:
            what = (self.start is not None, move, move_scale)
            outcome = self.launch(_Job(*what, budget, restarts, keep_all, self.is_pilot))
            restarts[:] = outcome.restarts
            return outcome

        return launcher

    def solution(self, state: Any) -> Any:
        return state


@cache
def _stand_in_class(cls: type) -> type:
    return type(cls.__name__, (_StandIn, cls), {})


_latest: list[Guard] = []


def guard_for(problem: Problem, isolated: bool) -> Guard:
    """A worker keeps the child of its latest problem, in which kernels stay loaded."""
    if not isolated:
        return Guard(problem, False)
    if _latest and _latest[0].problem is not problem:
        _latest.pop().close()
    if not _latest:
        _latest.append(Guard(problem, True))
    return _latest[0]
