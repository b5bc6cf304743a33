import numpy as np
import pytest
from scipy import stats

from solvers import Benchmark, InputError, Queens, Tsp, anneal
from solvers.temperatures.classic import BenAmeur
from solvers.temperatures.state_variation import escape_probabilities, unit_temperature

POINTS = np.random.default_rng(2).random((50, 2))
MATRIX = np.linalg.norm(POINTS[:, None] - POINTS, axis=2)
METHODS = ["auto", "johnson", "ben-ameur", "kirkpatrick", "max-delta", "white"]
# Three tours, of lengths 4, 7 and 7.
KITE = Tsp(matrix=[[0, 1, 2.5, 1], [1, 0, 1, 2.5], [2.5, 1, 0, 1], [1, 2.5, 1, 0]])


def t0(problem, method, **setting):
    return anneal(problem, t0=method, steps=100, **setting).t0


@pytest.mark.parametrize("method", METHODS)
def test_methods_scale_with_the_costs_and_ignore_a_constant(method):
    plain = t0(Tsp(matrix=MATRIX), method)
    for factor in (1e-6, 1e6):
        assert t0(Tsp(matrix=MATRIX * factor), method) / factor == pytest.approx(plain, rel=1e-3)
    assert t0(Tsp(matrix=MATRIX + 1000), method) == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_defaults_find_the_same_tours_at_any_scale(factor):
    plain, scaled = (anneal(Tsp(POINTS * f), steps=5000, restarts=8) for f in (1, factor))
    assert scaled.costs / factor == pytest.approx(plain.costs)


@pytest.mark.parametrize("method", METHODS)
def test_a_flat_landscape_gives_a_notice_and_goes_on(method):
    with pytest.warns(UserWarning, match="flat landscape"):
        result = anneal(Tsp(matrix=np.ones((8, 8))), t0=method, steps=100)
    assert (result.t0, result.best, result.steps_done) == (1, 8, 100)


@pytest.mark.parametrize("method", METHODS)
def test_a_move_that_changes_nothing_gives_a_notice_and_goes_on(method):
    class Stuck:
        def start(self, rng):
            return 5

        def cost(self, state):
            return state

        def neighbour(self, state, rng):
            return state

    with pytest.warns(UserWarning, match="flat landscape"):
        result = anneal(Stuck(), t0=method, steps=100)
    assert (result.t0, result.best, result.steps_done) == (1, 5, 100)


def test_values_where_every_uphill_move_is_3():
    assert t0(KITE, "johnson") == pytest.approx(-3 / np.log(0.8))
    assert t0(KITE, {"kind": "ben-ameur", "acceptance": 0.3}) == pytest.approx(-3 / np.log(0.3))
    assert t0(KITE, "max-delta") == 3
    assert t0(KITE, {"kind": "white", "factor": 2}) == pytest.approx(2 * np.std([4, 7, 7]), rel=0.1)
    assert 0.9 <= t0(KITE, "kirkpatrick") / (-3 / np.log(0.8)) < 2


@pytest.mark.parametrize("acceptance", [0.01, 0.5, 0.95])
def test_ben_ameur_solves_its_equation(acceptance):
    before, rises = np.random.default_rng(0).exponential([[5], [1]], (2, 300))
    found = BenAmeur(acceptance=acceptance).solve(before + 1e7, rises)
    reached = np.exp(-(before + rises) / found).sum() / np.exp(-before / found).sum()
    assert reached == pytest.approx(acceptance, rel=1e-5)


def test_auto_does_not_melt_a_good_start():
    problem = Tsp.random(300)
    good = anneal(problem)
    resumed = anneal(problem, start=good.solution, steps=30_000)
    assert resumed.t0 < good.t0 / 2
    assert resumed.final < anneal(problem, steps=30_000).best


def test_auto_is_repeatable_whatever_the_seed_and_bounded():
    one, other = (anneal(Queens(200_000), steps=10, seed=seed) for seed in (1, 2))
    assert (one.t0, one.t_final) == (other.t0, other.t_final)
    assert 0 < one.pilot_steps == other.pilot_steps < 3_000_000


def test_state_variation_check_values():
    assert escape_probabilities(3, 20, width=10)[3] == pytest.approx(0.504144707, abs=1e-9)
    peak = unit_temperature(101, None)
    assert peak == pytest.approx(0.0386769, abs=1e-7)
    assert escape_probabilities(peak, 101).mean() == pytest.approx(0.814310, abs=1e-6)
    scan = np.linspace(0.3, 1, 7001)
    middle = [escape_probabilities(t, 25, width=6)[12] for t in scan]
    assert scan[np.argmax(middle)] == pytest.approx(6 / (2 * 5), abs=1e-4)


@pytest.mark.parametrize(("width", "cells", "scale"), [(10, 20, 3), (1, 7, 0.01), (4, 2, 50)])
def test_q_equals_the_direct_sum(width, cells, scale):
    edges = np.linspace(0, width, cells + 1)
    centres = (edges[:-1] + edges[1:]) / 2
    landing = np.diff(stats.cauchy.cdf(edges, centres[:, None], scale), axis=1)  # [from, to]
    direct = landing.sum(axis=0) - landing.diagonal()
    assert escape_probabilities(scale, cells, width) == pytest.approx(direct)


def test_coverage_takes_the_larger_root_or_names_the_maximum():
    sphere = Benchmark("sphere", 3)
    found = t0(sphere, {"kind": "state-variation", "coverage": 0.5}, move="fsa")
    assert escape_probabilities(found, 100, 10.24).mean() == pytest.approx(0.5)
    assert found > t0(sphere, "state-variation", move="fsa")
    with pytest.raises(InputError, match=r"most that any temperature reaches is 0\.814310"):
        t0(sphere, {"kind": "state-variation", "cells": 101, "coverage": 0.9})


def test_accept_gives_the_test_its_own_temperature_and_both_cool_together():
    sphere, setting = Benchmark("sphere", 3), {"move": "fsa", "schedule": "fast"}
    method = {"kind": "state-variation", "accept": "johnson"}
    result = anneal(sphere, t0=method, steps=100, trace_points=100, **setting)
    assert result.t0 == t0(sphere, "state-variation", **setting)
    assert result.t_final == pytest.approx(result.t0 / 100)
    expected = t0(sphere, "johnson", **setting) / np.arange(1, 101)
    assert result.trace["temperature"][1:] == pytest.approx(expected)
