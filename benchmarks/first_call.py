"""CPU seconds of the first call with an empty kernel cache, and of short calls with a warm one."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import print_table

CALLS = {
    "TSP": "anneal(Tsp.random(50))",
    "Max-cut": "anneal(MaxCut(sparse + sparse.T))",
    "QAP": "anneal(Qap(whole, whole.T))",
    "Queens": "anneal(Queens(50))",
    "minimize": "minimize(lambda x: x @ x, [(-1, 2)] * 3, rng=0)",
    "Plain Python": "anneal(Plain(), steps=1000)",
    "Compiled class": "anneal(Native(whole[0] * 1.0), steps=1000)",
}
PROGRAM = """
import time
from typing import NamedTuple
import numpy as np
import scipy.optimize
from solvers import MaxCut, Qap, Queens, Tsp, anneal, compiled, minimize

whole = np.random.default_rng(0).integers(0, 9, (12, 12))
sparse = np.triu(np.random.default_rng(0).random((300, 300)) < 0.02, 1) * 1.0

class Plain:
    def start(self, rng): return 1.0
    def cost(self, x): return x * x
    def neighbour(self, x, rng): return x + rng.uniform(-1, 1)

@compiled
class Native(NamedTuple):
    goal: np.ndarray
    def start(self, rng): return np.zeros(len(self.goal))
    def cost(self, x): return abs(x[0] - self.goal[0])
    def neighbour(self, x, rng): x[0] += rng.uniform(-1, 1)

before = time.process_time()
{}
print(time.process_time() - before)
"""
WHOLE_PROGRAM = "import solvers, time; solvers.{}; print(time.process_time())"


def seconds(program, checkout, cache):
    env = {**os.environ, "PYTHONPATH": str(checkout.resolve()), "NUMBA_CACHE_DIR": str(cache)}
    file = Path(cache, "program.py")
    file.write_text(program)
    return float(subprocess.check_output([sys.executable, file], env=env))


def rows(checkouts, names):
    for name in names:
        cold, warm = [], []
        for checkout in checkouts:
            with tempfile.TemporaryDirectory() as cache:
                cold.append(seconds(PROGRAM.format(CALLS[name]), checkout, cache))
                if name == "TSP":
                    program = WHOLE_PROGRAM.format("anneal(solvers.Tsp.random(50))")
                    warm.append(min(seconds(program, checkout, cache) for _ in range(3)))
        for title, found in ((name, cold), ("Warm: import, and 50 cities", warm)):
            if found:
                ratios = [f"{found[0] / other:.2f}" for other in found[1:]]
                yield [title, *(f"{one:.2f}" for one in found), *ratios]


def tiny_calls():
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    import solvers.ocean

    model = dimod.generators.ran_r(1, 12, seed=0)
    calls = {
        "anneal": lambda: solvers.anneal(model),
        "solvers.ocean": lambda: solvers.ocean.SimulatedAnnealingSampler().sample(model),
        "dwave-samplers": lambda: SimulatedAnnealingSampler().sample(model),
    }
    timings = {name: [] for name in calls}
    for _ in range(51):
        for name, call in calls.items():
            before = time.process_time()
            call()
            timings[name].append(time.process_time() - before)
    return ([name, f"{1000 * sorted(found)[25]:.2f}"] for name, found in timings.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(CALLS))
    parser.add_argument("--against", type=Path, help="another checkout, to time beside this one")
    options = parser.parse_args()
    checkouts = [Path(__file__).parent.parent, *filter(None, [options.against])]
    header = ["First call, s", "This", *["Other checkout", "Ratio"] * (len(checkouts) - 1)]
    print_table(header, rows(checkouts, options.kinds))
    print_table(["12 variables, 1,000 sweeps", "Median, ms"], tiny_calls())


if __name__ == "__main__":
    main()
