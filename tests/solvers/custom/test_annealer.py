import collections
import itertools
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from solvers import InputError, anneal
from solvers.engine.rng import restart_seeds
from solvers.problems.custom import PythonSource

Annealer = pytest.importorskip("simanneal").Annealer
TABLE = np.random.default_rng(0).integers(1, 50, (6, 6)).tolist()


def total(order):
    return sum(TABLE[place][item] for place, item in enumerate(order))


LEAST = min(map(total, itertools.permutations(range(6))))


@pytest.fixture(autouse=True)
def _keep_ctrl_c():
    handler = signal.getsignal(signal.SIGINT)
    yield
    signal.signal(signal.SIGINT, handler)


class Assignment(Annealer):
    steps = 1500

    def __init__(self, state=None, strategy="deepcopy"):
        self.copy_strategy = strategy
        super().__init__(list(range(6)) if state is None else state)

    def move(self):
        i, j = random.randrange(6), np.random.randint(6)
        self.state[i], self.state[j] = self.state[j], self.state[i]

    def energy(self):
        return total(self.state)


class WithDelta(Assignment):
    def move(self):
        before = self.energy()
        super().move()
        return self.energy() - before


class Rebinding(Assignment):
    def move(self):
        self.state = random.sample(self.state, 6)


class OwnCopy(Assignment):
    def copy_state(self, state):
        return list(state)


@pytest.mark.parametrize(
    "make",
    [
        Assignment,
        WithDelta,
        Rebinding,
        lambda: OwnCopy(strategy="unknown"),
        lambda: Assignment(strategy="slice"),
        lambda: Assignment(strategy="method"),
        lambda: Assignment(np.arange(6), "slice"),
    ],
)
def test_existing_classes_run_unchanged(make):
    annealer = make()
    result = anneal(annealer, restarts=3)
    assert result.best == LEAST and result.steps_done == 1500
    assert list(map(total, result.solutions)) == list(result.costs)
    assert list(annealer.state) == list(range(6))


def test_a_move_that_returns_the_new_cost_is_named():
    class Confused(Assignment):
        def move(self):
            super().move()
            return self.energy()

    with pytest.raises(InputError, match="is the new cost"):
        anneal(Confused(), t0=0.01, t_final=0.01)


def test_own_attributes_and_a_private_generator_start_afresh_in_each_restart():
    class Private(Annealer):
        def __init__(self):
            self.step, self.T, self.chance = 0, "mine", random.Random(0)
            super().__init__((0, 0.0))

        def move(self):
            assert self.T == "mine"
            self.step += 1
            self.state = (self.step, self.chance.random())

        def energy(self):
            return -self.state[0]

    steps, draws = zip(*anneal(Private(), steps=10, restarts=4).solutions, strict=True)
    assert steps == (10,) * 4 and len(set(draws)) == 4


def test_an_overridden_anneal_is_pointed_out():
    class Custom(Assignment):
        def anneal(self):
            raise AssertionError

    with pytest.warns(match="Custom.anneal is not called"):
        anneal(Custom(), steps=10)


def test_a_factory_works_in_a_thread_and_ctrl_c_stays_with_python():
    source = PythonSource.parse({"object": Assignment})
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: anneal(source.load(None)).best).result() == LEAST
    anneal(Assignment(), steps=10)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


class Taboo(Annealer):
    """Never flips a bit that it has flipped lately, and checks what simanneal promises it."""

    copy_strategy = "slice"
    visits = collections.Counter()  # noqa: RUF012

    def __init__(self):
        self.memory = {"recent": collections.deque(maxlen=5)}
        self.recent = self.memory["recent"]
        self.weights = [(-1) ** i * (i + 1) for i in range(12)]
        self.state = [0] * 12

    def move(self):
        assert self.best_energy == self.cost(self.best_state) <= self.cost(self.state)
        free = [i for i in range(12) if i not in self.memory["recent"]]
        place = min(random.sample(free, 2), key=self.visits.__getitem__)
        self.state[place] ^= 1
        self.recent.append(place)
        self.visits[place] += 1

    def cost(self, bits):
        return sum(bit * weight for bit, weight in zip(bits, self.weights, strict=True))

    def energy(self):
        return self.cost(self.state)


def test_no_restart_sees_what_another_left_in_the_attributes():
    annealer, setting = Taboo(), {"steps": 9, "t0": 3.0, "t_final": 1.0}
    together = anneal(annealer, restarts=12, **setting)
    seeds = restart_seeds(0, np.arange(12)).tolist()
    alone = [anneal(Taboo(), seed=seed, **setting).solution for seed in seeds]
    assert together.solutions == alone and len(set(map(tuple, alone))) > 6
    assert not annealer.recent and annealer.recent is annealer.memory["recent"]
    assert not Taboo.visits and "visits" not in vars(annealer)
