"""Moves within bounds, for any objective."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.chain import Chain
from solvers.engine.compiler import compiled, inlined
from solvers.engine.rng import Rng
from solvers.errors import InputError
from solvers.problems.base import Problem

_ALL_SCALES = ("adaptive", "fixed", "temperature")
MOVES = {"cauchy": _ALL_SCALES, "gaussian": _ALL_SCALES, "fsa": ("temperature",)}
CAUCHY, GAUSSIAN, FSA = range(len(MOVES))

# An adaptive step shrinks with every try and grows with every success, and so settles where
# this share of the steps is accepted.
TARGET_ACCEPTANCE = 0.3
_GROWTH = 1.5
_SHRINKAGE = _GROWTH**-TARGET_ACCEPTANCE
# This share of adaptive moves keeps the full size: adapted steps alone never leave a valley.
_LEAP_SHARE = 0.5
# Some of those go so far that they land anywhere, for the best valley may be across the box.
_FAR_SHARE, _FAR = 0.15, 10.0

Move = tuple[int, float, float, bool]  # coordinate (-1: all), its value, new cost, adapted


class Point(NamedTuple):
    x: np.ndarray
    trial: np.ndarray  # the candidate of an all-coordinate move
    factors: np.ndarray  # each coordinate's adapted share of the full step
    cost: np.ndarray  # one number
    memory: np.ndarray  # the objective's own


@inlined
def reflect(value: float, low: float, high: float) -> float:
    """Fold a value back into its range, as often as it takes."""
    if low <= value <= high:
        return value
    width = high - low
    folded = high - abs((value - low) % (2.0 * width) - width)
    return folded if folded >= low else low  # rounding, or a step so long that it overflowed


@compiled
class BoxWalker(NamedTuple):
    objective: Any  # has `new_memory(dimension)` and `value(x, memory)`
    low: np.ndarray
    high: np.ndarray
    shares: np.ndarray  # each range over the widest
    free: np.ndarray  # the coordinates whose range is more than a point
    move: int
    adaptive: bool
    given: np.ndarray  # empty for a random start

    def start(self, rng: Rng) -> Point:
        x = np.empty(len(self.low))
        for i in range(len(x)):
            if len(self.given):
                x[i] = self.given[i]
            else:
                x[i] = min(rng.uniform(self.low[i], self.high[i]), self.high[i])
        memory = self.objective.new_memory(len(x))
        cost = np.full(1, self.objective.value(x, memory))
        return Point(x, x.copy(), np.ones(len(x)), cost, memory)

    def cost(self, point: Point) -> float:
        return self.objective.value(point.x, point.memory)

    def stepped(self, point: Point, i: int, step: float) -> float:
        return reflect(point.x[i] + self.shares[i] * step, self.low[i], self.high[i])

    def propose(self, point: Point, rng: Rng, size: float) -> tuple[float, Move]:
        x = point.x
        if self.move == FSA:
            for i in self.free:
                point.trial[i] = self.stepped(point, i, size * rng.cauchy())
            cost = self.objective.value(point.trial, point.memory)
            return cost - point.cost[0], (-1, 0.0, cost, False)

        i = self.free[rng.randrange(len(self.free))]
        kind = rng.random() if self.adaptive else _LEAP_SHARE / 2
        adapted = kind >= _LEAP_SHARE
        if kind < _FAR_SHARE:
            size *= _FAR
        if adapted:
            size *= point.factors[i]
            point.factors[i] = max(point.factors[i] * _SHRINKAGE, 1e-16)
        step = rng.cauchy() if self.move == CAUCHY else rng.gauss(0.0, 1.0)
        old, new = x[i], self.stepped(point, i, size * step)
        x[i] = new
        cost = self.objective.value(x, point.memory)
        x[i] = old
        return cost - point.cost[0], (i, new, cost, adapted)

    def commit(self, point: Point, move: Move) -> float:
        i, value, cost, adapted = move
        if i < 0:
            for j in self.free:
                point.x[j] = point.trial[j]
        else:
            point.x[i] = value
            if adapted:
                point.factors[i] = min(point.factors[i] * _GROWTH, 10.0)
        point.cost[0] = cost
        return cost


class BoxProblem(Problem):
    """A function to minimise between `low` and `high`. A solution lists the coordinates."""

    kind = "function"
    moves = MOVES
    absolute_moves = ("fsa",)
    climb_rates = (0.28, 0.05)
    tolerance = 1e-4

    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        self.low, self.high = low, high
        self.size = len(low)
        self.widest_range = float((high - low).max())
        self.move_size = 0.1 * self.widest_range

    @property
    @abstractmethod
    def objective(self) -> Any:
        """See `BoxWalker.objective`."""

    @property
    def default_steps(self) -> int:
        return max(20_000, 5_000 * self.size)

    def walker(self, move: str, move_scale: str) -> BoxWalker:
        ranges = self.high - self.low
        return BoxWalker(
            self.objective,
            self.low,
            self.high,
            ranges / ranges.max(),
            np.flatnonzero(ranges),
            list(MOVES).index(move),
            move_scale == "adaptive",
            np.empty(0) if self.start is None else self.start,
        )

    def engine(self, move: str, move_scale: str, restarts: int) -> Chain:
        return Chain(self.walker(move, move_scale), self.sign)

    def solution(self, state: Point) -> np.ndarray:
        return state.x

    def checked_start(self, solution: Any) -> np.ndarray:
        try:
            x = np.array(solution, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"start must be a list of {self.size} numbers") from None
        if x.shape != (self.size,):
            raise InputError(f"start has {x.size} values, but there are {self.size} coordinates")
        for i in np.flatnonzero(~((self.low <= x) & (x <= self.high))):
            raise InputError(f"start[{i}] is {x[i]}, outside {self.low[i]} to {self.high[i]}")
        return x
