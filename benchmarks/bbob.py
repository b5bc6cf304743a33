"""COCO's 24 BBOB functions: the share of targets that `minimize` and IPOP-CMA-ES reach.

Each solver gets 2,000 evaluations per variable, and stops early 1e-8 above the minimum.
"""

import argparse
import json
import os
import time
import warnings
from contextlib import suppress
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # idle BLAS threads would count as CPU time

import cocoex
import numba
import numpy as np

from benchmarks.tables import print_table
from solvers import minimize

EVALUATIONS_PER_VARIABLE = 2000
TARGETS = np.logspace(2, -8, 51)
GROUPS = {
    "separable": range(1, 6),
    "moderately conditioned": range(6, 10),
    "ill-conditioned": range(10, 15),
    "multimodal with a funnel": range(15, 20),
    "multimodal without": range(20, 25),
    "**all**": range(1, 25),
}


class Finished(Exception):
    pass


def ours(function, dimension, budget, seed):
    minimize(function, [(-5, 5)] * dimension, maxfun=budget, rng=seed)


def ipop_cma(function, dimension, budget, seed):
    """pycma as in COCO's own example: starts within ±4, a step of 2, and doubling populations."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    chance = np.random.default_rng(seed)
    options = {"verbose": -9, "seed": seed, "maxfevals": budget, "conditioncov_alleviate": False}
    cma.fmin2(function, lambda: chance.uniform(-4, 4, dimension), 2, options, restarts=9)


def trial(solver, number, dimension, instance):
    """The share of the targets that were reached, and the CPU seconds."""
    problem = cocoex.BareProblem("bbob", number, dimension, instance)
    minimum, budget = problem.best_value(), EVALUATIONS_PER_VARIABLE * dimension
    calls, lowest, enough = 0, np.inf, minimum + 1e-8

    def watched(x):
        nonlocal calls, lowest
        calls, value = calls + 1, problem(x)
        if value < lowest:
            lowest = value
        if calls == budget or value <= enough:
            raise Finished
        return value

    started = time.process_time()
    with suppress(Finished):
        solver(watched, dimension, budget, 1000 * instance + number)
    seconds = time.process_time() - started
    return 1.0 if lowest <= enough else float(np.mean(lowest - minimum <= TARGETS)), seconds


def kept_trial(file, *case):
    """pycma's trial, from the file if it is there."""
    kept = json.loads(file.read_text()) if file and file.exists() else {}
    if str(case) not in kept:
        kept[str(case)] = trial(ipop_cma, *case)
        if file:
            file.write_text(json.dumps(kept))
    return kept[str(case)]


def rows(dimension, instances, file):
    cases = [[(number, dimension, i) for i in instances] for number in GROUPS["**all**"]]
    results = np.array(
        [[(trial(ours, *case), kept_trial(file, *case)) for case in row] for row in cases]
    ).mean(axis=1)
    for group, numbers in GROUPS.items():
        (own, own_time), (peer, peer_time) = results[np.array(numbers) - 1].mean(axis=0)
        losses = [f"f{n}" for n in numbers if np.subtract(*results[n - 1, :, 0]) < -0.05]
        shares = f"{own:.3f}", f"{peer:.3f}"
        yield dimension, group, *shares, " ".join(losses), f"{own_time / peer_time:.3f}"


@numba.njit
def rotated_rastrigin(x, rotation):
    total = 0.0
    for row in rotation:
        z = 0.0
        for i in range(len(x)):
            z += row[i] * (x[i] - 1)
        total += z * z + 10 - 10 * np.cos(2 * np.pi * z)
    return total


def compiled_row(dimension):
    """Both spend the whole budget on a function that costs next to nothing."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(dimension, dimension)))[0].copy()
    bounds, budget = [(-5, 5)] * dimension, EVALUATIONS_PER_VARIABLE * dimension
    minimize(rotated_rastrigin, bounds, (rotation,))
    ipop_cma(lambda x: rotated_rastrigin(x, rotation), dimension, 10, 1)
    started = time.process_time()
    minimize(rotated_rastrigin, bounds, (rotation,), maxfun=budget, rng=1)
    between = time.process_time()
    ipop_cma(lambda x: rotated_rastrigin(x, rotation), dimension, budget, 1)
    own, peer = between - started, time.process_time() - between
    return dimension, f"{own * 1e3:.1f}", f"{peer * 1e3:.0f}", f"{own / peer:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dimensions", type=int, nargs="+", default=[5, 10, 20])
    parser.add_argument("--instances", type=int, nargs="+", default=[101])
    parser.add_argument("--keep", type=Path, help="a JSON file that keeps pycma's slow results")
    options = parser.parse_args()
    minimize(np.linalg.norm, [(-5, 5)] * 2)  # compiling is not timed
    header = ["Variables", "Functions", "`minimize`", "IPOP-CMA-ES", "Behind on", "CPU time ratio"]
    print_table(
        header,
        (row for d in options.dimensions for row in rows(d, options.instances, options.keep)),
    )
    header = ["Variables", "`minimize`, ms", "IPOP-CMA-ES, ms", "Ratio"]
    print_table(header, map(compiled_row, options.dimensions))


if __name__ == "__main__":
    main()
