"""Scores, feasibility, failures, outside solvers and void targets."""

import itertools
import json

import numpy as np
import pytest

import solvers
import sweep
from benchmarks.synthetic import FAILED, write_sweep
from solvers.errors import InputError
from sweep import compare
from tests.sweep.verdict.sweeps import costs, per_setting, verdicts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("sense", ["min", "max"])
@pytest.mark.parametrize("metric", [None, "median", "gap", "rank"])
@pytest.mark.parametrize("instances", [1, 3])
def test_a_few_lucky_runs_do_not_win(tmp_path, sense, metric, instances):
    sign = 1 if sense == "min" else -1
    score = sign * costs([-50, -20, 0, 9], instances)
    score[0], score[1, :, 4:] = np.nan, np.nan
    energy = sign * costs([-90, -60, 0, 9], instances)
    write_sweep(tmp_path, energy, score=score, sense=sense, target=sign * 10.0)
    comparison = compare(tmp_path, metric=metric)
    assert verdicts(comparison) == {"s2": "best", "s3": "worse", "s1": "worse", "s0": "worse"}
    assert comparison.table["feasible"].tolist() == [1, 1, 0.125, 0]
    assert "feasible" in repr(comparison) and comparison.sentence.startswith("Use s2")


def test_means_are_of_the_feasible_scores(tmp_path):
    score = costs([0, 0])
    score[0, 0, :3] = np.nan
    table = compare(write_sweep(tmp_path, costs([7, 7]), score=score)).table.set_index("setting")
    assert table["mean"].sort_index().tolist() == pytest.approx(np.nanmean(score, axis=(1, 2)))


@pytest.mark.parametrize(("feasible", "words"), [(0, "No restart found"), (5, "only 16%")])
def test_nothing_is_recommended_without_a_reliable_setting(tmp_path, feasible, words):
    score = costs([0, 5])
    score[:, :, feasible:] = np.nan
    comparison = compare(write_sweep(tmp_path, costs([0, 5]), score=score))
    assert words in repr(comparison) and "Use" not in comparison.sentence
    assert json.loads(comparison.to_json())["settings"][0]["feasible"] == feasible / 32


@pytest.mark.parametrize("metric", ["best", "gap", "rank", "success", "moves", "time", "seconds"])
def test_failed_restarts_count_against_a_setting(tmp_path, metric):
    values = costs([-5, -4])
    values[0, 0, 8:] = FAILED
    write_sweep(tmp_path, values, target=100.0)
    assert verdicts(compare(tmp_path, metric=metric)) == {"s1": "best", "s0": "worse"}


def test_a_setting_without_any_result_has_no_distance(tmp_path):
    write_sweep(tmp_path, costs([0, 0]), score=costs([7, 7]) * per_setting(1, np.nan))
    comparison = compare(tmp_path)
    lost = comparison.records(comparison.main)[1]
    assert (lost["verdict"], lost["behind"], lost["effect"]) == ("worse", None, None)
    assert "no result" in repr(comparison) and "mean score" in repr(comparison)


def test_a_setting_that_always_fails_does_not_hide_its_level(tmp_path):
    specs = [{"t0": t0, "schedule": kind} for t0 in (1, 2, 3) for kind in ("linear", "lam")]
    values = costs([0, 5] * 3)
    values[:2] = FAILED
    write_sweep(tmp_path, values, specs=specs)
    comparison = compare(tmp_path, by="schedule")
    assert verdicts(comparison) == {"linear": "best", "lam": "worse"}
    assert comparison.table["failed"].tolist() == [32, 32] and "feasible" not in comparison.table
    assert "every restart failed: t0 = 1." in compare(tmp_path, by="t0").notes[1]


def test_an_infeasible_energy_below_the_target_is_no_hit(tmp_path):
    score = costs([0, 5]) * per_setting(np.nan, 1)
    table = compare(write_sweep(tmp_path, costs([-50, 5]), score=score, target=90.0)).table
    assert table["success"].tolist() == [0, 0]
    assert table["gap"][0] == pytest.approx(score[1].mean() / 90 - 1)


def test_a_target_that_the_starts_beat_is_never_ranked_by(tmp_path):
    write_sweep(tmp_path, costs([5, 0]), target=900.0, hit_step=0)
    comparison = compare(tmp_path)
    assert (comparison.metric.name, verdicts(comparison)) == ("best", {"s1": "best", "s0": "worse"})
    assert "success" not in comparison.table and "starts already beat" in comparison.notes[0]
    for ask in (lambda: compare(tmp_path, metric="moves"), lambda: sweep.scaling(tmp_path)):
        with pytest.raises(InputError, match="900, that the starts already beat"):
            ask()


PRICES = np.random.default_rng(0).integers(10, 30, (4, 4))


def assignment(penalty):
    """Give each of four workers one of four jobs."""
    same = np.kron(np.eye(4), np.ones((4, 4))) + np.kron(np.ones((4, 4)), np.eye(4))
    return solvers.Qubo(np.diag(PRICES.ravel() - 4.0 * penalty) + penalty * same)


def price(solution):
    chosen = np.reshape(solution, (4, 4))
    is_valid = (chosen.sum(axis=0) == 1).all() and (chosen.sum(axis=1) == 1).all()
    return float((PRICES * chosen).sum()) if is_valid else None


def diagonal(problem, seed, budget):
    return np.eye(4, dtype=int).ravel()


def test_an_outside_solver_hits_by_its_result(tmp_path):
    problem = {"kind": "python", "object": assignment, "args": {"penalty": 20}, "score": price}
    targets = {"met": int(PRICES.trace()), "missed": int(PRICES.trace()) - 1}
    problems = [problem | {"name": name, "target": target} for name, target in targets.items()]
    spec = {"restarts": 2, "problem": problems, "settings": {"solver": diagonal}}
    comparison = compare(sweep.run(spec, tmp_path, workers=0, progress=False))
    assert [comparison.on(name).table["success"][0] for name in targets] == [1, 0]


@pytest.mark.slow
def test_real_penalties_and_an_outside_solver_are_ranked_by_score(tmp_path):
    optimum = min(PRICES[range(4), jobs].sum() for jobs in itertools.permutations(range(4)))
    problem = {"kind": "python", "object": assignment, "args": {"penalty": 20}, "score": price}
    spec = {
        "restarts": 32,
        "problem": [problem | {"target": int(optimum)}],
        "settings": {
            "sweeps": 300,
            "params": {"penalty": [1, 15, 5000]},
            "solver": ["anneal", diagonal],
        },
    }
    results = sweep.run(spec, tmp_path, workers=0, progress=False)
    table = compare(results).table
    assert table["setting"][0].startswith("geometric t0=auto penalty=15 ")
    assert table["mean"].min() >= optimum
    assert table["mean"][table["setting"].str.contains("diagonal")].eq(PRICES.trace()).all()
    for name in ("penalty", "params.penalty"):
        assert compare(results, by=name).table["setting"][0] == "15"
    assert set(compare(results, by="solver").table["setting"]) == {"anneal", "diagonal"}
    assert set(compare(results, by="schedule").table["setting"]) == {"geometric", "none (diagonal)"}
    assert compare(results, metric="time").table["setting"][0] == table["setting"][0]
    for metric in ("moves", "final"):
        with pytest.raises(InputError, match="only for anneals"):
            compare(results, metric=metric)


@pytest.mark.slow
@pytest.mark.parametrize(("highest", "improved"), [(100, True), (3, False)])
def test_a_tuning_recommends_only_a_feasible_penalty(tmp_path, highest, improved):
    problem = {"kind": "python", "object": assignment, "args": {"penalty": 1}, "score": price}
    settings = {"sweeps": 300, "params": {"penalty": {"low": 0.5, "high": highest, "log": True}}}
    spec = {"restarts": 16, "problem": [problem], "settings": settings, "tune": {"trials": 16}}
    advice = sweep.tune(spec, tmp_path, workers=0, progress=False).recommendation
    assert advice.improved == improved
    assert ("No setting can be recommended" in advice.sentence) != improved
    comparison = compare(tmp_path)
    assert comparison.sentence == advice.sentence
    assert comparison.table["verdict"].eq("best").any() == improved
