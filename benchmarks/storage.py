"""What a running sweep writes, and whether other programs can read it meanwhile.

python -m benchmarks.storage [--seconds N] [--reads N]
"""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import duckdb
import pandas as pd
import polars
import tomli_w

import sweep
from benchmarks.tables import print_table
from sweep.store import writer
from sweep.store.folder import Folder
from sweep.store.restart_set import KEYS

# Every write goes through one method, and a versioned bucket would keep each.
_COUNTING_SWEEP = """
import atexit, sys
from sweep.cli import main
from sweep.store.folder import Folder
write, sizes = Folder.write, []
Folder.write = lambda self, name, content: (sizes.append(len(content)), write(self, name, content))
atexit.register(lambda: print(sum(sizes)))
main()
"""
READERS = {
    "pandas": lambda runs: pd.read_parquet(runs, columns=KEYS).duplicated().any(),
    "DuckDB": lambda runs: duckdb.execute(
        "select count(*) > count(distinct (instance, setting_id, restart)) from read_parquet(?)",
        [f"{runs}/*.parquet"],
    ).fetchall()[0][0],
    "Polars": lambda runs: polars.read_parquet(runs, columns=KEYS).is_duplicated().any(),
}


def _start(folder: Path, steps: int) -> subprocess.Popen:
    problem = {"kind": "tsp", "cities": 100}
    spec = {"restarts": 10**7, "problem": [problem], "settings": {"steps": steps}}
    (folder / "spec.toml").write_text(tomli_w.dumps(spec))
    command = [
        sys.executable,
        "-c",
        _COUNTING_SWEEP,
        "run",
        "spec.toml",
        "-o",
        "out",
        "--workers=0",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, **pipes)
    while not list(folder.glob("out/runs/*")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def _stop(process: subprocess.Popen) -> int:
    process.send_signal(signal.SIGTERM)
    return int(process.communicate()[0])


def _writes(steps: int, seconds: float) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        process, out = _start(Path(folder), steps), Path(folder, "out")
        time.sleep(seconds)
        written, rows = _stop(process), len(pd.read_parquet(out / "runs", columns=KEYS))
        return [f"{rows / seconds:,.0f}", *_stored(out, written)]


def _slow_writes(saves: int) -> list[str]:
    """The worst case, a row for each save, on a clock that jumps from one save to the next."""
    sizes, clock, write, add = [], [0.0], Folder.write, writer.Store.add

    def counting(folder: Folder, name: str, content: bytes) -> None:
        sizes.append(len(content))
        write(folder, name, content)

    def saving(store: writer.Store, *delivery: Any) -> None:
        add(store, *delivery)
        clock[0] += writer.SAVE_SECONDS
        store.save()

    problem = {"kind": "tsp", "cities": 100}
    spec = {"restarts": saves, "problem": problem, "settings": {"steps": 1000}}
    with (
        tempfile.TemporaryDirectory() as out,
        patch.object(Folder, "write", counting),
        patch.object(writer.Store, "add", saving),
        patch.object(writer, "time", SimpleNamespace(monotonic=lambda: clock[0], time=time.time)),
        patch("sweep.execution.batcher._MOST_RESTARTS", 1),
    ):
        sweep.run(spec, out, workers=0, progress=False)
        return [f"0.5, for {clock[0] / 3600:.0f} h", *_stored(Path(out), sum(sizes))]


def _stored(out: Path, written: int) -> list[str]:
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    return [str(len(list(out.glob("runs/*")))), f"{size / 1e3:,.0f}", f"{written / size:.2f}"]


def _reads(count: int) -> list[list[str]]:
    """Each sweep is read for its first 20 s, when files are sealed most often."""
    faults, made = Counter(), 0
    while made < count:
        with tempfile.TemporaryDirectory() as folder:
            process, end = _start(Path(folder), 500_000), time.monotonic() + 20
            while made < count and time.monotonic() < end:
                made += 1
                for name, has_doubles in READERS.items():
                    try:
                        faults[name, "doubled"] += bool(has_doubles(Path(folder, "out/runs")))
                    except Exception:
                        faults[name, "failed"] += 1
            process.kill()
            process.communicate()
    return [[n, f"{made:,}", str(faults[n, "failed"]), str(faults[n, "doubled"])] for n in READERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=25)
    parser.add_argument("--reads", type=int, default=1000)
    options = parser.parse_args()
    if options.seconds:
        header = ["Restarts a second", "Files in runs/", "kB stored", "Written / stored"]
        rows = [_writes(n, options.seconds) for n in (1000, 100_000, 20_000_000)]
        print_table(header, [*rows, _slow_writes(3600)])
    if options.reads:
        print_table(["Reader", "Reads", "Failed", "With a doubled row"], _reads(options.reads))


if __name__ == "__main__":
    main()
