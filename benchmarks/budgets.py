"""`solve` beside dwave-samplers' annealer and tabu search at equal time. Wants idle cores."""

import argparse
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler
from scipy.sparse import coo_array
from scipy.spatial import Delaunay

import solvers
from benchmarks import budget_calls
from benchmarks.public import listed
from benchmarks.tables import print_table
from solvers.readers.quadratic import read_gset

CASES = ("G77", "lattice", "planar", "G55", "G22", "pr1002")
# Tabu search holds the model as a dense matrix.
LARGEST_FOR_TABU = 5000


def symmetric(size, rows, columns, weights):
    half = coo_array((weights, (rows, columns)), shape=(size, size))
    return half + half.T


def generated(name):
    rng = np.random.default_rng(7)
    if name == "lattice":  # a torus of 100 by 100, with weights of ±1
        spins = np.arange(10_000).reshape(100, 100)
        others = np.concatenate([np.roll(spins, 1, axis).ravel() for axis in (0, 1)])
        return symmetric(10_000, np.tile(spins.ravel(), 2), others, rng.choice([-1.0, 1.0], 20_000))
    corners = np.concatenate([Delaunay(rng.random((7000, 2))).simplices for _ in range(2)])
    edges = np.unique(np.sort([corners.ravel(), np.roll(corners, 1, 1).ravel()], 0), axis=1)
    return symmetric(7000, *edges, np.ones(edges.shape[1]))


def model_of(name):
    """A TSP's file or a graph's matrix, and its record if it has one."""
    if name in ("lattice", "planar"):
        return generated(name), None
    file, record, _ = listed(name)
    if file.suffix == ".tsp":
        return str(file), record
    terms = read_gset(file)
    return symmetric(terms.size, terms.rows, terms.columns, terms.values), record


def dwave_annealer(problem, seconds, seed):
    """One long read, which gets all the time for its sweeps."""
    model, sample = problem.to_bqm(), SimulatedAnnealingSampler().sample
    trials = [sample(model, num_sweeps=500).info["timing"]["sampling_ns"] for _ in range(2)]
    found = sample(model, num_sweeps=int(500e9 * seconds / min(trials)), seed=seed)
    return problem.evaluate(dict(found.first.sample))


def tabu(problem, seconds, seed):
    found = TabuSampler().sample(problem.to_bqm(), timeout=int(1000 * seconds), seed=seed)
    return problem.evaluate(dict(found.first.sample))


def by_hand(folder, model, seconds, seeds):
    done = subprocess.run(
        [sys.executable, "-P", budget_calls.__file__],
        env={**os.environ, "PYTHONPATH": str(folder.resolve())},
        input=pickle.dumps((model, seconds, seeds)),
        stdout=subprocess.PIPE,
        check=True,
    )
    return pickle.loads(done.stdout)


def row(name, options):
    model, record = model_of(name)
    is_tour, seconds, seeds = isinstance(model, str), options.seconds, range(options.seeds)
    problem = solvers.Tsp.read(model) if is_tour else solvers.MaxCut(model)
    solvers.solve(problem, seconds / 2, workers=1)
    columns, shares = [], []  # a column holds the results of each choice of restarts
    for workers in (1, 2):
        columns.append([[]])
        for seed in seeds:
            before = time.monotonic()
            columns[-1][0].append(solvers.solve(problem, seconds, workers=workers, seed=seed).best)
            shares.append((time.monotonic() - before) / seconds)
    against = options.against
    columns.append(by_hand(against, model, seconds, len(seeds)) if against else [])
    columns.append([] if is_tour else [[dwave_annealer(problem, seconds, s) for s in seeds]])
    is_for_tabu = not is_tour and problem.size <= LARGEST_FOR_TABU
    columns.append([[tabu(problem, seconds, seed) for seed in seeds]] if is_for_tabu else [])
    if record is None:
        record = solvers.solve(problem, 5 * seconds, seed=99).best
        record = max(record, *(np.max(column) for column in columns if column))
    shortfalls = [problem.sign * (np.array(column) - record) for column in columns]
    cells = [f"{one.mean(1).min():.1f}" if one.size else "" for one in shortfalls]
    return [name, f"{problem.size:,}", *cells, f"{min(shares):.0%} to {max(shares):.0%}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--against", type=Path, help="another checkout, to run beside this one")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    ours = ["solve, 1 core", "solve, 2 cores", "Other checkout"]
    header = ["Shortfall", "Size", *ours, "dwave annealer", "dwave tabu", "Time used"]
    print_table(header, (row(name, options) for name in options.cases))


if __name__ == "__main__":
    main()
