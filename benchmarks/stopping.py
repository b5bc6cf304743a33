"""Stops `sweep run` and `sweep tune` at random moments, and counts the endings that are untidy.

python -m benchmarks.stopping [SIGNALS] [SEED] [STRETCH]

On a slow or busy machine, STRETCH makes the moments so many times later.
"""

import itertools
import json
import os
import random
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import tomli_w

import sweep

EXAMPLES = Path(__file__).parent.parent / "examples"
TSP = {"kind": "tsp", "cities": 60}
#: A problem and its settings.
CASES = {
    "tsp": (TSP, {}),
    "queens": ({"kind": "queens", "size": 40}, {}),
    "maxcut": ({"kind": "maxcut", "file": "ring.txt"}, {}),
    "qap": ({"kind": "qap", "file": "plant.dat"}, {}),
    "benchmark": ({"kind": "function", "function": "rastrigin", "dimension": 5}, {}),
    "function": ({"kind": "function", "object": "own.py:cost", "bounds": [[-1, 1]] * 3}, {}),
    "plain": ({"kind": "python", "object": f"{EXAMPLES}/seating/seating.py:make"}, {}),
    "compiled": ({"kind": "python", "object": f"{EXAMPLES}/lander/lander.py:make"}, {}),
    "simanneal": ({"kind": "python", "object": f"{EXAMPLES}/simanneal/route.py:make"}, {}),
    "own schedule": (TSP, {"schedule": ["lam", f"{EXAMPLES}/own-schedule/mine.py:steered"]}),
    "command": (TSP, {"solver": {"object": "own.py:command", "seconds": [0.1, 60]}}),
}
FILES = {
    "ring.txt": "99 99\n" + "".join(f"{i + 1} {(i + 1) % 99 + 1} 1\n" for i in range(99)),
    "plant.dat": "12\n" + " ".join(str(i * i % 17) for i in range(2 * 12 * 12)),
    "own.py": """
import subprocess

def cost(x):
    return (x * x).sum()

def command(problem, seed, budget, seconds):
    subprocess.run(["sleep", str(seconds)])
    return list(range(problem.size))
""",
}
#: Before this, Python itself is starting.
EARLIEST_SECONDS = 0.4


def faults(case: str, draw: random.Random, folder: Path, stretch: float) -> list[str]:
    command, workers = draw.choice(["run", "tune"]), draw.choice([0, 1])
    number, kill = draw.choice([signal.SIGINT, signal.SIGTERM]), draw.choice([os.kill, os.killpg])
    problem, settings = CASES[case]
    moment = stretch * draw.uniform(EARLIEST_SECONDS, 4 + 6 * workers)
    spec = {"problem": [problem], "settings": {"steps": 20_000} | settings}
    spec |= {"restarts": 10**6} if command == "run" else {"tune": {"trials": 10_000}}
    for name, text in (FILES | {"spec.toml": tomli_w.dumps(spec)}).items():
        (folder / name).write_text(text)
    (folder / "t").mkdir()
    mark = secrets.token_hex(8)
    process = subprocess.Popen(
        [sys.executable, "-m", "sweep", command, "spec.toml", "-o", "out", f"--workers={workers}"],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "t"), "STOPPING_MARK": mark},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    time.sleep(moment)
    kill(process.pid, number)
    sent = time.monotonic()
    log = process.communicate(timeout=120)[1]
    print(
        f"{command} {case}, {workers} workers, {number.name} at {moment:.1f} s: "
        f"ended in {time.monotonic() - sent:.1f} s",
        flush=True,
    )
    found = [f"exit code {process.returncode}"] * (process.returncode != 128 + number)
    found += [log] * ("Traceback" in log)
    found += [f"left {other}" for other in psutil.wait_procs(_marked(mark), 5)[1]]
    left = [*folder.glob("t/*"), *folder.glob("out/.*"), *folder.glob("out/pending")]
    found += [f"left {path}" for path in left]
    if (note := folder / "out/status.json").exists():
        status, rows = json.loads(note.read_text()), len(sweep.load(folder / "out").runs)
        found += [f"{status}, {rows} rows"] * (
            (status["state"], status["done"]) != ("interrupted", rows)
        )
    return found


def _marked(mark: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (process.environ().get("STOPPING_MARK") == mark)
    return found


def main(count: int = 11, seed: int = 0, stretch: int = 1) -> None:
    draw, untidy = random.Random(seed), 0
    for case in itertools.islice(itertools.cycle(CASES), count):
        with tempfile.TemporaryDirectory(prefix="s", dir="/tmp") as folder:
            found = faults(case, draw, Path(folder), stretch)
        untidy += bool(found)
        for fault in found:
            print(f"  UNTIDY: {fault}", flush=True)
    print(f"{untidy} of {count} endings were untidy")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
