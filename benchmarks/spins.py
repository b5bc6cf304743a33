"""Spin problems on one core, beside dwave-samplers and OpenJij: speed and time to solution."""

import argparse
import math
import os
import pickle
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import dimod
import numpy as np
from scipy.sparse import coo_array

from benchmarks import spin_calls
from benchmarks.public import listed
from benchmarks.tables import print_table
from solvers.readers.quadratic import read_gset

GSET = ("G1", "G11", "G14", "G22", "G32", "G55")
GAUSSIAN = ((2000, 6), (1000, 40), (300, 299))
SWEEPS, RESTARTS, ROUNDS = spin_calls.SWEEPS, 64, 3
GOOD_ENOUGH = 0.995
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


class Timing(NamedTuple):
    energies: np.ndarray
    seconds: float  # per restart


class Checkout:
    """Runs `spin_calls` with the code in a folder, compiled for AVX2 or for this processor."""

    def __init__(self, folder: Path, cpu: dict[str, str]) -> None:
        cpu = cpu if platform.machine() == "x86_64" else {}
        self._process = subprocess.Popen(
            [sys.executable, "-P", spin_calls.__file__],
            env={**os.environ, **cpu, "PYTHONPATH": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def __call__(self, *request: Any) -> Timing:
        process: Any = self._process
        pickle.dump(request, process.stdin)
        process.stdin.flush()
        energies, seconds = pickle.load(process.stdout)
        return Timing(energies, seconds / len(energies))

    def close(self) -> None:
        self._process.communicate(pickle.dumps(None))


def matrices() -> Iterator[tuple[str, coo_array]]:
    """Ising couplings. A Gset graph's cut is (total weight - energy) / 2."""
    for name in GSET:
        terms = read_gset(listed(name)[0])
        yield name, coo_array((terms.values, (terms.rows, terms.columns)), (terms.size,) * 2)
    rng = np.random.default_rng(1)
    for size, degree in GAUSSIAN:
        rows, columns = np.triu_indices(size, 1)
        pairs = np.sort(rng.choice(len(rows), size * degree // 2, replace=False))
        entries = rng.standard_normal(len(pairs)), (rows[pairs], columns[pairs])
        yield f"Gaussian, {size} spins of degree {degree}", coo_array(entries, (size, size))


def with_cpu_share(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the share of the wall time for which this process ran."""
    wall = time.perf_counter()
    result, seconds = spin_calls.timed(call)
    return result, min(1.0, seconds / (time.perf_counter() - wall))


def dwave(model: Any, betas: list[float], reads: int, seed: int) -> Timing:
    """Only the C++ call is timed."""
    from dwave.samplers import SimulatedAnnealingSampler

    options = {"beta_range": betas, "num_reads": reads, "seed": seed}
    result, share = with_cpu_share(lambda: SimulatedAnnealingSampler().sample(model, **options))
    return Timing(result.record.energy, result.info["timing"]["sampling_ns"] * 1e-9 * share / reads)


def openjij(model: Any, betas: list[float]) -> Timing:
    """Its C++ call, with the faster of its two matrix layouts."""
    from openjij import SASampler

    schedule = [[beta, 1] for beta in np.geomspace(betas[0], betas[1], SWEEPS).tolist()]

    def seconds(sparse: bool) -> float:
        options = {"num_reads": 2, "schedule": schedule, "sparse": sparse, "seed": 1}
        result, share = with_cpu_share(lambda: SASampler().sample(model, **options))
        return float(result.info["execution_time"] * 1e-6 * share)

    is_dense = model.num_interactions > model.num_variables**2 / 8
    return Timing(np.empty(0), min(seconds(True), seconds(False)) if is_dense else seconds(True))


def measure(matrix: coo_array, ours: dict[str, Checkout], reads: int) -> dict[str, Timing]:
    """The quickest of a few rounds, in each of which all contestants take a turn."""
    from dwave.samplers.sa.sampler import default_beta_range

    pairs = matrix.row, matrix.col, matrix.data
    model = dimod.BQM.from_numpy_vectors(np.zeros(matrix.shape[0]), pairs, 0.0, "SPIN")
    betas = [float(beta) for beta in default_beta_range(model)]
    rounds = [
        {
            "dwave": dwave(model, betas, reads, seed),
            "openjij": openjij(model, betas),
            **{name: one("anneal", matrix, betas, RESTARTS) for name, one in ours.items()},
            **{f"{count}": ours["avx2"]("anneal", matrix, betas, count) for count in (1, 10)},
            "sampler": ours["avx2"]("sample", model, RESTARTS),
        }
        for seed in range(ROUNDS)
    ]
    best = {key: min((r[key] for r in rounds), key=lambda one: one.seconds) for key in rounds[0]}
    energies = np.concatenate([r["dwave"].energies for r in rounds])
    return best | {"dwave": best["dwave"]._replace(energies=energies)}


def print_speeds(sizes: dict[str, int], timings: dict[str, dict[str, Timing]]) -> None:
    titles = {"avx2": "AVX2", "native": "This CPU", "other": "Other checkout, AVX2"}
    titles |= {"sampler": "Sampler, AVX2", "10": "10 restarts, AVX2", "1": "1 restart, AVX2"}
    keys = [key for key in titles if key in timings[GSET[0]]]
    rows, ratios = [], []
    for name, found in timings.items():
        theirs = found["dwave"].seconds
        fastest = min(theirs, found["openjij"].seconds)
        ratios.append([(theirs if key.isdigit() else fastest) / found[key].seconds for key in keys])
        rates = (
            SWEEPS * sizes[name] / 1e6 / found[k].seconds for k in ("dwave", "openjij", "avx2")
        )
        rows.append([name, *(f"{r:,.0f}" for r in rates), *(f"{r:.1f}×" for r in ratios[-1])])
    means = np.exp(np.log(ratios[: len(GSET)]).mean(axis=0))
    rows.insert(len(GSET), ["Gset, geometric mean", "", "", "", *(f"{r:.1f}×" for r in means)])
    rates_of = ["dwave-samplers, M/s", "OpenJij, M/s", "Ours, M/s"]
    print_table(["Instance", *rates_of, *(titles[key] for key in keys)], rows)
    print_table(
        ["Mean energy", "dwave-samplers", "`anneal`", "Sampler"],
        (
            [name, *(mean_and_error(found[key].energies) for key in ("dwave", "avx2", "sampler"))]
            for name, found in timings.items()
        ),
    )


def mean_and_error(values: np.ndarray) -> str:
    return f"{values.mean():,.1f} ± {values.std(ddof=1) / len(values) ** 0.5:.1f}"


def sweep_speeds(name: str, ours: dict[str, Checkout], peers: dict[str, Timing]) -> list[str]:
    fastest = min(peers["dwave"].seconds, peers["openjij"].seconds)
    file = str(listed(name)[0])
    rounds = [[one("default_sweep", file).seconds for one in ours.values()] for _ in range(2)]
    return [name, *(f"{fastest / seconds:.1f}×" for seconds in np.min(rounds, axis=0))]


def time_to_solution(cuts: np.ndarray, wanted: float, seconds: float) -> tuple[float, float]:
    """The success rate, and the seconds for 99%. With no success, it is as if there were one."""
    rate = float(np.mean(cuts >= wanted))
    miss = 1 - max(rate, 1 / len(cuts))
    return rate, seconds * (max(1.0, math.log(0.01) / math.log(miss)) if miss else 1.0)


def solution_times(name: str, weight: float, ours: Checkout, peer: Timing) -> list[str]:
    file, record, _ = listed(name)
    wanted, found = GOOD_ENOUGH * record, ours("defaults", str(file), 4 * RESTARTS)
    peer_rate, peer_time = time_to_solution((weight - peer.energies) / 2, wanted, peer.seconds)
    rate, our_time = time_to_solution(found.energies, wanted, found.seconds)
    times = f"{peer_time * 1e3:,.1f}", f"{our_time * 1e3:.2f}", f"{peer_time / our_time:.0f}×"
    return [name, f"{peer_rate:.0%}", f"{rate:.0%}", *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout, to time beside this one")
    parser.add_argument("--reads", type=int, default=20, help="of dwave-samplers, in each round")
    options = parser.parse_args()
    here = Path(__file__).parent.parent
    ours = {"avx2": Checkout(here, AVX2), "native": Checkout(here, {})}
    if options.against:
        ours["other"] = Checkout(options.against.resolve(), AVX2)

    cases = dict(matrices())
    timings = {name: measure(matrix, ours, options.reads) for name, matrix in cases.items()}
    print_speeds({name: matrix.shape[0] for name, matrix in cases.items()}, timings)
    titles = ["Default sweep", "AVX2", "This CPU", "Other checkout, AVX2"][: 1 + len(ours)]
    print_table(titles, (sweep_speeds(name, ours, timings[name]) for name in ("G1", "G22", "G55")))
    print_table(
        ["Graph", "Success, dwave-samplers", "Success, ours", "Theirs, ms", "Ours, ms", "Ratio"],
        (
            solution_times(name, cases[name].sum(), ours["avx2"], timings[name]["dwave"])
            for name in GSET
        ),
    )
    for checkout in ours.values():
        checkout.close()


if __name__ == "__main__":
    main()
