"""The searches that `minimize` is made of, on one function and under one tally.

Each is a small kernel of its own, which compiles far sooner than the annealing loop.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from solvers.engine.intrinsics import borrow
from solvers.engine.rng import Rng
from solvers.engine.versions import type_key, versioned
from solvers.problems.continuous.axes import FACTOR, AxisWalker, Point
from solvers.problems.continuous.box import BoxProblem
from solvers.problems.continuous.evolution import evolve, population
from solvers.problems.continuous.polish import Found, Polisher, run_search
from solvers.problems.continuous.tally import CALLS, LOWEST, MOST_CALLS, Tally

_BOUNDED_METHODS = {"l-bfgs-b", "nelder-mead", "powell", "tnc", "slsqp", "trust-constr", "cobyla"}
_SEPARABILITY_TRIALS = 4
_prepared: set[str] = set()


class _ClosedError(Exception):
    """Gets out of scipy's local search."""


def _slide(walker: AxisWalker, rng: Rng, point: Point, size: float, steps: int) -> float:
    walker, rng, point = borrow((walker, rng, point))
    if math.isnan(point.cost[0]):
        point.cost[0] = walker.objective.value(point.x)
    for _ in range(steps):
        if walker.objective.is_closed():
            break
        move = walker.propose_one(point, rng, size)[1]
        if move[2] <= point.cost[0]:
            walker.commit(point, move)
    return point.cost[0]


class Searches:
    """`problem.objective` must be a `Tally`."""

    def __init__(self, problem: BoxProblem, chance: np.random.Generator) -> None:
        self.problem, self.chance = problem, chance
        self._walker = versioned(problem.axis_walker("cauchy", "adaptive"))
        self.tally: Tally = self._walker.objective
        self._rng = Rng(chance.integers(2**64, size=4, dtype=np.uint64))
        self.polish = Polisher(self.tally, problem.variables)

    @property
    def calls(self) -> int:
        return int(self.tally.figures[CALLS])

    @property
    def best(self) -> Found:
        return Found(self.tally.x.copy(), float(self.tally.figures[LOWEST]))

    def prepare(self) -> None:
        """Compile the searches, or load them, without an evaluation."""
        key = f"{type_key(self._walker)} {self.problem.variables.is_whole.any()}"
        if key in _prepared:
            return
        figures, x = self.tally.figures, self.problem.low
        most_calls, figures[MOST_CALLS] = figures[MOST_CALLS], 0
        self.polish(self.slide(x, 0))
        cloud, rates = population(x[:1], np.zeros(1), np.ones(1), 8)
        run_search(evolve, self.tally, self._rng, cloud, rates, 1.0, 0.0, x.copy(), x.copy())
        figures[MOST_CALLS] = most_calls
        _prepared.add(key)

    def random_point(self) -> np.ndarray:
        low, high = self.problem.low, self.problem.high
        return np.minimum(low + (high - low) * self.chance.random(len(low)), high)

    def slide(self, x: np.ndarray, steps: int, cost: float = math.nan) -> Found:
        """Make greedy steps along the axes from `x`, whose cost may be known."""
        point = Point(x.copy(), np.array([cost]))
        self._walker.table[FACTOR] = 1.0
        size = self.problem.move_size
        return Found(point.x, run_search(_slide, self._walker, self._rng, point, size, steps))

    def cost(self, x: np.ndarray) -> float:
        return self.slide(x, 0).cost

    def evolve(self, x: np.ndarray, size: float, members: int, calls: float) -> Found:
        """Evolve a cloud about `x`, whose steps begin as this share of the ranges."""
        cloud, rates = population(x, self.problem.low, self.problem.high, members)
        arguments = (self.tally, self._rng, cloud, rates, size, float(self.calls + calls))
        best = x.copy()
        return Found(best, run_search(evolve, *arguments, best, x.copy()))

    def polish_with_scipy(self, start: Found, keywords: dict[str, Any], args: Any) -> Found:
        """Run `scipy.optimize.minimize` in the user's units, with whole variables held."""
        from scipy import optimize

        variables, best = self.problem.variables, start
        first = variables.values(start.x)
        low, high = (np.where(variables.is_whole, first, bound) for bound in variables[:2])

        def value(values: np.ndarray) -> float:
            nonlocal best
            if self.tally.is_closed():
                raise _ClosedError
            x = variables.point(np.clip(values, low, high))  # some methods ignore bounds
            found = self.slide(x, 0)
            best = found if found.cost < best.cost else best
            return found.cost

        keywords = {key: item for key, item in keywords.items() if key != "args"}
        for name in ("jac", "hess", "hessp"):
            if callable(derivative := keywords.get(name)):
                keywords[name] = lambda *at, of=derivative: of(*at, *args)
        if str(keywords.get("method", "L-BFGS-B")).lower() in _BOUNDED_METHODS:
            keywords.setdefault("bounds", optimize.Bounds(low, high))
        with suppress(_ClosedError):
            self.polish.gradients += optimize.minimize(value, first, **keywords).get("njev", 0)
        return best

    def is_separable(self, at: Found) -> bool:
        """Whether the cost seems to be a sum with a term for each variable."""
        for _ in range(_SEPARABILITY_TRIALS):
            other, half = self.random_point(), self.chance.permutation(len(at.x)) % 2 == 0
            both = self.cost(other)
            one, rest = (self.cost(np.where(part, other, at.x)) for part in (half, ~half))
            scale = abs(both) + abs(at.cost)
            if not abs(both + at.cost - one - rest) <= 1e-12 * scale < math.inf:
                return False
        return True
