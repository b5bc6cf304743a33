"""What a sweep costs beyond annealing: start-up, tiny restarts, and idle workers."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import tomli_w

import solvers
from benchmarks.tables import print_table

CITIES, TINY = 20, {"steps": 1000, "t0": 0.3, "t_final": 0.01}


def task_per_restart(count):
    """The usual script. Its start-up is left out, which favours it."""
    import ray

    from sweep.execution.embedded import embedded_ray

    with embedded_ray(2):
        problem = ray.put(solvers.Tsp.random(CITIES))
        task = ray.remote(lambda tsp, seed: solvers.anneal(tsp, seed=seed, **TINY).best)
        ray.get([task.remote(problem, seed) for seed in range(200)])
        started = time.perf_counter()
        ray.get([task.remote(problem, seed) for seed in range(count)])
        return count / (time.perf_counter() - started)


def wall_time(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - started


def run(restarts, settings, *options, cities=CITIES):
    """The wall time of `sweep run` in a new folder, and the seconds spent annealing."""
    spec = {"restarts": restarts, "problem": [{"kind": "tsp", "cities": cities}]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.toml").write_text(tomli_w.dumps(spec | {"settings": settings}))
        seconds = wall_time("-m", "sweep", "run", f"{folder}/s.toml", "-o", f"{folder}/o", *options)
        return seconds, pd.read_parquet(f"{folder}/o/runs", columns=["seconds"]).seconds.sum()


def rows():
    small = {"steps": 1000, "schedule": ["geometric", "linear"]}
    tiny = min(run(4, small)[0] for _ in range(6))
    imports = min(wall_time("-c", "import numba, pandas, pyarrow") for _ in range(6))
    yield (
        "A tiny sweep",
        f"{tiny:.2f} s",
        f"{tiny / imports:.1f}x the time to import numba, pandas and pyarrow",
    )

    peer = task_per_restart(5000)
    for label, options in (("by default", ()), ("on 2 Ray workers", ("--workers", 2))):
        rate = 200_000 / run(200_000, TINY, *options)[0]
        yield (
            f"200,000 tiny restarts, {label}",
            f"{rate:,.0f}/s",
            f"{rate / peer:.0f}x one Ray task per restart ({peer:,.0f}/s)",
        )

    grid = {"steps": 2_000_000, "schedule": ["geometric", "linear", "lundy-mees"]}
    pace = run(4, grid, "--workers", 0, cities=200)[1] / 4
    seconds, annealing = run(round(112 / pace), grid, "--workers", 2, cities=200)
    yield (
        f"A sweep of {seconds:.0f} s on 2 workers",
        f"{annealing / seconds / 2:.0%} annealing",
        "of the whole command's time",
    )


if __name__ == "__main__":
    print_table(["Job", "Measured", "Compared with"], rows())
