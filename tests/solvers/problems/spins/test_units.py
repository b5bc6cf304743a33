"""Weights are rounded to 32 bits only where that cannot matter, and costs stay exact."""

import math

import numpy as np
import pytest

from solvers import Ising, Qubo, anneal

SIZE = 200


def field_bits(problem):
    return 8 * problem.engine("flip", "fixed", 64).couplings.weights.itemsize


@pytest.mark.parametrize("density", [0.03, 0.2, 1.0])
def test_weights_of_one_scale_get_32_bits(random_matrix, density):
    for seed in range(5):
        matrix = random_matrix(SIZE, density=density, seed=seed)
        for weights in (matrix, 1e-9 * matrix, abs(matrix) % 1):
            assert field_bits(Ising(weights)) == field_bits(Qubo(weights)) == 32


def with_entry(matrix, value):
    matrix[0, 1] = value
    return matrix


MANY_SCALES = {
    "decades": lambda m, rng: m * 10 ** rng.uniform(-6, 6, m.shape),
    "one heavy edge": lambda m, rng: with_entry(m, 1e6),
    "one tie-breaker": lambda m, rng: with_entry(m, 1e-13),
    "weak spins": lambda m, rng: m * np.where(np.arange(SIZE) < 20, 1e-8, 1.0)[:, None],
    "prices on penalties": lambda m, rng: 1e6 * (m != 0) + m,
    "penalties with real weights": lambda m, rng: 1e7 * m + np.diag(rng.random(SIZE)),
    "number partitioning": lambda m, rng: np.triu(np.outer(*[rng.random(SIZE)] * 2), 1),
    "large whole numbers": lambda m, rng: np.rint(1e11 * m),
}


@pytest.mark.parametrize("kind", MANY_SCALES)
def test_other_weights_keep_64(random_matrix, kind):
    matrix = MANY_SCALES[kind](random_matrix(SIZE, density=0.1), np.random.default_rng(1))
    assert field_bits(Qubo(matrix)) == field_bits(Ising(matrix)) == 64


@pytest.mark.parametrize("restarts", [4, 32])
def test_rounding_shows_neither_in_costs_nor_in_hits(random_matrix, restarts):
    matrix = np.triu(random_matrix(SIZE, density=0.03), 1)
    options = {"restarts": restarts, "steps": 20 * SIZE, "t0": 2.0, "t_final": 0.1}
    free = anneal(Ising(matrix), **options)
    for spins, cost in zip(free.solutions, free.costs, strict=True):
        assert cost == pytest.approx(math.fsum((matrix * np.outer(spins, spins)).flat), rel=1e-14)

    for seed in range(8):  # the rounded cost errs to either side
        free = anneal(Ising(matrix), seed=seed, **options)
        aiming = {"seed": seed, "stop_at_target": True, **options}
        hit = anneal(Ising(matrix), target=free.best, **aiming)
        assert (hit.stop_reason, hit.steps_done) == ("target", free.best_step)
        missed = anneal(Ising(matrix), target=free.best * (1 + 2e-11), **aiming)
        assert (missed.stop_reason, missed.hit_step) == ("steps", None)
