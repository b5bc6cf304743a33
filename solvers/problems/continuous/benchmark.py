"""A standard test function in some dimension, shifted and rotated if asked."""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.components import plain_name
from solvers.engine.compiler import compiled, switch
from solvers.engine.kernels import kernel
from solvers.engine.versions import versioned
from solvers.errors import InputError, unknown
from solvers.problems.continuous.box import BoxProblem
from solvers.problems.continuous.landscapes import LANDSCAPES
from solvers.problems.continuous.variables import read_variables

MAX_DIMENSION, MAX_ROTATED_DIMENSION = 100_000, 2_000

_terms = switch([landscape.terms for landscape in LANDSCAPES.values()])
_combine = switch([landscape.combine for landscape in LANDSCAPES.values()])


@compiled
class BenchmarkObjective(NamedTuple):
    """The landscape at z = rotation·(x - centre) + optimum."""

    landscape: int
    centre: np.ndarray
    optimum: float
    rotation: np.ndarray  # transposed; empty for none
    memory: np.ndarray  # the terms of the last point

    def value(self, x: np.ndarray) -> float:
        n, memory = len(x), self.memory
        offsets, known, first, second = memory[0], memory[1], memory[2], memory[3]
        rotated = len(self.rotation) > 0
        if rotated:
            for i in range(n):
                offsets[i] = 0.0
            for j in range(n):
                offset = x[j] - self.centre[j]
                for i in range(n):
                    offsets[i] += self.rotation[j, i] * offset
        for i in range(n):
            offset = offsets[i] if rotated else x[i] - self.centre[i]
            if offset != known[i]:
                known[i] = offset
                first[i], second[i] = _terms(self.landscape, offset + self.optimum, i, n)
        return _combine(self.landscape, first, second)


def _value(objective: BenchmarkObjective, x: np.ndarray) -> float:
    return objective.value(x)


class Benchmark(BoxProblem):
    """A test function, whose known minimum is the target.

    `shift_seed` moves the minimum to a random point in the inner 80% of the bounds, and
    `rotation_seed` turns the function around it, so that the coordinates interact.
    """

    def __init__(
        self,
        function: str,
        dimension: int,
        shift_seed: int | None = None,
        rotation_seed: int | None = None,
    ) -> None:
        self.function = plain_name(function)
        if self.function not in LANDSCAPES:
            raise InputError(unknown("function", function, LANDSCAPES))
        fewest = 2 if self.function == "rosenbrock" else 1
        most = MAX_DIMENSION if rotation_seed is None else MAX_ROTATED_DIMENSION
        if not fewest <= dimension <= most:
            raise InputError(f"dimension is {dimension}, but it must be {fewest} to {most:,}")
        landscape = LANDSCAPES[self.function]
        high = np.full(dimension, landscape.half_range)
        super().__init__(read_variables(np.c_[-high, high]))
        self.target = landscape.minimum_per_coordinate * dimension
        self.seeds = (shift_seed, rotation_seed)
        self.argmin = np.full(dimension, landscape.optimum)
        if shift_seed is not None:
            self.argmin = np.random.default_rng([0, shift_seed]).uniform(-0.8 * high, 0.8 * high)
        self.rotation = np.empty((0, 0))
        if rotation_seed is not None:
            normal = np.random.default_rng([1, rotation_seed]).normal(size=(dimension, dimension))
            self.rotation = _orthonormal_rows(normal)

    @property
    def objective(self) -> BenchmarkObjective:
        code = list(LANDSCAPES).index(self.function)
        optimum = LANDSCAPES[self.function].optimum
        memory = np.full((4, self.size), math.nan)
        return BenchmarkObjective(code, self.argmin, optimum, self.rotation, memory)

    def cost_of(self, values: np.ndarray) -> float:
        return kernel(_value)(versioned(self.objective), values)

    def content(self) -> list[Any]:
        return [self.function, self.size, self.seeds]


def _orthonormal_rows(rows: np.ndarray) -> np.ndarray:
    """Gram-Schmidt. LAPACK's QR rounds differently on different processors."""
    for i, row in enumerate(rows):
        row /= np.sqrt((row * row).sum())
        rest = rows[i + 1 :]
        rest -= (rest * row).sum(axis=1, keepdims=True) * row
    return rows
