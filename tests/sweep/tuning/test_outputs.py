"""The command, and what it leaves for people and for other tools."""

import json
import tomllib

import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend

import sweep
from tests.sweep.tuning.studies import Bowl, bowls, tours, tune


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return tune(tours(24), tmp_path_factory.mktemp("study"))


def test_an_instance_file_is_tuned_and_the_best_spec_runs(cli, tmp_path):
    (tmp_path / "towns.csv").write_text("".join(f"{i * 7 % 23},{i * i % 19}\n" for i in range(20)))
    options = ("--set", "steps=500", "--set", "tune.trials=8", "--set", "restarts=4")
    code, out, _ = cli("tune", "towns.csv", *options, "--dry-run")
    assert (code, "t0.factor: 0.125 to 8" in out) == (0, True)
    assert not (tmp_path / "results").exists()

    code, out, err = cli("tune", "towns.csv", *options)
    assert code == 0
    assert "the default on fresh seeds" in out
    assert "results/towns-tuned/best.toml" in err
    (tmp_path / "towns.csv").unlink()
    assert cli("run", "results/towns-tuned/best.toml", "--out", "again")[0] == 0
    tuned, again = (pd.read_parquet(f"{name}/runs") for name in ("results/towns-tuned", "again"))
    assert again.setting_id.nunique() == 1
    assert set(again.setting_id) < set(tuned.setting_id[tuned.phase == "confirm"])
    assert not set(again.seed) & set(tuned.seed)
    compared = json.loads(cli("compare", "results/towns-tuned", "--json")[1])["settings"]
    assert len(compared) == 4


def test_several_files_are_tuned_together_and_the_result_applies_to_another(cli, tmp_path):
    for step in (3, 5, 7):
        cities = "".join(f"{i * step % 23},{i * i % 19}\n" for i in range(20))
        (tmp_path / f"{step}.csv").write_text(cities)
    options = ("--set", "steps=500", "--set", "tune.trials=4", "--set", "restarts=2")
    assert cli("tune", "3.csv", "5.csv", "--out", "tuned", *options)[0] == 0
    assert cli("run", "tuned/best.toml", "7.csv", "--out", "applied")[0] == 0
    tuned, applied = (pd.read_parquet(f"{name}/runs") for name in ("tuned", "applied"))
    assert (set(tuned.instance), set(applied.instance)) == ({"3", "5"}, {"7"})
    assert set(applied.steps) == {500}


def test_the_best_spec_holds_a_confirmed_gain(tmp_path):
    spec = tours(12, move=["segment", "2-opt"], t0={"low": 0.01, "high": 0.1})
    spec["settings"] |= {"schedule": "constant", "steps": 3000}  # the default never cools
    advice = tune(spec, tmp_path).recommendation
    assert advice.improved
    assert tomllib.loads((tmp_path / "best.toml").read_text())["settings"] == advice.tuned_settings


def test_failed_restarts_give_exit_code_1_and_still_a_recommendation(cli, write_spec, tmp_path):
    spec = tours(12, t0=["johnson", 50.0], t_final={"low": 0.1, "high": 40})
    code, out, err = cli("tune", write_spec(spec), "--out", "out")
    assert code == 1
    assert "is above the T0" in err
    assert "Tuning" in out
    assert (tmp_path / "out/best.toml").exists()


def test_the_journal_opens_in_optuna(study):
    storage = optuna.storages.JournalStorage(JournalFileBackend(f"{study.location}/optuna.log"))
    opened = optuna.load_study(study_name=None, storage=storage)
    assert [trial.params["t0.factor"] for trial in opened.trials] == list(study.trials["t0.factor"])
    assert opened.best_value == study.trials.value[study.trials.state == "complete"].min()
    assert opened.best_params == study.study.best_params
    assert {trial.state.name for trial in opened.trials} == {"COMPLETE", "PRUNED"}


def test_on_one_instance_a_trial_has_the_mean_of_its_restarts(tmp_path):
    results = tune(bowls(Bowl(sense="max", offset=7), trials=12), tmp_path)
    means = results.runs.query("phase == 'search'").groupby("trial").best.mean()
    assert results.trials.value.tolist() == pytest.approx(means.tolist())
    assert results.study.direction.name == "MAXIMIZE"


def test_the_report_draws_every_trial(study):
    figures = sweep.figures(study.location)
    slices = {"slice/t0.factor", "slice/schedule", "slice/schedule.geometric.alpha"}
    assert figures.keys() >= {"history", "importance", *slices}
    dots = [x for trace in figures["history"].data if trace.mode == "markers" for x in trace.x]
    assert sorted(dots) == list(range(24))


def test_importance_singles_out_the_parameter_that_matters(tmp_path):
    spec = bowls(Bowl(slope=4), trials=60, sampler="random")
    spec["settings"] |= {"patience": {"low": 10, "high": 1000}, "cool_every": [5, 6]}
    figure = sweep.figures(tune(spec, tmp_path))["importance"]
    assert figure.layout.annotations[0].text == "t0"
    assert figure.data[0].x[0] > 0.5


@pytest.mark.parametrize("damage", [{"distributions": {}}, {"objective": "mode"}, {"trials": 3}])
def test_a_damaged_record_is_named(cli, tmp_path, damage):
    tune(tours(2), tmp_path / "out")
    record = tmp_path / "out/tuning.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | damage))
    code, _, err = cli("report", "out", "--out", "page.html")
    assert (code, "tuning.json is damaged" in err) == (2, True)
