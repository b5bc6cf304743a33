"""TSP speed beside simanneal on one core, tour quality under defaults, and large instances."""

import argparse
import math
import random
import signal
import time

import numpy as np
import simanneal

import solvers
from benchmarks import public
from benchmarks.tables import print_table


class TwoOpt(simanneal.Annealer):
    """2-opt with a table of distances, a returned delta and slice copies."""

    copy_strategy = "slice"
    updates = 0

    def __init__(self, points):
        self.table = [[math.dist(a, b) for b in points] for a in points]
        super().__init__(random.sample(range(len(points)), len(points)))
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def move(self):
        tour, table, n = self.state, self.table, len(self.state)
        i, j = random.randint(0, n - 2), random.randint(0, n - 2)
        if i > j:
            i, j = j, i
        a, b, c, d = tour[i - 1], tour[i], tour[j], tour[j + 1]
        tour[i : j + 1] = tour[i : j + 1][::-1]
        return table[a][c] + table[b][d] - table[a][b] - table[c][d]

    def energy(self):
        return sum(
            self.table[a][b]
            for a, b in zip(self.state, self.state[1:] + self.state[:1], strict=True)
        )


def timed(call, repeats=3):
    """The least CPU time of a few calls, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = call()
        times.append(time.process_time() - started)
    return min(times), result


def speed(cities):
    problem = solvers.Tsp.random(cities, seed=11)
    auto = solvers.anneal(problem, steps=1)
    peer = TwoOpt(problem.cities.coordinates.tolist())
    peer.Tmax, peer.Tmin, peer.steps = auto.t0, auto.t0 / 20, 100_000
    peer_rate = peer.steps / timed(peer.anneal)[0]
    row = [f"{cities:,}", f"{peer_rate / 1e6:.2f} M"]
    for move in ("reverse", "2-opt", "mixed"):
        setting = {"steps": 5_000_000, "t0": peer.Tmax, "t_final": peer.Tmin, "move": move}
        rate = setting["steps"] / timed(lambda s=setting: solvers.anneal(problem, **s))[0]
        row.append(f"{rate / 1e6:.0f} M ({rate / peer_rate:.0f}x)")
    return row


def instance(name):
    """A problem and its optimum."""
    if name == "grid of 800":
        return solvers.Tsp(np.indices((32, 25)).reshape(2, -1).T), 800
    if name == "40 addresses, 10 stops each":
        rng = np.random.default_rng(0)
        addresses = rng.random((40, 2))
        stops = rng.permutation(np.repeat(addresses, 10, axis=0))
        return solvers.Tsp(stops), solvers.anneal(solvers.Tsp(addresses), restarts=32).best
    file, optimum, _ = public.listed(name)
    return solvers.Tsp.read(file), optimum


def quality(name, steps, restarts, seed):
    problem, optimum = instance(name)
    steps = steps or problem.default_steps
    solvers.anneal(problem, steps=1)
    setting = {"steps": steps, "restarts": restarts, "seed": seed}
    seconds, result = timed(lambda: solvers.anneal(problem, **setting), 1)
    gaps = np.maximum(result.costs / optimum - 1, 0)
    figures = f"{gaps.mean():.2%}", f"{gaps.min():.2%}", f"{seconds:.1f} s"
    return name, f"{steps:,}", restarts, *figures


def queens(size):
    seconds, result = timed(lambda: solvers.anneal(solvers.Queens(size)))
    assert result.best == 0
    return f"{size:,}", f"{result.steps_done:,}", f"{seconds:.3f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=5, help="of the long runs")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_table(["Cities", "simanneal", "`reverse`", "`2-opt`", "`mixed`"], map(speed, (100, 1000)))
    maps = ("grid of 800", "pcb442", "p654", "dsj1000", "pr1002")
    cases = [(name, 50_000_000, options.restarts) for name in maps]
    cases += [("fnl4461", 200_000_000, 1), ("40 addresses, 10 stops each", None, 10)]
    cases += [(name, None, 200) for name in ("br17", "ft53", "kro124p", "ftv170")]
    header = ["Instance", "Moves", "Restarts", "Mean gap", "Best gap", "CPU time"]
    print_table(header, (quality(*case, options.seed) for case in cases))
    print_table(["Queens", "Moves", "Time"], map(queens, (100_000, 300_000, 1_000_000, 3_000_000)))
