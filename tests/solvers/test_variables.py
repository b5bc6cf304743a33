"""Whole and log-scaled variables, in `minimize`, anneals and specs."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import least_squares

from solvers import Function, InputError, anneal, minimize
from solvers.problems.continuous import FunctionSource

BOUNDS = [(-3.5, 4.2), (1e-6, 1e3), (1, 10_000), (-1, 1)]
FLAGS = {"integrality": [True, False, True, False], "log_scale": [False, True, True, False]}
BEST = [-3, 2e-5, 417, 0.25]


def cost(x):
    return (
        (x[0] + 7) ** 2 + np.log(x[1] / 2e-5) ** 2 + np.log(x[2] / 417.2) ** 2 + (x[3] - 0.25) ** 2
    )


def is_valid(points):
    points, (low, high) = np.atleast_2d(points), np.transpose(BOUNDS)
    return (points[:, [0, 2]] % 1 == 0).all() and ((low <= points) & (points <= high)).all()


@pytest.mark.parametrize(
    "keywords", [{}, {"steps": 2000}, {"minimizer_kwargs": {"method": "Nelder-Mead"}}]
)
def test_everyone_sees_whole_numbers_and_the_users_units(keywords):
    seen = []
    result = minimize(
        lambda x: seen.append(x) or cost(x),
        BOUNDS,
        x0=[2.2, 1.0, 30, 0],
        callback=lambda x, *_: seen.append(x),
        rng=0,
        **FLAGS | keywords,
    )
    assert is_valid(seen) and result.fun == cost(result.x)
    assert result.x == pytest.approx(BEST, rel=1e-3)
    assert keywords or list(seen[0]) == [2, 1, 30, 0]


@pytest.mark.parametrize("move", ["mixed", "covariance", "gaussian", "fsa"])
def test_an_anneal_of_a_spec(move):
    problem = FunctionSource.parse({"object": cost, "bounds": BOUNDS} | FLAGS).load(None)
    result = anneal(problem, steps=3000, move=move)
    assert is_valid(result.solution) and result.best == cost(result.solution)
    assert problem.evaluate(result.solution) == result.best and result.solution[0] == -3
    again = anneal(problem, start=result.solution, steps=1, t0=1, t_final=1)
    assert again.best <= result.best * (1 + 1e-14)


def test_starts_are_even_over_whole_numbers_and_over_decades():
    problem = Function(lambda x: 0.0, BOUNDS, **FLAGS)
    starts = np.array(anneal(problem, steps=1, restarts=2000, t0=1, t_final=1).solutions)
    values, counts = np.unique(starts[:, 0], return_counts=True)
    assert list(values) == list(range(-3, 5)) and stats.chisquare(counts).pvalue > 1e-3
    assert stats.kstest(starts[:, 1], stats.loguniform(1e-6, 1e3).cdf).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_only_whole_numbers_against_brute_force(seed):
    chance = np.random.default_rng(seed)
    matrix, wanted = chance.normal(size=(5, 5)), 3 * chance.normal(size=5)
    grid = np.array(list(itertools.product(range(-3, 4), repeat=5)))
    best = grid[((grid @ matrix - wanted) ** 2).sum(axis=1).argmin()]
    result = minimize(
        lambda x: ((x @ matrix - wanted) ** 2).sum(), [(-3, 3)] * 5, integrality=True, rng=seed
    )
    assert list(result.x) == list(best)


def test_the_flags_belong_to_the_instance():
    digests = {
        Function(cost, [(1, 9)] * 4, **flags).digest()
        for flags in ({}, {"integrality": True}, {"log_scale": True})
    }
    assert len(digests) == 3


@pytest.mark.parametrize(
    ("bounds", "flags", "message"),
    [
        ([(0, 1), (1, 2)], {"log_scale": True}, r"bounds\[0\] .* above 0"),
        ([(0, 1), (1.2, 1.8)], {"integrality": True}, r"bounds\[1\] .* no whole number"),
        ([(0.5, 1.5)], {"integrality": True}, "no variable free"),
        ([(1, 5)] * 3, {"integrality": [True, False]}, "each of the 3"),
        ([(1, 5)] * 3, {"integrality": [0]}, "each of the 3"),
        ([(1, 5)] * 2, {"log_scale": [0, 2]}, "true or false"),
        ([(1, 5)] * 2, {"log_scale": "yes"}, "true or false"),
    ],
)
def test_bad_flags(bounds, flags, message):
    with pytest.raises(InputError, match=message):
        minimize(np.sum, bounds, **flags)


@pytest.mark.slow
def test_the_curve_fit_example_reaches_the_fit_next_to_the_truth():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/curve-fit/fit.py"))
    whole = np.array(example["WHOLE"])

    def residuals(logs):
        signal = example["signal"](np.insert(np.exp(logs), 6, 3), example["TIMES"])
        return (signal - example["READINGS"]) / example["NOISE"]

    best = 2 * least_squares(residuals, np.log(np.delete(example["TRUTH"], 6))).cost
    fits = [
        minimize(example["cost"], example["BOUNDS"], integrality=whole, log_scale=~whole, rng=seed)
        for seed in range(5)
    ]
    assert sum(fit.fun == pytest.approx(best, 1e-6) for fit in fits) >= 4


def test_a_start_within_the_bounds_is_rounded_to_within_them():
    problem = Function(lambda x: x[0] + 10 * x[1], [(0.2, 3.7)] * 2, integrality=True)
    assert problem.evaluate([3.6, 0.3]) == 13
    with pytest.raises(InputError, match="outside"):
        problem.evaluate([3.8, 1])


@pytest.mark.parametrize("ends", [(1e-3, 1e3), (1e10, 1e10 + 1e-5), (0.7, 1.0)])
def test_a_log_scale_reaches_its_very_bounds(ends):
    result = minimize(lambda x: np.log(x[0] / x[1]), [ends] * 2, log_scale=True, maxiter=50, rng=0)
    assert tuple(result.x) == ends
