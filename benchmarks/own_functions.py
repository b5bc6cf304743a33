"""The speed of a user's schedule and rule beside the built-in ones, and a long schedule's memory.

python -m benchmarks.own_functions
"""

import math
import resource
import time

import numpy as np

import solvers
from benchmarks.public import folder
from benchmarks.tables import print_table


def cosine(progress, t0, t_final, power=2):
    return t_final + (t0 - t_final) * np.cos(np.pi / 2 * progress) ** power


def geometric(progress, t0, t_final):
    return t0 * (t_final / t0) ** progress


def metropolis(temperature, u):
    return -temperature * math.log(u)


def seconds(problem, **setting):
    started = time.process_time()
    solvers.anneal(problem, **setting)
    return time.process_time() - started


def speed_ratio(problem, own, built_in, **shared):
    pairs = [[seconds(problem, **shared, **one) for one in (own, built_in)] for _ in range(8)]
    own, built_in = np.min(pairs, axis=0)
    return f"{built_in / own:.2f}x"


def rows():
    cases = {
        "G11, 64 restarts": (solvers.MaxCut.read(folder() / "gset/G11.txt"), 64, 800_000),
        "kra30a, 4 restarts": (solvers.Qap.read(folder() / "qaplib/kra30a.dat"), 4, 900_000),
    }
    for name, (problem, restarts, steps) in cases.items():
        shared = {"restarts": restarts, "steps": steps}
        # Hotter levels take more moves, and so longer: the table has the cosine's own.
        trace = solvers.anneal(problem, schedule=cosine, steps=steps, trace_points=100).trace
        table = {"kind": "table", "temperatures": trace["temperature"][1:]}
        yield (
            name,
            speed_ratio(problem, {"schedule": cosine}, {}, **shared),
            speed_ratio(problem, {"schedule": cosine}, {"schedule": table}, **shared),
            speed_ratio(problem, {"schedule": geometric}, {}, **shared),
            speed_ratio(problem, {"acceptance": metropolis}, {}, **shared),
        )


def peak_megabytes(steps):
    ring = solvers.MaxCut(np.eye(64, k=1))
    solvers.anneal(ring, schedule=cosine, steps=steps, cool_every=1)
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


if __name__ == "__main__":
    header = ["instance", "cosine : geometric", "cosine : its table", "own geometric", "own rule"]
    print_table(header, rows())
    print_table(["levels", "peak MB"], ([f"{n:.0e}", peak_megabytes(n)] for n in (10**5, 10**9)))
