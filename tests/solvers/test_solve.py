import itertools
import os
import signal
import sys
import time
from typing import NamedTuple

import dimod
import numpy as np
import psutil
import pytest

from solvers import Constrained, InputError, Ising, Queens, Tsp, anneal, compiled, solve

TSP = Tsp.random(200, seed=1)


class Heaps:
    numbers = (41, 29, 23, 17, 13, 11, 7, 5, 3, 1)

    def start(self, rng):
        return [1] * len(self.numbers), os.getpid()

    def cost(self, state):
        return abs(np.dot(state[0], self.numbers))

    def neighbour(self, state, rng):
        state[0][rng.randrange(len(self.numbers))] *= -1


def test_it_uses_the_time_and_reports():
    seen = []
    result = solve(TSP, 0.3, workers=2, callback=seen.append)
    assert result.seconds > 0.25 and result.stop_reason == "seconds"
    assert result.best == pytest.approx(TSP.evaluate(result.solution)) == result.costs.min()
    bests = [progress.best for progress in seen]
    assert bests == pytest.approx(sorted(bests, reverse=True)) and bests[-1] == result.best


def test_plain_python_runs_in_several_processes_and_leaves_none():
    before = psutil.Process().children()
    result = solve(Heaps(), 1.0, workers=3, t0=10, t_final=0.5)
    assert result.best == 0 and len({pid for _, pid in result.solutions}) == 3
    assert psutil.Process().children() == before


@pytest.mark.parametrize(
    ("fault", "error"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: os._exit(1), InputError)]
)
def test_a_failure_in_another_process_is_raised(fault, error):
    home = os.getpid()

    class Faulty(Heaps):
        def cost(self, state):
            return super().cost(state) if os.getpid() == home else fault()

    with pytest.raises(error):
        solve(Faulty(), 1.0, workers=2, t0=10, t_final=0.5)


def test_it_ends_at_a_target_a_bound_a_callback_or_ctrl_c():
    goal = 1.1 * anneal(TSP).best
    hit = solve(TSP, 1000, target=goal)
    assert hit.stop_reason == "target" and hit.best <= goal
    assert solve(Queens(30), 1000).stop_reason == "bound"
    assert solve(TSP, 1000, callback=lambda progress: True).stop_reason == "callback"

    def press(progress):
        if progress.fraction < 1 and progress.seconds > 0.2 and not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    pressed = []
    stopped = solve(TSP, 1000, callback=press)
    assert stopped.stop_reason == "interrupt" and stopped.best < goal
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_tuned_setting_keeps_its_curve():
    schedule = {"kind": "geometric", "alpha": 0.7}
    result = solve(TSP, 0.3, workers=1, t0=0.1, schedule=schedule, steps=1000, cool_every=100)
    assert result.steps_done > 1000 and result.t_final == pytest.approx(0.1 * 0.7**9)


@pytest.mark.slow
def test_restarts_of_a_sparse_model_are_merged():
    """Rings are independent, so each restart gets some wrong, and merging picks the right ones."""
    rings, length = 100, 30
    weights = np.random.default_rng(0).normal(size=(rings, length))
    pairs = {
        (ring * length + i, ring * length + (i + 1) % length): weights[ring, i]
        for ring, i in itertools.product(range(rings), range(length))
    }
    problem = Ising({}, pairs)
    solve(problem, 0.01, workers=1)
    result = solve(problem, 1.0, workers=1, t0=2, t_final=0.3)
    assert result.best == pytest.approx(problem.evaluate(result.solution))
    frustrated = np.prod(np.sign(weights), axis=1) < 0
    lowest = -abs(weights).sum() + 2 * abs(weights).min(axis=1)[frustrated].sum()
    assert lowest - 1e-6 <= result.best < result.costs.min()


@pytest.mark.slow
@pytest.mark.parametrize("run", [lambda *a, **k: anneal(*a, restarts=8, **k), solve])
def test_an_infeasible_solution_never_wins(run):
    model = dimod.generators.random_knapsack(12, seed=1)
    feasible = dimod.ExactCQMSolver().sample_cqm(model).filter(lambda row: row.is_feasible)
    problem, limit = Constrained(model), [0.2] * (run is solve)
    result = run(problem, *limit)
    assert result.feasible and model.check_feasible(result.solution)
    assert feasible.first.energy <= result.best == model.objective.energy(result.solution)
    with pytest.warns(UserWarning, match="no restart found a feasible solution"):
        assert not run(problem, *limit, params={"penalty": 1e-6}).feasible


def test_a_feasible_start_is_not_given_up_for_a_lower_cost():
    a, b, c = dimod.Binaries("abc")
    model = dimod.ConstrainedQuadraticModel()
    model.set_objective(-a - 2 * b - 3 * c)
    model.add_constraint(a + b + c == 1)
    start = {"a": 0, "b": 1, "c": 0}
    with pytest.warns(UserWarning, match="no restart found a feasible solution"):
        kept = solve(model, 0.05, start=start, params={"penalty": 0.01})
    assert (kept.feasible, kept.best, kept.solution) == (True, -2, start)
    assert solve(model, 0.05, start=start).best == -3


def test_a_pilot_that_takes_all_the_time_still_leaves_an_anneal():
    def tardy(pilot):
        time.sleep(0.35)
        return 0.05

    assert solve(TSP, 0.3, workers=1, t0=tardy).best < 2 * anneal(TSP).best


@pytest.mark.slow
def test_a_round_is_made_even_if_little_of_it_is_annealing():
    class Wordy(Heaps):
        def solution(self, state):
            time.sleep(0.6)
            return state

    assert len(solve(Wordy(), 1.75, workers=1, t0=10, t_final=0.5).costs) == 2


@pytest.mark.slow
def test_a_large_problem_that_gives_no_size_gets_one_long_restart():
    @compiled
    class Switches(NamedTuple):
        count: int

        def start(self, rng):
            return np.ones(self.count)

        def cost(self, bits):
            return bits.sum()

        def propose(self, bits, rng):
            place = rng.randrange(len(bits))
            return 1 - 2 * bits[place], place

        def commit(self, bits, place):
            bits[place] = 1 - bits[place]

    small, large = (solve(Switches(n), 0.5, workers=1, t0=1, t_final=0.1) for n in (5, 5000))
    assert len(small.costs) > len(large.costs) == 2  # with the trial


def test_a_solution_from_another_process_is_of_the_users_own_class(monkeypatch):
    script = sys.modules["__main__"]
    plan = type("Plan", (), {"__module__": "__main__"})
    monkeypatch.setattr(script, "Plan", plan, raising=False)

    class Planned(Heaps):
        def solution(self, state):
            return script.Plan()

    result = solve(Planned(), 0.4, workers=2, t0=10, t_final=0.5)
    assert set(map(type, result.solutions)) == {plan}


def test_a_trial_that_finds_no_finite_cost_is_not_the_end():
    class Narrow(Heaps):
        starts = 0

        def start(self, rng):
            Narrow.starts += 1
            return super().start(rng)

        def cost(self, state):
            return super().cost(state) if Narrow.starts > 1 else np.inf

    assert solve(Narrow(), 0.3, workers=1, t0=10, t_final=0.5).best < np.inf
    Narrow.starts = -(10**9)
    with pytest.raises(InputError, match="infinite at every state"):
        solve(Narrow(), 0.05, workers=1, t0=10, t_final=0.5)
