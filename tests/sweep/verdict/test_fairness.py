"""Packing, clocks and the mix of instances must not decide a verdict."""

import json

import numpy as np
import pytest

import sweep
from benchmarks.synthetic import ABSENT, STEPS, write_sweep
from sweep import compare
from sweep.analysis.factors import varying
from sweep.analysis.profile import performance_profile
from tests.sweep.verdict.sweeps import costs, per_instance, per_setting, verdicts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def write_hits(folder, hit_step, **columns):
    return write_sweep(folder, np.isnan(hit_step) * 1.0, target=0.0, hit_step=hit_step, **columns)


def hit_steps(typical, seed=0):
    typical = np.asarray(typical, dtype=float)[..., None]
    return (
        typical * np.random.default_rng(seed).uniform(0.5, 1.5, (*typical.shape[:2], 32))
    ).round()


@pytest.mark.parametrize("lanes", [per_setting(64, 64, 32), np.nan], ids=["stored", "format 1"])
@pytest.mark.parametrize("metric", ["seconds", "time"])
def test_a_half_empty_group_is_not_slower(tmp_path, metric, lanes):
    seconds = per_setting(1, 1, 2.5) * 1e-3
    write_hits(tmp_path, hit_steps([[900]] * 3), seconds=seconds, lanes=lanes)
    comparison = compare(tmp_path, metric=metric)
    assert "worse" not in verdicts(comparison).values()
    assert comparison.table["seconds"].tolist() == pytest.approx([1e-3] * 3)


def test_a_difference_of_shares_has_an_interval_even_where_nothing_varies(tmp_path):
    hits = np.arange(16) < per_setting(16, 16, 1, 0)
    write_hits(tmp_path, np.where(hits, 10.0, np.nan))
    table = compare(tmp_path, metric="success").table
    ends = table[["behind_low", "behind_high"]].to_numpy()
    exact = 0.025 ** (1 / 16)
    assert ends[[1, 3]].ravel() == pytest.approx([exact - 1, 1 - exact, exact, 1])
    assert 0.5 < ends[2, 0] < ends[2, 1] == 1


def test_lanes_that_stop_early_are_faster(tmp_path):
    steps = hit_steps([[10], [3000]])
    write_hits(tmp_path, steps, steps_done=steps, seconds=0.01, lanes=64, stop_reason="target")
    comparison = compare(tmp_path, metric="time")
    assert verdicts(comparison) == {"s0": "best", "s1": "worse"}
    expected = 0.01 * steps.mean(axis=(1, 2)) / steps.max()
    assert comparison.table["mean"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("slowdown", "verdict"), [(1.5, "tied"), (3, "worse")])
def test_a_busy_machine_is_no_verdict_but_slow_code_is(tmp_path, slowdown, verdict):
    seconds = costs([0, 0]) * per_setting(1, slowdown)
    write_sweep(tmp_path, costs([0, 0]), seconds=seconds)
    assert verdicts(compare(tmp_path, metric="seconds")) == {"s0": "best", "s1": verdict}


def test_moves_that_a_clock_gave_by_luck_are_no_merit(tmp_path):
    values = costs([0, 0.4], restarts=500)
    assert verdicts(compare(write_sweep(tmp_path, values)))["s1"] == "worse"
    cut = {"max_seconds": 1.0, "stop_reason": "max_seconds"}
    write_sweep(tmp_path, values, steps_done=per_setting(5000, 3000), **cut)
    assert verdicts(compare(tmp_path))["s1"] == "tied"


@pytest.mark.parametrize(("flaw", "verdict"), [(0, "tied"), (1, "worse")])
def test_far_from_convergence_a_few_more_moves_are_worth_much(tmp_path, flaw, verdict):
    logs = np.random.default_rng(1).normal(per_setting(8.3, 8), 0.1, (2, 1, 64))
    values = 0.3 * costs([0, 0], restarts=64) + per_setting(0, flaw) - 4 * logs
    write_sweep(tmp_path, values, steps_done=np.exp(logs).round(), duration=0.01)
    assert verdicts(compare(tmp_path))["s1"] == verdict


@pytest.mark.parametrize("metric", ["moves", "time"])
@pytest.mark.parametrize(("needed", "verdict"), [(8.15, "tied"), (8.55, "worse")])
def test_hits_that_a_clock_gave_by_luck_are_no_merit(tmp_path, metric, needed, verdict):
    """The setting that needs more moves to hit is worse, unless it was also given fewer."""
    given = per_setting(8.25, 8.05 if verdict == "tied" else 8.25)
    logs = np.random.default_rng(2).normal(given, 0.2, (2, 1, 64))
    moves = np.exp(logs).round()
    hit_step = np.where(logs > per_setting(8.15, needed), moves - 100, np.nan)
    write_hits(tmp_path, hit_step, steps_done=moves, duration=0.01, seconds=0.01)
    assert verdicts(compare(tmp_path, metric=metric))["s1"] == verdict


def test_a_cap_that_is_never_reached_changes_no_verdict(tmp_path):
    steps = hit_steps([[1000], [1600]])
    write_hits(tmp_path, steps, steps_done=steps, stop_reason="target", max_seconds=60.0)
    assert verdicts(compare(tmp_path, metric="moves")) == {"s0": "best", "s1": "worse"}


def test_a_slow_rule_in_lanes_pays_for_its_own_moves(tmp_path):
    specs = [{"t0": 1.0}, {"t0": 2.0}, {"t0": 1.0, "acceptance": "mine"}]
    timings = {"seconds": per_setting(1, 2.5, 9) * 1e-3, "lanes": per_setting(64, 32, 64)}
    write_sweep(tmp_path, costs([0, 0, 0]), specs=specs, **timings)
    table = compare(tmp_path, metric="seconds").table.sort_values("setting")
    assert table["mean"].tolist() == pytest.approx([1e-3, 1e-3, 9e-3])
    assert (table["verdict"] == "worse").tolist() == [False, False, True]


@pytest.mark.parametrize(("moves", "verdict"), [(5000, "worse"), (5100, "tied")])
def test_groups_that_the_wall_clock_hurried_are_one_observation(tmp_path, moves, verdict):
    cut = {"max_seconds": 1.0, "stop_reason": "max_seconds", "lanes": 64}
    write_sweep(tmp_path, costs([0, 1.3]), steps_done=per_setting(5000, moves), **cut)
    assert verdicts(compare(tmp_path))["s1"] == verdict


@pytest.mark.slow
def test_a_median_that_jumps_between_clusters_is_no_verdict(tmp_path):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        write_sweep(tmp_path, rng.choice([1.0, 2.0], (8, 1, 100)))
        alarms += compare(tmp_path, metric="median").main.count("worse") > 0
    assert alarms <= 3


def test_the_largest_instance_does_not_decide_the_moves(tmp_path):
    steps = hit_steps([[10, 20, 30, 3000], [30, 60, 90, 2000]])
    comparison = compare(write_hits(tmp_path, steps))
    assert verdicts(comparison) == {"s0": "best", "s1": "worse"}
    expected = steps.mean(axis=2).prod(axis=1) ** 0.25
    assert comparison.table["mean"].tolist() == pytest.approx(expected)
    assert comparison.table["behind"][1] == pytest.approx(expected[1] / expected[0])


def test_an_unsolved_instance_leaves_no_time_to_solution(tmp_path):
    write_hits(tmp_path, hit_steps([[100, 100, np.nan], [900, 900, np.nan]]))
    assert compare(tmp_path).metric.name != "moves"
    table = compare(tmp_path, metric="time").table
    assert table["time_to_solution"].isna().all() and table["mean_is_lower_bound"].all()
    assert (table["unsolved"].tolist(), table["verdict"].tolist()) == ([1, 1], ["best", "worse"])
    assert table["behind"][1] == pytest.approx(9, rel=0.15)


def test_a_budget_that_never_hit_is_not_tied(tmp_path):
    steps = hit_steps([[np.nan], [500], [50_000]])
    steps[2, 0, 25:] = np.nan
    write_hits(tmp_path, steps, specs=[{"steps": count} for count in (3, 1000, 100_000)])
    found = verdicts(compare(tmp_path, by="steps", metric="moves"))
    assert list(found.items()) == [("1000", "best"), ("100000", "worse"), ("3", "worse")]


def test_settings_that_never_met_are_ranked_apart(tmp_path):
    values = costs([5, 9, 5, 9], instances=2) + per_instance(0, 400)
    values[:2, 1] = values[2:, 0] = ABSENT
    comparison = compare(write_sweep(tmp_path, values, target=100.0))
    assert verdicts(comparison) == {"s0": "best", "s1": "worse", "s2": "best", "s3": "worse"}
    means = comparison.table.set_index("setting")["mean"].sort_index()
    assert means.tolist() == pytest.approx(np.nanmean(values, axis=(1, 2)) / 100 - 1)
    assert "On i0," in comparison.sentence and "On i1," in comparison.sentence


def test_many_uneven_instances_give_intervals_that_tell(tmp_path):
    scales = per_instance(*np.geomspace(0.01, 1000, 15))
    values = 100 + scales * (costs([5, 5, 7], instances=15) - 100)
    table = compare(write_sweep(tmp_path, values, target=100.0)).table
    assert table["verdict"].tolist() == ["best", "tied", "worse"]
    assert (table["behind_high"] - table["behind_low"]).max() < 0.2


@pytest.mark.filterwarnings("ignore:Left out")
def test_each_instance_has_its_own_default_move(tmp_path):
    spec = {
        "restarts": 4,
        "problem": [{"kind": "tsp", "cities": 30, "name": "tour"}, {"kind": "queens", "size": 12}],
        "settings": {"steps": 500, "move": ["mixed", "swap"]},
    }
    results = sweep.run(spec, tmp_path, workers=0, progress=False)
    truth = results.runs.query("instance == 'tour'").groupby("move")["best"].mean()
    table = compare(results, by="move", instance="tour").table
    assert dict(zip(table["setting"], table["mean"], strict=True)) == pytest.approx(dict(truth))
    assert set(compare(results, by="move").table["setting"]) == {"mixed", "swap"}


@pytest.mark.parametrize("name", ["power", "schedule.power", "schedule_power"])
def test_any_parameter_is_a_factor(tmp_path, name):
    specs = [
        {"schedule": {"kind": "cosine", "power": power}, "params": {"penalty": penalty}}
        for power, penalty in ((1, 5), (2, 5), (2, 99))
    ]
    write_sweep(tmp_path, costs([3, 0, 90]), specs=specs)
    assert verdicts(compare(tmp_path, by=name)) == {"2": "best", "1": "worse"}
    whole = compare(tmp_path)
    levels = {"schedule.power": ["2", "1", "2"], "params.penalty": ["5", "5", "99"]}
    assert varying(whole.sample, whole.main) == levels


def test_budgets_of_each_kind_are_ranked_apart(tmp_path):
    unset = np.nan
    write_sweep(
        tmp_path,
        costs([0, 5, 0, 5, 9, 5]),
        budget=per_setting(10, 10, *[unset] * 4),
        sweeps=per_setting(unset, unset, 10, 10, unset, unset),
        duration=per_setting(*[unset] * 4, 10, 10),
    )
    rows = json.loads(compare(tmp_path).to_json())["settings"]
    leaders = [(r["setting"], r.get("sweeps"), r.get("duration")) for r in rows[::2]]
    assert leaders == [("s0", None, None), ("s2", 10, None), ("s5", None, 10)]
    assert compare(tmp_path).sentence.startswith("At 10 s of CPU time, use s5")


def test_the_profile_has_each_ratio_to_the_best(tmp_path):
    steps = np.broadcast_to(np.array([[10, 20, 30], [40, 10, np.nan]])[..., None], (2, 3, 8))
    ranking = compare(write_hits(tmp_path, steps), metric="moves").main
    assert performance_profile(ranking).ratios.tolist() == [[1, 2, 1], [4, 1, np.inf]]
    assert ranking.steps == STEPS

    cuts = np.broadcast_to(np.array([[100.0, -10], [80, -15]])[..., None], (2, 2, 8))
    ranking = compare(write_sweep(tmp_path, cuts, sense="max")).main
    assert performance_profile(ranking).ratios.tolist() == [[1, 1], [1.2, 1.5]]
