"""The driver at scale: memory, files and resuming, and the cores that it can keep busy."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import sweep
from benchmarks.tables import print_table
from sweep.execution import batcher
from sweep.execution.embedded import embedded_ray

WORKERS = 2
SETTINGS = 10


def _spec(rows: int, settings: int = SETTINGS) -> dict[str, Any]:
    """Restarts so short that the driver, not the annealing, is what is measured."""
    return {
        "restarts": rows // settings,
        "problem": {"kind": "queens", "size": 8},
        "settings": {
            "steps": 20,
            "t0": [1 + n / settings for n in range(settings)],
            "t_final": 0.1,
        },
    }


def _run(spec: dict[str, Any], out: str) -> tuple[float, float]:
    """Seconds, and this process's peak memory in MB."""
    started = time.perf_counter()
    results = sweep.run(spec, out, workers=WORKERS, progress=False)
    seconds = time.perf_counter() - started
    assert results.status().done == results.status().planned
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def _in_new_process(spec: dict[str, Any], out: str) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, spec, out).result()


def _footprint(rows: int) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        seconds, peak = _in_new_process(_spec(rows), out)
        sizes = [file.stat().st_size for file in Path(out).rglob("*") if file.is_file()]
        resumed, _ = _in_new_process(_spec(rows), out)
    resuming = f"{resumed:.1f} ({resumed / seconds:.0%})"
    size = f"{sum(sizes) / 2**20:.0f}"
    return [f"{rows:,}", f"{seconds:.0f}", f"{peak:.0f}", str(len(sizes)), size, resuming]


def _cpu_seconds(spec: dict[str, Any]) -> float:
    """Of all the driver's threads: scheduling, Ray's networking and writing Parquet."""
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        sweep.run(spec, out, workers=WORKERS, progress=False)
        return time.process_time() - started


def _costs() -> tuple[float, float, float]:
    """CPU seconds per batch, per setting and per restart, each where it dominates the rest."""
    batches, settings, rows = 2500, 4000, 1_000_000
    with embedded_ray(WORKERS):
        _cpu_seconds(_spec(1000))
        with patch.object(batcher, "_MOST_RESTARTS", 8):
            per_batch = _cpu_seconds(_spec(8 * batches)) / batches
        per_setting = _cpu_seconds(_spec(8 * settings, settings)) / settings
        return per_batch, per_setting, _cpu_seconds(_spec(rows)) / rows


def _cores(costs: tuple[float, float, float], restart_seconds: float, restarts: int) -> float:
    """The cluster at which the driver needs one whole core."""
    per_batch, per_setting, per_restart = costs
    per_row = per_restart + per_setting / restarts
    cores = 10_000.0
    for _ in range(100):  # batches grow with the cluster
        seconds = max(batcher.batch_seconds(int(cores)), restart_seconds)
        cores = 1 / (per_batch / seconds + per_row / restart_seconds)
    return cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--restarts", type=int, default=10_000_000)
    rows = parser.parse_args().restarts
    header = ["Restarts", "Seconds", "Driver's peak MB", "Files", "MB stored", "Seconds to resume"]
    print_table(header, [_footprint(rows // 10), _footprint(rows)])

    costs = _costs()
    figures = [f"{costs[0] * 1e3:.2f} ms", f"{costs[1] * 1e3:.2f} ms", f"{costs[2] * 1e6:.1f} µs"]
    print_table(["Driver's CPU per batch", "per setting", "per restart"], [figures])
    estimates = [
        [f"{seconds:g} s", *(f"{_cores(costs, seconds, n):,.0f}" for n in (32, 1000))]
        for seconds in (0.001, 0.01, 0.1, 1, 10)
    ]
    print_table(["One restart", "Cores (estimate), 32 restarts a setting", "1,000"], estimates)


if __name__ == "__main__":
    main()
