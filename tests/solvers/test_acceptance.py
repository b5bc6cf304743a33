import itertools
import warnings

import numpy as np
import pytest
from scipy import stats

from solvers import Benchmark, Queens, Tsp, anneal
from solvers.acceptance import ACCEPTANCES
from tests.solvers.truth import final_costs, tour_length

POINTS = np.random.default_rng(4).random((6, 2))
# Correct code fails each of these for one seed set in 1,000.
SIGNIFICANCE = 1e-3


def boltzmann_p_value(finals, temperature):
    tours = [[0, *rest] for rest in itertools.permutations(range(1, 6)) if rest[0] < rest[-1]]
    costs = np.array([tour_length(POINTS, tour) for tour in tours])
    weights = np.exp(-costs / temperature)
    observed = np.bincount(np.abs(finals[:, None] - costs).argmin(axis=1), minlength=len(costs))
    return stats.chisquare(observed, len(finals) * weights / weights.sum()).pvalue


@pytest.mark.parametrize("rule", ["metropolis", "glauber"])
def test_a_constant_temperature_samples_boltzmann(rule):
    setting = {"schedule": "constant", "t0": 0.5, "move": "reverse", "acceptance": rule}
    finals = final_costs(Tsp(POINTS), 20_000, steps=200, **setting)
    assert boltzmann_p_value(finals, 0.5) > SIGNIFICANCE
    assert boltzmann_p_value(finals, 0.6) < SIGNIFICANCE


@pytest.mark.parametrize("move", ["cauchy", "gaussian", "fsa"])
def test_reflected_steps_sample_boltzmann(move):
    scale = {} if move == "fsa" else {"move_scale": "fixed"}
    setting = {"schedule": "constant", "t0": 18.0, "move": move, **scale}
    distances = np.sqrt(final_costs(Benchmark("sphere", 1), 4000, steps=300, **setting))
    assert stats.kstest(distances, stats.truncnorm(0, 5.12 / 3, scale=3).cdf).pvalue > SIGNIFICANCE


@pytest.mark.parametrize(("rule", "largest_rise"), [("greedy", 0), ("threshold", 2)])
def test_rules_without_chance(rule, largest_rise):
    setting = {"acceptance": rule, "schedule": "constant", "t0": 2, "move": "row"}
    trace = anneal(Queens(200), steps=3000, trace_points=3000, **setting).trace
    assert np.diff(trace["cost"]).max() == largest_rise


@pytest.mark.parametrize(
    "rule", [r for r in ACCEPTANCES if hasattr(r, "threshold")], ids=lambda rule: rule.kind
)
def test_thresholds_stay_under_the_bound_that_the_loop_relies_on(rule):
    assert all(rule.threshold(3.0, u) <= 3 / np.sqrt(u) for u in np.geomspace(1e-16, 0.9999, 500))


def test_huge_changes_at_a_tiny_temperature_do_not_overflow():
    with warnings.catch_warnings(action="error"):
        result = anneal(Tsp(POINTS * 1e6), t0=1e-9, schedule="constant", steps=500)
    assert result.final == result.best
