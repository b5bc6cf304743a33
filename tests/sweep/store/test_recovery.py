"""Folders that were left in the middle of a write, or have lost a file."""

import json
import shutil
import threading
from pathlib import Path

import duckdb
import pandas as pd
import polars
import pytest

import sweep
from sweep.execution import batch, batcher
from sweep.store import writer
from sweep.store.folder import Folder
from sweep.store.restart_set import KEYS
from sweep.store.schema import RUNS
from tests.sweep.specs import assert_same_results, rows, small

SPEC = small(restarts=6, schedule="geometric", move="mixed")
pytestmark = pytest.mark.filterwarnings("ignore:.*restarts failed")


def run(spec, out):
    return sweep.run(spec, out, workers=0, progress=False)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return Path(run(SPEC, tmp_path_factory.mktemp("clean")).location)


@pytest.fixture
def copy(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "copy")


def moments(monkeypatch, folder, action):
    """Copies of the folder as a kill would leave it, after each change that `action` makes."""
    copies, add, adds = [], writer.Store.add, iter(range(1000))

    def copying(change):
        def changed(self, name, *content):
            change(self, name, *content)
            is_main = threading.current_thread() is threading.main_thread()
            if is_main and not name.startswith((".lease", "inputs", "spare", "status")):
                target = folder.with_name(f"moment{len(copies)}")
                copies.append(shutil.copytree(folder, target, ignore=lambda *_: [".lease"]))

        return changed

    def saved_at_once(store, *delivery):
        add(store, *delivery)
        store.save()

    with monkeypatch.context() as patch:
        patch.setattr(writer, "SAVE_SECONDS", 1000)
        patch.setattr(batcher, "_MOST_RESTARTS", 3)
        patch.setattr(writer.Store, "_is_due", lambda _: next(adds) % 3 == 2)
        patch.setattr(writer.Store, "add", saved_at_once)
        patch.setattr(Folder, "write", copying(Folder.write))
        patch.setattr(Folder, "delete", copying(Folder.delete))
        action()
    return copies


def failing(monkeypatch, seeds):
    real = batch.run_to_hits

    def flaky(problem, settings, which, given, *rest, **more):
        if set(seeds) & set(given):
            raise sweep.InputError("a passing fault")
        return real(problem, settings, which, given, *rest, **more)

    monkeypatch.setattr(batch, "run_to_hits", flaky)


def test_a_kill_at_any_moment_doubles_nothing_and_loses_no_saved_row(tmp_path, monkeypatch, clean):
    out, seeds = tmp_path / "out", rows(clean).seed
    with monkeypatch.context() as patch:
        failing(patch, seeds[:2])
        run(SPEC | {"restarts": 3}, out)
    with monkeypatch.context() as patch:
        failing(patch, [seeds[1], seeds[4]])
        copies = moments(patch, out, lambda: run(SPEC, out))
    assert sorted(rows(out).query("status != 'ok'").restart) == [1, 1, 4, 4]
    assert any(list(copy.glob("pending/part-*")) for copy in copies)

    known, contents = set(), {}
    for copy in copies:
        for file in copy.glob("runs/*"):
            assert contents.setdefault(file.name, file.read_bytes()) == file.read_bytes()
        stored = sweep.load(copy).runs
        keys = set(stored[KEYS].itertuples(index=False))
        assert len(keys) == len(stored) >= len(rows(copy)) and keys >= known
        known = keys
        assert sweep.load(copy).best()[0]["best"] <= stored.best.min()
        run(SPEC, copy)
        assert_same_results(copy, clean)
        assert not (copy / "pending").exists()


def test_failed_rows_that_are_not_retried_or_fail_alike_stay(tmp_path, monkeypatch, clean):
    with monkeypatch.context() as patch:
        failing(patch, rows(clean).seed[[0, 5]])
        run(SPEC, tmp_path)
        files = set(tmp_path.glob("runs/*"))
        assert run(SPEC, tmp_path).status().failed == 4
        assert set(tmp_path.glob("runs/*")) == files
    run(SPEC | {"restarts": 2}, tmp_path)
    assert rows(tmp_path).query("status != 'ok'").restart.tolist() == [5, 5]


@pytest.mark.parametrize("name", ["format1-grid", "format1-tuning"])
def test_format_1_is_migrated_whole_wherever_that_is_cut_short(tmp_path, monkeypatch, name):
    out = shutil.copytree(Path(__file__).with_name(name), tmp_path / "out")
    before = sweep.load(out)
    runs, traces, bests = before.runs, before.traces, before.best()

    def reopen(folder):
        store = writer.Store(Folder(folder), before.manifest | {"format": 2})
        store.save(is_last=True)
        assert not list(store.losses)

    for copy in moments(monkeypatch, out, lambda: reopen(out)):
        pd.testing.assert_frame_equal(sweep.load(copy).runs, runs)
        reopen(copy)
        after = sweep.load(copy)
        assert after.runs.equals(runs) and after.traces.equals(traces) and after.best() == bests
        in_duckdb = duckdb.connect().read_parquet(f"{copy}/runs/*.parquet").df()
        for frame in (rows(copy), polars.read_parquet(copy / "runs"), in_duckdb):
            assert len(frame) == len(runs) and {*frame.columns, "seconds", "lanes"} == set(
                RUNS.names
            )


def cut(content):
    return content[:-50]


def blotted(content):
    return content[:60] + bytes(40) + content[100:]


@pytest.mark.parametrize("part", ["runs", "traces"])
@pytest.mark.parametrize("damage", [cut, blotted])
def test_the_remedy_printed_for_a_damaged_file_works(copy, clean, damage, part):
    victim = copy / part / "part-00001.parquet"
    victim.write_bytes(damage(victim.read_bytes()))
    with pytest.raises(sweep.InputError, match=rf"{part}/{victim.name} is damaged.*Move it out"):
        getattr(sweep.load(copy), part)
    victim.unlink()
    assert run(SPEC, copy).status().done == 12
    assert_same_results(copy, clean)


@pytest.mark.parametrize("content", [None, b"", b'{"best": 1', b"[]", b'{"best": "x"}'])
@pytest.mark.parametrize("name", ["manifest.json", "status.json", "best/*.json"])
def test_a_small_file_that_is_lost_or_damaged_is_rebuilt(copy, clean, name, content):
    (victim,) = copy.glob(name)
    victim.unlink() if content is None else victim.write_bytes(content)
    assert sweep.load(copy).best() == sweep.load(clean).best()
    assert sweep.load(copy).status().done == 12
    assert run(SPEC, copy).status().state == "finished"
    assert json.loads((copy / "manifest.json").read_text()) == sweep.load(clean).manifest
    assert_same_results(copy, clean)


def test_a_best_solution_that_is_gone_is_not_replaced_by_a_worse_one(copy, clean, caplog):
    shutil.rmtree(copy / "best")
    shutil.rmtree(copy / "spare")
    assert sweep.load(copy).best() == [] and "Run the sweep again" in caplog.text
    assert run(small(restarts=1, steps=10), copy).best() == sweep.load(clean).best()


def test_lost_solutions_are_restored(tmp_path):
    before = run(SPEC | {"solutions": "all"}, tmp_path).read(None, "solutions")
    shutil.rmtree(tmp_path / "solutions")
    after = run(SPEC | {"solutions": "all"}, tmp_path).read(None, "solutions")
    assert len(before) == 12 and sorted(map(str, before.to_pylist())) == sorted(
        map(str, after.to_pylist())
    )


def test_a_damaged_journal_costs_only_its_rows(tmp_path, monkeypatch, clean):
    out = tmp_path / "out"
    copies = moments(monkeypatch, out, lambda: run(SPEC, out))
    entry = next(file for copy in copies for file in copy.glob("pending/part-*-00001.rows"))
    entry.write_bytes(cut(entry.read_bytes()))
    run(SPEC, entry.parents[1])
    assert_same_results(entry.parents[1], clean)
