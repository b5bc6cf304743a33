"""Folders that earlier releases wrote must open whole. Never regenerate one; add the next."""

import shutil
from pathlib import Path

import sweep
from solvers.restarts import ALGORITHM_VERSION
from tests.sweep.specs import rows

FORMAT_1 = Path(__file__).with_name("format1")


def test_format_1_opens_whole():
    results = sweep.load(FORMAT_1)
    assert (len(results.runs), results.status().state) == (8, "finished")
    assert set(results.runs.columns) >= set(rows(FORMAT_1).columns)
    assert len(results.traces) == len(rows(FORMAT_1, "traces")) > 0
    assert [best["best"] for best in results.best()] == [results.runs.best.min()]
    assert len(results.coordinates("towns")) == 12
    assert len(sweep.compare(results).table) == 2


def test_the_same_algorithm_version_gives_the_same_rows(tmp_path):
    """If this fails, a change has altered results: raise `ALGORITHM_VERSION`."""
    stored = sweep.load(shutil.copytree(FORMAT_1, tmp_path / "old"))
    (tmp_path / "old/again.toml").write_text(stored.spec_text)
    again = sweep.run(tmp_path / "old/again.toml", tmp_path / "new", workers=0, progress=False)
    columns = ["setting_id", "seed", "best", "final", "accepted", "best_step"]
    is_same = again.runs[columns].equals(stored.runs[columns])
    assert is_same or stored.manifest["algorithm"] < ALGORITHM_VERSION
