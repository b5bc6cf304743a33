"""Short, seeded trial runs from which temperatures are estimated."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from solvers.acceptance import ACCEPTANCES, Metropolis
from solvers.engine.chain import ROUNDING
from solvers.engine.launch import Outcome, launch
from solvers.engine.records import RESTART, Budget
from solvers.engine.rng import restart_seeds
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.schedules import SCHEDULES, Geometric

# Not the sweep's seed: a setting must mean the same temperatures when it is run on fresh seeds.
_SEED = 0x51AB1E5EED
_WALKS, _WALK_MOVES = 8, 250
_TAKES_EVERY_MOVE = 1e300


class FlatLandscapeError(Exception):
    """The sample holds nothing to estimate a temperature from."""


class Finding(NamedTuple):
    value: Any
    steps: int  # the moves that it took to find


#: Findings on one problem. They are small and repeatable, so processes may share them.
Memo = dict[str, Finding]


class Pilot:
    """Samples one problem under one move, and counts what that costs."""

    def __init__(self, problem: Problem, move: str, move_scale: str, steps: int, memo: Memo):
        self.problem, self.move, self.move_scale = problem, move, move_scale
        self.budget = steps
        self._memo = memo
        self._moves_made = 0
        self._used: dict[str, int] = {}

    @property
    def steps(self) -> int:
        """The moves behind the findings that were asked for, whether new or remembered."""
        return sum(self._used.values())

    def remember(self, what: str, find: Callable[[], Any]) -> Any:
        key = f"{self.move} {self.move_scale} {what}"
        if key not in self._memo:
            before = self._moves_made
            value = find()
            self._memo[key] = Finding(value, self._moves_made - before)
        self._used[key] = self._memo[key].steps
        return self._memo[key].value

    def run(
        self,
        t0: float,
        steps: int,
        *,
        restarts: int = 1,
        levels: int = 1,
        ratio: float = 1.0,
        trace_points: int = 1,
        size_follows: bool = False,
        from_start: bool = False,
    ) -> Outcome:
        """Metropolis runs that cool by `ratio` per level, traced, from random states."""
        problem = self.problem if from_start else self.problem.without_start()
        runs = np.zeros(restarts, RESTART)
        runs["seed"] = restart_seeds(_SEED, np.arange(restarts))
        runs["schedule"] = SCHEDULES.code(Geometric())
        runs["t0"], runs["rate"], runs["gain"] = t0, ratio, 1.0
        runs["trace_slot"] = np.arange(restarts)
        if size_follows and self.move in problem.absolute_moves:
            runs["size_per_degree"] = 1.0
        else:
            runs["fixed_size"] = problem.move_size
        bound = -math.inf if problem.bound is None else problem.sign * problem.bound
        budget = Budget(
            steps=steps,
            cool_every=max(1, steps // levels),
            cycle_steps=max(1, steps),
            acceptance=ACCEPTANCES.code(Metropolis()),
            hit_cost=-math.inf,
            stop_cost=bound if levels > 1 else -math.inf,
            bound=bound,
            patience=steps + 1,
            max_seconds=math.inf,
            trace_points=trace_points,
        )
        outcome = launch(problem.engine(self.move, self.move_scale, restarts), budget, runs)
        self._moves_made += int(runs["steps_done"].sum())
        if not from_start and not np.isfinite(runs["best"]).any():
            raise InputError("the cost is NaN or infinite at every state that was tried")
        return outcome

    def walk(self) -> tuple[np.ndarray, np.ndarray]:
        """The cost before, and the change of, each cost-changing move on random walks."""
        walks = _WALKS if self.problem.size <= 100_000 else 1
        moves = _WALKS * _WALK_MOVES // walks
        costs = self.run(_TAKES_EVERY_MOVE, moves, restarts=walks, trace_points=moves).traces[
            "cost"
        ]
        before, after = costs[:, :-1].ravel(), costs[:, 1:].ravel()
        finite = np.isfinite(before) & np.isfinite(after)
        before, change = before[finite], after[finite] - before[finite]
        real = np.abs(change) > ROUNDING / 100 * np.abs(before)
        return before[real], change[real]

    def uphill(self) -> tuple[np.ndarray, np.ndarray]:
        """As `walk`, for the uphill moves alone."""
        before, change = self.walk()
        return before[change > 0], change[change > 0]

    def random_costs(self) -> np.ndarray:
        """The finite costs of some random states."""
        count = int(np.clip(10_000_000 // max(1, self.problem.size), 10, 256))
        costs = self.run(1.0, 0, restarts=count).restarts["cost"]
        self._moves_made += count
        return costs[np.isfinite(costs)]
