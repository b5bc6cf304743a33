"""The covariance move and the polish, on functions whose answers are known."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import rosen

from solvers import Benchmark, Function, anneal
from solvers.engine.rng import restart_seeds
from tests.solvers import truth


def valley(n, condition):
    """A quadratic with its minimum of 0 at x = 1, turned away from the axes, and its matrix."""
    turn = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]
    matrix = np.sqrt(condition) ** np.linspace(0, 1, n)[:, None] * turn
    return lambda x: np.sum((matrix @ (x[:n] - 1)) ** 2), matrix


@pytest.mark.parametrize("idle", [0, 2])
def test_a_slanted_valley_is_followed_even_beside_variables_that_do_not_matter(idle):
    problem = Function(valley(6, 1e6)[0], [(-5, 5)] * (6 + idle))
    setting = {"steps": 10_000, "t0": 100, "t_final": 1e-8}
    best = {m: anneal(problem, move=m, **setting).best for m in (None, "covariance", "cauchy")}
    assert best[None] < 1e-6 and best["covariance"] < 1e-6 and best["cauchy"] > 1e-2


def test_the_mix_keeps_to_the_axes_where_they_pay():
    costs = anneal(Benchmark("rastrigin", 20, 1), steps=20_000, restarts=8).costs
    assert np.median(costs) < 1e-4


@pytest.mark.parametrize("move", ["mixed", "covariance"])
def test_a_constant_temperature_samples_boltzmann_in_a_valley(move):
    """2·cost/T then has the χ² distribution with a degree for each variable."""
    problem = Function(valley(3, 1e4)[0], [(-5, 5)] * 3)
    setting = {"schedule": "constant", "t0": 0.01, "steps": 100_000, "trace_points": 500}
    costs = anneal(problem, move=move, **setting).trace["cost"][50:]
    assert stats.kstest(2 * costs / 0.01, stats.chi2(3).cdf).pvalue > 1e-3


def test_every_variable_moves_where_there_are_several_blocks():
    result = anneal(Benchmark("sphere", 103, 1), move="covariance", steps=60_000)
    assert result.best < 1e-2


def test_a_restart_learns_nothing_from_the_one_before():
    problem = Benchmark("rosenbrock", 4)
    setting = {"steps": 300, "t0": 10, "t_final": 1, "polish": True}
    together = anneal(problem, restarts=5, seed=2, **setting)
    seeds = restart_seeds(2, np.arange(5)).tolist()
    assert [anneal(problem, seed=seed, **setting).best for seed in seeds] == list(together.costs)


def test_a_polished_restart_ends_at_the_bottom_of_its_valley():
    problem = Benchmark("rosenbrock", 3)
    setting = {"steps": 500, "t0": 10, "t_final": 1, "restarts": 3}
    rough, polished = anneal(problem, **setting), anneal(problem, polish=True, **setting)
    assert rough.costs.min() > 1e-3 and polished.costs.max() < 1e-12
    assert truth.FUNCTIONS["rosenbrock"](polished.solution) == pytest.approx(polished.best)
    assert 500 < polished.hit_step == polished.best_step == polished.steps_done


def test_the_polish_stops_at_the_target():
    problem = Benchmark("rosenbrock", 3)
    setting = {"steps": 500, "t0": 10, "t_final": 1, "polish": True}
    whole, stopped = (anneal(problem, stop_at_target=s, **setting) for s in (False, True))
    assert stopped.stop_reason == "target" and 500 < stopped.hit_step < whole.steps_done
    assert truth.FUNCTIONS["rosenbrock"](stopped.solution) == pytest.approx(stopped.best)
    assert stopped.best <= 1e-4


@pytest.mark.parametrize("limit", ["duration", "max_seconds"])
def test_the_polish_is_within_a_time_budget(limit):
    """Left alone, it would take some seconds."""
    evaluations = []

    def cost(x):
        evaluations.append(None)
        return rosen(x)

    problem = Function(cost, [(-5, 5)] * 200)
    result = anneal(problem, t0=1e4, t_final=1e3, polish=True, **{limit: 0.2})
    assert result.seconds < 0.3 and result.best == rosen(result.solution)
    assert len(evaluations) - 5 <= result.steps_done <= len(evaluations)


def test_a_restart_that_is_called_off_is_not_polished():
    setting = {"steps": 10**9, "t0": 10, "t_final": 9, "polish": True}
    problem = Function(lambda x: x @ x, [(-5, 5)] * 20)
    result = anneal(problem, callback=lambda _: True, **setting)
    assert result.stop_reason == "callback" and result.best > 1


def test_threads_may_polish_one_function():
    problem = Function(rosen, [(-5, 5)] * 4)
    setting = {"steps": 50, "t0": 10, "t_final": 1, "polish": True}

    def best(seed):
        return anneal(problem, seed=seed, **setting).best

    alone = [best(seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(best, range(8))) == alone


@pytest.mark.parametrize("constant", [0.0, 0.5, -1e6, 1e9])
def test_a_hit_does_not_depend_on_a_constant_term(constant):
    problem = Function(lambda x: x[0] + constant, [(0, 1)]).having(target=constant)
    frozen = {"steps": 1, "t0": 1e-12, "t_final": 1e-12, "move": "fsa"}
    assert anneal(problem, start=[0.9e-4], **frozen).hit_step == 0
    assert anneal(problem, start=[1.1e-4], **frozen).hit_step is None
    assert anneal(problem, start=[0.09], tolerance=0.1, **frozen).hit_step == 0


def test_auto_spends_a_short_budget_on_heat_only_where_the_variables_interact():
    plain, turned = (Benchmark("ackley", 16, 1, rotation) for rotation in (None, 1))
    assert np.median(anneal(plain, steps=15_000, restarts=5).costs) < 1e-4
    costs = anneal(turned, steps=15_000, restarts=20).costs
    assert np.mean(costs < 0.1) >= 0.8  # the next valley is at 1.3
    assert anneal(turned, steps=100_000).best < 1e-4


def test_auto_starts_cold_in_a_single_valley():
    assert anneal(Benchmark("rosenbrock", 16, 1), steps=30_000, restarts=5).costs.max() < 1e-4
