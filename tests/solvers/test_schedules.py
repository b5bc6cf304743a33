import numpy as np
import pytest

from solvers import InputError, Tsp, anneal

TSP = Tsp.random(40, seed=1)
K = np.arange(50)


def temperatures(schedule, cool_every=10, levels=50, **setting):
    steps = cool_every * levels
    result = anneal(
        TSP, schedule=schedule, steps=steps, cool_every=cool_every, trace_points=levels, **setting
    )
    assert result.t_final == pytest.approx(result.trace["temperature"][-1])
    return result.trace["temperature"][1:]


@pytest.mark.parametrize("cool_every", [1, 10, 300])
@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ({"kind": "linear", "alpha": 0.1}, np.maximum(3 - 0.1 * K, 0)),
        ({"kind": "geometric", "alpha": 0.9}, 3 * 0.9**K),
        ({"kind": "lundy-mees", "beta": 0.2}, 3 / (1 + 0.6 * K)),
        ("fast", 3 / (1 + K)),
        ("logarithmic", 3 * np.log(2) / np.log(K + 2)),
        ("constant", 3 + 0 * K),
    ],
)
def test_levels_follow_the_formula(schedule, expected, cool_every):
    assert temperatures(schedule, cool_every, t0=3) == pytest.approx(expected)


@pytest.mark.parametrize("schedule", ["linear", "geometric", "lundy-mees"])
def test_a_derived_rate_ends_at_t_final(schedule):
    assert temperatures(schedule, t0=3, t_final=0.02)[[0, -1]] == pytest.approx([3, 0.02])


def test_a_short_last_level_counts():
    result = anneal(TSP, steps=25, cool_every=10, t0=4, t_final=1, trace_points=25)
    assert result.trace["temperature"][1:] == pytest.approx([4] * 10 + [2] * 10 + [1] * 5)


def test_cycles_reheat():
    cycled = temperatures("geometric", levels=12, t0=8, t_final=1, cycles=3)
    assert cycled == pytest.approx([8, 4, 2, 1] * 3)


@pytest.mark.parametrize(
    "schedule", [{"kind": "geometric", "alpha": 0.5}, {"kind": "linear", "alpha": 0.01}]
)
def test_cooling_to_zero_takes_no_uphill_move(schedule):
    trace = anneal(TSP, schedule=schedule, t0=1, steps=2000, cool_every=1, trace_points=2000).trace
    frozen = trace["temperature"][1:] == 0
    assert frozen.sum() > 500 and np.diff(trace["cost"])[frozen].max() <= 0


@pytest.mark.parametrize("t0", [1e-3, "auto", 10.0])
@pytest.mark.parametrize("cool_every", [1, None])
def test_lam_follows_its_acceptance_curve(t0, cool_every):
    setting = {"schedule": "lam", "t0": t0, "cool_every": cool_every, "move": "reverse"}
    rates = anneal(TSP, steps=400_000, trace_points=20, **setting).trace["acceptance_rate"][1:]
    assert rates[6:13] == pytest.approx(0.44, abs=0.04)
    assert rates[16] == pytest.approx(0.44 * 440 ** (-0.175 / 0.35), rel=0.6)


def test_an_automatic_t_final_stays_below_t0():
    result = anneal(TSP, t0=1e-7, steps=1000)
    assert 0 < result.t_final < result.t0 == 1e-7


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"schedule": {"kind": "geometric", "alpha": 1.05}}, "alpha is 1.05.*less than 1"),
        ({"schedule": "geometrik"}, "Did you mean 'geometric'"),
        ({"schedule": {"kind": "fast", "alpha": 0.5}}, "unknown key 'alpha'"),
        ({"schedule": "fast", "t_final": 1}, "t_final has no effect"),
        ({"t0": 1, "t_final": 2}, "must not be above"),
        ({"t0": -1}, "greater than 0"),
        ({"t0": float("nan")}, "finite"),
        ({"steps": 0}, "steps is 0"),
        ({"steps": True}, "not true or false"),
        ({"restarts": -2}, "restarts is -2"),
        ({"stesp": 5}, "Did you mean 'steps'"),
        ({"move": "row"}, "unknown tsp move"),
        ({"move_scale": "adaptive"}, "fixed or temperature"),
        ({"t0": "state-variation"}, "continuous problem"),
        ({"stop_at_target": True}, "needs the problem to have a target"),
        ({"start": [0, 1]}, "must list 40 cities"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(InputError, match=message):
        anneal(TSP, **setting)


@pytest.mark.parametrize("cycles", [1, 7, 100, 500])
def test_every_cycle_cools_by_default(cycles):
    result = anneal(TSP, steps=100_000, t0=1, t_final=0.001, cycles=cycles)
    assert result.t_final == pytest.approx(0.001)


def test_a_name_that_is_close_to_none_gets_no_suggestion():
    with pytest.raises(InputError, match=r"'annealer'\. Choose from"):
        anneal(TSP, annealer=1)
