"""TSP speed beside simanneal on one core, tour quality under defaults, and large instances."""

import math
import random
import signal
import time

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
    peer.Tmax, peer.Tmin, peer.steps = auto.t0, auto.t0 / 20, 300_000
    peer_rate = peer.steps / timed(peer.anneal)[0]
    row = [f"{cities:,}", f"{peer_rate / 1e6:.2f} M"]
    for move in ("reverse", "2-opt", "mixed"):
        setting = {"steps": 20_000_000, "t0": peer.Tmax, "t_final": peer.Tmin, "move": move}
        rate = setting["steps"] / timed(lambda s=setting: solvers.anneal(problem, **s))[0]
        row.append(f"{rate / 1e6:.0f} M ({rate / peer_rate:.0f}x)")
    return row


def quality(name, steps, restarts):
    file, optimum, _ = public.listed(name)
    problem = solvers.Tsp.read(file)
    seconds, result = timed(lambda: solvers.anneal(problem, steps=steps, restarts=restarts), 1)
    gaps = result.costs / optimum - 1
    return name, f"{steps:.0e}", restarts, f"{gaps.mean():.2%}", f"{seconds / restarts:.1f} s"


def queens(size):
    seconds, result = timed(lambda: solvers.anneal(solvers.Queens(size)))
    assert result.best == 0
    return f"{size:,}", f"{result.steps_done:,}", f"{seconds:.3f} s"


if __name__ == "__main__":
    print_table(["Cities", "simanneal", "`reverse`", "`2-opt`", "`mixed`"], map(speed, (100, 1000)))
    cases = [("pcb442", 50_000_000, 10), ("pr1002", 50_000_000, 10), ("fnl4461", 200_000_000, 3)]
    header = ["Instance", "Moves", "Restarts", "Mean gap", "Per restart"]
    print_table(header, (quality(*case) for case in cases))
    print_table(["Queens", "Moves", "Time"], map(queens, (100_000, 300_000, 1_000_000, 3_000_000)))
