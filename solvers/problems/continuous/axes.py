"""Steps along the axes of a box, for any objective: a compiled value with a method `value(x)`.

A walker holds what it learns during a restart, so that saving a best state copies only the point.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.rng import Rng
from solvers.problems.continuous.arrays import reflect

CAUCHY, GAUSSIAN, FSA = range(3)

# An adaptive step shrinks with every try and grows with every success, and so settles where
# this share of the steps is accepted.
TARGET_ACCEPTANCE = 0.3
_GROWTH = 1.5
_SHRINKAGE = _GROWTH**-TARGET_ACCEPTANCE
# This share of adaptive moves keeps the full size: adapted steps alone never leave a valley.
_LEAP_SHARE = 0.5
# Some of those go so far that they land anywhere, for the best valley may be across the box.
_FAR_SHARE, _FAR = 0.15, 10.0
# Steps that had shrunk to nothing in the old valley regain this share of a leap that is taken.
_AFTER_LEAP = 0.03

# The rows of a walker's table: a share is a range over the widest, a factor is the adapted part of
# the full step, and the trial is the candidate of a move in several coordinates.
LOW, HIGH, SHARE, FACTOR, TRIAL, GIVEN = range(6)

# The coordinate (below 0: all, from the trial), its value, the new cost, and its factor if taken.
Move = tuple[int, float, float, float]


class Point(NamedTuple):
    x: np.ndarray
    cost: np.ndarray  # one number


def walker_table(low: np.ndarray, high: np.ndarray, start: np.ndarray | None) -> np.ndarray:
    table = np.ones((GIVEN + 1, len(low)))
    table[LOW], table[HIGH], table[SHARE] = low, high, (high - low) / (high - low).max()
    table[GIVEN] = np.nan if start is None else start
    return table


@compiled
class AxisWalker(NamedTuple):
    objective: Any
    table: np.ndarray
    free: np.ndarray  # the coordinates whose range is more than a point
    move: int
    adaptive: bool

    def start(self, rng: Rng) -> Point:
        table = self.table
        point = Point(np.empty(table.shape[1]), np.empty(1))
        for i in range(len(point.x)):
            value = table[GIVEN, i]
            if value != value:
                value = min(rng.uniform(table[LOW, i], table[HIGH, i]), table[HIGH, i])
            point.x[i], table[TRIAL, i], table[FACTOR, i] = value, value, 1.0
        point.cost[0] = self.objective.value(point.x)
        return point

    def cost(self, point: Point) -> float:
        return self.objective.value(point.x)

    def propose(self, point: Point, rng: Rng, size: float) -> tuple[float, Move]:
        if self.move != FSA:
            return self.propose_one(point, rng, size)
        table = self.table
        for i in self.free:
            value = point.x[i] + table[SHARE, i] * (size * rng.cauchy())
            table[TRIAL, i] = reflect(value, table[LOW, i], table[HIGH, i])
        cost = self.objective.value(table[TRIAL])
        return cost - point.cost[0], (-1, 0.0, cost, 0.0)

    def propose_one(self, point: Point, rng: Rng, size: float) -> tuple[float, Move]:
        x, table = point.x, self.table
        i = self.free[rng.randrange(len(self.free))]
        kind = rng.random() if self.adaptive else _LEAP_SHARE / 2
        step = rng.cauchy() if self.move == CAUCHY else rng.gauss(0.0, 1.0)
        factor = table[FACTOR, i]
        if kind >= _LEAP_SHARE:
            step *= factor
            factor = table[FACTOR, i] = max(factor * _SHRINKAGE, 1e-16)
            factor = min(factor * _GROWTH, _FAR)
        else:
            step *= _FAR if kind < _FAR_SHARE else 1.0
            factor = max(factor, _AFTER_LEAP * min(abs(step), 1.0))
        old = x[i]
        x[i] = new = reflect(old + table[SHARE, i] * (size * step), table[LOW, i], table[HIGH, i])
        cost = self.objective.value(x)
        x[i] = old
        return cost - point.cost[0], (i, new, cost, factor)

    def commit(self, point: Point, move: Move) -> float:
        i, value, cost, factor = move
        if i < 0:
            for j in self.free:
                point.x[j] = self.table[TRIAL, j]
        else:
            point.x[i], self.table[FACTOR, i] = value, factor
        point.cost[0] = cost
        return cost
