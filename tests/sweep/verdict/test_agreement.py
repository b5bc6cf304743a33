"""The sentence, the table, one instance, the page and the tuner say the same of any sweep."""

import html
import json
import re

import numpy as np
import pytest

import sweep
from benchmarks.synthetic import ABSENT, FAILED, STEPS, write_sweep
from sweep import compare
from sweep.verdict.wording import short_label
from tests.sweep.tuning.studies import Bowl, bowls, tours, tune

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

METRICS = [None, None, None, "best", "median", "gap", "rank", "success", "moves", "time", "seconds"]


def random_sweep(folder, seed):
    """Any mix of sizes, scales, budgets, failures, gaps in the grid and infeasible results."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 7), rng.choice([1, 2, 4, 7]), rng.choice([1, 3, 12, 24])
    scale = 10 ** rng.uniform(-1, rng.choice([-1, 2]), (shape[1], 1))
    level = rng.normal(0, rng.choice([0, 0.5, 3]), (shape[0], 1, 1))
    level = level + rng.normal(0, 0.5, (*shape[:2], 1))
    values = 1000 + scale * (level + rng.exponential(size=shape) - rng.uniform(0, 3))
    for value, cells in ((FAILED, shape), (ABSENT, shape), (ABSENT, shape[:2])):
        values[rng.random(cells) < rng.choice([0, 0, 0, 0.2])] = value
    infeasible = rng.random(shape) < rng.random((shape[0], 1, 1)) * rng.choice([0, 0, 1])
    write_sweep(
        folder,
        values,
        specs=[{"t0": 1.0 + i, "steps": STEPS * (1 + i % (1 + seed % 2))} for i in range(shape[0])],
        sense=rng.choice(["min", "max"]).item(),
        target=1000.0,
        score=np.where(infeasible | np.isinf(values), np.nan, values),
        seconds=rng.lognormal(size=shape),
    )
    status = json.loads((folder / "status.json").read_text())
    status["planned"] = status["done"] + status["failed"]
    (folder / "status.json").write_text(json.dumps(status))
    return METRICS[rng.integers(len(METRICS))]


def check_tables(comparison):
    shown = comparison.text_tables(None)
    for ranking, table in zip(comparison.rankings, shown, strict=False):
        rows = comparison.records(ranking)
        assert table.setting_ids[0] == rows[0]["setting_id"]
        assert sorted(table.columns["verdict"]) == sorted(row["verdict"] for row in rows)
        assert rows[0]["verdict"] != "worse" and ranking.count("best") <= 1
        for row in rows[1:]:
            assert row["verdict"] != "best" and (row["effect"] or 0) >= 0
            if row["behind_low"] is not None:
                assert (row["verdict"] == "worse") == (row["behind_low"] > ranking.level)
                assert row["behind"] >= ranking.level or comparison.recommendation


def check_page(folder, comparison, metric=None):
    text = sweep.write_report(folder, folder / "page.html", metric=metric).read_text()
    assert comparison.sentence in html.unescape(text)


@pytest.mark.parametrize("seed", range(60))
def test_every_view_of_a_sweep_agrees(tmp_path, seed):
    metric = random_sweep(tmp_path, seed)
    comparison = compare(tmp_path, metric=metric)
    check_tables(comparison)
    if advice := re.search(r"[Uu]se (s\d+):", comparison.sentence):
        leader = comparison.records(comparison.main)[0]
        contested = [one for one in comparison.rankings if one.budget == comparison.main.budget]
        if len(contested) == 1:
            assert (leader["setting"], leader["verdict"]) == (advice[1], "best")
            assert leader["usable"] >= 0.5 and comparison.main.count("worse")
    leaders = json.loads(comparison.to_json())["instances"]
    for name in list(comparison.by_instance)[:2]:
        alone = compare(tmp_path, metric=metric, instance=name)
        check_tables(alone)
        assert alone.to_json() == comparison.on(name).to_json()
        firsts = [alone.records(ranking)[0]["setting"] for ranking in alone.rankings]
        assert firsts == [row["setting"] for row in leaders if row["instance"] == name]
    check_tables(compare(tmp_path, metric=metric, by="steps"))
    if seed % 10 == 0:
        check_page(tmp_path, comparison, metric)


def _faster():
    spec = tours(10, t0={"low": 0.01, "high": 1}, steps={"low": 300, "high": 9000, "log": True})
    spec["problem"] = [{"kind": "tsp", "cities": 25, "target": 5.0}]
    spec["tune"]["objective"] = "ert"
    return spec


STUDIES = {
    "a gain": bowls(Bowl(), trials=12),
    "no gain": bowls(Bowl(slope=0), Bowl(slope=0, sense="max"), trials=12),
    "a slight gain": bowls(Bowl(slope=0.04), trials=12, objective="median"),
    "overfitted": bowls(Bowl(1e6, 2), Bowl(1e6, 2), Bowl(1), roles=["train", "train", "test"]),
    "two tests": bowls(Bowl(), Bowl(scale=99), Bowl(), roles=["train", "test", "test"], trials=12),
    "faster": _faster(),
}


@pytest.mark.parametrize("study", STUDIES)
def test_every_view_of_a_tuning_agrees(tmp_path, study):
    advice = tune(STUDIES[study], tmp_path).recommendation
    comparison = compare(tmp_path)
    check_tables(comparison)
    check_page(tmp_path, comparison)
    (ranking,) = comparison.rankings
    first, second, *_ = comparison.records(ranking)
    pair = [advice.default_label, advice.tuned_label][:: -1 if advice.improved else 1]
    assert [first["setting"], second["setting"]] == pair and first["verdict"] == "best"
    shown = comparison.text_tables(None)[0].columns["setting"]
    assert shown[:2] == [short_label(label, ranking) for label in pair]
    drawn = sweep.figures(tmp_path, only="ranking")["ranking"].layout.annotations
    assert [row.name for row in drawn] == [first["setting_id"], second["setting_id"]]
    assert (second["verdict"] == "worse") == (advice.improved or advice.gain.high < 0)
    assert comparison.sentence == advice.sentence
    if len(advice.judges) == 1:
        (judge,) = advice.judges
        figure = (judge.tuned if advice.improved else judge.default).figure
        assert (first["mean"], first["ci_low"], first["ci_high"]) == pytest.approx(tuple(figure))
        assert verdicts_of(comparison.on(judge.instance)) == verdicts_of(comparison)
    for result in advice.instances:
        assert compare(tmp_path, instance=result.instance).sentence.endswith(advice.sentence)


def verdicts_of(comparison):
    return comparison.table[["setting", "verdict"]].to_numpy().tolist()
