import errno
import json
import os
import secrets
import shutil

import duckdb
import pandas as pd
import polars
import pytest

import sweep
from sweep.execution import batch
from sweep.store import segment
from sweep.store.folder import Folder
from sweep.store.lease import leased
from tests.sweep.specs import assert_same_results, rows, small


def run(spec, out):
    return sweep.run(spec, out, workers=0, progress=False)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    run(small(), folder)
    return folder


def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path):
    run(small(restarts=1), tmp_path)
    with leased(Folder(tmp_path)):
        with pytest.raises(sweep.InputError, match="another sweep is writing"):
            run(small(), tmp_path)
        assert len(sweep.load(tmp_path).runs) == 8


def test_a_disk_without_locks_is_written_to(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    assert run(small(restarts=1), tmp_path).status().state == "finished"


def test_a_writer_on_another_node_keeps_this_one_out(tmp_path, monkeypatch):
    monkeypatch.setattr("sweep.store.lease.LEASE_SECONDS", 5)
    monkeypatch.setattr("sweep.store.lease.new_claim", lambda _: secrets.token_hex(8))
    with leased(Folder(tmp_path)), pytest.raises(sweep.InputError, match="another sweep"):
        run(small(), tmp_path)


def test_other_tools_read_the_folder_at_any_moment(tmp_path, monkeypatch):
    run(small(restarts=1), tmp_path)
    runs, counts = tmp_path / "runs", set()

    def read_in_the_middle_of_a_write(descriptor):
        in_duckdb = duckdb.connect().read_parquet(f"{runs}/*.parquet").fetchall()
        counts.update(map(len, (pd.read_parquet(runs), polars.read_parquet(runs), in_duckdb)))

    monkeypatch.setattr(os, "fsync", read_in_the_middle_of_a_write)
    run(small(restarts=2), tmp_path)
    assert counts >= {8, 16}


def test_a_full_disk_is_a_clear_error_that_harms_nothing(tmp_path, monkeypatch, clean):
    before = run(small(restarts=2), tmp_path).runs

    def fsync(descriptor):
        if os.fstat(descriptor).st_size > 5000:
            raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(sweep.InputError, match="cannot be written: No space left on device"):
            run(small(), tmp_path)
    assert sweep.load(tmp_path).runs.equals(before) and not list(tmp_path.rglob("*.tmp"))
    run(small(), tmp_path)
    assert_same_results(tmp_path, clean)


def test_a_retried_row_replaces_its_failed_try(tmp_path, monkeypatch, clean):
    monkeypatch.setattr(segment, "MAX_RUNS", 6)
    real, doomed = batch.run_to_hits, rows(clean).seed[2]

    def flaky(problem, settings, which, seeds, *rest, **more):
        if doomed in seeds:
            raise MemoryError("a passing fault")
        return real(problem, settings, which, seeds, *rest, **more)

    with monkeypatch.context() as patch:
        patch.setattr(batch, "run_to_hits", flaky)
        for _ in range(2):
            with pytest.warns(UserWarning, match="8 restarts failed"):
                assert run(small(), tmp_path).status().state == "failed"
            failed = rows(tmp_path).query("status == 'error'")
            assert set(failed.restart) == {2} and "a passing fault" in failed.error.iloc[0]
    run(small(), tmp_path)
    assert_same_results(tmp_path, clean)


def test_foreign_and_newer_folders_are_refused(tmp_path, clean):
    shutil.copytree(clean, tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(sweep.InputError, match="newer anneal-sweep"):
        sweep.load(tmp_path)
    manifest.unlink()
    shutil.rmtree(tmp_path / "spare")
    with pytest.raises(sweep.InputError, match=r"no manifest\.json"):
        run(small(), tmp_path)


def test_an_instance_name_cannot_leave_the_folder(tmp_path):
    spec = small(restarts=1) | {"problem": {"kind": "tsp", "cities": 9, "name": "../../Out"}}
    assert run(spec, tmp_path / "a/b/c").best()[0]["instance"] == "../../Out"
    assert all(f.is_relative_to(tmp_path / "a/b/c") for f in tmp_path.rglob("*") if f.is_file())
