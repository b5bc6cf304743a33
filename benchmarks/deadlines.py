"""The share of 0.2 s that each kind of problem takes, at least and at most. Wants idle cores."""

import time
from functools import partial

import solvers
from benchmarks.tables import print_table
from tests.solvers.golden.cases import ENGINES

SECONDS, REPEATS = 0.2, 3
# Queens are solved before the time is up.
PROBLEMS = {name: make for name, (make, _) in ENGINES.items() if name != "queens"}
PROBLEMS["tsp"] = partial(solvers.Tsp.random, 2000)


def shares(clock, call):
    call()
    found = []
    for _ in range(REPEATS):
        before = clock()
        call()
        found.append((clock() - before) / SECONDS)
    return f"{min(found):.0%} to {max(found):.0%}"


def row(name):
    problem = PROBLEMS[name]()
    solves = (partial(solvers.solve, problem, SECONDS, workers=count) for count in (1, 2))
    anneals = shares(time.process_time, partial(solvers.anneal, problem, duration=SECONDS))
    return [name, anneals, *(shares(time.monotonic, solve) for solve in solves)]


if __name__ == "__main__":
    print_table(["Problem", "duration", "solve, 1 core", "solve, 2 cores"], map(row, PROBLEMS))
