"""An evolution strategy that learns the covariance of good steps.

It is CMA-ES with negative weights (Hansen, 2016), in the form of Beyer and Sendhoff's MA-ES (2017),
which updates a factor of the covariance and so needs no decomposition. It works in units of each
variable's range, and reflects its samples into the bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import inlined
from solvers.engine.intrinsics import borrow
from solvers.engine.rng import Rng
from solvers.problems.continuous.arrays import assign, blend, dot, reflect, shaped, stretch
from solvers.problems.continuous.tally import CALLS, LOWEST, Tally

# A cloud that grows wider than the box sees only its reflections, and never finds the funnel.
_SHORTEST_STEP, _LONGEST_STEP = 1e-12, 0.55
_ROUNDING = 1e-14
_HOPELESS = 1e-3  # a spread of costs of this share of the way to the best cost known
_LOW, _HIGH, _MEAN, _SHIFT, _SIZE_PATH, _SHAPE_PATH, _STEP = range(7)


class Rates(NamedTuple):
    """How fast a population of some size can learn."""

    parents: float  # their effective number
    size_path: float
    shape_path: float
    size: float
    rank_one: float
    rank_many: float
    patience: int  # generations without progress


class Population(NamedTuple):
    vectors: np.ndarray
    shape: np.ndarray
    draws: np.ndarray  # a row for each member
    steps: np.ndarray
    costs: np.ndarray
    weights: np.ndarray  # by rank
    free: np.ndarray  # the variables that it moves


def usual_members(n: int) -> int:
    return 4 + int(3 * math.log(n))


def population(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, members: int
) -> tuple[Population, Rates]:
    """A round cloud about `x`."""
    free = np.flatnonzero(low < high)
    n = len(free)
    weights = math.log((members + 1) / 2) - np.log(np.arange(1, members + 1))
    good, bad = weights[: members // 2], weights[members // 2 :]
    parents = float(good.sum() ** 2 / (good**2).sum())
    rank_one = 2 / ((n + 1.3) ** 2 + parents)
    rank_many = min(1 - rank_one, 2 * (parents - 1.75 + 1 / parents) / ((n + 2) ** 2 + parents))
    good /= good.sum()
    bad *= min(1 + rank_one / rank_many, (1 - rank_one - rank_many) / (n * rank_many)) / -bad.sum()
    size_path = (parents + 2) / (n + parents + 3)
    damping = 1 + size_path + 2 * max(0.0, math.sqrt((parents - 1) / (n + 1)) - 1)
    shape_path = (4 + parents / n) / (n + 4 + 2 * parents / n)
    patience = 80 + 200 * n // members
    rates = Rates(
        parents, size_path, shape_path, size_path / damping, rank_one, rank_many, patience
    )

    vectors = np.zeros((_STEP + 1, n))
    vectors[_LOW], vectors[_HIGH] = low[free], high[free]
    vectors[_MEAN] = (x - low)[free] / (high - low)[free]
    draws, steps = np.zeros((2, members, n))
    return Population(vectors, np.eye(n), draws, steps, np.zeros(members), weights, free), rates


@inlined
def _learn(cloud: Population, rates: Rates, size: float) -> float:
    """Move and reshape the cloud by the ranks of its costs. Returns the next size of its steps."""
    vectors, shape, draws, steps, costs, weights, free = cloud
    n, shift = len(free), vectors[_SHIFT]
    size_path, shape_path = vectors[_SIZE_PATH], vectors[_SHAPE_PATH]
    blend(shift, 0.0, 0.0, shift)
    shaped(shape, shape_path, vectors[_STEP])
    keep = 1.0 - rates.rank_one / 2
    for weight in weights:
        keep -= rates.rank_many / 2 * weight
    stretch(shape, keep, rates.rank_one / 2, shape_path, vectors[_STEP])
    for member in range(len(costs)):
        rank = 0
        for other in range(len(costs)):
            rank += (
                costs[other] <= costs[member] if other < member else costs[other] < costs[member]
            )
        weight, draw = weights[rank], draws[member]
        if weight > 0:
            blend(vectors[_MEAN], 1.0, weight * size, steps[member])
            blend(shift, 1.0, weight, draw)
        else:
            weight *= n / dot(draw, draw)
        stretch(shape, 1.0, rates.rank_many / 2 * weight, draw, steps[member])
    for row, rate in ((_SIZE_PATH, rates.size_path), (_SHAPE_PATH, rates.shape_path)):
        blend(vectors[row], 1.0 - rate, math.sqrt(rates.parents * rate * (2.0 - rate)), shift)
    usual_length = math.sqrt(n) * (1.0 - 0.25 / n + 1.0 / (21 * n * n))
    excess = math.sqrt(dot(size_path, size_path)) / usual_length - 1.0
    return size * math.exp(min(1.0, rates.size * excess))


def evolve(
    tally: Tally,
    rng: Rng,
    cloud: Population,
    rates: Rates,
    size: float,
    last_call: float,
    x: np.ndarray,
    trial: np.ndarray,
) -> float:
    """Evolve until the cloud has settled. Leaves its best point in `x`, and returns that cost."""
    tally, rng, cloud, trial = borrow((tally, rng, cloud, trial))
    vectors, costs = cloud.vectors, cloud.costs
    rival, best = tally.figures[LOWEST], math.inf
    least_worst, idle, level = math.inf, 0, 0
    while idle < rates.patience and level < 5 and tally.figures[CALLS] < last_call:
        lowest, highest, longest = math.inf, -math.inf, 0.0
        for member in range(len(costs)):
            draws, step = cloud.draws[member], cloud.steps[member]
            for i in range(len(draws)):
                draws[i] = rng.gauss(0.0, 1.0)
            shaped(cloud.shape, draws, step)
            for i in range(len(step)):
                share = reflect(vectors[_MEAN, i] + size * step[i], 0.0, 1.0)
                value = vectors[_LOW, i] + share * (vectors[_HIGH, i] - vectors[_LOW, i])
                trial[cloud.free[i]] = min(value, vectors[_HIGH, i])
                longest = max(longest, abs(size * step[i]))
            costs[member] = cost = tally.value(trial)
            lowest, highest = min(lowest, cost), max(highest, cost)
            if cost < best:
                best, idle = cost, 0
                assign(x, trial)
        if tally.is_closed() or not longest > _SHORTEST_STEP:
            break
        idle = 0 if highest < least_worst else idle + 1
        least_worst = min(least_worst, highest)
        is_level = highest - lowest <= max(_ROUNDING * abs(lowest), _HOPELESS * (best - rival))
        level = level + 1 if is_level else 0
        size = min(_learn(cloud, rates, size), size * _LONGEST_STEP / longest)
    return best
