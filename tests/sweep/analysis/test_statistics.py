import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.stats import mstats

from sweep.analysis.costs import median_parts
from sweep.analysis.statistics import (
    Pairing,
    estimate,
    expected_best,
    margins,
    percentile_ranks,
    share_interval,
    time_to_solution,
)


@pytest.mark.parametrize(
    "distribution",
    [stats.norm(), stats.expon(), stats.lognorm(1), stats.gamma(0.5), stats.gumbel_l()],
    ids=lambda distribution: distribution.dist.name,
)
def test_intervals_cover_the_mean_at_32_restarts(distribution):
    samples = distribution.rvs((20_000, 32), random_state=1)
    found = estimate(samples.ravel(), Pairing.full(20_000, 1, 32))
    below, above = margins(found)
    truth = distribution.mean()
    assert 0.92 <= np.mean((found.mean - below <= truth) & (truth <= found.mean + above)) <= 0.97


def test_a_symmetric_sample_gets_students_interval():
    values = np.array([1.0, 2, 4, 6, 7])
    below, above = margins(estimate(values, Pairing.full(1, 1, 5)))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (4 - below[0], 4 + above[0]) == pytest.approx(expected)


def test_strata_weigh_equally_and_get_welchs_degrees_of_freedom():
    few, many = np.array([1.0, 5, 9]), np.array([20.0, 21, 23, 24, 28, 22])
    pairing = Pairing(np.zeros(9, int), np.repeat([0, 1], [3, 6]), np.r_[0:3, 0:6])
    found = estimate(np.concatenate([few, many]), pairing)
    assert found.mean == pytest.approx((few.mean() + many.mean()) / 2)
    assert found.variance == pytest.approx((stats.sem(few) ** 2 + stats.sem(many) ** 2) / 4)
    assert found.freedom == pytest.approx(stats.ttest_ind(few, many, equal_var=False).df)


def test_one_value_has_no_interval():
    assert np.isnan(margins(estimate(np.array([3.0, np.nan]), Pairing.full(1, 1, 2)))).all()


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_success_rates_get_the_exact_interval(hits):
    interval = share_interval(np.array(hits / 20), np.array(20))
    assert interval == pytest.approx(stats.binomtest(hits, 20).proportion_ci())


def test_ranks_are_taken_within_each_instance():
    costs, instance = np.array([5.0, -900, 5, -100, 1, 9]), np.array([0, 1, 0, 1, 0, 0])
    assert percentile_ranks(costs, instance) == pytest.approx([0.5, 0.25, 0.5, 0.75, 0.125, 0.875])


def test_time_to_solution():
    found = time_to_solution(np.full(4, 2.0), np.array([0.9, 0.999, 1.0, 0.0]))
    assert found == pytest.approx([4.0, 2.0, 2.0, np.nan], nan_ok=True)


@pytest.mark.parametrize("draws", range(1, 8))
def test_expected_best_matches_every_subset(draws):
    costs = np.random.default_rng(0).normal(size=7)
    truth = np.mean([min(subset) for subset in itertools.combinations(costs, draws)])
    assert expected_best(costs, draws) == pytest.approx(truth)


def test_median_parts_are_the_jackknife_of_harrell_and_davis():
    costs = np.random.default_rng(0).lognormal(size=15)
    without = np.array([mstats.hdquantiles(np.delete(costs, i), 0.5)[0] for i in range(15)])
    expected = mstats.hdquantiles(costs, 0.5)[0] + 14 * (without.mean() - without)
    assert median_parts(costs, np.zeros(15, int)) == pytest.approx(expected)
