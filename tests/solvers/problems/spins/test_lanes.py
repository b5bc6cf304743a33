"""The engine: what it samples, what it records, and that no layout or neighbour changes either."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import chisquare

from solvers import Ising, MaxCut, anneal
from solvers.acceptance import ACCEPTANCES
from solvers.engine.rng import restart_seeds
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.schedules import SCHEDULES
from solvers.setting import Setting
from solvers.temperatures.pilot import Pilot

LAYOUTS = list(itertools.product((1, 64), (False, True)))
slow = pytest.mark.slow
# The largest weight, and the bytes of a field that it leads to.
WEIGHTS = [(1, 1), (None, 8), pytest.param(500, 2, marks=slow), pytest.param(10**6, 4, marks=slow)]


def outcome(problem, settings, seeds, trace_points=0):
    """Everything about the restarts but their times. The settings take turns."""
    resolved = [resolve(problem, Setting.parse(setting), {}) for setting in settings]
    which, traced = seeds % len(settings), np.full(len(seeds), trace_points > 0)
    runs = run(problem, resolved, which, seeds, traced, max(1, trace_points), keep_all=True)
    assert not runs.faults
    del runs.columns["seconds"], runs.columns["lanes"]
    return {**runs.columns, "solution": np.array(list(runs.solutions.values()))}


def energies(matrix, spins):
    fields = matrix.diagonal()
    return np.einsum("ri,ij,rj->r", spins, matrix - np.diag(fields), spins) + spins @ fields


@pytest.mark.parametrize(("largest", "field_bytes"), WEIGHTS)
@pytest.mark.parametrize("rule", ACCEPTANCES.members)
def test_layouts_agree_under_every_schedule(use_layout, random_matrix, largest, field_bytes, rule):
    matrix = random_matrix(150, largest, density=0.1)
    problem = Ising(matrix)
    assert problem.engine("flip", "fixed", 64).couplings.weights.itemsize == field_bytes
    shared = {"steps": 5003, "cool_every": 37, "cycles": 2, "acceptance": rule}
    scale = float(largest or 1)
    settings = [
        {"schedule": kind, "t0": t0 * scale, "t_final": 0.2 * scale, **shared}
        for kind in SCHEDULES.members
        if kind != "table"
        for t0 in (0.7, 4.0)
    ]
    results = []
    for layout in LAYOUTS:
        use_layout(*layout)
        results.append(outcome(problem, settings, np.arange(70)))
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
    pilot = Pilot(problem, "flip", "fixed", None, {})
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
    finals = outcome(problem, [setting], np.arange(count))["final"]
    observed = np.bincount(np.searchsorted(levels, finals - 1e-6), minlength=len(levels))
    assert chisquare(observed, count * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("lanes", [1, 64])
def test_extreme_temperatures(use_layout, random_matrix, lanes):
    use_layout(lanes)
    pilot = Pilot(Ising(random_matrix(40, 1, density=0.1)), "flip", "fixed", None, {})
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
