import os
import signal
import threading

import numpy as np
import pytest

from solvers import Queens, Tsp, anneal
from solvers.engine.rng import Rng, restart_seeds

TSP = Tsp.random(40, seed=1)


def test_stop_at_target_ends_on_the_very_move():
    full = anneal(TSP, steps=5000, trace_points=5000)
    target = full.best * 1.2
    first = int(np.argmax(full.trace["cost"] <= target))
    assert anneal(TSP, steps=5000, target=target).hit_step == first
    stopped = anneal(TSP, steps=5000, target=target, stop_at_target=True)
    assert (stopped.steps_done, stopped.hit_step, stopped.stop_reason) == (first, first, "target")
    assert stopped.gap < 0


def test_tolerance_widens_the_target():
    best = anneal(TSP, steps=5000).best
    assert anneal(TSP, steps=5000, target=best).gap == 0
    assert anneal(TSP, steps=5000, target=best).hit_step is not None
    assert anneal(TSP, steps=5000, target=best / 1.01).hit_step is None
    assert anneal(TSP, steps=5000, target=best / 1.01, tolerance=0.011).hit_step is not None


def test_patience_counts_from_the_last_best():
    result = anneal(TSP, steps=10**9, patience=777, acceptance="greedy")
    assert (result.steps_done - result.best_step, result.stop_reason) == (777, "patience")


def test_max_seconds_ends_an_endless_run():
    result = anneal(TSP, steps=10**14, max_seconds=0.02)
    assert result.stop_reason == "max_seconds" and result.steps_done > 0


def test_a_proven_bound_always_stops():
    result = anneal(Queens(30), steps=10**12, t0=0.2, schedule="constant")
    assert (result.best, result.stop_reason, result.steps_done) == (0, "bound", result.best_step)


@pytest.mark.parametrize("problem", [TSP, Queens(3000), Tsp.random(9000)])
def test_best_is_the_lowest_cost_ever_seen(problem):
    """The large ones save their best state by replaying moves."""
    t0 = 4 * anneal(problem, steps=1).t0
    result = anneal(problem, steps=60_000, trace_points=60_000, schedule="constant", t0=t0)
    assert result.best == pytest.approx(result.trace["cost"].min()) and result.best < result.final
    assert anneal(problem, start=result.solution, steps=1, trace_points=1).trace["cost"][0] == (
        pytest.approx(result.best)
    )


def test_ctrl_c_stops_compiled_code():
    anneal(TSP, steps=10)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        anneal(TSP, steps=10**14)


def test_the_generator_is_sfc64():
    reference = np.random.SFC64(5)
    rng = Rng(reference.state["state"]["state"].copy())
    with np.errstate(over="ignore"):
        assert [rng.bits() for _ in range(100)] == reference.random_raw(100).tolist()


def test_seeds_are_distinct_across_restarts_and_sweeps_and_survive_a_float():
    seeds = np.concatenate([restart_seeds(seed, np.arange(100_000)) for seed in (0, 1, 2)])
    assert len(np.unique(seeds.astype(float).astype(np.int64))) == len(seeds)


class Bits:
    """Real weights, whose sums round, and a start that is already the minimum of 0."""

    weights = tuple(np.random.default_rng(0).random(20).tolist())

    def start(self, rng):
        return [0] * 20

    def cost(self, bits):
        return sum(weight * bit for weight, bit in zip(self.weights, bits, strict=True))

    def propose(self, bits, rng):
        i = rng.randrange(20)
        return self.weights[i] * (1 - 2 * bits[i]), i

    def commit(self, bits, i):
        bits[i] ^= 1


def test_rounding_around_a_cost_of_zero_is_not_taken_for_a_wrong_delta():
    assert anneal(Bits(), steps=5000, t0=1, t_final=1e-6, restarts=4).costs.tolist() == [0] * 4
