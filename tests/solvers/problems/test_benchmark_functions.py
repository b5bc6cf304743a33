import numpy as np
import pytest

from solvers import Benchmark, anneal
from solvers.problems.continuous.arrays import reflect
from solvers.problems.continuous.landscapes import LANDSCAPES


@pytest.mark.parametrize("name", LANDSCAPES)
@pytest.mark.parametrize("seeds", [(None, None), (1, None), (2, 3)])
def test_the_target_is_the_minimum_however_it_is_moved(name, seeds):
    problem = Benchmark(name, 2, *seeds)
    assert anneal(problem, start=problem.argmin, steps=1).gap == pytest.approx(0, abs=1e-10)
    found = anneal(problem, restarts=16)
    assert -1e-10 <= found.gap <= 1e-4 and found.hit_step is not None
    assert found.solution == pytest.approx(problem.argmin, abs=0.01 * problem.widest_range)


def test_a_rotation_is_one_and_couples_the_coordinates():
    rotation = Benchmark("rastrigin", 30, rotation_seed=0).rotation
    assert rotation @ rotation.T == pytest.approx(np.eye(30), abs=1e-9)
    assert np.abs(rotation).max() < 0.8


@pytest.mark.parametrize(
    ("value", "expected"), [(2, 2), (0.5, 1.5), (3.25, 2.75), (5.5, 1.5), (-7, 1), (1e300, None)]
)
def test_steps_are_reflected_into_the_bounds(value, expected):
    assert 1 <= reflect(value, 1, 3) <= 3
    assert expected is None or reflect(value, 1, 3) == pytest.approx(expected)


def test_fsa_steps_have_the_temperature_as_their_cauchy_scale():
    """From the minimum, each step's cost is its length squared; a median Cauchy step is 1."""
    setting = {"move": "fsa", "t0": 1e-4, "schedule": "constant", "steps": 1, "start": [0.0]}
    finals = [anneal(Benchmark("sphere", 1), seed=s, **setting).final for s in range(600)]
    assert np.sqrt(np.median(finals)) == pytest.approx(1e-4, rel=0.2)


def test_adaptive_steps_settle_at_their_acceptance_rate():
    setting = {"schedule": "constant", "t0": 1e-8, "steps": 40_000, "trace_points": 2}
    setting, sphere = setting | {"move": "cauchy"}, Benchmark("sphere", 3)
    rates = {
        scale: anneal(sphere, move_scale=scale, **setting).trace["acceptance_rate"]
        for scale in ("adaptive", "fixed")
    }
    assert rates["adaptive"][-1] == pytest.approx(0.3 / 2, abs=0.02)  # half the moves are leaps
    assert rates["fixed"][-1] < 0.005


def test_steps_that_follow_the_temperature_shrink_with_it():
    """Everything is accepted here, so the changes of √cost are the steps."""
    setting = {"t0": 1e12, "t_final": 1e9, "steps": 4000, "cool_every": 2000, "move": "gaussian"}
    for scale, ratio in (("fixed", 1), ("temperature", 1e-3)):
        trace = anneal(Benchmark("sphere", 1), move_scale=scale, trace_points=4000, **setting).trace
        hot, cold = np.abs(np.diff(np.sqrt(trace["cost"]))).reshape(2, -1)
        assert np.median(cold) / np.median(hot) == pytest.approx(ratio, rel=0.3)
