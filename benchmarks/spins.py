"""Spin problems on one core, beside dwave-samplers and OpenJij: speed and time to solution."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.public import listed
from benchmarks.tables import print_table
from solvers import Ising, MaxCut, anneal
from solvers.readers.quadratic import Terms, read_gset

GSET = ("G1", "G11", "G14", "G22", "G55")
SWEEPS, RESTARTS = 1000, 64
OPENJIJ_RESTARTS = 8  # only its speed is used, and it runs one restart after another
GOOD_ENOUGH = 0.995


class Case(NamedTuple):
    """An Ising model. A Gset graph's cut is (total weight - energy) / 2."""

    name: str
    terms: Terms


class Sample(NamedTuple):
    energies: np.ndarray
    seconds: float  # per restart


def cases() -> Iterator[Case]:
    for name in GSET:
        yield Case(name, read_gset(listed(name)[0]))
    rng = np.random.default_rng(0)
    for name, size, degree in (("sparse", 2000, 6), ("sparse", 1000, 40), ("dense", 300, 299)):
        rows, columns = np.triu_indices(size, 1)
        pairs = np.sort(rng.choice(len(rows), size * degree // 2, replace=False))
        terms = Terms(size, rows[pairs], columns[pairs], rng.standard_normal(len(pairs)))
        yield Case(f"Gaussian {name}, {size} spins of degree {degree}", terms)


def timed(call: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, its CPU seconds, and the share of the wall time that those are."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = call()
    cpu = time.process_time() - cpu
    return result, cpu, min(1.0, cpu / (time.perf_counter() - wall))


def model_of(terms: Terms) -> Any:
    import dimod

    pairs = (terms.rows, terms.columns, terms.values)
    return dimod.BinaryQuadraticModel.from_numpy_vectors(np.zeros(terms.size), pairs, 0.0, "SPIN")


def dwave(terms: Terms) -> tuple[Sample, list[float]]:
    """Its defaults, and the range of 1/T that they chose. Only the C++ call is timed."""
    from dwave.samplers import SimulatedAnnealingSampler

    model, sampler = model_of(terms), SimulatedAnnealingSampler()
    result, _, share = timed(lambda: sampler.sample(model, num_reads=RESTARTS, seed=1))
    seconds = result.info["timing"]["sampling_ns"] * 1e-9 * share / RESTARTS
    return Sample(result.record.energy, seconds), [float(b) for b in result.info["beta_range"]]


def openjij(terms: Terms, betas: list[float]) -> float:
    """Seconds per restart in its C++ call, with the faster of its two matrix layouts."""
    from openjij import SASampler

    model = model_of(terms)
    schedule = [[beta, 1] for beta in np.geomspace(betas[0], betas[1], SWEEPS).tolist()]

    def seconds(sparse: bool) -> float:
        options = {"num_reads": OPENJIJ_RESTARTS, "schedule": schedule, "sparse": sparse}
        result, _, share = timed(lambda: SASampler().sample(model, seed=1, **options))
        return float(result.info["execution_time"] * 1e-6 * share)

    is_dense = len(terms.values) > terms.size**2 / 8
    return min(seconds(True), seconds(False)) if is_dense else seconds(True)


def ours(terms: Terms, betas: list[float], restarts: int = RESTARTS) -> Sample:
    """The peers' schedule. The whole call is timed, the median of three, once it is compiled."""
    problem = Ising(terms)
    setting = {"t0": 1 / betas[0], "t_final": 1 / betas[1], "cool_every": terms.size}
    anneal(problem, restarts=restarts, steps=1, **setting)
    runs = [
        timed(lambda: anneal(problem, restarts=restarts, steps=SWEEPS * terms.size, **setting))
        for _ in range(3)
    ]
    return Sample(runs[0][0].costs, sorted(run[1] for run in runs)[1] / restarts)


def ours_with_avx2(betas: list[list[float]]) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.spins", json.dumps(betas)]
    haswell = {**os.environ, "NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    return json.loads(subprocess.check_output(command, env=haswell))


def time_to_solution(cuts: np.ndarray, wanted: float, seconds: float) -> tuple[float, float]:
    """The success rate, and the seconds for 99%. With no success, it is as if there were one."""
    rate = float(np.mean(cuts >= wanted))
    miss = 1 - max(rate, 1 / len(cuts))
    return rate, seconds * (max(1.0, math.log(0.01) / math.log(miss)) if miss else 1.0)


def print_speeds(all_cases: list[Case]) -> list[Sample]:
    theirs, betas = zip(*(dwave(case.terms) for case in all_cases), strict=True)
    with_avx2 = ours_with_avx2(list(betas))
    speeds, qualities, ratios = [], [], []
    for (name, terms), peer, beta, avx2 in zip(all_cases, theirs, betas, with_avx2, strict=True):
        other, wide, single = openjij(terms, beta), ours(terms, beta), ours(terms, beta, 1)
        fastest = min(peer.seconds, other)
        ratios.append(fastest / wide.seconds)
        rates = (SWEEPS * terms.size / 1e6 / s for s in (peer.seconds, other, wide.seconds))
        gains = (ratios[-1], fastest / avx2, peer.seconds / single.seconds)
        speeds.append([name, *(f"{r:,.0f}" for r in rates), *(f"{gain:.1f}×" for gain in gains)])
        qualities.append([name, mean_and_error(peer.energies), mean_and_error(wide.energies)])
    names = ["dwave-samplers, M/s", "OpenJij, M/s", "Ours, M/s"]
    print_table(["Instance", *names, "Ratio", "With AVX2", "One restart"], speeds)
    print(f"Geometric mean ratio on Gset: {np.exp(np.log(ratios[: len(GSET)]).mean()):.1f}×\n")
    print_table(["Instance", "Mean energy, dwave-samplers", "Mean energy, ours"], qualities)
    return list(theirs)


def mean_and_error(values: np.ndarray) -> str:
    return f"{values.mean():,.1f} ± {values.std(ddof=1) / len(values) ** 0.5:.1f}"


def solution_times(graph: Case, peer: Sample) -> list[str]:
    name, terms = graph
    wanted, restarts = GOOD_ENOUGH * listed(name)[1], 4 * RESTARTS
    peer_cuts = (terms.values.sum() - peer.energies) / 2
    peer_rate, peer_time = time_to_solution(peer_cuts, wanted, peer.seconds)
    result, seconds, _ = timed(lambda: anneal(MaxCut(terms), restarts=restarts))
    rate, our_time = time_to_solution(result.costs, wanted, seconds / restarts)
    times = f"{peer_time * 1e3:,.1f}", f"{our_time * 1e3:.2f}", f"{peer_time / our_time:.0f}×"
    return [name, f"{peer_rate:.0%}", f"{rate:.0%}", *times]


def main() -> None:
    all_cases = list(cases())
    if len(sys.argv) > 1:  # the run that is restricted to AVX2
        pairs = zip(all_cases, json.loads(sys.argv[1]), strict=True)
        print(json.dumps([ours(case.terms, betas).seconds for case, betas in pairs]))
        return
    theirs = print_speeds(all_cases)
    header = [
        "Graph",
        "Success, dwave-samplers",
        "Success, ours",
        "Theirs, ms",
        "Ours, ms",
        "Ratio",
    ]
    print_table(header, map(solution_times, all_cases[: len(GSET)], theirs))


if __name__ == "__main__":
    main()
