"""Costs worked out from their definitions, sharing no code with the package."""

import itertools

import numpy as np
from scipy.optimize import rosen

from solvers.engine.rng import restart_seeds
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.setting import Setting


def tour_length(points, tour, rounding=lambda lengths: lengths):
    assert sorted(tour) == list(range(len(points)))
    return rounding(np.linalg.norm(points[tour] - points[np.roll(tour, 1)], axis=1)).sum()


def attacking_pairs(rows):
    pairs = itertools.combinations(enumerate(map(int, rows)), 2)
    return sum(a == b or abs(a - b) == j - i for (i, a), (j, b) in pairs)


def levy(x):
    w = 1 + (x - 1) / 4
    middle = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)).sum()
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + middle + last


def ackley(x):
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2)))
    return 20 + np.e - funnel - np.exp(np.mean(np.cos(2 * np.pi * x)))


FUNCTIONS = {
    "sphere": lambda x: x @ x,
    "rastrigin": lambda x: 10 * len(x) + (x**2 - 10 * np.cos(2 * np.pi * x)).sum(),
    "ackley": ackley,
    "griewank": lambda x: 1 + x @ x / 4000 - np.cos(x / np.sqrt(np.arange(len(x)) + 1)).prod(),
    "schwefel": lambda x: 418.9828872724338 * len(x) - x @ np.sin(np.sqrt(np.abs(x))),
    "rosenbrock": rosen,
    "levy": levy,
    "styblinski-tang": lambda x: (x**4 - 16 * x**2 + 5 * x).sum() / 2,
}


def final_costs(problem, restarts, **setting):
    """One final cost per restart, so that they are independent."""
    resolved = resolve(problem, Setting.parse(setting), {})
    seeds, zeros = restart_seeds(1, np.arange(restarts)), np.zeros(restarts, int)
    return run(problem, [resolved], zeros, seeds, zeros.astype(bool), 1).columns["final"]
