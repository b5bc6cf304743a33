"""What must hold for every problem, schedule, T0 method and acceptance rule."""

import numpy as np
import pytest

import solvers
from solvers import anneal
from solvers.acceptance import ACCEPTANCES
from solvers.schedules import SCHEDULES
from solvers.temperatures import METHODS
from tests.solvers import truth

_random = np.random.default_rng(0)
POINTS = _random.random((30, 2))
WEIGHTS = np.triu(_random.integers(-4, 5, (24, 24)), 1)
FLOWS, DISTANCES = _random.integers(0, 9, (2, 9, 9))

PROBLEMS = {
    "tsp": (lambda: solvers.Tsp(POINTS), lambda tour: truth.tour_length(POINTS, tour)),
    "queens": (lambda: solvers.Queens(60), truth.attacking_pairs),
    "function": (lambda: solvers.Benchmark("rastrigin", 4), truth.FUNCTIONS["rastrigin"]),
    "maxcut": (
        lambda: solvers.MaxCut(WEIGHTS + WEIGHTS.T),
        lambda side: (WEIGHTS * (side[:, None] != side)).sum(),
    ),
    "qubo": (lambda: solvers.Qubo(WEIGHTS), lambda x: x @ WEIGHTS @ x),
    "qap": (
        lambda: solvers.Qap(FLOWS, DISTANCES),
        lambda p: (FLOWS * DISTANCES[np.ix_(p, p)]).sum(),
    ),
}
ESTIMATED = [m.kind for m in METHODS if m.kind != "fixed" and not m.sets_move_size]


@pytest.fixture(params=PROBLEMS, scope="module")
def case(request):
    make, evaluate = PROBLEMS[request.param]
    return make(), evaluate


def check(case, **setting):
    problem, evaluate = case
    result = anneal(problem, steps=3000, restarts=3, trace_points=20, **setting)
    assert [evaluate(s) for s in result.solutions] == pytest.approx(result.costs, abs=1e-9)
    assert problem.sign * result.best <= problem.sign * result.final
    assert np.all(np.diff(problem.sign * result.trace["best"]) <= 0)
    assert result.trace["best"][-1] == pytest.approx(result.best, abs=1e-9)
    assert 0 <= result.best_step <= result.steps_done <= 3000
    assert 0 <= result.t_final < np.inf and 0 < result.t0 < np.inf
    untraced = anneal(problem, steps=3000, restarts=3, **setting)
    assert (untraced.costs == result.costs).all() and untraced.accepted == result.accepted
    return result


@pytest.mark.parametrize("t0", [*ESTIMATED, 2.5])
@pytest.mark.parametrize("schedule", [kind for kind in SCHEDULES.members if kind != "table"])
def test_every_schedule_with_every_method(case, schedule, t0):
    result = check(case, schedule=schedule, t0=t0)
    assert result.pilot_steps > 0 or t0 in (2.5, "auto")  # some problems know their range


@pytest.mark.parametrize("acceptance", ACCEPTANCES.members)
@pytest.mark.parametrize(("cool_every", "cycles"), [(1, 1), (7, 3), (5000, 1)])
def test_every_rule_with_any_levels(case, acceptance, cool_every, cycles):
    check(case, acceptance=acceptance, cool_every=cool_every, cycles=cycles)


def test_every_move_and_scale(case):
    for move, scales in case[0].moves.items():
        for scale in scales:
            check(case, move=move, move_scale=scale)


def test_a_restart_can_be_repeated_from_its_own_seed(case):
    together = anneal(case[0], steps=500, restarts=6, seed=3)
    alone = anneal(case[0], steps=500, seed=together.seed)
    assert (alone.best, alone.final) == (together.best, together.final)
    assert np.array_equal(alone.solution, together.solution)


def test_a_start_is_returned_if_nothing_beats_it(case):
    problem = case[0]
    good = anneal(problem, steps=200_000, restarts=4)
    melted = anneal(problem, start=good.solution, steps=50, t0=1e9, schedule="constant")
    assert melted.best == good.best and melted.best_step == 0
    assert np.array_equal(melted.solution, good.solution)


def test_every_setting_starts_restart_r_from_the_same_state(case):
    settings = ({"t0": 1.0}, {"t0": "johnson", "schedule": "linear", "acceptance": "glauber"})
    one, other = (anneal(case[0], steps=10, trace_points=1, seed=9, **s) for s in settings)
    assert one.trace["cost"][0] == other.trace["cost"][0]
