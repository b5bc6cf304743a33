"""A study is a function of its spec, however it is run."""

import os
import signal

import optuna
import pandas as pd
import pytest

import sweep
from solvers.errors import InputError
from sweep.execution.pool import InProcess
from tests.sweep.specs import assert_same_results, rows, wait_for_rows
from tests.sweep.tuning.studies import Bowl, bowls, tours, tune


def assert_same_conclusion(one, other):
    for name in ("tuning.json", "best.toml"):
        assert (one / name).read_text() == (other / name).read_text()


def searched(folder):
    return rows(folder).query("phase == 'search'").reset_index(drop=True)


@pytest.mark.parametrize(("sampler", "first"), [("tpe", 5), ("tpe", 18), ("cma-es", 14)])
def test_an_extended_study_equals_an_unbroken_one(tmp_path, sampler, first):
    tune(tours(26), tmp_path / "whole", sampler=sampler)
    for trials in (first, 26):
        tune(tours(trials), tmp_path / "parts", sampler=sampler)
    assert_same_conclusion(tmp_path / "whole", tmp_path / "parts")
    pd.testing.assert_frame_equal(searched(tmp_path / "whole"), searched(tmp_path / "parts"))


def test_workers_do_not_change_a_study(tmp_path, shared_ray):
    tune(tours(24), tmp_path / "alone")
    tune(tours(24), tmp_path / "ray", workers=2)
    assert_same_results(tmp_path / "alone", tmp_path / "ray")
    assert_same_conclusion(tmp_path / "alone", tmp_path / "ray")


def test_the_order_of_results_does_not_change_a_study(tmp_path, monkeypatch):
    spec = tours(30, t0=[0.02, 0.1, 0.5], move=["mixed", "2-opt"])  # trials meet the same settings
    tune(spec, tmp_path / "in-order")
    # With room for many batches, this pool returns the newest first.
    monkeypatch.setattr(InProcess, "room", property(lambda pool: 50 - pool.in_flight))
    tune(spec, tmp_path / "reversed")
    assert_same_results(tmp_path / "in-order", tmp_path / "reversed")
    assert_same_conclusion(tmp_path / "in-order", tmp_path / "reversed")


@pytest.mark.parametrize(("field", "value"), [("trial", 13), ("phase", "confirm")])
def test_an_interrupted_study_resumes(tmp_path, monkeypatch, field, value):
    tune(tours(24), tmp_path / "whole")
    submit = InProcess.submit

    def interrupting(pool, instance, batch, memo):
        if any(getattr(cell, field) == value for cell in batch.cells):
            raise KeyboardInterrupt
        submit(pool, instance, batch, memo)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(InProcess, "submit", interrupting)
        tune(tours(24), tmp_path / "parts")
    assert 0 < len(rows(tmp_path / "parts")) < len(rows(tmp_path / "whole"))
    tune(tours(24), tmp_path / "parts")
    assert_same_results(tmp_path / "whole", tmp_path / "parts")
    assert_same_conclusion(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.slow
def test_a_killed_study_resumes(tmp_path, start_sweep, write_spec):
    spec = write_spec(tours(60, steps=600_000))
    process = start_sweep("tune", spec, "--out", "parts", "--workers", 0)
    wait_for_rows(tmp_path / "parts", process)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    assert not (tmp_path / "parts/best.toml").exists()
    for name in ("parts", "whole"):
        tune(spec, tmp_path / name)
    assert_same_results(tmp_path / "whole", tmp_path / "parts")
    assert_same_conclusion(tmp_path / "whole", tmp_path / "parts")


@pytest.mark.filterwarnings("ignore:.*restarts failed")
def test_a_finished_study_runs_nothing_again(tmp_path, monkeypatch):
    spec = bowls(Bowl(breaks=(1e4, 1e6)), trials=16)
    first = tune(spec, tmp_path, sampler=optuna.samplers.RandomSampler(seed=1))
    status, advice = first.status(), first.recommendation
    monkeypatch.delattr(InProcess, "submit")
    again = tune(spec, tmp_path, sampler=optuna.samplers.RandomSampler(seed=1))
    assert again.recommendation == advice
    assert (again.status().done, again.status().failed) == (status.done, status.failed)
    assert status.failed > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 999}, r"the \[settings\] table has changed"),
        ({"tune.sampler": "random"}, "tune.sampler has changed"),
        ({"tune.objective": "median"}, "tune.objective has changed"),
        ({"restarts": 5}, "the number of restarts has changed"),
        ({"problem.instance_seed": [1, 2, 3]}, "training instances has changed"),
        ({"seed": 4}, "they have seed 3"),
    ],
)
def test_another_study_is_refused(tmp_path, changes, message):
    tune(tours(2), tmp_path)
    before = (tmp_path / "manifest.json").read_text()
    with pytest.raises(InputError, match=message):
        tune(tours(2), tmp_path, overrides=changes)
    assert (tmp_path / "manifest.json").read_text() == before


def test_a_sampler_that_proposes_otherwise_is_refused(tmp_path):
    tune(tours(4), tmp_path, sampler=optuna.samplers.RandomSampler())
    before = rows(tmp_path)
    with pytest.raises(InputError, match="another setting for trial 0"):
        tune(tours(8), tmp_path, sampler=optuna.samplers.RandomSampler())
    pd.testing.assert_frame_equal(rows(tmp_path), before)
    assert sweep.compare(tmp_path).sentence
