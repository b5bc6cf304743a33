"""Moves per CPU second on users' own problems, beside the built-in TSP and simanneal itself."""

import math
import random
import time
from typing import NamedTuple

import numpy as np
from simanneal import Annealer

import solvers

REPEATS = 5


@solvers.compiled
class CompiledTour(NamedTuple):
    """Reverses any stretch of the tour, as the built-in move `reverse` does."""

    points: np.ndarray

    def distance(self, a, b):
        dx, dy = self.points[a, 0] - self.points[b, 0], self.points[a, 1] - self.points[b, 1]
        return math.sqrt(dx * dx + dy * dy)

    def start(self, rng):
        tour = np.arange(len(self.points))
        rng.shuffle(tour)
        return tour

    def cost(self, tour):
        total = 0.0
        for i in range(len(tour)):
            total += self.distance(tour[i - 1], tour[i])
        return total

    def propose(self, tour, rng):
        n = len(tour)
        i, j = rng.randrange(n), rng.randrange(n)
        i, j = min(i, j), max(i, j)
        if j - i < 2 or j - i > n - 2:
            return math.inf, (i, j)
        a, b, c, d = tour[i - 1], tour[i], tour[j - 1], tour[j]
        added = self.distance(a, c) + self.distance(b, d)
        return added - self.distance(a, b) - self.distance(c, d), (i, j)

    def commit(self, tour, move):
        i, j = move
        for k in range((j - i) // 2):
            tour[i + k], tour[j - 1 - k] = tour[j - 1 - k], tour[i + k]


def length(distances, tour):
    total = 0.0
    for i in range(len(tour)):
        total += distances[tour[i - 1]][tour[i]]
    return total


class PlainTour:
    def __init__(self, distances):
        self.distances = distances

    def start(self, rng):
        return rng.sample(range(len(self.distances)), len(self.distances))

    def cost(self, tour):
        return length(self.distances, tour)

    def propose(self, tour, rng):
        n, d = len(tour), self.distances
        i, j = rng.randrange(n), rng.randrange(n)
        if i > j:
            i, j = j, i
        a, b, c, e = tour[i - 1], tour[i], tour[j - 1], tour[j]
        return d[a][c] + d[b][e] - d[a][b] - d[c][e] if i < j else 0.0, (i, j)

    def commit(self, tour, move):
        i, j = move
        tour[i:j] = tour[i:j][::-1]


class AnnealerTour(Annealer):
    updates = 0

    def __init__(self, distances, copy_strategy, has_delta):
        self.distances, self.copy_strategy, self.has_delta = distances, copy_strategy, has_delta
        super().__init__(list(range(len(distances))))

    def energy(self):
        return length(self.distances, self.state)

    def move(self):
        tour, d = self.state, self.distances
        i, j = random.randrange(len(tour)), random.randrange(len(tour))
        if i > j:
            i, j = j, i
        delta = None
        if self.has_delta:
            a, b, c, e = tour[i - 1], tour[i], tour[j - 1], tour[j]
            delta = d[a][c] + d[b][e] - d[a][b] - d[c][e] if i < j else 0.0
        tour[i:j] = tour[i:j][::-1]
        return delta


def rates(steps, *runs):
    """The best rate of each of `runs`, which take turns. The first round may compile."""
    best = [0.0] * len(runs)
    for _ in range(REPEATS + 1):
        for place, run in enumerate(runs):
            started = time.process_time()
            run()
            best[place] = max(best[place], steps / (time.process_time() - started))
    return best


def instance(cities):
    points = np.random.default_rng(0).random((cities, 2))
    edge = cities**-0.5
    return points, np.linalg.norm(points[:, None] - points, axis=2), (edge, edge / 30)


def compiled_row(cities, steps=10_000_000):
    points, _, (t0, t_final) = instance(cities)
    setting = {"steps": steps, "t0": t0, "t_final": t_final}
    built_in, own = solvers.Tsp(points), CompiledTour(points)
    theirs, ours = rates(
        steps,
        lambda: solvers.anneal(built_in, move="reverse", **setting),
        lambda: solvers.anneal(own, **setting),
    )
    return f"| {cities} | {theirs / 1e6:.1f} | {ours / 1e6:.1f} | {ours / theirs:.2f}× |"


def plain_row(cities, copy_strategy, has_delta, steps=50_000):
    _, distances, (t0, t_final) = instance(cities)
    setting = {"steps": steps, "t0": t0, "t_final": t_final}
    lists = distances.tolist()

    def annealer():
        made = AnnealerTour(lists, copy_strategy, has_delta)
        made.Tmax, made.Tmin, made.steps = t0, t_final, steps
        return made

    theirs, *ours = rates(
        steps,
        lambda: annealer().anneal(),
        lambda: solvers.anneal(annealer(), **setting),
        lambda: solvers.anneal(PlainTour(lists), **setting),
    )
    cells = [f"{rate / 1e3:,.0f} ({rate / theirs:.2f}×)" for rate in ours]
    name = f"{copy_strategy}, {'delta' if has_delta else 'energy()'}"
    return f"| {cities} | {name} | {theirs / 1e3:,.0f} | {' | '.join(cells)} |"


def main():
    print("| Cities | Built-in, M moves/s | User's compiled | Ratio |\n|--:|--:|--:|--:|")
    for cities in (52, 200, 1000):
        print(compiled_row(cities), flush=True)
    print("\n| Cities | Class | simanneal, k moves/s | The class here | Plain protocol, delta |")
    print("|--:|---|--:|--:|--:|")
    for cities in (20, 100):
        for copy_strategy, has_delta in (("deepcopy", False), ("slice", False), ("slice", True)):
            print(plain_row(cities, copy_strategy, has_delta), flush=True)


if __name__ == "__main__":
    main()
