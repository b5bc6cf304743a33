import math
import random
import signal
from typing import NamedTuple

import numpy as np
import pytest

from solvers import Function, Queens, check, compiled


class Sound:
    def start(self, rng):
        return [[rng.randrange(9)] for _ in range(4)]

    def cost(self, state):
        return sum(row[0] ** 2 for row in state)

    def propose(self, state, rng):
        i, value = rng.randrange(4), rng.randrange(9)
        return value**2 - state[i][0] ** 2, (i, value)

    def commit(self, state, move):
        state[move[0]][0] = move[1]


class NewCost(Sound):
    def propose(self, state, rng):
        delta, move = super().propose(state, rng)
        return self.cost(state) + delta, move


class RarelyWrong(Sound):
    def propose(self, state, rng):
        delta, move = super().propose(state, rng)
        return delta + 0.01 * (move == (3, 8)), move


class Eager(Sound):
    def propose(self, state, rng):
        delta, move = super().propose(state, rng)
        self.commit(state, move)
        return delta, move


class ShallowCopy(Sound):
    def copy(self, state):
        return state[:]


class Idle(Sound):
    def propose(self, state, rng):
        return 0, (0, state[0][0])


class Unseeded(Sound):
    def propose(self, state, rng):
        return super().propose(state, random.Random())


class Noisy(Sound):
    def cost(self, state):
        return super().cost(state) + random.random()


class Raising(Sound):
    def commit(self, state, move):
        raise KeyError("oops")


@compiled
class OffTheEnd(NamedTuple):
    def start(self, rng):
        return np.zeros(3)

    def cost(self, state):
        return state.sum()

    def neighbour(self, state, rng):
        state[rng.randrange(4)] += 1


@pytest.mark.parametrize(
    ("problem", "kind", "text"),
    [
        (NewCost(), "wrong delta", "returned the new cost"),
        (RarelyWrong(), "wrong delta", "move: (3, 8)"),
        (Eager(), "aliased state", "propose changed the state"),
        (ShallowCopy(), "aliased state", "copy after"),
        (Idle(), "idle move", "moves change nothing"),
        (Unseeded(), "unseeded randomness", "second time"),
        (Noisy(), "unseeded randomness", "from call to call"),
        (Raising(), "error", 'raise KeyError("oops")'),
        (OffTheEnd(), "error", "IndexError"),
        (Function(lambda x: x[0] if x[0] > 0 else math.nan, [(-1, 1)]), "non-finite cost", "[-0."),
    ],
)
def test_each_mistake_is_found_with_an_example(problem, kind, text):
    (fault,) = check(problem)
    assert fault.kind == kind and fault.is_fatal and text in str(fault)


def test_sound_problems_pass():
    assert check(Sound()) == check(Queens(8)) == []
    (fault,) = check(Function(lambda x: x[0] if x[0] > 0 else math.inf, [(-1, 1)]))
    assert not fault.is_fatal


def test_a_slice_of_nested_lists_is_an_aliased_state():
    class Sliced(pytest.importorskip("simanneal").Annealer):
        copy_strategy = "slice"

        def move(self):
            self.state[0][0] += 1

        def energy(self):
            return self.state[0][0]

    handler = signal.getsignal(signal.SIGINT)
    assert [fault.kind for fault in check(Sliced([[0]]))] == ["aliased state"]
    signal.signal(signal.SIGINT, handler)
