"""Folders that earlier releases wrote must open whole. Never regenerate one; add the next."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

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


@pytest.fixture(params=["format1", "format1-grid", "format1-tuning"])
def old(request, tmp_path):
    return shutil.copytree(FORMAT_1.with_name(request.param), tmp_path / "old")


def test_every_command_opens_format_1_and_changes_nothing(old, cli):
    before = {file: file.read_bytes() for file in old.rglob("*") if file.is_file()}
    for command in ("status", "compare", "best", "report"):
        assert cli(command, old)[0] == 0
    assert cli("compare", old, "--by", "schedule")[0] == cli("best", old, "--export", "x")[0] == 0
    runs, stored = sweep.load(old).runs, pd.read_parquet(old / "runs")
    assert len(runs) == len(stored) and runs.score.sum() == stored.best.sum()
    assert before == {file: file.read_bytes() for file in old.rglob("*") if file.is_file()}


@pytest.mark.filterwarnings("ignore:.*restarts failed")
def test_format_1_extends_where_the_engine_is_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr("solvers.problems.spins.MaxCut.algorithm", 2)
    old = shutil.copytree(FORMAT_1.with_name("format1-grid"), tmp_path / "old")
    tables = sweep.load(old).manifest["spec"] | {"folder": old, "restarts": 6}
    with pytest.raises(sweep.InputError, match="anneals differently on ring"):
        sweep.run(tables, old, workers=0, progress=False)
    with pytest.raises(sweep.InputError, match=r"replay with anneal-sweep 0\.1\.0"):
        sweep.replay(old, "ring")
    assert sweep.replay(old, "plant").matches
    tables["problem"] = [table for table in tables["problem"] if table["name"] == "plant"]
    extended, fresh = (
        sweep.run(tables, out, workers=0, progress=False).runs.query("instance == 'plant'")
        for out in (old, tmp_path / "new")
    )
    timings = ["seconds", "lanes"]
    pd.testing.assert_frame_equal(
        *(runs.drop(columns=timings).reset_index(drop=True) for runs in (extended, fresh)),
        check_dtype=False,  # failed rows of another instance turn whole numbers into floats
    )


def test_a_key_whose_meaning_changed_is_not_mixed(tmp_path):
    old = shutil.copytree(FORMAT_1.with_name("format1-grid"), tmp_path / "old")
    manifest = sweep.load(old).manifest
    manifest["spec"]["settings"]["cycles"] = 2
    (old / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(sweep.InputError, match="anneals differently under cycles"):
        sweep.run(manifest["spec"] | {"folder": old}, old, workers=0, progress=False)
