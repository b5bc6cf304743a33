"""How often verdicts and intervals are right, and how fast a million rows are compared.

Name any of the parts `shapes`, `metrics`, `real`, `scaling` and `speed` to run only those, and
give `--more 4` for four times as many sweeps.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import sweep
from benchmarks import public
from benchmarks.synthetic import STEPS, write_scaling, write_sweep
from benchmarks.tables import print_table
from sweep.analysis.elimination import deficits
from sweep.analysis.statistics import Pairing, estimate, margins

Noise = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]
"""Draws costs[setting, restart] with mean 0 and, unless spreads are unequal, deviation 1."""


def _spreads(shape: tuple[int, int]) -> np.ndarray:
    return np.geomspace(1 / 3, 3, shape[0])[:, None]


NOISES: dict[str, Noise] = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "lognormal": lambda rng, shape: (rng.lognormal(size=shape) / np.e**0.5 - 1) / (np.e - 1) ** 0.5,
    "hit or miss": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "shared seeds": lambda rng, shape: (
        (rng.normal(size=shape) + rng.normal(size=shape[1])) / 2**0.5
    ),
    "unequal spreads": lambda rng, shape: rng.normal(size=shape) * _spreads(shape),
    "unequal, skewed": lambda rng, shape: (rng.exponential(size=shape) - 1) * _spreads(shape),
}


def _verdicts(noise: Noise, means: np.ndarray, restarts: int, sweeps: int) -> np.ndarray:
    rng, pairing = np.random.default_rng(0), Pairing.full(len(means), 1, restarts)
    draws = (noise(rng, (len(means), restarts)) + means[:, None] for _ in range(sweeps))
    return np.array([deficits(costs.ravel(), pairing).worse for costs in draws])


def false_alarms(noise: Noise, settings: int, restarts: int, sweeps: int) -> float:
    """Return the share of sweeps in which any of some equally good settings is called worse."""
    return float(_verdicts(noise, np.zeros(settings), restarts, sweeps).any(axis=1).mean())


def power(noise: Noise, settings: int, restarts: int, sweeps: int) -> float:
    """Return how often a setting is called worse when all are one deviation behind the first."""
    means = np.minimum(np.arange(settings), 1.0)
    return float(_verdicts(noise, means, restarts, sweeps)[:, 1:].mean())


def coverage(noise: Noise, restarts: int, sweeps: int) -> float:
    rng = np.random.default_rng(0)
    costs = np.array([noise(rng, (1, restarts)) for _ in range(sweeps)])
    found = estimate(costs.ravel(), Pairing.full(sweeps, 1, restarts))
    below, above = margins(found)
    return float(np.mean((found.mean <= below) & (-found.mean <= above)))


def shapes(more: float) -> None:
    sweeps = round(1000 * more)

    def row(name: str, noise: Noise) -> list[str]:
        sizes = ((2, 32), (20, 8), (20, 32))
        alarms = [f"{false_alarms(noise, *size, sweeps):.1%}" for size in sizes]
        found = [
            "–" if name.startswith("unequal") else f"{power(noise, count, 32, sweeps // 2):.0%}"
            for count in (2, 20)
        ]
        return [name, *alarms, *found, f"{coverage(noise, 32, 20_000):.1%}"]

    alarms = ["False alarm, 2 × 32", "20 × 8", "20 × 32"]
    header = ["Costs", *alarms, "1 σ found, of 2", "of 20", "Intervals cover"]
    print_table(header, (row(*each) for each in NOISES.items()))


def _has_alarm(folder: str, metric: str) -> bool:
    return any(one.count("worse") for one in sweep.compare(folder, metric=metric).rankings)


def metrics(more: float) -> None:
    """Equal settings whose results, hits and times all follow one draw of each shape."""
    names = ("best", "median", "rank", "success", "moves", "time", "seconds")

    def row(instances: int, folder: str) -> list[str]:
        rng, alarms = np.random.default_rng(0), []
        for noise in list(NOISES.values()) * round(20 * more):
            draws = np.stack([noise(rng, (8, 32)) for _ in range(instances)], axis=1)
            # Unequal spreads have equal means, but neither equal medians nor equal hits.
            is_even = noise not in (NOISES["unequal spreads"], NOISES["unequal, skewed"])
            hit_step = np.where(draws <= 0, rng.integers(1, STEPS, draws.shape), np.nan)
            seconds = (20 + draws) * rng.lognormal(0, 0.1, (8, instances, 1))
            write_sweep(folder, 100 + draws, target=100.0, hit_step=hit_step, seconds=seconds)
            asked = names if is_even else ("best", "seconds")
            alarms.append([_has_alarm(folder, m) if m in asked else np.nan for m in names])
        return [str(instances), *(f"{share:.1%}" for share in np.nanmean(alarms, axis=0))]

    with tempfile.TemporaryDirectory() as folder:
        print_table(["Instances", *names], (row(count, folder) for count in (1, 3, 6)))


REAL = {
    "G1, steps": ("G1", 11_600, {"sweeps": 100}),
    "G1, stop at the target": ("G1", 11_600, {"sweeps": 400, "stop_at_target": True}),
    "G22, max_seconds": ("G22", 13_340, {"sweeps": 100_000, "max_seconds": 0.25}),
    "G22, duration": ("G22", 13_250, {"duration": 0.001}),
    "berlin52, steps": ("berlin52", 7700, {"steps": 20_000}),
    "berlin52, duration": ("berlin52", 7700, {"duration": 0.001}),
    "pr1002, duration": ("pr1002", 290_000, {"duration": 0.004}),
    "pr1002, duration, stop": ("pr1002", 295_000, {"duration": 0.004, "stop_at_target": True}),
}


def real(more: float) -> None:
    """Three settings that differ in the fifth digit of T0, with 32 restarts each."""
    names, sweeps = ("best", "success", "moves", "time", "seconds"), round(20 * more)
    alike = {"t0": {"kind": "auto", "factor": [1, 1.0001, 1.0002]}}

    def row(title: str, instance: str, target: int, budget: dict[str, float]) -> list[str]:
        problem = {"file": str(public.listed(instance)[0]), "target": target}
        problem["kind"] = "maxcut" if instance.startswith("G") else "tsp"
        alarms = []
        for seed in range(sweeps):
            spec = {"seed": seed, "restarts": 32, "traces": 0, "problem": [problem]}
            with tempfile.TemporaryDirectory() as folder:
                sweep.run(spec | {"settings": alike | budget}, folder, workers=0, progress=False)
                alarms.append([_has_alarm(folder, metric) for metric in names])
        return [title, *map(str, np.sum(alarms, axis=0))]

    rows = (row(title, *case) for title, case in REAL.items())
    print_table([f"False alarms in {sweeps} sweeps", *names], rows)


def scaling(more: float) -> None:
    sizes, budgets = np.array([50, 100, 200, 400]), 100 * 2 ** np.arange(13)

    def row(model: str, truth: float, hardness: np.ndarray, folder: str) -> list[str]:
        fits = []
        for seed in range(round(50 * more)):
            found = sweep.scaling(write_scaling(folder, sizes, hardness, budgets, seed=seed)).fits
            fits.append(found.set_index("model").loc[model, ["exponent", "ci_low", "ci_high"]])
        value, low, high = np.array(fits, dtype=float).T
        covered = np.mean((low <= truth) & (truth <= high))
        return [model, f"{truth:g}", f"{value.mean():.3g} ± {value.std():.2g}", f"{covered:.0%}"]

    laws = [("power", 2.0, sizes**2 / 4), ("exponential", 0.012, 400 * np.exp(0.012 * sizes))]
    with tempfile.TemporaryDirectory() as folder:
        rows = (row(*law, folder) for law in laws)
        print_table(["Law", "True exponent", "Fitted", "Intervals cover"], rows)


def _seconds(repeats: int, *arguments: str) -> float:
    """Return the shortest of some CPU times of a fresh Python, start-up included."""
    times = []
    for _ in range(repeats):
        start = sum(os.times()[2:4])
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(sum(os.times()[2:4]) - start)
    return min(times)


def speed(more: float) -> None:
    print("| Settings × instances × restarts | pandas reads | `compare` | Ratio | Report |")
    print("|---|--:|--:|--:|--:|")
    repeats = max(round(2 * more), 1)
    for shape in ((500, 1, 2000), (500, 20, 100), (31_250, 1, 32)):
        with tempfile.TemporaryDirectory() as folder:
            rng = np.random.default_rng(0)
            costs = 1000 + rng.gamma(2, 10, (shape[0], 1, 1)) + rng.gamma(2, 10, shape)
            write_sweep(folder, costs, target=1000.0, traced=8 if shape[0] <= 500 else 1)
            runs = f"{folder}/runs"
            reading = _seconds(repeats, "-c", f"import pandas; pandas.read_parquet({runs!r})")
            comparing = _seconds(repeats, "-m", "sweep", "compare", folder)
            size = sweep.write_report(folder, Path(folder, "report.html")).stat().st_size
        print(
            f"| {' × '.join(f'{count:,}' for count in shape)} | {reading:.2f} s | "
            f"{comparing:.2f} s | {comparing / reading:.1f} | {size / 1e6:.1f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapes, metrics, real, scaling, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--more", type=float, default=1.0)
    logging.disable(logging.WARNING)  # made-up sweeps have no solutions, and a report says so
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.more)
