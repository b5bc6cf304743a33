"""The calls that `benchmarks.spins` times, in a process with a checkout and a CPU of its choice.

It reads pickled (name, arguments) and answers each with (energies, CPU seconds).
"""

import pickle
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import solvers

SWEEPS = 1000


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    result = call()
    return result, time.process_time() - started


def anneal(matrix: Any, betas: list[float], restarts: int) -> tuple[np.ndarray, float]:
    problem, size = solvers.Ising(matrix), matrix.shape[0]
    setting = {"restarts": restarts, "t0": 1 / betas[0], "t_final": 1 / betas[1]}
    solvers.anneal(problem, steps=1, **setting)
    return timed(
        lambda: solvers.anneal(problem, steps=SWEEPS * size, cool_every=size, **setting).costs
    )


def sample(model: Any, reads: int) -> tuple[np.ndarray, float]:
    sampler = solvers.ocean.SimulatedAnnealingSampler()
    sampler.sample(model, num_reads=reads, num_sweeps=1)
    return timed(lambda: sampler.sample(model, num_reads=reads, seed=1).record.energy)


def default_sweep(file: str) -> tuple[np.ndarray, float]:
    import sweep

    with tempfile.TemporaryDirectory() as folder:
        results, seconds = timed(lambda: sweep.run(file, folder, workers=0, progress=False))
        return results.runs["best"].to_numpy(), seconds


def defaults(file: str, restarts: int) -> tuple[np.ndarray, float]:
    graph = solvers.MaxCut.read(file)
    return timed(lambda: solvers.anneal(graph, restarts=restarts).costs)


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while request := pickle.load(sys.stdin.buffer):
        pickle.dump(globals()[request[0]](*request[1:]), answers)
        answers.flush()
