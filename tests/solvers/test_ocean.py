"""The dimod sampler, against dimod's own tests, exact distributions and dwave-samplers."""

import inspect
import itertools
import subprocess
import sys
import unittest

import dimod
import dimod.testing
import dwave.samplers
import numpy as np
import pytest
from scipy.stats import chisquare

import solvers
from solvers.ocean import SimulatedAnnealingSampler, default_beta_range

OURS, THEIRS = SimulatedAnnealingSampler(), dwave.samplers.SimulatedAnnealingSampler()


def glass(size, vartype="SPIN", seed=0):
    return dimod.generators.gnp_random_bqm(
        size,
        0.6,
        vartype,
        random_state=seed,
        bias_generator=lambda count: np.random.default_rng([seed, count]).normal(size=count),
    )


@pytest.mark.filterwarnings("ignore:all biases")
@dimod.testing.load_sampler_bqm_tests(SimulatedAnnealingSampler)
class TestAsDimodDoes(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(OURS)


def test_it_has_the_keywords_of_dwave_samplers():
    ours, theirs = (inspect.signature(sampler.sample).parameters for sampler in (OURS, THEIRS))
    assert [(p.name, p.default) for p in ours.values()] == [
        (p.name, p.default) for p in theirs.values()
    ]
    assert (OURS.parameters, OURS.properties) == (THEIRS.parameters, THEIRS.properties)
    assert solvers.ocean.SimulatedAnnealingSampler is SimulatedAnnealingSampler


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_the_default_range_is_that_of_dwave_samplers(vartype):
    for model in (
        glass(20, vartype),
        dimod.generators.ran_r(3, 15, seed=1).change_vartype(vartype),
    ):
        model.add_variable("loose")
        theirs = THEIRS.sample(model, num_sweeps=1)
        assert default_beta_range(model) == pytest.approx(theirs.info["beta_range"])
    assert OURS.sample(glass(5)).info.keys() == theirs.info.keys()


@pytest.mark.parametrize("randomize_order", [False, True])
@pytest.mark.parametrize(("criteria", "vartype"), [("Metropolis", "SPIN"), ("Gibbs", "BINARY")])
def test_a_constant_beta_samples_boltzmann(criteria, vartype, randomize_order):
    model, count, beta = glass(5, vartype), 8000, 0.4
    samples = OURS.sample(
        model,
        num_reads=count,
        beta_range=(beta, beta),
        num_sweeps=60,
        proposal_acceptance_criteria=criteria,
        randomize_order=randomize_order,
        seed=1,
    )
    np.testing.assert_allclose(samples.record.energy, model.energies(samples))
    states = np.array(list(itertools.product(sorted(model.vartype.value), repeat=5)))
    weights = np.exp(-beta * model.energies((states, range(5))))
    observed = np.bincount((samples.record.sample > 0) @ 2 ** np.arange(5)[::-1], minlength=32)
    assert chisquare(observed, count * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("reads", [2, 70])
@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_quench_from_given_states_ends_where_dwave_samplers_does(vartype, reads):
    """Without chance, both make the same flips only if they take the variables in one order."""
    labels = [f"v{number}" for number in np.random.default_rng(0).permutation(30)]
    model = glass(30, vartype).relabel_variables(dict(enumerate(labels)))
    states = np.random.default_rng(1).choice(np.int8([-1, 1]), (reads, 30)), labels[::-1]
    quench = {"beta_schedule_type": "custom", "beta_schedule": [1e12], "initial_states": states}
    ours, theirs = (s.sample(model, num_sweeps_per_beta=2, **quench) for s in (OURS, THEIRS))
    assert list(ours.variables) == list(theirs.variables)
    np.testing.assert_equal(ours.record.sample, theirs.record.sample)
    np.testing.assert_allclose(ours.record.energy, theirs.record.energy)


def test_samples_are_last_states_and_follow_the_schedule():
    model = glass(30)
    cold, hot = ([beta] * 50 for beta in (5.0, 0.0))
    melted, frozen = (
        OURS.sample(model, num_reads=64, beta_schedule_type="custom", beta_schedule=betas, seed=0)
        for betas in (cold + [0.01] * 50, hot + cold)
    )
    assert melted.record.energy.min() > frozen.record.energy.max()


def test_too_few_initial_states_are_made_up():
    model, given = glass(12), [dict.fromkeys(range(12), value) for value in (1, -1)]
    options = {"initial_states": given, "num_sweeps": 0, "seed": 0}
    tiled = OURS.sample(model, num_reads=5, initial_states_generator="tile", **options)
    assert tiled.record.sample.sum(axis=1).tolist() == [12, -12, 12, -12, 12]
    np.testing.assert_allclose(tiled.record.energy, model.energies(tiled))
    sums = OURS.sample(model, num_reads=5, **options).record.sample.sum(axis=1)
    assert (abs(sums) == 12).tolist() == [True, True, False, False, False]
    assert len(OURS.sample(model, **options)) == 2


def test_a_seed_repeats_and_none_is_fresh():
    def states(seed):
        return OURS.sample(glass(30), num_reads=40, num_sweeps=2, seed=seed).record.sample.tolist()

    assert states(3) == states(3) != states(4)
    assert states(None) != states(None)


def test_an_interruption_keeps_the_reads_so_far():
    calls = itertools.count(1)
    samples = OURS.sample(glass(8), num_reads=10**4, interrupt_function=lambda: next(calls) == 70)
    assert len(samples) == 70


def test_it_works_inside_composites():
    model = glass(10)
    optimum = dimod.ExactSolver().sample(model).first.energy
    composed = dimod.TruncateComposite(dimod.TrackingComposite(OURS), 3)
    samples = composed.sample(model, num_reads=20, seed=0)
    assert (len(samples), samples.first.energy) == (3, pytest.approx(optimum))
    higher = dimod.HigherOrderComposite(OURS)
    assert higher.sample_hubo({(0, 1, 2): -1.0, (0,): 0.5}, num_reads=20).first.energy == -0.5


@pytest.mark.slow
def test_on_a_penalty_model_it_is_as_good_as_dwave_samplers():
    rng, model = np.random.default_rng(0), dimod.BQM("BINARY")
    cells = list(itertools.product(range(7), repeat=2))
    model.add_linear_from((cell, rng.integers(1, 30)) for cell in cells)
    for side, line in itertools.product((0, 1), range(7)):
        model.add_linear_equality_constraint([(c, 1) for c in cells if c[side] == line], 40, -1)
    ours, theirs = (
        s.sample(model, num_reads=1000, num_sweeps=100, seed=1).record.energy
        for s in (OURS, THEIRS)
    )
    assert abs(ours.mean() - theirs.mean()) < 3.3 * np.sqrt((ours.var() + theirs.var()) / 1000)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"num_reads": 0}, ValueError),
        ({"num_reads": 1.5}, TypeError),
        ({"seed": -1}, ValueError),
        ({"seed": "1"}, TypeError),
        ({"num_sweeps": -1}, ValueError),
        ({"num_sweeps": 10, "num_sweeps_per_beta": 3}, ValueError),
        ({"num_sweeps_per_beta": 0}, ValueError),
        ({"beta_range": (0, 1)}, ValueError),
        ({"beta_range": (-1, 1), "beta_schedule_type": "linear"}, ValueError),
        ({"beta_range": (1, 2, 3)}, ValueError),
        ({"beta_schedule_type": "cosine"}, ValueError),
        ({"beta_schedule_type": "custom"}, ValueError),
        ({"beta_schedule": [1, 2]}, ValueError),
        ({"beta_schedule": [1, -2], "beta_schedule_type": "custom"}, ValueError),
        ({"num_sweeps": 3, "beta_schedule": [1, 2], "beta_schedule_type": "custom"}, ValueError),
        ({"beta_range": (1, 3), "beta_schedule": [1], "beta_schedule_type": "custom"}, ValueError),
        ({"interrupt_function": 1}, TypeError),
        ({"proposal_acceptance_criteria": "other"}, ValueError),
        ({"initial_states": {"a": 1}}, ValueError),
        ({"initial_states_generator": "other"}, ValueError),
    ],
)
def test_it_refuses_what_dwave_samplers_refuses_and_names_it(options, error):
    with pytest.raises(error):
        THEIRS.sample(glass(4), **options)
    with pytest.raises(error, match=next(iter(options))):
        OURS.sample(glass(4), **options)


def test_without_dimod_only_the_sampler_is_missing():
    code = "import sys; sys.modules['dimod'] = None; from solvers import MaxCut, ocean"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "solvers.ocean needs dimod" in run.stderr
