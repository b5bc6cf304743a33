import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest

import solvers
import sweep
from sweep.store import segment
from tests.sweep.specs import assert_same_results, rows, small


def run(spec, out, **options):
    return sweep.run(spec, out, **{"workers": 0, "progress": False} | options)


def test_one_row_per_restart_with_the_numbers_used(tmp_path):
    results = run(small(), tmp_path)
    frame = rows(tmp_path)
    assert len(frame) == 40 == results.status().done == results.status().planned
    assert frame.groupby("setting_id").seed.nunique().eq(5).all() and frame.seed.nunique() == 5
    assert frame.setting.nunique() == 8 and set(frame.status) == {"ok"}
    geometric = frame[frame.schedule == "geometric"]
    assert np.allclose(geometric.t0 * geometric.alpha**99, geometric.t_final)
    assert set(frame[frame.t0_method == "fixed"].t0) == {0.5}
    pd.testing.assert_frame_equal(results.runs.drop(columns=["seconds", "lanes"]), frame)
    assert duckdb.sql(f"select count(*) from '{tmp_path}/runs/*.parquet'").fetchall() == [(40,)]
    assert results.best()[0]["best"] == frame.best.min()


def test_rows_are_what_anneal_gives(tmp_path):
    frame = run(small(schedule="linear", t0="johnson", move="2-opt"), tmp_path).runs
    setting = {"schedule": "linear", "t0": "johnson", "move": "2-opt", "steps": 2000}
    direct = solvers.anneal(solvers.Tsp.random(25), seed=1, restarts=5, **setting)
    assert frame.best.tolist() == direct.costs.tolist()


def test_ray_workers_give_the_same_results(tmp_path, shared_ray):
    spec = small(restarts=30)
    spec["problem"] += [{"kind": "queens", "size": 30}]
    spec["settings"]["move"] = ["mixed", "2-opt", "row"]
    for workers in (0, 1, 2):
        with pytest.warns(UserWarning, match="Left out 4 settings on"):
            run(spec, tmp_path / str(workers), workers=workers)
    assert_same_results(tmp_path / "0", tmp_path / "1")
    assert_same_results(tmp_path / "0", tmp_path / "2")


def test_several_workers_make_each_row_once_and_the_best_solution_has_its_cost(
    tmp_path, shared_ray
):
    results = run(small(steps=200), tmp_path, workers=2)
    frame = rows(tmp_path)
    assert len(frame) == 40 and frame.groupby("setting_id").final.nunique().eq(5).all()
    (best,) = results.best()
    tour = results.coordinates(best["instance"])[best["solution"]]
    length = np.linalg.norm(tour - np.roll(tour, 1, axis=0), axis=1).sum()
    assert length == pytest.approx(best["best"]) and best["best"] == frame.best.min()


def test_berlin52_is_solved_on_ray(tmp_path, instances, shared_ray):
    schedules = [{"kind": "geometric", "alpha": [0.9, 0.95, 0.99]}, "linear", "lundy-mees"]
    spec = {
        "problem": {"kind": "tsp", "file": instances / "tsplib/berlin52.tsp", "target": 7542},
        "settings": {"steps": 50_000, "schedule": schedules, "t0": ["johnson", "ben-ameur", 50]},
    }
    results = run(spec, tmp_path, workers=2)
    frame = rows(tmp_path)
    assert len(frame) == 5 * 3 * 32 and results.best()[0]["best"] == 7542
    assert (frame.hit_step.notna() == (frame.best == 7542)).all()
    assert np.allclose(frame.gap, frame.best / 7542 - 1)


def test_a_finished_sweep_does_no_work_again(tmp_path):
    run(small(), tmp_path)
    stamps = {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/*")}
    assert run(small(), tmp_path).status().done == 40
    assert stamps == {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/*")}


def test_extending_equals_running_it_all_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(segment, "MAX_RUNS", 7)
    first = run(small(restarts=3, t0=0.5, move="mixed"), tmp_path / "steps").runs
    shutil.move(tmp_path / "steps", tmp_path / "moved")
    extended = run(small(restarts=10), tmp_path / "moved").runs
    run(small(restarts=10), tmp_path / "once")
    assert_same_results(tmp_path / "moved", tmp_path / "once")
    assert set(first.seconds) <= set(extended.seconds)
    assert len(list(tmp_path.glob("moved/runs/*"))) > 1


def test_changes_are_refused_and_the_folder_stays_readable(tmp_path, monkeypatch):
    cities = tmp_path / "cities.csv"
    cities.write_text("x,y\n0,0\n0,1\n1,1\n1,0\n2,2\n")
    spec, out = small() | {"problem": {"kind": "tsp", "file": cities}}, tmp_path / "out"
    run(spec, out)
    with pytest.raises(sweep.InputError, match="seed 1, and the spec has 2"):
        run(spec | {"seed": 2}, out)
    with pytest.raises(sweep.InputError, match="target of cities has changed"):
        run(spec, out, overrides={"problem.target": 3})
    cities.write_text("x,y\n0,0\n0,1\n1,1\n1,0\n2,3\n")
    with pytest.raises(sweep.InputError, match="data, code or start of cities has changed"):
        run(spec, out)
    monkeypatch.setattr("solvers.problems.tsp.Tsp.algorithm", -1)
    with pytest.raises(sweep.InputError, match="anneals differently"):
        run(spec, out)
    assert len(sweep.load(out).runs) == 40 and sweep.load(out).status().state == "finished"


def test_the_folder_alone_repeats_the_sweep(tmp_path):
    (tmp_path / "in").mkdir()
    np.savetxt(tmp_path / "in/Town.csv", np.random.default_rng(0).random((12, 2)), delimiter=",")
    (tmp_path / "in/known.csv").write_text("file,best_known\nTown.csv,2.5\n")
    (tmp_path / "in/start.json").write_text(str(list(range(12))))
    table = {"kind": "tsp", "file": "T*.csv", "targets": "known.csv", "start": "start.json"}
    results = run(small() | {"problem": table, "folder": tmp_path / "in"}, tmp_path / "a")
    shutil.rmtree(tmp_path / "in")
    (tmp_path / "a/again.toml").write_text(results.spec_text)
    run(tmp_path / "a/again.toml", tmp_path / "b")
    assert_same_results(tmp_path / "a", tmp_path / "b")

    row = results.runs.iloc[17]
    again = sweep.replay(results, setting=row.setting_id, restart=row.restart, points=2000)
    assert again.matches and (again.result.final, len(again.trace)) == (row.final, 2001)


def test_traces_are_bounded(tmp_path):
    traces = run(small(restarts=20, steps=50_000) | {"traces": 3}, tmp_path).traces
    assert set(traces.restart) == {0, 1, 2}
    assert (
        traces.groupby(["setting_id", "restart"])
        .step.agg(["size", "max"])
        .eq([65, 50_000])
        .all(axis=None)
    )


def test_a_setting_that_fails_is_given_up_and_the_others_go_on(tmp_path):
    spec = small(restarts=500, steps=10, schedule="linear", move="mixed", t_final=50.0)
    spec["settings"]["t0"] = ["johnson", 100.0]
    with pytest.warns(UserWarning, match="restarts failed"):
        frame = run(spec, tmp_path).runs
    failed = frame[frame.status == "error"]
    assert 16 <= len(failed) < 500 and len(frame) - len(failed) == 500
    assert failed.best.isna().all() and "above the T0" in failed.error.iloc[0]
    assert sweep.load(tmp_path).status().given_up == 500 - len(failed)
    assert "to go" not in sweep.compare(tmp_path).sentence


def test_preview_counts_what_is_missing_and_writes_nothing(tmp_path):
    assert sweep.preview(small(), tmp_path / "out").missing == 40 and not list(tmp_path.iterdir())
    run(small(), tmp_path / "out")
    preview = sweep.preview(small(restarts=7), tmp_path / "out")
    assert (len(preview.settings), preview.restarts, preview.missing) == (8, 56, 16)
    assert preview.seconds > 0


def test_replay_takes_a_label_as_the_ranking_shows_it(tmp_path):
    results = sweep.run(small(restarts=1, t0="auto"), tmp_path, workers=0, progress=False)
    row = sweep.replay(results, setting="linear t0=auto", points=1).row
    assert row["setting"] == "linear t0=auto steps=2000"
    with pytest.raises(sweep.InputError, match=r"(?s)2 settings match.*linear t0=auto move=2-opt"):
        sweep.replay(results, setting="move=2-opt")
