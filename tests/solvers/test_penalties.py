"""`auto` on users' problems whose costs have several scales."""

from itertools import compress

import numpy as np
import pytest

from solvers import anneal


class Loading:
    """Give each of 30 jobs to one of three machines, at a price, and overload none."""

    def __init__(self, penalty, capacity):
        rng = np.random.default_rng(1)
        self.prices, self.loads = (rng.integers(5, 25, (30, 3)).tolist() for _ in range(2))
        self.penalty, self.capacity = penalty, capacity

    def start(self, rng):
        return [rng.randrange(3) for _ in self.prices]

    def cost(self, machines):
        totals, price = [0, 0, 0], 0
        for job, machine in enumerate(machines):
            totals[machine] += self.loads[job][machine]
            price += self.prices[job][machine]
        return price + self.penalty * sum(max(0, total - self.capacity) for total in totals)

    def neighbour(self, machines, rng):
        machines[rng.randrange(30)] = rng.randrange(3)


class Switches:
    """A hundred light switches, and a heavy pair that may be stuck in the worse of two minima."""

    def __init__(self, trap):
        self.pair = {(0, 0): 0, (1, 1): trap, (0, 1): 1e5, (1, 0): 1e5}

    def start(self, rng):
        return [rng.randrange(2) for _ in range(102)]

    def cost(self, bits):
        return self.pair[bits[0], bits[1]] + sum(bits[2:])

    def neighbour(self, bits, rng):
        bits[rng.randrange(102)] ^= 1


@pytest.mark.parametrize("capacity", [105, 125, 145])
@pytest.mark.parametrize("penalty", [1e3, 1e6, 1e10])
def test_the_range_spans_both_the_penalty_and_the_prices(penalty, capacity):
    result = anneal(Loading(penalty, capacity), steps=20_000)
    assert result.t_final < 3
    assert result.t0 > penalty / 4 or result.best < 1000


def test_a_heavy_trap_is_heated():
    barrier = 1e5 - 6e4
    assert barrier / 4 < anneal(Switches(trap=6e4), steps=30_000).t0 < 4 * barrier


def test_a_heavy_pair_without_a_trap_leaves_the_range_to_the_rest():
    assert anneal(Switches(trap=0), steps=30_000).t0 < 10


class SlackKnapsack:
    """Items, then the bits of a slack: the top one is far heavier than any item."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.values, weights = rng.integers(1, 100, 30).tolist(), rng.integers(1, 50, 30).tolist()
        self.capacity = sum(weights) // 2
        self.weights = weights + [2**k for k in range(self.capacity.bit_length())]

    def start(self, rng):
        return [rng.randrange(2) for _ in self.weights]

    def cost(self, bits):
        excess = sum(compress(self.weights, bits)) - self.capacity
        return 100 * excess**2 - sum(compress(self.values, bits))

    def neighbour(self, bits, rng):
        bits[rng.randrange(len(bits))] ^= 1

    def optimum(self):
        best = np.zeros(self.capacity + 1)
        for value, weight in zip(self.values, self.weights, strict=False):
            best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
        return best[-1]


@pytest.mark.parametrize("seed", [11, 12])
def test_the_top_bit_of_a_slack_is_heated(seed):
    problem = SlackKnapsack(seed)
    assert -anneal(problem, steps=20_000, restarts=4).costs.mean() > 0.78 * problem.optimum()


def test_an_empty_knapsack_as_the_start_does_not_keep_the_run_cold():
    problem = SlackKnapsack(11)
    slack = [problem.capacity >> k & 1 for k in range(problem.capacity.bit_length())]
    result = anneal(problem, steps=20_000, restarts=2, start=[0] * 30 + slack)
    assert -result.best > 0.75 * problem.optimum()


def test_rounding_is_no_climb():
    class Noisy:
        """Whole steps up and down, and a move that changes only the cost's last digit."""

        def start(self, rng):
            return [50, 0]

        def cost(self, state):
            return 1000 + abs(state[0]) + 2e-13 * state[1]

        def neighbour(self, state, rng):
            if rng.random() < 0.5:
                state[1] ^= 1
            else:
                state[0] += rng.choice([-1, 1])

    result = anneal(Noisy(), steps=10**5, t0=0.01, t_final=0.001, patience=100)
    assert result.stop_reason == "patience" and result.steps_done < 50_000
