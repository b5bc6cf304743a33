"""Steps through any of a user's problems in plain Python, one move at a time."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from solvers.engine.rng import seeded
from solvers.problems.base import Problem
from solvers.problems.continuous.function import Function, one_number
from solvers.problems.custom.annealer import AnnealerProblem
from solvers.problems.custom.native import CompiledProblem, uncompiled
from solvers.problems.custom.plain import DeltaWalker, Held, PlainProblem


class Probe:
    """A plain walker, with what a check needs to know about it."""

    def __init__(self, problem: PlainProblem | AnnealerProblem, is_compiled: bool = False) -> None:
        self.problem, self.is_compiled = problem, is_compiled
        self.walker: Any = problem.walker()
        self.start, self.cost, self.clone = self.walker.start, self.walker.cost, self.walker.clone
        self.propose, self.commit = self.walker.propose, self.walker.commit
        self.returns_deltas = isinstance(self.walker, DeltaWalker)
        self.aliasing_advice = "the move worked on a copy, yet changed the original: copy deeper"
        if self.returns_deltas:
            self.aliasing_advice = "propose changed the state, which only commit may do"

    def generator(self, seed: int) -> Any:
        plain = self.walker.generator(seed)
        return seeded(seed) if self.is_compiled else plain

    def was_altered(self, held: Held, cost: float) -> bool:
        """Whether a change matters: `propose` may use parts of a state as scratch space."""
        return not self.returns_deltas or (math.isfinite(cost) and self.cost(held) != cost)

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        with uncompiled(), self.walker.surroundings(self.problem):
            yield


class _RandomPoints:
    """A function as a problem whose moves visit its whole box."""

    def __init__(self, problem: Function) -> None:
        self.function, self.args = problem.function, problem.args
        self.low, self.high, self.variables = problem.low, problem.high, problem.variables

    def start(self, rng: Any) -> np.ndarray:
        return self.variables.values(np.random.default_rng(rng.bits()).uniform(self.low, self.high))

    def neighbour(self, state: np.ndarray, rng: Any) -> np.ndarray:
        return self.start(rng)

    def cost(self, state: np.ndarray) -> float:
        function = getattr(self.function, "py_func", self.function)  # Python checks indices
        return one_number(function(state.copy(), *self.args))


def probe_for(problem: Problem) -> Probe | None:
    """None for a built-in problem."""
    if isinstance(problem, PlainProblem | AnnealerProblem):
        return Probe(problem)
    if isinstance(problem, CompiledProblem):
        plain = PlainProblem(problem.subject, problem.move_name)
        plain.start = copy.deepcopy(problem.start)
        return Probe(plain, is_compiled=True)
    if isinstance(problem, Function):
        points = PlainProblem(_RandomPoints(problem), "neighbour")
        points.late_imports = problem.late_imports
        return Probe(points)
    return None
