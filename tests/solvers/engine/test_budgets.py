"""Clocks here are simulated, or only CPU time is asked about, so load makes no difference."""

import time

import numpy as np
import pytest

from solvers import Queens, Tsp, anneal
from solvers.engine import overseer
from solvers.engine.stopwatch import Times

TSP = Tsp.random(300, seed=1)
ENDS = {"t0": 0.05, "t_final": 0.002}


class Ticking:
    """Each move takes a millisecond of the clock that the overseer sees."""

    def __init__(self, monkeypatch):
        self.ticks, self.temperatures = [0], []
        monkeypatch.setattr(overseer, "times", lambda: Times(*[self.ticks[0] / 1000] * 2, 0.0))
        monkeypatch.setattr(overseer, "_LONGEST_INTERVAL", 0.0)
        monkeypatch.setattr(overseer.Overseer, "_set_limits", self.set_limits)

    @staticmethod
    def set_limits(one, moment):
        one._begun, one._wall_limit, one._cpu_limit = (
            moment,
            one._budget.max_seconds,
            one._budget.duration,
        )

    def start(self, rng):
        return 0.0

    def cost(self, x):
        return abs(x)

    def neighbour(self, x, rng):
        self.ticks[0] += 1
        return x + rng.uniform(-1, 1)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"duration": 0.5}, "duration"), ({"max_seconds": 0.5, "steps": 10**9}, "max_seconds")],
)
def test_a_clock_runs_through_the_whole_schedule(monkeypatch, limit, reason):
    result = anneal(Ticking(monkeypatch), t0=10, t_final=0.001, trace_points=10, **limit)
    assert (result.steps_done, result.stop_reason) == (pytest.approx(500, abs=2), reason)
    steps, temperatures = result.trace["step"], result.trace["temperature"]
    assert temperatures == pytest.approx(10 * 1e-4 ** (steps / 500), rel=0.15)
    assert result.t_final == pytest.approx(0.001)


def test_a_cap_that_is_not_reached_changes_nothing():
    free, capped = (anneal(TSP, steps=50_000, **ENDS, **cap) for cap in ({}, {"max_seconds": 1e4}))
    assert (capped.best, capped.accepted, capped.stop_reason) == (free.best, free.accepted, "steps")


@pytest.mark.parametrize(
    "setting", [{}, {"cycles": 3}, {"cool_every": 100}, {"schedule": "linear", "restarts": 2}]
)
def test_duration_is_cpu_time_and_as_good_as_its_steps(setting):
    anneal(TSP, steps=10)
    before = time.thread_time()
    result = anneal(TSP, duration=0.1, **ENDS, **setting)
    assert time.thread_time() - before == pytest.approx(0.1 * len(result.costs), rel=0.25)
    assert result.t_final == pytest.approx(ENDS["t_final"], rel=0.5)
    assert result.best < 1.05 * anneal(TSP, steps=result.steps_done, **ENDS, **setting).best


def test_max_seconds_alone_is_the_budget():
    assert anneal(Tsp.random(10), max_seconds=0.1).stop_reason == "max_seconds"


def test_a_stall_still_ends_at_the_last_temperature():
    def stall(progress):
        time.sleep(0.25 * (progress.fraction < 1))

    result = anneal(TSP, steps=10**12, max_seconds=0.2, callback=stall, **ENDS)
    assert result.t_final == pytest.approx(ENDS["t_final"])


def test_patience_waits_for_a_cold_walk():
    setting = {"steps": 10**6, "t0": 1.0, "schedule": {"kind": "geometric", "alpha": 0.8}}
    whole, patient = anneal(TSP, **setting), anneal(TSP, patience=2000, **setting)
    assert patient.stop_reason == "patience" and patient.steps_done < whole.steps_done / 2
    assert patient.best < 1.01 * whole.best
    assert patient.t_final == pytest.approx(0.8 ** ((patient.steps_done - 1) // 10_000))


def test_patience_counts_at_once_where_nothing_cools():
    result = anneal(TSP, steps=10**9, patience=500, schedule="constant", t0=1.0)
    assert (result.steps_done - result.best_step, result.stop_reason) == (500, "patience")


def test_the_last_cycle_is_whole():
    result = anneal(TSP, steps=10_000, cycles=300, trace_points=10_000, **ENDS)
    temperatures = result.trace["temperature"]
    assert temperatures[-33:] == pytest.approx(np.geomspace(*ENDS.values(), 33))
    assert np.count_nonzero(temperatures[1:] == ENDS["t0"]) >= 300


def test_an_early_stop_gives_the_temperature_that_it_reached():
    result = anneal(Queens(30), steps=10**5, t0=1, t_final=1e-4, cool_every=1)
    assert result.stop_reason == "bound"
    assert result.t_final == pytest.approx(1e-4 ** ((result.steps_done - 1) / (10**5 - 1)))


def test_a_callback_ends_the_run_cold():
    seen = []
    result = anneal(TSP, steps=10**13, restarts=3, callback=lambda p: not seen.append(p), **ENDS)
    assert (result.stop_reason, len(result.costs)) == ("callback", 1)
    assert result.t_final == pytest.approx(ENDS["t_final"])
    assert seen[0].best > seen[-1].best == result.best and seen[-1].fraction == 1


@pytest.mark.parametrize("budget", [{}, {"steps": 10**5}])
def test_slow_moves_get_no_long_pilot(budget):
    class Slow:
        calls = [0]  # noqa: RUF012

        def start(self, rng):
            return 50.0

        def cost(self, x):
            time.sleep(0.002)
            self.calls[0] += 1
            return abs(x)

        def neighbour(self, x, rng):
            return x + rng.uniform(-1, 1)

    assert anneal(Slow(), max_seconds=0.2, **budget).best <= 50
    assert Slow.calls[0] < 110


def test_a_target_that_random_starts_beat_gets_a_warning(recwarn):
    anneal(TSP, steps=1000, target=13.0)
    assert not recwarn
    with pytest.warns(UserWarning, match="Random starts already beat the target"):
        anneal(TSP, steps=1000, target=1300.0)
