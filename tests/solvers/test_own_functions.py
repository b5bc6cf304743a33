"""Schedules, temperature rules and acceptance rules of the user's, through `anneal`."""

import math
import tracemalloc
from fractions import Fraction
from functools import partial

import numba
import numpy as np
import pytest

from solvers import InputError, Tsp, anneal
from solvers.problems.adapters import as_problem
from solvers.schedules import Lam
from tests.solvers.golden.cases import ENGINES

TSP = Tsp.random(40, seed=1)
ENDS = {"t0": 3.0, "t_final": 0.02}


def cosine(progress, t0, t_final, power=1):
    return t_final + (t0 - t_final) * np.cos(np.pi / 2 * progress) ** power


def geometric(progress, t0, t_final):
    return t0 * (t_final / t0) ** progress


def johnson(pilot, acceptance=0.8):
    return -pilot.deltas[pilot.deltas > 0].mean() / math.log(acceptance)


def white(pilot):
    return pilot.costs.std(ddof=1)


def metropolis(temperature, u):
    return -temperature * math.log(u)


def lam(progress, t0, t_final, temperature, acceptance_rate, window):
    return LAM(progress, t0, t_final, temperature, acceptance_rate, window)


LAM = numba.njit(Lam.react)


def temperatures(levels=50, cool_every=10, **setting):
    steps = levels * cool_every
    result = anneal(TSP, steps=steps, cool_every=cool_every, trace_points=levels, **setting)
    assert result.t_final == result.trace["temperature"][-1]
    return result.trace["temperature"][1:]


@pytest.mark.parametrize(("levels", "cool_every"), [(50, 10), (50, 300), (40_000, 1)])
def test_traced_temperatures_are_the_formulas(levels, cool_every):
    traced = temperatures(levels, cool_every, schedule={"object": cosine, "power": 2}, **ENDS)
    assert traced == pytest.approx(cosine(np.linspace(0, 1, levels), **ENDS, power=2), rel=1e-12)


def test_each_restart_and_cycle_reads_a_long_schedule_from_its_start():
    setting = {"steps": 80_000, "cool_every": 1, "cycles": 2, "restarts": 3, **ENDS}
    own, built_in = (anneal(TSP, schedule=one, **setting) for one in (geometric, "geometric"))
    assert own.costs.tolist() == built_in.costs.tolist() and own.accepted == built_in.accepted


def test_a_billion_levels_take_no_memory():
    setting = {"schedule": cosine, "cool_every": 1, "target": 16, "stop_at_target": True, **ENDS}
    anneal(TSP, steps=10, schedule=cosine, **ENDS)
    tracemalloc.start()
    result = anneal(TSP, steps=10**9, **setting)
    assert result.stop_reason == "target"
    assert tracemalloc.get_traced_memory()[1] < 5e6
    tracemalloc.stop()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("key", "own"),
    [("schedule", geometric), ("schedule", lam), ("t0", johnson), ("acceptance", metropolis)],
    ids=lambda part: getattr(part, "__name__", part),
)
def test_a_copy_of_a_built_in_gives_its_results(engine, key, own):
    problem = as_problem(ENGINES[engine][0]())
    setting = {"steps": 1500, "restarts": 20 if engine == "spins" else 2, "t0": 2.0}
    setting |= {} if own is lam else {"t_final": 0.01}
    theirs, ours = (anneal(problem, **setting | {key: one}) for one in (own, own.__name__))
    assert theirs.costs == pytest.approx(ours.costs, rel=1e-6, abs=1e-9)
    assert (theirs.t0, theirs.t_final) == pytest.approx((ours.t0, ours.t_final))


def test_a_rule_sees_the_costs_of_random_states():
    own, built_in = (anneal(TSP, steps=100, t0=rule).t0 for rule in (white, "white"))
    assert own == pytest.approx(built_in)


def test_an_acceptance_rule_may_be_laxer_than_any_built_in_and_take_parameters():
    def within(temperature, u, *, slack, times=1, on=True, way="up", unused=None):
        return slack * times if on and way == "up" else 0.0

    def largest_rise(**parameters):
        setting = {"acceptance": {"object": within, **parameters}, "t0": 1e-6, "t_final": 1e-7}
        return np.diff(anneal(TSP, steps=3000, trace_points=3000, **setting).trace["cost"]).max()

    assert 0.19 < largest_rise(slack=0.1, times=2) <= 0.2 + 1e-12
    assert largest_rise(slack=0.1, on=False) == largest_rise(slack=0.1, way="down") == 0


def test_an_edited_rule_is_compiled_anew():
    def rule_with(limit):
        return lambda temperature, u: limit

    taken = [anneal(TSP, steps=500, acceptance=rule_with(x), **ENDS).accepted for x in (0.0, 9.0)]
    assert taken[0] < 200 < taken[1]


def test_an_adaptive_schedule_follows_the_acceptance_rate():
    def steady(progress, t0, t_final, temperature, acceptance_rate, aim):
        return temperature * math.exp(aim - acceptance_rate)

    schedule = {"object": steady, "aim": 0.3}
    result = anneal(TSP, steps=200_000, trace_points=10, schedule=schedule, move="reverse", **ENDS)
    assert result.trace["acceptance_rate"][5:] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("steps", [300, 1000, 3001])
def test_a_table_holds_each_temperature_for_an_equal_share(steps):
    schedule = {"kind": "table", "temperatures": [2.0, 1.0, 0.0]}
    result = anneal(TSP, schedule=schedule, steps=steps, trace_points=steps)
    values, counts = np.unique(result.trace["temperature"][1:], return_counts=True)
    assert values.tolist() == [0, 1, 2] and counts == pytest.approx(steps / 3, rel=0.01)
    assert (result.t0, result.t_final, result.pilot_steps) == (2, 0, 0)


def fails_late(temperature, u):
    if 0.41 < u < 0.42:
        raise ValueError("unlucky")
    return 0.0


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"schedule": lambda k: 1.0}, r"cannot be called as lambda\(progress, t0, t_final\)"),
        ({"schedule": {"object": cosine, "powr": 2}}, "Did you mean 'power'"),
        ({"schedule": lambda p, t0, t_final: t0 - 4 * p}, "temperature -0.03.* not negative"),
        ({"schedule": lambda p, t0, t_final: np.log(p - 1)}, "temperature nan at progress=0"),
        ({"schedule": lambda p, t0, t_final: t0 / p}, "temperature inf"),
        ({"schedule": lambda p, t0, t_final: None}, "must return a temperature for each"),
        ({"schedule": lambda p, t0, t_final: math.cos(p)}, "progress is an array"),
        ({"schedule": lambda p, t0, t_final: np.linspace(t0, 1, len(p))}, "a part at a time"),
        ({"schedule": lambda p, t0, t_final, acceptance_rate: -p}, "gave -0.01 at progress=0.01"),
        ({"t0": lambda pilot: -1.0}, "gave -1, but it must give a temperature above 0"),
        ({"t0": lambda pilot: pilot.delta}, "AttributeError.*delta"),
        ({"t0": lambda pilot: pilot.deltas}, "must give a temperature"),
        ({"acceptance": lambda t: t}, "cannot be called as"),
        ({"acceptance": lambda t, u: math.sqrt(u - 0.5)}, "gave nan at temperature=3"),
        ({"acceptance": lambda t, u: Fraction(u) * t}, "numba cannot compile"),
        ({"acceptance": lambda t, u: u < 0.5}, "returns bool, but it must return one number"),
        ({"acceptance": fails_late}, "raised an error.* u=0.41"),
        ({"schedule": "missing.py:cosine"}, "there is no file"),
        ({"schedule": {"kind": "table", "temperatures": [1, -1]}}, "temperatures is -1"),
        ({"schedule": {"kind": "table", "temperatures": [1]}}, "t0 has no effect"),
    ],
)
def test_a_mistake_is_one_clear_error(setting, message):
    with pytest.raises(InputError, match=message):
        anneal(TSP, steps=2000, **ENDS | setting)


def probability(delta, T):
    return math.exp(-delta / T)


def reordered(t0, t_final, progress):
    return t0 + 0 * progress


def open_ended(temperature, u, **parameters):
    return temperature


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"acceptance": probability}, "its T would get u"),
        ({"schedule": reordered}, "its t0 would get progress"),
        ({"acceptance": open_ended}, "must name each of its parameters"),
    ],
)
def test_parameters_that_would_get_something_else_are_refused(setting, message):
    with pytest.raises(InputError, match=message):
        anneal(TSP, steps=100, **setting)


def test_a_partial_is_its_function_with_those_parameters():
    def scaled(temperature, u, by=1.0):
        return -by * temperature * math.log(u)

    found, wanted = (
        anneal(TSP, steps=2000, acceptance=rule, **ENDS)
        for rule in (partial(scaled, by=np.float64(3)), {"object": scaled, "by": 3.0})
    )
    assert found.best == wanted.best != anneal(TSP, steps=2000, **ENDS).best
