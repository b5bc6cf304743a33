"""Default temperatures on models with several scales, against what is known of their parts."""

import dimod
import numpy as np
import pytest
import scipy.sparse

from benchmarks import awkward_models as models
from solvers import Ising, MaxCut, anneal
from solvers.problems.adapters import as_problem


def lattice(seed=0):
    return models.glass(models.torus(20), models.signs(np.random.default_rng(seed), 800))


def temperatures(model):
    return as_problem(model).known_range


@pytest.mark.parametrize("sizes", [np.ones(20_000), np.random.default_rng(0).random(2000) + 1e-3])
def test_every_one_of_many_weak_spins_comes_to_rest(sizes):
    problem = Ising(
        sizes * (-1) ** np.arange(len(sizes)), scipy.sparse.coo_array((len(sizes),) * 2)
    )
    np.testing.assert_allclose(anneal(problem, restarts=2).costs, -sizes.sum(), rtol=1e-12)


@pytest.mark.parametrize(
    ("fields", "couplings"),
    [
        ({}, {(500, 501): 1e6}),
        ({}, {(0, 1): -1e4, (50, 51): 1e9}),
        ({7: 1e5, 500: -1e8}, {}),
        ({}, {(500, 501): 1e6, (501, 502): 1e6, (500, 502): 1e6}),
    ],
)
def test_heavy_terms_that_settle_at_once_leave_the_range_to_the_rest(fields, couplings):
    model = lattice() + dimod.BQM(fields, couplings, 0, "SPIN")
    assert temperatures(model) == pytest.approx(temperatures(lattice()), rel=0.35)


def test_near_ties_are_not_taken_for_a_scale_of_their_own():
    model = lattice()
    for pair, noise in zip(
        list(model.quadratic), np.random.default_rng(1).random(800), strict=True
    ):
        model.add_quadratic(*pair, 1e-7 * noise)
    assert temperatures(model)[1] > temperatures(lattice())[1] / 3


def test_each_part_is_solved_however_far_apart_their_scales():
    parts = [dimod.generators.ran_r(5, 14, seed=seed) for seed in range(3)]
    model = dimod.BQM("SPIN")
    for number, part in enumerate(parts):
        for pair, weight in part.quadratic.items():
            model.add_quadratic(*((number, spin) for spin in pair), weight * 1000**number)
    found = anneal(model, restarts=8).solution
    for number, part in enumerate(parts):
        lowest = dimod.ExactSolver().sample(part).first.energy
        assert part.energy({spin: found[number, spin] for spin in range(14)}) == lowest


def test_integers_under_penalties_end_with_few_breaches():
    """Each breach costs 26,000 or more, and a start 16 times too cold gives a mean of 1,200,000."""
    model = models.generators(np.random.default_rng(0))
    assert anneal(model, restarts=64).costs.mean() < 130_000


def test_an_ordered_model_starts_above_its_critical_temperature():
    assert 2.269 < temperatures(models.glass(models.torus(30), [-1] * 1800))[0] < 4


def test_a_heavy_edge_costs_g11_nothing(instances):
    model = MaxCut.read(instances / "gset/G11.txt").to_bqm()
    model += dimod.BQM({800: -1e6, 801: -1e6}, {(800, 801): 2e6}, 0, "BINARY")
    assert -anneal(model, restarts=64).costs.mean() - 1e6 >= 559


def test_no_engine_is_launched_to_choose_temperatures():
    assert anneal(lattice(), steps=1).pilot_steps == 0
