"""The verdicts' error rates, by simulation."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.analysis import NOISES, false_alarms, power
from sweep.analysis.elimination import deficits
from sweep.analysis.statistics import Pairing


def worse(costs):
    return deficits(np.ravel(costs), Pairing.full(len(costs), 1, len(costs[0]))).worse


@pytest.mark.parametrize(
    "noise", ["normal", "lognormal", "shared seeds", "unequal spreads", "unequal, skewed"]
)
def test_equal_settings_are_rarely_called_worse(noise):
    assert false_alarms(NOISES[noise], settings=20, restarts=32, sweeps=600) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["normal", "exponential", "lognormal", "hit or miss"])
@pytest.mark.parametrize(("settings", "restarts"), [(20, 32), (20, 8), (20, 3), (3, 16), (200, 8)])
def test_false_alarms_stay_rare_at_any_size(noise, settings, restarts):
    assert false_alarms(NOISES[noise], settings, restarts, 30_000 // max(settings, 20)) <= 0.05


@pytest.mark.parametrize("noise", ["normal", "lognormal"])
@pytest.mark.parametrize(("settings", "needed"), [(2, 0.90), (20, 0.65)])
def test_one_standard_deviation_is_found(noise, settings, needed):
    assert power(NOISES[noise], settings, restarts=32, sweeps=500) >= needed


def test_two_settings_of_equal_spread_get_the_paired_t_test():
    for noise in np.random.default_rng(0).normal(size=(200, 10)):
        costs = [noise, np.roll(noise, 1) + 0.9]
        assert worse(costs).any() == (stats.ttest_rel(*costs).pvalue <= 0.044)


def test_pairing_finds_what_the_seeds_would_hide():
    rng = np.random.default_rng(0)
    costs = rng.normal(0, 100, 16) + rng.normal(0, 0.1, (2, 16)) + [[0], [1]]
    assert worse(costs).tolist() == [False, True]


def test_hopeless_settings_do_not_blunt_the_comparison_of_good_ones():
    rng = np.random.default_rng(0)
    good = rng.normal(size=(2, 32)) + np.array([[0], [0.9]])
    hopeless = rng.normal(5000, 500, (300, 32))
    assert worse(good).tolist() == [False, True]
    assert worse(np.vstack([good, hopeless])).tolist() == [False] + [True] * 301


@pytest.mark.parametrize(("restarts", "expected"), [(1, False), (3, False), (8, True)])
def test_a_difference_that_never_varies_still_needs_restarts(restarts, expected):
    assert worse([[1.0] * restarts, [2.0] * restarts]).tolist() == [False, expected]


def test_rounding_is_no_difference():
    costs = np.random.default_rng(0).random(64) + 1
    assert not worse([costs, np.nextafter(costs, 9)]).any()
