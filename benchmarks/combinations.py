"""Times every move, schedule, rule and T0 method on each kind of problem, at three sizes.

Shows, for each kind and size, the default's speed and the slowest variation of it. Anything
several times slower than its neighbours, or growing faster than the size, needs a reason.
"""

import sys
import time

import numpy as np
import scipy.sparse

import solvers
from benchmarks.tables import print_table
from solvers.acceptance import ACCEPTANCES
from solvers.schedules import SCHEDULES
from solvers.temperatures import METHODS
from sweep.text import number

RANDOM = np.random.default_rng(99)


def graph(size):
    ends = RANDOM.integers(size, size=(2, 3 * size))
    edges = scipy.sparse.coo_array((RANDOM.choice([-1.0, 1.0], 3 * size), ends), (size, size))
    return solvers.MaxCut(scipy.sparse.triu(edges, 1) + scipy.sparse.triu(edges, 1).T)


KINDS = {  # maker, sizes, moves per restart, restarts
    "tsp": (lambda n: solvers.Tsp.random(n, 99), (50, 1000, 10_000), 1_000_000, 1),
    "queens": (solvers.Queens, (100, 10_000, 100_000), 500_000, 1),
    "function": (lambda n: solvers.Benchmark("levy", n, 99), (3, 30, 300), 30_000, 1),
    "maxcut": (graph, (100, 2000, 20_000), 400_000, 64),
    "qap": (lambda n: solvers.Qap(*RANDOM.integers(0, 99, (2, n, n))), (10, 40, 400), 100_000, 1),
}


def variations(problem):
    for move, scales in problem.moves.items():
        yield from ({"move": move, "move_scale": scale} for scale in scales)
    yield from ({"acceptance": rule.kind} for rule in ACCEPTANCES)
    for schedule in (one for one in SCHEDULES if one.kind != "table"):
        yield from ({"schedule": schedule.kind}, {"schedule": schedule.kind, "cool_every": 1})


def pace(problem, steps, restarts, **setting):
    """Nanoseconds per move."""
    result = solvers.anneal(problem, steps=steps, restarts=restarts, **setting)
    return 1e9 * result.seconds / (result.steps_done * restarts)


def cpu_time(call):
    started = time.process_time()
    call()
    return time.process_time() - started


def row(kind, size):
    make, _, steps, restarts = KINDS[kind]
    solvers.anneal(problem := make(size), steps=1, restarts=restarts)  # compiles
    loading = cpu_time(lambda: solvers.anneal(make(size), steps=1, t0=1, t_final=1))
    methods = [m.kind for m in METHODS if m.kind != "fixed" and not m.sets_move_size]
    pilots = {
        name: cpu_time(lambda t0=name: solvers.anneal(problem, steps=1, t0=t0, schedule="constant"))
        for name in methods
    }
    paces = {
        ", ".join(f"`{key}={value}`" for key, value in setting.items()): pace(
            problem, steps, restarts, **setting
        )
        for setting in variations(problem)
    }
    default = min(pace(problem, steps, restarts) for _ in range(2))
    slowest, dearest = max(paces, key=paces.get), max(pilots, key=pilots.get)
    return (
        f"{kind}, {size:,}",
        f"{1e3 * loading:.0f} ms",
        f"`{dearest}` {1e3 * pilots[dearest]:.0f} ms",
        f"{number(default)} ns",
        f"{paces[slowest] / default:.1f}x: {slowest}",
    )


if __name__ == "__main__":
    cases = [(kind, size) for kind in sys.argv[1:] or KINDS for size in KINDS[kind][1]]
    header = ["Problem", "Set-up", "Dearest T0 method", "Default, per move", "Slowest variation"]
    print_table(header, (row(*case) for case in cases))
