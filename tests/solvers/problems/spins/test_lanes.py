"""The engine: what it samples, what it records, and that no layout or neighbour changes either."""

import itertools
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from scipy.stats import chisquare

from solvers import Ising, MaxCut, anneal
from solvers.acceptance import ACCEPTANCES
from solvers.engine.records import Budget
from solvers.engine.rng import restart_seeds
from solvers.engine.rule import Rule
from solvers.problems.spins.reads import reads_in_order
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.schedules import SCHEDULES
from solvers.setting import Setting
from solvers.temperatures.pilot import Pilot

slow = pytest.mark.slow
LAYOUTS = [(1, False), (1, True), (32, False), (32, True)]
# The largest weight, and the bytes of a field that it leads to.
WEIGHTS = [(1, 1), (None, 4), pytest.param(500, 2, marks=slow), pytest.param(10**11, 8, marks=slow)]


def outcome(problem, settings, seeds, trace_points=0):
    """Everything about the restarts but their times. The settings take turns."""
    resolved = [resolve(problem, Setting.parse(setting), {}) for setting in settings]
    which, traced = seeds % len(settings), np.full(len(seeds), trace_points > 0)
    runs = run(problem, resolved, which, seeds, traced, max(1, trace_points), keep_all=True)
    assert not runs.faults
    del runs.columns["seconds"], runs.columns["lanes"]
    return {**runs.columns, "solution": np.array(list(runs.solutions.values()))}


def squared(temperature, u):
    """A rule that is not linear in the temperature."""
    return temperature * temperature * (0.8 - u)


def own_metropolis(temperature, u):
    return -temperature * math.log(u)


def energies(matrix, spins):
    fields = matrix.diagonal()
    return np.einsum("ri,ij,rj->r", spins, matrix - np.diag(fields), spins) + spins @ fields


@pytest.mark.parametrize(("largest", "field_bytes"), WEIGHTS)
@pytest.mark.parametrize("rule", [*ACCEPTANCES.members, squared])
def test_layouts_agree_under_every_schedule(use_layout, random_matrix, largest, field_bytes, rule):
    matrix = random_matrix(150, largest, density=0.1)
    problem = Ising(matrix)
    assert problem.engine("flip", "fixed", 64).couplings.weights.itemsize == field_bytes
    shared = {"steps": 5003, "cool_every": 37, "cycles": 2, "acceptance": rule}
    scale = float(largest or 1)
    settings = [
        {"schedule": kind, "t0": t0 * scale, "t_final": 0.2 * scale, **shared}
        for kind in sorted(SCHEDULES.members.keys() - {"table"})
        for t0 in (0.7, 4.0)
    ]
    # Runs of successive restarts, of which one spans two hashes and one comes twice, and strays.
    numbers = np.r_[3:12, 983:1030, 3:12, 60:80]
    seeds, results = np.r_[restart_seeds(0, numbers), 1:13], []
    for layout in LAYOUTS + [(64, False), (64, True)][: {1: 1, 2: 2}.get(field_bytes, 0)]:
        use_layout(*layout)
        results.append(outcome(problem, settings, seeds))
        np.testing.assert_equal(results[-1], results[0])
    np.testing.assert_allclose(energies(matrix, results[0]["solution"]), results[0]["best"])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("stop", [{}, {"patience": 400}, {"stop_at_target": True}])
def test_neighbours_and_traces_change_nothing(use_layout, random_matrix, layout, stop):
    use_layout(*layout)
    problem = Ising(random_matrix(90, 1, density=0.1))
    settings = [{"steps": 4000, "t0": t0, "t_final": 0.3} for t0 in (1.0, 2.0, 5.0)]
    seeds = restart_seeds(3, np.arange(100))
    problem = problem.having(target=np.median(outcome(problem, settings, seeds)["best"]))
    settings = [setting | stop for setting in settings]
    together = outcome(problem, settings, seeds)
    assert not stop or len(set(together["steps_done"])) > 10
    for chosen, trace_points in (([77], 0), (np.arange(99, 20, -3), 4000), (np.arange(100), 61)):
        expected = {key: column[chosen] for key, column in together.items()}
        np.testing.assert_equal(outcome(problem, settings, seeds[chosen], trace_points), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("largest", [1, None])
def test_records_follow_from_the_cost_after_each_move(use_layout, random_matrix, layout, largest):
    use_layout(*layout)
    problem = Ising(random_matrix(70, largest, density=0.15))
    pilot = Pilot(problem, "flip", "fixed", Budget(), {})
    moves = pilot.run(1.5, 1000, restarts=20, trace_points=1000, from_start=True)
    costs, restarts = moves.traces["cost"], moves.restarts
    np.testing.assert_allclose(restarts["best"], costs.min(axis=1))
    np.testing.assert_allclose(restarts["cost"], costs[:, -1])
    np.testing.assert_equal(restarts["best_step"], costs.argmin(axis=1))
    np.testing.assert_equal(restarts["climbs"], (np.diff(costs) > 0).sum(axis=1))
    assert (restarts["accepted"] >= (np.diff(costs) != 0).sum(axis=1)).all()

    target = costs.min(axis=1).max()
    first_hits = (costs <= target + 1e-9).argmax(axis=1)
    setting = {"steps": 1000, "t0": 1.5, "schedule": "constant"}
    aiming, seeds = problem.having(target=target), restarts["seed"]
    np.testing.assert_equal(outcome(aiming, [setting], seeds)["hit_step"], first_hits)
    stopped = outcome(aiming, [setting | {"stop_at_target": True}], seeds)
    np.testing.assert_equal(stopped["steps_done"], first_hits)


@pytest.mark.parametrize("lanes", [1, 32, 64])
def test_equal_weights_anneal_as_any_others_do(use_layout, random_matrix, lanes):
    graph, results = MaxCut(np.triu(random_matrix(99, density=0.1) != 0, 1)), []
    for layout in ((lanes, False), (1, True)):
        use_layout(*layout)
        results.append(
            outcome(graph, [{"steps": 3000, "t0": 2.0}], restart_seeds(0, np.arange(70)))
        )
    np.testing.assert_equal(*results)


RING = np.roll(-np.eye(6), 1, axis=1)


@pytest.mark.parametrize("rule", ["metropolis", "glauber"])
@pytest.mark.parametrize("model", ["whole", "real", "ring", "ring and loose spin"])
def test_constant_temperature_samples_boltzmann(random_matrix, rule, model):
    """All chains start from one state. Taking every free flip, a ring never leaves that one."""
    matrix = {
        "whole": random_matrix(6, 1),
        "real": random_matrix(6) / 2,
        "ring": RING,
        "ring and loose spin": np.pad(RING, (0, 1)),
    }[model]
    size, count, temperature = len(matrix), 20_000, 2.0
    states = np.array(list(itertools.product((-1, 1), repeat=size)))
    levels, level_of = np.unique(energies(matrix, states).round(9), return_inverse=True)
    weights = np.bincount(level_of) * np.exp(-levels / temperature)

    problem = Ising(matrix).having(start=[-1] + [1] * (size - 1))
    setting = {"steps": 300 * size, "t0": temperature, "schedule": "constant", "acceptance": rule}
    finals = outcome(problem, [setting], restart_seeds(0, np.arange(count)))["final"]
    observed = np.bincount(np.searchsorted(levels, finals - 1e-6), minlength=len(levels))
    assert chisquare(observed, count * weights / weights.sum()).pvalue > 1e-3


def ring(size):
    sites = np.arange(size)
    return Ising(scipy.sparse.coo_array((-np.ones(size), (sites, (sites + 1) % size))))


@pytest.mark.parametrize(("temperature", "sweeps"), [(2.0, 50), (1.0, 400)])
def test_a_long_ring_has_the_exact_mean_and_variance(temperature, sweeps):
    size, count = 4000, 1024
    setting = {"steps": sweeps * size, "t0": temperature, "schedule": "constant"}
    finals = outcome(ring(size), [setting], restart_seeds(1, np.arange(count)))["final"]
    bond = math.tanh(1 / temperature)
    scores = (finals + size * bond) / math.sqrt(size * (1 - bond**2))
    assert abs(scores.mean()) < 3.3 / math.sqrt(count)
    assert abs(scores.var() - 1) < 3.3 * math.sqrt(2 / count)
    for lag in (1, 2, 16, 32, 64):
        assert abs(np.mean(scores[lag:] * scores[:-lag])) < 3.3 / math.sqrt(count - lag)


def test_restarts_from_one_start_are_uncorrelated():
    """Spins without couplings show any likeness of two restarts' draws at once."""
    size = 20_000
    fields = np.where(np.arange(size) % 2, 0.35, 0.0)
    layouts = Ising(fields, scipy.sparse.coo_array((size, size)))._layouts
    starts, temperatures = np.zeros((128, size), np.int8), np.ones(100)
    groups = reads_in_order(layouts, starts, temperatures, 1, Rule(), seed=5)
    bits = np.concatenate([bits for bits, _ in groups]).astype(float)
    correlations = np.corrcoef(bits - bits.mean(axis=0))[np.triu_indices(128, 1)] + 1 / 127
    assert abs(correlations).max() < 5 / math.sqrt(size)
    assert correlations.std() < 1.1 / math.sqrt(size)


@pytest.mark.parametrize("chance", [0.3, 3e-3, 1e-4, 3e-6])
@pytest.mark.parametrize("rule", ["metropolis", "glauber", own_metropolis])
def test_rare_climbs_have_their_exact_chance(rule, chance):
    """The last chance lies far beyond the table, whose lowest quantile is 1.5e-5."""
    size, steps = 1000, 200_000 if callable(rule) else 2_000_000
    problem = Ising(np.ones(size), scipy.sparse.coo_array((size, size))).having(start=[-1] * size)
    temperature = -2 / math.log(chance / (1 - chance) if rule == "glauber" else chance)
    setting = {"steps": steps, "t0": temperature, "schedule": "constant", "acceptance": rule}
    flips = outcome(problem, [setting], restart_seeds(2, np.arange(64)))["accepted"].sum()
    climbs = 64 * steps * chance * (1 - chance if rule == "glauber" else 1 / (1 + chance))
    assert abs(flips / 2 - climbs) < 3.5 * math.sqrt(climbs) + 32 * size * chance


def test_each_step_may_have_its_own_temperature(use_layout):
    """Only every third step is hot enough to flip, and a third of the spins meet it."""
    size = 300
    problem = Ising(np.ones(size), scipy.sparse.coo_array((size, size))).having(start=[-1] * size)
    table = {"kind": "table", "temperatures": [0.0, 0.0, 1e9] * 100}
    for lanes in (1, 32):
        use_layout(lanes)
        result = outcome(problem, [{"steps": size, "schedule": table}], np.arange(40))
        assert (result["final"] == -size + 200).all()


@pytest.mark.parametrize("lanes", [1, 32])
def test_extreme_temperatures(use_layout, random_matrix, lanes):
    use_layout(lanes)
    pilot = Pilot(Ising(random_matrix(100, density=0.2)), "flip", "fixed", Budget(), {})
    assert (pilot.run(1e300, 900, restarts=9).restarts["accepted"] == 900).all()
    frozen = pilot.run(0.0, 900, restarts=9).restarts
    assert not frozen["climbs"].any()
    assert (frozen["cost"] < frozen["start_cost"]).all()


@pytest.mark.parametrize(
    "leaves", [126, pytest.param(127, marks=slow), pytest.param(129, marks=slow)]
)
def test_a_field_at_the_edge_of_its_type_does_not_wrap(leaves):
    star = np.zeros((leaves + 1, leaves + 1))
    star[0, 1:] = 1
    result = anneal(MaxCut(star), restarts=64, steps=20_000, t0=50.0, t_final=0.05)
    assert (result.costs == leaves).all()


def fresh_python(code, **environment):
    return subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, **environment}, text=True
    )


@slow
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names an x86 processor")
def test_another_processor_gives_the_same_results():
    code = """
import numpy, solvers
problem = solvers.Ising(numpy.random.default_rng(0).normal(size=(100, 100)))
print(solvers.anneal(problem, restarts=64, steps=5000, t0=9.0, t_final=3.0).costs.tolist())
"""
    assert fresh_python(code) == fresh_python(code, NUMBA_CPU_NAME="generic")


@slow
def test_a_million_spins_fit_in_memory():
    code = """
import resource, numpy, scipy.sparse, solvers
sites = numpy.arange(10**6)
pairs = numpy.tile(sites, 2), numpy.r_[sites + 1, sites + 1000] % 10**6
signs = numpy.random.default_rng(0).choice([-1, 1], 2 * 10**6)
problem = solvers.Ising(scipy.sparse.coo_array((signs, pairs)))
result = solvers.anneal(problem, restarts=16, steps=3 * 10**7)
print(result.best / 10**6, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""
    energy_per_spin, gigabytes = map(float, fresh_python(code).split())
    assert -1.41 < energy_per_spin < -1.33  # the square ±J spin glass has a ground state of -1.40
    assert gigabytes < 1.2
