"""Hard least-squares fits without a start: how often each solver finds the best one.

The peers search the same logarithms and whole numbers, and all have their default budgets.
"""

import argparse
import re
import runpy
import time
from pathlib import Path

import numpy as np
from numpy import exp
from scipy.optimize import differential_evolution, dual_annealing, least_squares

from benchmarks.tables import print_table
from solvers import Function, minimize

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/curve-fit/fit.py"))
# The sets that NIST's Statistical Reference Datasets rate as of higher difficulty, and two more.
NIST = {
    "MGH09": lambda b, x: b[0] * (x * x + x * b[1]) / (x * x + x * b[2] + b[3]),
    "Thurber": lambda b, x: np.polyval(b[3::-1], x) / (1 + x * np.polyval(b[:3:-1], x)),
    "BoxBOD": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Lanczos3": lambda b, x: b[::2] @ exp(-np.outer(b[1::2], x)),
}


def curve(truth, seed):
    """The example's model with other parameters. Its known fit is the one next to the truth."""
    signal, times = EXAMPLE["signal"], EXAMPLE["TIMES"]
    noise = 0.02 * signal(truth, times)
    readings = np.random.default_rng(seed).normal(signal(truth, times), noise)

    def residuals(parameters):
        return (signal(parameters, times) - readings) / noise

    def near_truth(exponent):
        logs = np.log(np.delete(truth, 6))
        fit = least_squares(lambda u: residuals(np.insert(exp(u), 6, exponent)), logs)
        return 2 * fit.cost

    best = min(map(near_truth, range(max(1, truth[6] - 1), truth[6] + 2)))
    return lambda x: np.sum(residuals(x) ** 2), EXAMPLE["BOUNDS"], EXAMPLE["WHOLE"], best


def nist(file):
    """Each parameter lies within a factor of 1,000 of NIST's far start, and has its sign."""
    text, model = file.read_text(), NIST[file.stem]
    start = np.array(re.findall(r"b\d+ =\s+(\S+)", text), float)
    certified = float(re.search(r"Residual Sum of Squares:\s+(\S+)", text)[1])
    y, x = np.loadtxt(file, skiprows=60).T

    def cost(factors):
        return np.sum((model(factors * start, x) - y) ** 2)

    return cost, [(1e-3, 1e3)] * len(start), [False] * len(start), certified


def cases(folder):
    yield "the example", curve(EXAMPLE["TRUTH"], 0)
    yield "close rates", curve([5.0, 3.0, 2.0, 0.8, 0.5, 40.0, 2, 0.01], 1)
    yield "an early rise", curve([300.0, 0.2, 1.0, 0.004, 20.0, 0.05, 5, 0.1], 2)
    yield "a faint rise", curve([0.05, 200.0, 700.0, 0.02, 0.3, 900.0, 4, 0.5], 3)
    for name in NIST if folder else ():
        yield name, nist(folder / f"{name}.dat")


def ours(cost, bounds, whole, seed):
    return minimize(cost, bounds, integrality=whole, log_scale=np.logical_not(whole), rng=seed)


def peer(solver):
    def solve(cost, bounds, whole, seed):
        problem = Function(cost, bounds, integrality=whole, log_scale=np.logical_not(whole))
        low, high, is_log = problem.low, problem.high, problem.variables.is_log

        def transformed(u):
            value = cost(np.where(is_log, exp(u), np.rint(u)))
            return value if np.isfinite(value) else 1e300

        return solver(transformed, np.c_[low, high], rng=seed)

    return solve


def cells(solvers, case, runs):
    """The best fit is the known one, unless a solver finds a better."""
    *problem, known = case
    trials = []
    for solver in solvers:
        started = time.process_time()
        results = [solver(*problem, seed) for seed in range(runs)]
        trials.append((results, (time.process_time() - started) / runs))
    best = min(known, *(result.fun for results, _ in trials for result in results))
    for results, seconds in trials:
        hits = sum(result.fun <= best * (1 + 1e-4) for result in results)
        yield f"{hits} ({np.mean([result.nfev for result in results]):,.0f}; {seconds:.2f} s)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each solver on each fit")
    parser.add_argument("--nist", type=Path, help="a folder with NIST's MGH09.dat and the others")
    options = parser.parse_args()
    minimize(np.sum, [(1, 2)] * 2, integrality=[True, False])  # compiling is not timed
    minimize(np.sum, [(1, 2)] * 2, log_scale=True)
    solvers = (ours, peer(differential_evolution), peer(dual_annealing))
    print(f"Best fits, to four digits, in {options.runs} runs (evaluations and CPU time of one)\n")
    with np.errstate(all="ignore"):
        print_table(
            ["Fit", "`minimize`", "`differential_evolution`", "`dual_annealing`"],
            ([name, *cells(solvers, case, options.runs)] for name, case in cases(options.nist)),
        )


if __name__ == "__main__":
    main()
