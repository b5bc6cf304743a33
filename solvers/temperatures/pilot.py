"""Short, seeded trial runs from which temperatures are estimated."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.chain import NOISE
from solvers.engine.launch import Outcome, launch
from solvers.engine.records import RESTART, Budget
from solvers.engine.rng import restart_seeds
from solvers.errors import InputError
from solvers.problems.base import Executor, Problem, directly

# Not the sweep's seed: a setting must mean the same temperatures when it is run on fresh seeds.
_SEED = 0x51AB1E5EED
_WALKS, _WALK_MOVES = 8, 250
_TAKES_EVERY_MOVE = 1e300
_LEAST_ALLOWANCE, _TIMED_ALLOWANCE, _NO_LIMIT = 1 << 8, 1 << 11, 1 << 40
_SPARE_SEEDS = 8


class FlatLandscapeError(Exception):
    """The sample holds nothing to estimate a temperature from."""


class Finding(NamedTuple):
    value: Any
    steps: int  # the moves that it took to find


#: Findings on one problem. They are small and repeatable, so processes may share them.
Memo = dict[str, Finding]


class Pilot:
    """Samples one problem under one move, and counts what that costs."""

    def __init__(
        self,
        problem: Problem,
        move: str,
        move_scale: str,
        budget: Budget,
        memo: Memo,
        execute: Executor = directly,
        width: int | None = None,
    ):
        """It uses the engine for `width` restarts, if given, and so compiles none of its own."""
        self._execute, self._width = execute, width
        self.problem, self.move, self.move_scale = problem, move, move_scale
        #: The most moves that one sample should take. Users' moves may be very slow.
        self.allowance = _NO_LIMIT
        if problem.runs_user_code:
            most = _TIMED_ALLOWANCE if budget.max_seconds < math.inf else _NO_LIMIT
            quarter = 1 << max(0, budget.steps.bit_length() - 3)
            self.allowance = min(max(quarter, _LEAST_ALLOWANCE), most)
        self.cycle_steps = budget.cycle_steps
        self._memo = memo
        self._costs: list[int] = []
        self._used: dict[str, int] = {}

    @property
    def steps(self) -> int:
        """The moves behind the findings that were asked for, whether new or remembered."""
        return sum(self._used.values())

    def remember(self, what: str, find: Callable[[], Any]) -> Any:
        key = f"{self.move} {self.move_scale} {self.allowance} {what}"
        if key not in self._memo:
            before = len(self._costs)
            value = find()
            self._memo[key] = Finding(value, sum(self._costs[before:]))
        self._used[key] = self._memo[key].steps
        return self._memo[key].value

    def probe(self, function: Callable[..., tuple[Any, int]], *arguments: Any) -> Any:
        """The finding of `function(problem, *arguments)`, which also returns the moves it made."""
        finding, moves = self._execute(function, self.problem, *arguments)
        self._costs.append(moves)
        return finding

    def on_miniature(self) -> "Pilot":
        """A pilot for use within one finding, on a small likeness of the problem if it has one.

        It makes the default move, for which the problem's climb rates hold, at its full size:
        steps that adapt hide how the landscape freezes.
        """
        other = copy.copy(self)
        other.problem = self.problem.miniature()
        other.move, scales = next(iter(other.problem.moves.items()))
        other.move_scale = "fixed" if "fixed" in scales else scales[0]
        return other

    def start_cost(self) -> float:
        """The minimised cost of the given start."""
        return float(self.run(1.0, 0, from_start=True).restarts["cost"][0])

    def run(
        self,
        t0: float,
        steps: int,
        *,
        restarts: int = 1,
        levels: int = 1,
        ratio: float = 1.0,
        trace_points: int = 1,
        from_start: bool = False,
    ) -> Outcome:
        """Metropolis runs that cool by `ratio` per level, traced, from random states."""
        problem = self.problem
        runs = np.zeros(restarts, RESTART)
        runs["seed"] = restart_seeds(_SEED, np.arange(restarts))
        runs["t0"], runs["gain"] = t0, 1.0
        runs["trace_slot"] = np.arange(restarts)
        if t0 < _TAKES_EVERY_MOVE and self.move in problem.absolute_moves:
            runs["size_per_degree"] = 1.0
        else:
            runs["fixed_size"] = problem.move_size
        budget = Budget(
            steps=steps,
            cool_every=max(1, steps // levels),
            cycle_steps=max(1, steps),
            stop_cost=problem.bound_cost if levels > 1 else -math.inf,
            bound=problem.bound_cost,
            trace_points=trace_points,
        )
        trial = partial(self._execute, _trial, problem, from_start, self.move, self.move_scale)
        trial = partial(trial, self._width, budget, ratio)
        outcome = _survivors(trial, runs) if problem.runs_user_code else trial(runs)
        self._costs.append(int(np.maximum(outcome.restarts["steps_done"], 1).sum()))
        return outcome

    def walk(self) -> tuple[np.ndarray, np.ndarray]:
        """The cost before, and the change of, each cost-changing move on random walks."""
        walks = _WALKS if self.problem.size <= 100_000 else 1
        moves = min(_WALKS * _WALK_MOVES, self.allowance) // walks
        costs = self.run(_TAKES_EVERY_MOVE, moves, restarts=walks, trace_points=moves).traces[
            "cost"
        ]
        before, after = costs[:, :-1].ravel(), costs[:, 1:].ravel()
        finite = np.isfinite(before) & np.isfinite(after)
        before, change = before[finite], after[finite] - before[finite]
        real = np.abs(change) > NOISE * np.abs(before)
        return before[real], change[real]

    def uphill(self) -> tuple[np.ndarray, np.ndarray]:
        """As `walk`, for the uphill moves alone."""
        before, change = self.walk()
        return before[change > 0], change[change > 0]

    def random_costs(self) -> np.ndarray:
        """The finite costs of some random states."""
        count = int(np.clip(10_000_000 // max(1, self.problem.size), 10, 256))
        costs = self.run(1.0, 0, restarts=count).restarts["cost"]
        return costs[np.isfinite(costs)]


def _trial(
    problem: Problem,
    from_start: bool,
    move: str,
    move_scale: str,
    width: int | None,
    budget: Budget,
    ratio: float,
    runs: np.ndarray,
) -> Outcome:
    engine = (problem if from_start else problem.without_start()).engine(
        move, move_scale, width or len(runs)
    )
    t0 = float(runs["t0"][0])
    outcome = launch(engine, budget, runs, [lambda k: t0 * np.float_power(ratio, k)])
    return outcome._replace(states={})


def _survivors(trial: Callable[[np.ndarray], Outcome], runs: np.ndarray) -> Outcome:
    """Leave out runs in which a user's code raises: it may well do so for a few seeds only."""
    try:
        return trial(runs.copy())
    except InputError:
        raise
    except Exception:
        survivors = []
    for number, seed in enumerate(restart_seeds(_SEED, np.arange(len(runs) + _SPARE_SEEDS))):
        run = runs[:1].copy()
        run["seed"] = seed
        try:
            survivors.append(trial(run))
        except Exception as error:
            if isinstance(error, InputError) or (not survivors and number >= _SPARE_SEEDS):
                raise
        if len(survivors) == len(runs):
            break
    restarts, traces, _ = zip(*survivors, strict=True)
    return Outcome(np.concatenate(restarts), np.concatenate(traces), {})
