"""Small specs, and a way to compare their results."""

import time

import pandas as pd


def small(restarts=5, **settings):
    """A 2×2×2 grid, unless `settings` changes it."""
    grid = {"schedule": ["geometric", "linear"], "t0": ["auto", 0.5], "move": ["mixed", "2-opt"]}
    return {
        "seed": 1,
        "restarts": restarts,
        "problem": [{"kind": "tsp", "cities": 25}],
        "settings": {"steps": 2000, **grid, **settings},
    }


def rows(folder, part="runs"):
    """As pandas reads them, in a fixed order and without timings."""
    frame = pd.read_parquet(folder / part).drop(columns=["seconds", "lanes"], errors="ignore")
    keys = ["instance", "setting_id", "restart", *(["step"] if part == "traces" else [])]
    assert not frame.duplicated(keys).any()
    return frame.sort_values(keys, ignore_index=True)


def assert_same_results(one, other):
    for part in ("runs", "traces"):
        pd.testing.assert_frame_equal(rows(one, part), rows(other, part))
    bests = [
        {f.name: f.read_text() for f in (folder / "best").glob("*.json")} for folder in (one, other)
    ]
    assert bests[0] == bests[1] != {}


def wait_for_rows(folder, process, more_than=0):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and process.poll() is None:
        if (folder / "runs/part-00001.parquet").exists() and len(rows(folder)) > more_than:
            return
        time.sleep(0.05)
    raise AssertionError(f"no rows came: {process.poll()}, {process.stderr.read(2000)}")
