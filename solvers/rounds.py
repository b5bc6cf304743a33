"""How `solve` spends its time: in *rounds*, each of one restart or one group of lanes."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from solvers.crew import Board
from solvers.engine import records
from solvers.engine.fingerprint import ATOMS, reachable
from solvers.engine.launch import launch_starts
from solvers.engine.rng import restart_seeds
from solvers.engine.stopwatch import times
from solvers.problems.base import Problem
from solvers.resolved import Resolved, timed
from solvers.restarts import Runs, run
from solvers.scores import is_judged, scored

_TRIAL_SHARE, _LONGEST_TRIAL_SHARE = 0.02, 0.06
# For each spin: some dozens of sweeps, which is also about what it takes to merge a group.
_GROUP_TRIAL_SECONDS = 2e-6
_SECONDS_TO_END_A_FORK, _PYTHON_SHARE = 0.013, 0.3
_MOST_ROUNDS, _SHORTEST_ROUND = 100, 0.02
# A restart gains little from more moves than so many times the square of the problem's size.
_AMPLE = 500
# With fewer sweeps than so many for each spin, a group loses to one restart that is some eight
# times as long, unless merging makes up for it.
_FEWEST_SWEEPS, _WORTHWHILE_MERGE = 2.5, 1.5
# Towards a target, rounds begin short and grow by this factor.
_GROWTH = 8
_NEGLIGIBLE_SHARE = 0.02


class Merged(NamedTuple):
    solution: Any
    score: float


class Round(NamedTuple):
    runs: Runs
    seeds: np.ndarray
    merged: Merged | None  # of its solutions, and those of the worker's earlier rounds


class Rounds:
    """Makes a brief trial round, and plans from it how the workers use what is `left` of the time.

    `on_look` is called every few milliseconds, in the thread that makes this.
    """

    def __init__(
        self,
        problem: Problem,
        resolved: Resolved,
        seed: int,
        board: Board,
        left: Callable[[], float],
        on_look: Callable[[], None],
        aim: float,
    ) -> None:
        self._problem, self._resolved, self._seed = problem, resolved, seed
        self._board, self._on_look, self._aim = board, on_look, aim
        self._workers = len(board.costs)
        has_time = _GROUP_TRIAL_SECONDS * problem.size < _LONGEST_TRIAL_SHARE * left()
        self._width = problem.lanes if has_time else 1
        self._prepare()
        least = _GROUP_TRIAL_SECONDS * problem.size if self._width > 1 else 1e-4
        before, seconds = times(), max(_TRIAL_SHARE * left(), least)
        brief = resolved._replace(budget=resolved.budget._replace(max_seconds=seconds))
        self.trial = self._round(brief, 0, 0, None)
        took, columns = times().since(before), self.trial.runs.columns
        annealing = min(1.0, columns["seconds"].sum() / (took.cpu + took.commands + 1e-9))
        self._trial_seconds = took.wall
        self._overhead = took.wall * (1 - annealing)
        last_merge = self._overhead * (self._workers + 4) / self._width * bool(self.trial.merged)
        moves = max(1, columns["steps_done"].max()) * left() / (took.wall * annealing + 1e-9)
        is_short = moves < _FEWEST_SWEEPS * problem.size**2
        if is_short and self._width > 1 and not self._merging_pays():
            self._width, self._overhead = 1, self._overhead / self._width
            self._prepare()
        if not problem.runs_user_code:  # threads take turns at the part of it that is Python
            crowded = self._overhead * (1 + _PYTHON_SHARE * (self._workers - 1))
            self._overhead = max(self._overhead, min(crowded, left() / 10))
        # Time beyond what one restart can use goes mostly into more of them, partly into longer.
        size = max(
            problem.size, _parts_in(self.trial.runs.solutions[0]) if problem.runs_user_code else 0
        )
        spare = moves / max(_AMPLE * size**2, problem.default_steps)
        count = min(max(1.0, spare) ** (2 / 3), _MOST_ROUNDS)
        self._length = max(left() / count, _SHORTEST_ROUND, 20 * self._overhead)
        self._negligible = _NEGLIGIBLE_SHARE * left() + 2 * self._overhead
        ending = _SECONDS_TO_END_A_FORK * (problem.runs_user_code and self._workers > 1)
        self._deadline = time.monotonic() + left() - last_merge - ending

    def work(self, worker: int) -> list[Round]:
        rounds: list[Round] = []
        length = _GROWTH * self._trial_seconds if self._aim > -math.inf else math.inf
        while not self._board.reason:
            left = self._deadline - time.monotonic()
            if left <= (self._negligible if rounds else self._overhead):
                break
            seconds = left / max(1, round(left / self._length))
            if _GROWTH * length <= seconds:
                seconds, length = length, _GROWTH * length
            resolved = timed(self._resolved, max_seconds=max(seconds - self._overhead, 1e-4))
            number = 1 + len(rounds) * self._workers + worker
            earlier = rounds[-1].merged if rounds else None
            rounds.append(self._round(resolved, worker, number, earlier))
        return rounds

    def merged(self, solutions: list[Any]) -> Merged | None:
        """None where solutions cannot be merged, or the result is infeasible."""
        problem: Any = self._problem
        if not hasattr(problem, "merged") or problem.judge is not None:
            return None
        solution, cost = problem.merged(solutions)
        score = problem.score(solution) if problem.has_score else cost
        return None if score is None else Merged(solution, score)

    def _prepare(self) -> None:
        """Build and compile here what all workers need."""
        engine = self._problem.engine(self._resolved.move, self._resolved.move_scale, self._width)
        if not self._problem.runs_user_code:
            launch_starts(engine, np.zeros(1, np.int64))

    def _merging_pays(self) -> bool:
        """Whether it gained more than being the best of the group did."""
        costs, merged = self._problem.sign * self.trial.runs.columns["best"], self.trial.merged
        gain = costs.min() - self._problem.sign * merged.score if merged else 0.0
        return bool(gain > _WORTHWHILE_MERGE * (costs.mean() - costs.min()))

    def _round(self, resolved: Resolved, worker: int, number: int, earlier: Merged | None) -> Round:
        problem, board, width = self._problem, self._board, self._width
        seeds = restart_seeds(self._seed, number * problem.lanes + np.arange(width))
        steps_before = board.steps[worker]

        def watch(rows: np.ndarray, _: float) -> int:
            self._post(worker, rows["best"][rows["steps_done"] > 0].min(initial=np.inf))
            board.steps[worker] = steps_before + rows["steps_done"].sum()
            if worker == 0:
                self._on_look()
            return board.reason

        none = np.zeros(width, int)
        runs = run(problem, [resolved], none, seeds, none > 0, 1, keep_all=True, watch=watch)
        if np.isfinite(runs.columns["best"]).any():  # or else a longer round may yet find a cost
            runs.check()
        runs = scored(problem, runs)._replace(states={})
        merged = self.merged([*runs.solutions.values(), *([earlier.solution] if earlier else [])])
        board.steps[worker] = steps_before + runs.columns["steps_done"].sum()
        self._post(worker, (problem.sign * runs.columns["best"]).min())
        for score in [*runs.columns["score"], *([merged.score] if merged else [])]:
            self._post(worker, problem.sign * score, is_score=True)
        return Round(runs, seeds, merged or earlier)

    def _post(self, worker: int, cost: float, is_score: bool = False) -> None:
        problem, board = self._problem, self._board
        if cost < board.costs[worker]:
            board.costs[worker] = cost
        if cost <= problem.bound_cost and not is_judged(problem):
            board.stop(records.AT_BOUND)
        elif cost <= self._aim and (is_score or not is_judged(problem)):
            board.stop(records.AT_TARGET)


def _parts_in(solution: Any) -> int:
    """About how many numbers it holds, since a user's problem need not give its size."""
    found = reachable(solution, lambda code: False)
    return sum(map(_numbers_at, found))


def _numbers_at(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.size
    return len(value) if type(value) in (list, tuple, str) else type(value) in ATOMS
