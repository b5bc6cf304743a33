"""How often verdicts and intervals are right, and how fast a million rows are compared."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.synthetic import write_sweep
from sweep.analysis.elimination import deficits
from sweep.analysis.statistics import Pairing, estimate, margins
from sweep.report import report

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


def calibration(restarts: int = 32, sweeps: int = 2000) -> None:
    print("| Costs | Any of 20 equals called worse | 1 σ found, of 2 | of 20 | Intervals cover |")
    print("|---|--:|--:|--:|--:|")
    for name, noise in NOISES.items():
        found = [
            "–" if name.startswith("unequal") else f"{power(noise, settings, restarts, sweeps):.0%}"
            for settings in (2, 20)
        ]
        alarms, covered = (
            false_alarms(noise, 20, restarts, sweeps),
            coverage(noise, restarts, 20_000),
        )
        print(f"| {name} | {alarms:.1%} | {' | '.join(found)} | {covered:.1%} |", flush=True)


def _seconds(*arguments: str) -> float:
    """Return the shortest of three wall-clock times of a fresh Python, start-up included."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def speed() -> None:
    print("| Settings × instances × restarts | pandas reads | `compare` | Ratio | Report |")
    print("|---|--:|--:|--:|--:|")
    for shape in ((500, 1, 2000), (500, 20, 100), (31_250, 1, 32)):
        with tempfile.TemporaryDirectory() as folder:
            rng = np.random.default_rng(0)
            costs = 1000 + rng.gamma(2, 10, (shape[0], 1, 1)) + rng.gamma(2, 10, shape)
            write_sweep(folder, costs, target=1000.0, traced=8 if shape[0] <= 500 else 1)
            reading = _seconds("-c", f"import pandas; pandas.read_parquet({folder + '/runs'!r})")
            comparing = _seconds("-m", "sweep", "compare", folder)
            size = report(folder, Path(folder, "report.html")).stat().st_size
        print(
            f"| {' × '.join(f'{count:,}' for count in shape)} | {reading:.2f} s | "
            f"{comparing:.2f} s | {comparing / reading:.1f} | {size / 1e6:.1f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    calibration()
    print()
    speed()
