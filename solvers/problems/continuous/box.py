"""What test functions and users' functions share."""

import copy
import math
from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np

from solvers.engine.chain import Chain
from solvers.engine.launch import Outcome
from solvers.engine.records import Budget
from solvers.engine.stopwatch import Times
from solvers.engine.versions import versioned
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.problems.continuous.axes import CAUCHY, FSA, GAUSSIAN, AxisWalker, Point, walker_table
from solvers.problems.continuous.covariance import MIXED, ONLY_AXES, ONLY_SHAPED, covariance_walker
from solvers.problems.continuous.listening import listening
from solvers.problems.continuous.polish import POLISH_SHARE, Polisher
from solvers.problems.continuous.tally import new_tally
from solvers.problems.continuous.variables import Variables

_ALL_SCALES = ("adaptive", "fixed", "temperature")
MOVES = {
    "mixed": _ALL_SCALES,
    "covariance": ("adaptive",),
    "cauchy": _ALL_SCALES,
    "gaussian": _ALL_SCALES,
    "fsa": ("temperature",),
}


class BoxProblem(Problem):
    """A function to minimise within bounds. A solution lists the variables' values.

    The search runs between `low` and `high`, which are the bounds but for transformed variables.
    """

    kind = "function"
    algorithm = 2
    moves = MOVES
    absolute_moves = ("fsa",)
    climb_rates = (0.28, 0.05)
    tolerance = 1e-4

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.low, self.high = variables.box()
        self.size = len(self.low)
        self.widest_range = float((self.high - self.low).max())
        self.move_size = 0.1 * self.widest_range

    @property
    @abstractmethod
    def objective(self) -> Any:
        """A new compiled value whose method `value(x)` gives the cost at a point of the box."""

    @abstractmethod
    def cost_of(self, values: np.ndarray) -> float:
        """The cost of a valid solution."""

    def evaluate(self, solution: Any) -> float:
        return self.cost_of(self.checked_start(solution))

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """A (low, high) pair for each variable, in the user's units."""
        return list(zip(self.variables.low.tolist(), self.variables.high.tolist(), strict=True))

    @property
    def default_steps(self) -> int:
        return max(20_000, 5_000 * self.size)

    @property
    def hit_cost(self) -> float:
        """The tolerance is a distance, for a relative one would grow with a constant term."""
        if self.target is None:
            return -math.inf
        return self.target + max(self.tolerance, 16 * math.ulp(self.target))

    def polishing(self) -> Self:
        """A copy, since a `Function` keeps only its latest objective alive."""
        return copy.copy(self)

    def before_polish(self, budget: Budget) -> Budget:
        """The budget of the anneal that `polished` follows."""
        share = 1 - POLISH_SHARE
        return budget._replace(
            max_seconds=share * budget.max_seconds, duration=share * budget.duration
        )

    def polished(self, outcome: Outcome, budget: Budget, keep_all: bool, spent: Times) -> Outcome:
        """Polish a launch that kept every state. Keeps all of them, or the first of the best.

        `budget` is that of anneal and polish together, and `spent` is what the launch took.
        """
        restarts, states = outcome.restarts, outcome.states
        objective = self.objective if self.runs_user_code else listening(self.objective)
        tally = new_tally(objective, self.size, enough=budget.stop_cost)
        polisher = Polisher(versioned(tally), self.variables)
        each = spent.wall / max(1, len(restarts))
        wall = max(budget.max_seconds - each, POLISH_SHARE * budget.max_seconds)
        # The clock of this thread misses the time of commands, and of a function that waits.
        cpu = POLISH_SHARE * budget.duration / (1 + spent.commands / max(spent.cpu, 1e-9))
        wall = min(wall, max(budget.duration, each))
        with self.surroundings():
            for index, point in states.items():
                polisher.finish(restarts[index], point, wall, cpu)
        if keep_all or not states:
            return outcome
        best = min(states, key=lambda index: restarts[index]["best"])
        return outcome._replace(states={best: states[best]})

    def surroundings(self) -> AbstractContextManager[None]:
        """What must hold while the objective runs."""
        return nullcontext()

    def axis_walker(self, move: str, move_scale: str) -> AxisWalker:
        start = None if self.start is None else self.variables.point(self.start)
        return AxisWalker(
            self.objective,
            walker_table(self.low, self.high, start),
            np.flatnonzero(self.low < self.high),
            {"gaussian": GAUSSIAN, "fsa": FSA}.get(move, CAUCHY),
            move_scale == "adaptive",
        )

    def engine(self, move: str, move_scale: str, restarts: int) -> Any:
        axes = self.axis_walker(move, move_scale)
        shares = {"mixed": MIXED, "covariance": ONLY_SHAPED}.get(move, ONLY_AXES)
        return Chain(covariance_walker(axes, shares if axes.adaptive else ONLY_AXES))

    def solution(self, state: Point) -> np.ndarray:
        return self.variables.values(state.x)

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """With whole numbers where `integrality` asks for them."""
        return values

    def checked_start(self, solution: Any) -> np.ndarray:
        try:
            x = np.array(solution, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"start must be a list of {self.size} numbers") from None
        if x.shape != (self.size,):
            raise InputError(f"start has {x.size} values, but there are {self.size} coordinates")
        x, low, high = self.rounded(x), self.variables.low, self.variables.high
        for i in (~((low <= x) & (x <= high))).nonzero()[0]:
            raise InputError(f"start[{i}] is {x[i]}, outside {low[i]} to {high[i]}")
        return x
