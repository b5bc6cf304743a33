"""`auto` against the best cell of a 5×5 grid of first and last temperatures.

The grid is centred on `auto`'s own choice. Its best cell is picked on one set of seeds, and then
it and the default are both judged on another. Name families as arguments to run only those.
"""

import itertools
import sys

import numpy as np

import solvers
from benchmarks import public
from benchmarks.tables import print_table

FACTORS = (1 / 4, 1 / 2, 1, 2, 4)
WIDE_FIRST, WIDE_LAST = (1e-2, 1e-1, 1 / 3, 1, 10), (1e-2, 1, 1e2, 1e4, 1e6)


def listed(kind, name):
    file, best_known, _ = public.listed(name)
    return name, kind.read(file).having(target=best_known)


def function(name, rotated=False):
    problem = solvers.Benchmark(name, 20, shift_seed=7, rotation_seed=7 if rotated else None)
    return f"{name}, 20 dimensions{', rotated' * rotated}", problem


def cases():
    """(family, name, problem, moves, restarts per cell), none used to design `auto`."""
    for name, steps in (("kroA100", 100_000), ("si175", 200_000), ("a280", 500_000)):
        yield "tsp", *listed(solvers.Tsp, name), steps, 16
    yield "queens", "200 queens", solvers.Queens(200), 1500, 200
    yield "queens", "5,000 queens", solvers.Queens(5000), 30_000, 16
    for name in ("rastrigin", "schwefel", "griewank", "rosenbrock"):
        yield "function", *function(name), 40_000, 12
    for name in ("rastrigin", "ackley", "levy"):
        yield "function", *function(name, rotated=True), 20_000, 12
    for name in ("G11", "G14", "G22"):
        yield "maxcut", *listed(solvers.MaxCut, name), 1_000_000, 64
    yield "qubo", *listed(solvers.Qubo, "bqp250-1"), 10_000, 128
    for name in ("tai25b", "sko42", "tai50a"):
        yield "qap", *listed(solvers.Qap, name), 100_000, 24


def contest(problem, steps, restarts):
    def mean_gap(seed, count, **temperatures):
        result = solvers.anneal(problem, steps=steps, restarts=count, seed=seed, **temperatures)
        return problem.gap(result.costs).mean()

    auto = solvers.anneal(problem, steps=1000)
    factors = (FACTORS, FACTORS) if problem.widest_range is None else (WIDE_FIRST, WIDE_LAST)
    grid = {
        (a, b): {"t0": a * auto.t0, "t_final": min(a * auto.t0, b * auto.t_final)}
        for a, b in itertools.product(*factors)
    }
    winner = min(grid, key=lambda cell: mean_gap(1, restarts, **grid[cell]))
    return mean_gap(2, 8 * restarts), mean_gap(2, 8 * restarts, **grid[winner]), winner


def rows(families):
    for family, name, problem, steps, restarts in cases():
        if families and family not in families:
            continue
        default, best, (a, b) = contest(problem, steps, restarts)
        shown = [f"{gap:.3%}" if problem.target else f"{gap:.3g}" for gap in (default, best)]
        is_close = default <= max(1.25 * best, best + 0.001)
        ratio = f"{np.divide(default, best):.2f}" if best else "-"
        yield name, f"{steps:,}", *shown, f"×{a:.2g}, ×{b:.2g}", ratio, "yes" if is_close else "no"


if __name__ == "__main__":
    header = ["Instance", "Moves", "Default's gap", "Best cell's", "That cell", "Ratio", "Close"]
    print_table(header, rows(sys.argv[1:]))
