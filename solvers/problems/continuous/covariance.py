"""Steps in many coordinates at once, shaped like the covariance of the walk.

As in adaptive Metropolis, the walk teaches the shape: it lengthens along the path of the steps that
were taken, and shortens across walls, where a step changes the cost most.
"""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.rng import Rng
from solvers.problems.continuous.arrays import blend, dot, shaped, stretch
from solvers.problems.continuous.axes import HIGH, LOW, SHARE, TRIAL, AxisWalker, Move, Point

# A step moves one block of neighbouring variables, which bounds its cost and the memory.
WIDEST_BLOCK, _MOST_NUMBERS = 50, 5_000_000
TARGET_ACCEPTANCE = 0.17
_LEARNING = 0.6  # over the number of entries in a shape

# A mix goes by how far each kind of step has lately moved the point. Steps along the axes count
# several times, since on a round valley they do as well, and can also leap to the next one.
_AXIS_WEIGHT = 4.0
_MIX_MEMORY = 15  # moves per variable
#: The least and the most that steps along the axes make up.
ONLY_AXES, MIXED, ONLY_SHAPED = (1.0, 1.0), (0.15, 0.85), (0.0, 0.0)

# A block has the rows of its shape, and then these.
_PATH, _DRAWS, _STEP, _USUAL_CHANGE = range(-4, 0)
_BY_AXES, _BY_SHAPE, _AXIS_SHARE = range(3)


@compiled
class CovarianceWalker(NamedTuple):
    """Mixes shaped steps with those of an `AxisWalker`."""

    axes: AxisWalker
    blocks: np.ndarray
    mix: np.ndarray  # the distances per try, and the share that follows from them
    least_share: float
    most_share: float

    def start(self, rng: Rng) -> Point:
        blocks, n = self.blocks, self.blocks.shape[2]
        for block in range(len(blocks)):
            for row in range(blocks.shape[1]):
                for i in range(n):
                    blocks[block, row, i] = 1 / math.sqrt(n) if row == i else 0.0
        self.mix[_BY_AXES] = self.mix[_BY_SHAPE] = 0.0
        return self.axes.start(rng)

    def cost(self, point: Point) -> float:
        return self.axes.cost(point)

    def propose(self, point: Point, rng: Rng, size: float) -> tuple[float, Move]:
        if self.least_share < 1.0:
            mix, kept = self.mix, 1.0 - 1.0 / (_MIX_MEMORY * len(self.axes.free))
            mix[_BY_AXES] *= kept
            mix[_BY_SHAPE] *= kept
            total = mix[_BY_AXES] + mix[_BY_SHAPE]
            lead = mix[_BY_AXES] / total if total > 1e-290 else 0.5
            mix[_AXIS_SHARE] = self.least_share + lead * (self.most_share - self.least_share)
            if rng.random() > mix[_AXIS_SHARE]:
                return self.propose_shaped(point, rng, size)
        return self.axes.propose(point, rng, size)

    def propose_shaped(self, point: Point, rng: Rng, size: float) -> tuple[float, Move]:
        """Its move names the block and the distance, and says whether to learn from it if taken."""
        x, table, free = point.x, self.axes.table, self.axes.free
        number = rng.randrange(len(self.blocks))
        block, n = self.blocks[number], self.blocks.shape[2]
        draws, step = block[_DRAWS], block[_STEP]
        for j in range(n):
            draws[j] = rng.gauss(0.0, 1.0)
        shaped(block, draws, step)
        for i in free:
            table[TRIAL, i] = x[i]
        squares, fits = 0.0, True
        first = min(number * n, len(free) - n)  # the last block may overlap the one before
        for j in range(n):
            i = free[first + j]
            low, high, length = table[LOW, i], table[HIGH, i], table[SHARE, i] * size * step[j]
            fits &= abs(length) < (high - low) / 2
            value = x[i] + length
            # Reflection would make a slanted step more likely than its reverse, so it wraps around.
            if not low <= value <= high:
                value = low + (value - low) % (high - low)
            table[TRIAL, i] = value if low <= value <= high else low
            squares += ((table[TRIAL, i] - x[i]) / table[SHARE, i]) ** 2
        cost = self.axes.objective.value(table[TRIAL])
        delta = cost - point.cost[0]

        # A step too long for the box has met a wall too, or the shape would grow without end
        # along a variable that does not matter.
        change, usual, wall = abs(delta), block[_USUAL_CHANGE, 0], 1.0
        if fits and change < math.inf:
            wall = min(change / usual - 1.0, 1.0) if usual > 0 else 0.0
            usual += 0.1 * (min(change, 3 * usual) - usual) if usual > 0 else change
            block[_USUAL_CHANGE, 0] = usual
        self.reshape(block, draws, -wall, -TARGET_ACCEPTANCE)
        return delta, (-1 - number, math.sqrt(squares), cost, 1.0 if fits else 0.0)

    def reshape(self, block: np.ndarray, draws: np.ndarray, along: float, overall: float) -> None:
        """Lengthen a shape along the step of `draws` at much the same volume, and scale it."""
        n = len(draws)
        weight, scale = along * _LEARNING / (n * n + 6), math.exp(overall / (1 + n / 2))
        keep = max(1.0 - weight * dot(draws, draws) / n, 0.5)
        stretch(block, scale * keep, scale * weight, draws, block[_STEP])

    def commit(self, point: Point, move: Move) -> float:
        i, value, _, fits = move
        mix = self.mix
        if self.least_share < 1.0 and i >= 0:
            distance = abs(value - point.x[i]) / self.axes.table[SHARE, i]
            mix[_BY_AXES] += _AXIS_WEIGHT * distance / mix[_AXIS_SHARE]
        elif self.least_share < 1.0:
            mix[_BY_SHAPE] += value / (1.0 - mix[_AXIS_SHARE])
            if fits:
                block, rate = self.blocks[-1 - i], 2 / (self.blocks.shape[2] + 2)
                blend(block[_PATH], 1 - rate, math.sqrt(rate * (2 - rate)), block[_DRAWS])
                shaped(block, block[_PATH], block[_STEP])
                self.reshape(block, block[_PATH], 1.0, 1.0)
        return self.axes.commit(point, move)


def covariance_walker(axes: AxisWalker, shares: tuple[float, float]) -> CovarianceWalker:
    free = len(axes.free)
    count = -(-free // min(WIDEST_BLOCK, _MOST_NUMBERS // free))
    width = -(-free // count)
    blocks = np.zeros((0 if shares == ONLY_AXES else count, width - _PATH, width))
    return CovarianceWalker(axes, blocks, np.zeros(3), *shares)
