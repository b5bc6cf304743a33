"""What default settings find on public QUBO, max-cut and QAP instances in ten seconds of a core."""

import time

import numpy as np

from benchmarks.public import listed
from benchmarks.tables import print_table
from solvers import MaxCut, Qap, Qubo, anneal
from solvers.problems.base import Problem

SECONDS = 10.0
QUBOS = ("bqp50-1", "bqp100_1", "bqp250-1")
GRAPHS = ("G1", "G11")
QAPS = ("nug12", "tai25b", "bur26a", "kra30a", "tai50a")


def load(name: str) -> Problem:
    file, best_known, sense = listed(name)
    if name in QUBOS:
        problem: Problem = Qubo.read(file, "max" if sense == "max" else "min")
    else:
        problem = MaxCut.read(file) if name in GRAPHS else Qap.read(file)
    return problem.having(target=best_known)


def gaps_within_budget(problem: Problem) -> tuple[np.ndarray, float]:
    """Run batches of restarts until the time is spent, or 100 have reached the listed value."""
    batch = max(problem.lanes, 16)
    anneal(problem, restarts=batch, steps=1)  # compiles
    gaps, started, spent, batches = np.empty(0), time.process_time(), 0.0, 0
    while spent + spent / max(1, batches) <= SECONDS and np.sum(gaps <= 0) < 100:
        gaps = np.append(gaps, problem.gap(anneal(problem, restarts=batch, seed=batches).costs))
        spent, batches = time.process_time() - started, batches + 1
    return gaps, spent


def row(name: str) -> list[str]:
    problem = load(name)
    gaps, seconds = gaps_within_budget(problem)
    counts = (f"{count:,.0f}" for count in (problem.target, len(gaps), np.sum(gaps <= 0)))
    return [name, *counts, f"{gaps.min():.2%}", f"{gaps.mean():.2%}", f"{seconds:.2f}"]


def main() -> None:
    header = ["Instance", "Listed", "Restarts", "Reach it", "Best gap", "Mean gap", "CPU seconds"]
    print_table(header, map(row, (*QUBOS, *GRAPHS, *QAPS)))


if __name__ == "__main__":
    main()
