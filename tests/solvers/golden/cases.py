"""Small anneals of every engine, whose results are pinned in the JSON files beside this one.

After a deliberate change, raise the problem's `algorithm` and record its file again:
`python -m tests.solvers.golden.cases ENGINE`.
"""

import json
import random
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import simanneal

import solvers
from solvers.problems.adapters import as_problem

SCHEDULES = ["linear", "lundy-mees", "fast", "logarithmic", "constant", "lam"]
METHODS = ["johnson", "ben-ameur", "kirkpatrick", "max-delta", "white"]
COMMON = [
    {},
    {"t0": 2.0, "t_final": 0.01},
    {"t0": 2.0, "schedule": {"kind": "geometric", "alpha": 0.999}, "cool_every": 1},
    {"t0": 2.0, "t_final": 0.01, "cycles": 3, "cool_every": 7},
    *({"t0": 2.0, "schedule": name} for name in SCHEDULES),
    *({"t0": name, "t_final": 0.01} for name in METHODS),
    *({"t0": 2.0, "t_final": 0.01, "acceptance": a} for a in ("glauber", "threshold", "greedy")),
]


def whole(seed, *shape):
    return np.random.default_rng(seed).integers(-5, 6, shape).astype(float)


class Heaps:
    numbers = tuple(abs(whole(0, 30)) * 7 + np.arange(30))

    def start(self, rng):
        return [rng.choice([-1, 1]) for _ in self.numbers]

    def cost(self, signs):
        return abs(sum(sign * number for sign, number in zip(signs, self.numbers, strict=True)))

    def neighbour(self, signs, rng):
        signs[rng.randrange(len(signs))] *= -1


@solvers.compiled
class Ladder(NamedTuple):
    heights: np.ndarray

    def start(self, rng):
        order = np.arange(len(self.heights))
        rng.shuffle(order)
        return order

    def cost(self, order):
        total = 0.0
        for i in range(1, len(order)):
            total += abs(self.heights[order[i]] - self.heights[order[i - 1]])
        return total

    def neighbour(self, order, rng):
        i, j = rng.randrange(len(order)), rng.randrange(len(order))
        order[i], order[j] = order[j], order[i]


class Sorter(simanneal.Annealer):
    copy_strategy = "slice"

    def __init__(self):
        self.state = list(range(20, 0, -1))

    def move(self):
        i, j = random.sample(range(20), 2)
        self.state[i], self.state[j] = self.state[j], self.state[i]

    def energy(self):
        return sum(abs(place - value) for place, value in enumerate(self.state))


def bowl(x):
    return float((x[0] - 1) ** 2 + abs(x[1]) + abs(x[0] * x[2]))


def moves(*names):
    return [{"move": name, "t0": 2.0, "t_final": 0.01} for name in names]


#: For each engine: what makes its problem, and settings beyond the common ones.
ENGINES = {
    "tsp": (lambda: solvers.Tsp.random(40), moves("2-opt", "segment", "reverse")),
    "queens": (lambda: solvers.Queens(200), moves("row")),
    "qap": (lambda: solvers.Qap(abs(whole(1, 12, 12)), abs(whole(2, 12, 12))), []),
    "spins": (lambda: solvers.Qubo(whole(3, 90, 90) * (whole(4, 90, 90) > 4)), [{"restarts": 20}]),
    "benchmark": (lambda: solvers.Benchmark("rastrigin", 4, 1), moves("gaussian", "fsa")),
    "function": (lambda: solvers.Function(bowl, [(-5, 5)] * 3), moves("cauchy", "covariance")),
    "plain": (Heaps, []),
    "compiled": (lambda: Ladder(whole(5, 25)), []),
    "simanneal": (Sorter, []),
}


def file_of(engine):
    return Path(__file__).with_name(f"{engine}.json")


def rows_of(engine):
    make, own = ENGINES[engine]
    problem = as_problem(make())
    rows = {"algorithm": problem.algorithm}
    for setting in COMMON + own:
        result = solvers.anneal(problem, **{"seed": 7, "restarts": 2, "steps": 1500} | setting)
        reals = [result.t0, result.t_final, result.final, *result.costs[:4]]
        rows[json.dumps(setting)] = [result.accepted, result.best_step, *map(float, reals)]
    return rows


if __name__ == "__main__":
    for name in sys.argv[1:]:
        lines = (f" {json.dumps(key)}: {json.dumps(row)}" for key, row in rows_of(name).items())
        file_of(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")
