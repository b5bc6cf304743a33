"""Claims of a gain, and their intervals, against distributions that are known."""

import numpy as np
import pytest
from scipy import stats

from sweep.analysis.objectives import OBJECTIVES, RUN
from sweep.analysis.statistics import ERROR_RATE
from sweep.tuning.confirmation import LOOKS, paired_gain
from tests.sweep.tuning.studies import Bowl, bowls, tours, tune


def draw(chance, shape, hit_rate=0.3, steps=1000):
    """Skewed costs, and hits at any time in a run."""
    runs = np.zeros(shape, RUN)
    runs["cost"], runs["hit"] = chance.lognormal(size=shape), chance.random(shape) < hit_rate
    runs["spent"] = steps * np.where(runs["hit"], chance.random(shape), 1)
    return runs


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_equal_settings_rarely_show_a_gain_at_any_look(objective):
    chance, claims, studies = np.random.default_rng(0), 0, 200
    for _ in range(studies):
        runs = draw(chance, (2, 2, 4 * LOOKS[-1]))
        gains = (paired_gain(runs[..., : 4 * look], OBJECTIVES[objective]) for look in LOOKS)
        claims += any(gain.low > 0 for gain in gains)
    assert claims <= ERROR_RATE * studies


def test_a_median_that_jumps_between_clusters_is_no_gain():
    runs = np.zeros((2, 128), RUN)
    runs["cost"] = np.arange(128) < [[74], [54]]
    runs["cost"][1] = runs["cost"][1, ::-1]
    assert paired_gain([runs], OBJECTIVES["median"]).low <= 0


def test_the_interval_of_a_speed_up_covers_the_truth():
    chance, objective = np.random.default_rng(1), OBJECTIVES["ert"]
    pairs = ([draw(chance, 48), draw(chance, 48, steps=250)] for _ in range(100))
    gains = [paired_gain([pair], objective) for pair in pairs]
    assert np.mean([gain.low < np.log(4) < gain.high for gain in gains]) >= 0.95
    assert np.mean([gain.low > 0 for gain in gains]) > 0.6


def test_short_runs_that_never_hit_are_not_fast():
    chance = np.random.default_rng(2)
    pair = [draw(chance, 32, steps=10**6), draw(chance, 32, hit_rate=0, steps=10)]
    assert paired_gain([pair], OBJECTIVES["ert"]).low <= 0


def test_failed_restarts_count_against_a_setting():
    runs = draw(np.random.default_rng(3), (2, 64))
    runs["cost"][1] = np.where(np.arange(64) % 2, np.nan, 0.0)
    assert paired_gain([runs], OBJECTIVES["mean"]).high < 0


@pytest.mark.parametrize(("merit", "is_gain"), [(0, False), (1, True)])
def test_moves_that_a_clock_gave_by_luck_are_no_gain(merit, is_gain):
    chance, runs = np.random.default_rng(4), np.zeros((2, 100), RUN)
    logs = chance.normal([[10], [10.3]], 0.1, runs.shape)
    runs["clocked"], runs["lanes"], runs["steps_done"] = True, 1, np.exp(logs)
    runs["cost"] = chance.normal([[merit], [0]], 0.3, runs.shape) - 4 * logs
    assert (paired_gain([runs], OBJECTIVES["mean"]).low > 0) == is_gain


def test_only_fresh_seeds_are_reported(tmp_path):
    results = tune(bowls(Bowl(slope=0, sense="max", offset=50), trials=40, confirm=64), tmp_path)
    runs, advice = results.runs, results.recommendation
    assert not set(runs.seed[runs.phase == "search"]) & set(runs.seed[runs.phase == "confirm"])
    assert runs.setting[runs.phase == "confirm"].nunique() == 4
    final = runs.best[(runs.restart >= 2_000_000) & (runs.setting == advice.tuned_label)]
    value, low, high = advice.instances[0].tuned.figure
    student = stats.ttest_1samp(final, 0).confidence_interval()
    assert value == pytest.approx(final.mean())
    assert student.low - 0.1 < low <= student.low + 1e-9
    assert student.high - 1e-9 <= high < student.high + 0.1


def test_a_gain_that_fails_on_the_test_instance_is_not_claimed(tmp_path):
    problems = Bowl(1e6, slope=2), Bowl(1, slope=2)
    results = tune(bowls(*problems, roles=["train", "test"]), tmp_path)
    advice = results.recommendation
    assert set(results.runs.phase[results.runs.instance == "bowl1"]) == {"confirm"}
    assert advice.instances[0].tuned.figure.high < advice.instances[0].default.figure.low
    assert advice.sentence.startswith("Tuning did not beat the default on 1 test instance")
    assert advice.settings == {"steps": 1, "schedule": "constant"}


def test_settings_that_anneal_alike_gain_exactly_nothing(tmp_path):
    spec = tours(acceptance="greedy", t0={"low": 0.1, "high": 10})
    advice = tune(spec, tmp_path).recommendation
    assert (advice.improved, advice.gain) == (False, (0, 0, 0))


@pytest.mark.slow
def test_whole_studies_of_equal_settings_keep_to_the_error_rate(tmp_path):
    specs = [bowls(Bowl(slope=0), trials=20, seed=seed, sampler="random") for seed in range(150)]
    found = [tune(spec, tmp_path / str(spec["seed"])).recommendation for spec in specs]
    assert np.mean([advice.improved for advice in found]) <= ERROR_RATE
    figures = [advice.instances[0].tuned.figure for advice in found]
    assert np.mean([figure.low < 0 < figure.high for figure in figures]) > 0.88
