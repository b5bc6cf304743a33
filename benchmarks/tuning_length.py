"""What a trial costs the tuner itself in a short and a long study, and how soon each reopens.

python -m benchmarks.tuning_length
"""

import tempfile
import time

import sweep
from benchmarks.tables import print_table
from benchmarks.tuning import by_ratios

SETTINGS = {
    "steps": 100,
    "t0": by_ratios(0.01, 100),
    "t_final": by_ratios(1e-6, 0.01),
    "schedule": ["geometric", "linear", "lundy-mees"],
}


def seconds(trials, sampler, out):
    spec = {"restarts": 8, "problem": {"kind": "tsp", "cities": 20}, "settings": SETTINGS}
    started = time.process_time()
    sweep.tune(
        spec | {"tune": {"trials": trials, "sampler": sampler}}, out, workers=0, progress=False
    )
    return time.process_time() - started


def row(trials, sampler):
    with tempfile.TemporaryDirectory() as out:
        first, again = (seconds(trials, sampler, out) for _ in range(2))
    return sampler, f"{trials:,}", f"{1000 * first / trials:.1f}", f"{again:.1f}"


if __name__ == "__main__":
    row(10, "tpe")  # imports and kernels
    rows = (row(trials, sampler) for sampler in ("tpe", "cma-es") for trials in (300, 3000))
    print_table(["sampler", "trials", "CPU ms per trial", "seconds to reopen"], rows)
