"""What a search finds, and what it spends."""

import math

import optuna
import pytest

import sweep
from solvers.errors import InputError
from tests.sweep.tuning.studies import Bowl, bowls, by_ratios, tours, tune


def decades_from(results, best):
    return abs(math.log10(results.recommendation.tuned_settings["t0"] / best))


@pytest.mark.parametrize(
    ("objective", "sense"), [("mean", "min"), ("mean", "max"), ("median", "min")]
)
def test_the_best_temperature_is_found_and_confirmed(tmp_path, objective, sense):
    results = tune(bowls(Bowl(slope=4, sense=sense), objective=objective), tmp_path)
    assert decades_from(results, 1e3) < 0.4
    assert results.recommendation.improved
    assert results.recommendation.settings == results.recommendation.tuned_settings


@pytest.mark.parametrize(
    "sampler", ["cma-es", "qmc", "random", optuna.samplers.NSGAIISampler(seed=1)]
)
def test_other_samplers_search_a_conditional_space(tmp_path, sampler):
    results = tune(tours(16), tmp_path, sampler=sampler)
    trials = results.trials
    assert len(trials) == 16
    assert trials["t0.factor"].between(0.1, 10).all()
    assert trials["t0.factor"].nunique() == 16
    assert (trials["schedule.geometric.alpha"].notna() == (trials.schedule == "geometric")).all()


def test_a_grid_sampler_ends_the_study_when_it_runs_out(tmp_path):
    sampler = optuna.samplers.GridSampler({"t0": [0.1, 0.2, 0.3]}, seed=0)
    results = tune(tours(100, t0={"low": 0.05, "high": 1}), tmp_path, sampler=sampler)
    assert set(results.trials.t0) == {0.1, 0.2, 0.3}
    assert len(results.trials) < 20


def test_racing_spends_its_restarts_on_good_settings(tmp_path):
    results = tune(bowls(Bowl(slope=4), trials=48, restarts=32), tmp_path)
    searched = results.runs.query("phase == 'search'")
    sizes = searched.groupby("trial").agg(count=("best", "size"), t0=("t0", "first"))
    assert len(searched) < 48 * 32 * 0.4
    assert sizes["count"].max() >= 16
    assert sizes["count"][~sizes.t0.between(10, 1e5)].median() == 4
    assert searched.groupby("restart").seed.nunique().max() == 1
    assert sizes["count"].tolist() == results.trials.restarts.tolist()


def test_instances_weigh_alike_whatever_their_units(tmp_path):
    """Alone, the two would choose 100 and 10,000."""
    problems = Bowl(1e2, slope=4, scale=1e6, offset=1e9), Bowl(1e4, slope=4, scale=1e-3)
    assert decades_from(tune(bowls(*problems, trials=40), tmp_path), 1e3) < 0.6


def test_every_point_of_a_small_grid_is_tried_once(tmp_path):
    grid = {"t0": [0.01, 0.1, 10], "schedule": [{"kind": "geometric", "alpha": [0.8, 0.9]}, "fast"]}
    results = tune(tours(30, **grid), tmp_path)
    assert results.trials.setting[:9].nunique() == results.trials.setting.nunique() == 9
    assert not results.runs.duplicated(["instance", "setting_id", "restart"]).any()


def test_proposing_a_hopeless_setting_again_costs_nothing(tmp_path):
    spec = bowls(Bowl(slope=4), restarts=32, sampler="random", parallel=30)
    spec["settings"]["t0"] = [1, 900, 1100]
    searched = tune(spec, tmp_path).runs.query("phase == 'search'")
    assert searched.groupby("t0").size().to_dict() == {1: 4, 900: 32, 1100: 32}


def test_the_default_space_begins_with_the_default_and_keeps_fixed_keys(tmp_path):
    results = tune(tours(16, cool_every=50), tmp_path)
    searched = results.runs.query("phase == 'search'")
    assert results.trials.setting[0] == results.recommendation.default_label
    assert set(searched.cool_every) == {50}
    assert set(searched.t0_method) == set(searched.t_final_method) == {"auto"}
    assert (searched[["schedule", "move", "t0_factor", "t_final_factor"]].nunique() > 2).all()


def test_running_time_prefers_restarts_that_are_long_enough_to_hit(tmp_path):
    spec = tours(30, steps=by_ratios(10, 100_000), t0=100)
    spec |= {"problem": {"kind": "queens", "size": 20}, "restarts": 16}
    results = tune(spec, tmp_path, overrides={"tune.objective": "ert"})
    advice = results.recommendation
    final = results.runs.query("restart >= 2_000_000 and setting == @advice.tuned_label")
    moves = final.hit_step.fillna(final.steps_done).sum() / final.hit_step.count()
    assert advice.instances[0].tuned.figure.value == pytest.approx(moves)
    assert advice.improved  # the default cools over far more moves than a solution needs
    assert advice.tuned_settings["steps"] > 100


def test_trials_share_vector_lanes(tmp_path, monkeypatch):
    from sweep.execution import batch

    graph = tmp_path / "ring.txt"
    graph.write_text("40 40\n" + "".join(f"{i + 1} {(i + 1) % 40 + 1} 1\n" for i in range(40)))
    sizes, run = [], batch.run_to_hits
    monkeypatch.setattr(
        batch, "run_to_hits", lambda *call, **how: sizes.append(len(call[2])) or run(*call, **how)
    )
    spec = {"restarts": 64, "problem": [graph], "settings": {"steps": 200}, "tune": {"trials": 8}}
    tune(spec, tmp_path / "out")
    assert sizes[0] == 64


def test_a_time_limit_ends_the_search(tmp_path):
    results = tune(tours() | {"tune": {"max_seconds": 1e-6}}, tmp_path)
    assert len(results.trials) == 8
    assert results.recommendation.gain is not None


@pytest.mark.filterwarnings("ignore:.*invalid setting")
def test_the_search_steers_away_from_invalid_settings(tmp_path):
    schedule = {"kind": "geometric", "alpha": {"low": 0.5, "high": 2}}
    results = tune(tours(60, schedule=schedule), tmp_path)
    invalid = results.trials.state == "invalid"
    assert (invalid == (results.trials["schedule.alpha"] >= 1)).all()
    assert invalid[30:].mean() < 0.3  # two thirds of the range are invalid
    assert results.status().failed == 0


@pytest.mark.filterwarnings("ignore:.*restarts failed")
def test_the_search_steers_away_from_failures(tmp_path):
    results = tune(bowls(Bowl(10, breaks=(1e2, 1e6)), trials=60), tmp_path)
    assert 0 < (results.trials.state[30:] == "failed").mean() < 0.3  # of two thirds
    assert results.recommendation.tuned_settings["t0"] < 100
    assert results.runs.error.dropna().str.contains("too hot to handle").all()


@pytest.mark.filterwarnings("ignore:.*restarts failed")
def test_a_study_of_nothing_but_failures_ends_early(tmp_path):
    results = tune(bowls(Bowl(breaks=(0, math.inf)), trials=1000), tmp_path)
    assert len(results.trials) < 50
    assert not results.recommendation.improved
    assert "no other setting that works" in results.recommendation.sentence
    assert results.status().state == "failed"


def test_a_search_begins_in_the_middle_of_the_ranges(tmp_path):
    assert tune(bowls(Bowl(), trials=2), tmp_path).trials.t0[0] == pytest.approx(1000)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tune.trials": 0}, "tune: trials is 0"),
        ({"tune.trails": 5}, "Did you mean 'trials'"),
        ({"tune.sampler": "tpee"}, "Did you mean 'tpe'"),
        ({"tune.objective": "ert"}, "cities25-1 has none"),
        (
            {"tune.objective": "ert", "instance_seed": 1, "target": 1}
            | {"solver": ["anneal", lambda problem, seed, budget: None]},
            "only an anneal has",
        ),
        ({"steps": [10, 20]}, "more steps always give a better result"),
        ({"schedule": ["linear", "geometrik"]}, "Did you mean 'geometric'"),
        ({"schedule": []}, "schedule: the list is empty"),
        ({"t0": {"low": 2, "high": 1}}, r"t0: low \(2\) must be below high"),
        ({"t0": {"low": -2, "high": -1}}, "t0"),
        ({"cycles": {"low": 1.2, "high": 1.8}}, "no whole number"),
        ({"move": ["swap", "flip"]}, "unknown tsp move"),
        ({"schedule": "fast", "t_final": 0.1}, "no schedule uses t_final"),
        ({"settings.alpha": 0.9}, "belongs to a schedule"),
        ({"problem.role": "test"}, "none is left to tune on"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        sweep.tune(tours(), tmp_path / "out", overrides=changes)
    assert not (tmp_path / "out").exists()
