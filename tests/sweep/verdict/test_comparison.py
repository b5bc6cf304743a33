import json

import numpy as np
import pytest

from benchmarks.synthetic import ABSENT, FAILED, STEPS, write_sweep
from solvers.errors import InputError
from sweep import compare
from tests.sweep.verdict.sweeps import costs, verdicts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_settings_come_best_first_with_their_means(tmp_path):
    values = costs([5, 0, 0.1])
    comparison = compare(write_sweep(tmp_path, values))
    table = comparison.table.set_index("setting")
    assert table["verdict"].tolist() == ["best", "tied", "worse"]
    assert table["mean"].sort_index().tolist() == pytest.approx(values.mean(axis=(1, 2)))
    assert (table["ci_low"] < table["mean"]).all() and (table["mean"] < table["ci_high"]).all()
    assert table["effect"]["s0"] == pytest.approx(5, rel=0.2)
    assert comparison.sentence.startswith(f"Use {table.index[0]}:")


def test_higher_is_better_when_maximising(tmp_path):
    comparison = compare(write_sweep(tmp_path, costs([0, 5]), sense="max"))
    assert verdicts(comparison) == {"s1": "best", "s0": "worse"}
    assert comparison.table["mean"][0] > 100


def test_a_larger_budget_never_beats_a_smaller_one(tmp_path):
    specs = [{"steps": steps, "t0": t0} for steps in (9000, 1000) for t0 in (1, 2)]
    comparison = compare(write_sweep(tmp_path, costs([0, 5, 25, 20]), specs=specs))
    rows = comparison.table[["steps", "setting", "verdict"]].to_numpy().tolist()
    assert rows == [
        [1000, "s3", "best"],
        [1000, "s2", "worse"],
        [9000, "s0", "best"],
        [9000, "s1", "worse"],
    ]
    assert verdicts(compare(tmp_path, by="steps")) == {"9000": "best", "1000": "worse"}


@pytest.mark.parametrize("restarts", [1, 2])
def test_too_few_restarts_cannot_tell(tmp_path, restarts):
    comparison = compare(write_sweep(tmp_path, costs([0, 1, 2], restarts=restarts)))
    assert "can't tell yet" in comparison.sentence
    assert any("too few" in note for note in comparison.notes)
    assert len(json.loads(comparison.to_json())["settings"]) == 3


def test_failed_and_missing_restarts_are_counted(tmp_path):
    values = costs([0, 5, 9, 9])
    values[0, 0, :3], values[1, 0, 20:], values[3] = FAILED, ABSENT, FAILED
    comparison = compare(write_sweep(tmp_path, values))
    counts = comparison.table[["runs", "failed", "missing"]].to_numpy().tolist()
    assert counts == [[29, 3, 0], [20, 0, 12], [32, 0, 0]]
    assert "3 of its restarts failed" in comparison.sentence
    assert "every restart failed: s3" in comparison.notes[0]
    assert "failed" in repr(comparison) and "missing" in repr(comparison)


@pytest.mark.parametrize(("cost", "words"), [(FAILED, "Every restart"), (ABSENT, "No restart")])
@pytest.mark.parametrize("by", [None, "schedule"])
def test_a_sweep_without_results_says_so(tmp_path, cost, words, by):
    comparison = compare(write_sweep(tmp_path, np.full((2, 1, 4), cost)), by=by)
    assert comparison.table.empty and words in repr(comparison)
    assert json.loads(comparison.to_json())["settings"] == []


def test_skipping_the_hard_instance_is_no_advantage(tmp_path):
    values = costs([0, 3], instances=2) + np.array([[0], [500]])
    values[1, 1] = ABSENT
    assert verdicts(compare(write_sweep(tmp_path, values, target=50.0))) == {
        "s0": "best",
        "s1": "worse",
    }


def test_an_instance_of_large_costs_does_not_outvote_the_others(tmp_path):
    values = costs([0, 4], instances=3)
    values[:, 2] = 1e6 * values[::-1, 2]
    comparison = compare(write_sweep(tmp_path, values))
    assert comparison.metric.name == "rank"
    assert verdicts(comparison)["s0"] == "best"
    assert verdicts(compare(tmp_path, instance="i2")) == {"s1": "best", "s0": "worse"}
    leaders = [row["setting"] for row in json.loads(comparison.to_json())["instances"]]
    assert leaders == ["s0", "s0", "s1"]


def test_luck_with_the_instances_is_not_a_verdict_about_others(tmp_path):
    """Each setting really is better on some instances, and none is on average."""
    rng, alarms = np.random.default_rng(0), 0
    for sweep in range(100):
        values = costs([0] * 4, 10, 8, seed=sweep) + rng.normal(0, 5, (4, 10, 1))
        alarms += "worse" in verdicts(compare(write_sweep(tmp_path, values, target=50.0))).values()
    assert alarms <= 5


def test_a_setting_that_loses_on_every_instance_is_worse(tmp_path):
    values = costs([0, 0, 3], instances=6) * np.geomspace(1, 1000, 6)[:, None]
    assert verdicts(compare(write_sweep(tmp_path, values, target=50.0)))["s2"] == "worse"


def test_each_instance_is_ranked_by_the_sweeps_metric(tmp_path):
    values = costs([5, 9], instances=3)
    values[:, 0] = 90  # an easy instance, on which the leader is the slower to hit
    hit_step = np.full(values.shape, np.nan)
    hit_step[:, 0] = np.array([[900], [100]]) + np.arange(32)
    comparison = compare(write_sweep(tmp_path, values, target=90.0, hit_step=hit_step))
    assert {each["metric"] for each in json.loads(comparison.to_json())["instances"]} == {"gap"}
    assert "0 of 3" in repr(comparison)


def test_where_most_runs_hit_the_moves_decide(tmp_path):
    hit_step = np.random.default_rng(0).integers(50, 150, (4, 1, 32)).astype(float)
    hit_step[0] *= 10
    hit_step[2, 0, 8:] = hit_step[3] = np.nan
    values = np.where(np.isnan(hit_step), 3.0, 0.0)
    comparison = compare(write_sweep(tmp_path, values, target=0.0, hit_step=hit_step))
    table = comparison.table.set_index("setting")
    assert comparison.metric.name == "moves"
    assert list(verdicts(comparison).items()) == [
        ("s1", "best"),
        *((name, "worse") for name in ("s0", "s2", "s3")),
    ]
    assert table["mean"]["s2"] == pytest.approx((np.nansum(hit_step[2]) + 24 * STEPS) / 8)
    assert table["success"].tolist() == [1, 1, 0.25, 0]
    assert table["time_to_solution"]["s2"] == pytest.approx(
        STEPS * 1e-6 * np.log(0.01) / np.log(0.75)
    )
    assert table["mean_is_lower_bound"].tolist() == [False, False, False, True]
    assert table["mean"]["s3"] == 32 * STEPS and "no hit" in repr(comparison)


@pytest.mark.parametrize("success", [0.3, 0.9])
def test_intervals_cover_the_expected_moves(tmp_path, success):
    """With exponential hitting times, starting over changes nothing: the truth is their mean."""
    truth = -STEPS / np.log(1 - success)
    hit_step = np.random.default_rng(0).exponential(truth, (3000, 1, 32)).round()
    hit_step[hit_step > STEPS] = np.nan
    write_sweep(tmp_path, np.isnan(hit_step) * 1.0, target=0.0, hit_step=hit_step)
    table = compare(tmp_path, metric="moves").table
    assert ((table["ci_low"] <= truth) & ~(table["ci_high"] < truth)).mean() >= 0.92
    assert "worse" not in set(table["verdict"])


@pytest.mark.parametrize("metric", ["best", "final", "gap", "rank", "success", "moves", "time"])
def test_every_metric_finds_the_plain_winner(tmp_path, metric):
    write_sweep(tmp_path, costs([2, -2]), target=100.0)
    assert verdicts(compare(tmp_path, metric=metric)) == {"s1": "best", "s0": "worse"}


def test_a_tuning_is_judged_by_its_confirmation(tmp_path):
    values = costs([0, 3])
    values[1, 0, :16] -= 50
    phase = np.broadcast_to(np.repeat(["search", "confirm"], 16), values.shape)
    comparison = compare(write_sweep(tmp_path, values, phase=phase))
    assert verdicts(comparison) == {"s0": "best", "s1": "worse"}
    assert comparison.table["runs"].tolist() == [16, 16]


def test_schedules_that_end_apart_get_a_note(tmp_path):
    values, specs = costs([0, 0]), [{"schedule": "fast"}, {"schedule": "linear"}]
    for ending, expected in ((1.1, False), (100.0, True)):
        t_final = np.broadcast_to([[[1.0]], [[ending]]], values.shape)
        notes = compare(write_sweep(tmp_path, values, specs=specs, t_final=t_final)).notes
        assert any("more than shape" in note for note in notes) == expected


def test_a_level_gains_nothing_from_having_more_settings(tmp_path):
    specs = [{"schedule": {"kind": "geometric", "alpha": 0.5 + i / 100}} for i in range(19)]
    specs.append({"schedule": "linear"})
    wins = alarms = 0
    for sweep in range(100):
        write_sweep(tmp_path, costs([0] * 20, seed=sweep), specs=specs)
        found = verdicts(compare(tmp_path, by="schedule"))
        wins += found["geometric"] == "best"
        alarms += "worse" in found.values()
    assert 35 <= wins <= 65 and alarms <= 10


def test_levels_meet_the_same_other_factors(tmp_path):
    """Only one schedule was also tried with the terrible T0, which must not count against it."""
    specs = [{"schedule": "fast"}, {"schedule": "fast", "t0": 9.0}, {"schedule": "linear"}]
    comparison = compare(write_sweep(tmp_path, costs([0, 90, 3]), specs=specs), by="schedule")
    assert verdicts(comparison) == {"fast": "best", "linear": "worse"}
    assert any("left out" in note for note in comparison.notes)


def test_a_parameter_is_a_factor(tmp_path):
    specs = [
        {"schedule": {"kind": "geometric", "alpha": alpha}, "t0": t0}
        for alpha in (0.9, 0.99)
        for t0 in (1.0, 2.0)
    ]
    write_sweep(tmp_path, costs([5, 8, 0, 3]), specs=specs)
    assert verdicts(compare(tmp_path, by="alpha")) == {"0.99": "best", "0.9": "worse"}
    assert verdicts(compare(tmp_path, by="t0")) == {"1": "best", "2": "worse"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "shedule"}, "Did you mean 'schedule'"),
        ({"metric": "gaps"}, "Did you mean 'gap'"),
        ({"metric": "gap"}, "needs a target"),
        ({"instance": "i9"}, "unknown instance"),
    ],
)
def test_bad_options_are_explained(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        compare(write_sweep(tmp_path, costs([0, 1])), **options)
