"""Folders that earlier releases wrote must open whole. Never regenerate one; add the next."""

from pathlib import Path

import sweep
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
