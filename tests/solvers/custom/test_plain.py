import collections
import copy
import dataclasses
import itertools
import math
import pickle
import random
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import chisquare

from solvers import InputError, anneal
from solvers.problems.adapters import as_problem
from solvers.schedules import SCHEDULES
from solvers.temperatures.method import METHODS
from solvers.usercode.copies import duplicate

WEIGHTS = [31, 17, 23, 5, 44, 12, 8, 39, 27, 3]


def imbalance(sides):
    return abs(sum(w if side else -w for w, side in zip(WEIGHTS, sides, strict=True)))


LEAST = min(map(imbalance, itertools.product([0, 1], repeat=len(WEIGHTS))))


class Partition:
    def start(self, rng):
        return [rng.randrange(2) for _ in WEIGHTS]

    def cost(self, sides):
        return imbalance(sides)

    def neighbour(self, sides, rng):
        sides[rng.randrange(len(sides))] ^= 1


class AsTuples(Partition):
    def start(self, rng):
        return tuple(super().start(rng))

    def neighbour(self, sides, rng):
        i = rng.randint(0, len(sides) - 1)
        return (*sides[:i], 1 - sides[i], *sides[i + 1 :])


class AsArrays(Partition):
    def start(self, rng):
        return np.array(super().start(rng))

    def neighbour(self, sides, rng):
        super().neighbour(sides, rng)
        return sides


class ReusedBuffer(Partition):
    def __init__(self):
        self.buffer = []

    def neighbour(self, sides, rng):
        self.buffer[:] = sides
        super().neighbour(self.buffer, rng)
        return self.buffer


class WithDeltas(Partition):
    def propose(self, sides, rng):
        i = rng.randrange(len(sides))
        return imbalance([*sides[:i], 1 - sides[i], *sides[i + 1 :]]) - imbalance(sides), i

    def commit(self, sides, i):
        sides[i] ^= 1


class ImmutableDeltas(WithDeltas):
    def start(self, rng):
        return (0,) * len(WEIGHTS)

    def commit(self, sides, i):
        return (*sides[:i], 1 - sides[i], *sides[i + 1 :])


@pytest.mark.parametrize(
    "cls", [Partition, AsTuples, AsArrays, ReusedBuffer, WithDeltas, ImmutableDeltas]
)
def test_every_style_finds_the_optimum_and_returns_solutions_with_their_costs(cls):
    result = anneal(cls(), steps=2000, restarts=3)
    assert result.best == LEAST
    assert list(map(imbalance, result.solutions)) == list(result.costs)


def test_a_nested_state_that_is_changed_in_place_keeps_its_cost():
    @dataclass
    class Plan:
        rows: list

    class Nested:
        def start(self, rng):
            return Plan([{"side": np.zeros(1, int)} for _ in WEIGHTS])

        def cost(self, plan):
            return imbalance(row["side"][0] for row in plan.rows)

        def neighbour(self, plan, rng):
            rng.choice(plan.rows)["side"] ^= 1

    result = anneal(Nested(), steps=300, t0=1000, schedule="constant")
    assert Nested().cost(result.solution) == result.best < result.final


def test_maximising_with_a_target_and_a_solution_method():
    class Widest(WithDeltas):
        sense, target_cost = "max", sum(WEIGHTS)

        def solution(self, sides):
            return set(sides)

    result = anneal(Widest(), steps=5000, stop_at_target=True)
    assert (result.best, len(result.solution), result.gap) == (sum(WEIGHTS), 1, 0)
    assert result.steps_done == result.hit_step < 5000


@pytest.mark.parametrize(
    "setting",
    [{"schedule": schedule.kind} for schedule in SCHEDULES if schedule.kind != "table"]
    + [{"t0": m.kind} for m in METHODS if m.kind != "fixed" and not m.sets_move_size],
    ids=str,
)
def test_every_schedule_and_t0_method_works(setting):
    result = anneal(WithDeltas(), steps=2000, **setting)
    assert result.best == imbalance(result.solution) <= 5


@pytest.mark.parametrize("rule", ["metropolis", "glauber"])
def test_a_constant_temperature_samples_the_boltzmann_distribution(rule):
    costs = np.array([0.0, 1.0, 3.0])

    class Lookup:
        def start(self, rng):
            return 2

        def cost(self, state):
            return costs[state]

        def neighbour(self, state, rng):
            return rng.randrange(3)

    setting = {"t0": 2, "schedule": "constant", "acceptance": rule}
    trace = anneal(Lookup(), steps=60_000, trace_points=3000, **setting).trace["cost"][1:]
    weights = np.exp(-costs / 2)
    observed = (trace[:, None] == costs).sum(axis=0)
    assert chisquare(observed, len(trace) * weights / weights.sum()).pvalue > 1e-3


def test_tracing_does_not_change_a_restart():
    plain, traced = (anneal(WithDeltas(), steps=1000, trace_points=n) for n in (0, 333))
    assert (plain.accepted, plain.final) == (traced.accepted, traced.final)


def test_a_third_argument_is_the_temperature_unless_it_has_a_default():
    seen = []

    class Warm(Partition):
        def neighbour(self, sides, rng, temperature):
            seen.append(temperature)

    class Optional(Partition):
        def neighbour(self, sides, rng, flips=7):
            seen.append(flips)

    setting = {"steps": 3, "t0": 8, "schedule": {"kind": "geometric", "alpha": 0.5}}
    anneal(Warm(), **setting)
    anneal(Optional(), **setting)
    assert seen == [8, 4, 2, 7, 7, 7]


@pytest.mark.parametrize("cls", [Partition, AsTuples, AsArrays, WithDeltas])
def test_a_given_start_is_used_and_left_alone(cls):
    start = [1] * len(WEIGHTS)
    result = anneal(cls(), start=start, steps=50, trace_points=1)
    assert result.trace["cost"][0] == sum(WEIGHTS) > result.best
    assert start == [1] * len(WEIGHTS)


MODULE_GENERATOR = np.random.default_rng()


class Unseeded:
    def __init__(self):
        self.private = random.Random()

    def start(self, rng):
        return (random.random(), np.random.rand(), self.private.random(), MODULE_GENERATOR.random())

    def cost(self, state):
        return sum(state)

    def neighbour(self, state, rng):
        return self.start(rng)


def test_all_generators_follow_the_seed_and_are_handed_back():
    random.seed(5)
    np.random.seed(5)
    setting = {"steps": 5, "t0": 1, "t_final": 1, "restarts": 3}
    first = anneal(Unseeded(), **setting)
    assert (random.random(), np.random.rand()) == (
        random.Random(5).random(),
        np.random.RandomState(5).rand(),
    )
    again = anneal(pickle.loads(pickle.dumps(as_problem(Unseeded()))), **setting)
    assert first.solutions == again.solutions
    assert len({draw for solution in first.solutions for draw in solution}) == 12


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_costs_that_are_not_finite_are_never_the_best(bad):
    class Holes(Partition):
        def start(self, rng):
            return [0] * len(WEIGHTS)

        def cost(self, sides):
            return imbalance(sides) if sides[0] else bad

    class Nowhere(Partition):
        def cost(self, sides):
            return bad

    assert anneal(Holes(), steps=3000).best == LEAST
    with pytest.raises(InputError, match="NaN or infinite"), pytest.warns(match="no change"):
        anneal(Nowhere(), steps=100)


def test_a_wrong_delta_is_an_error_and_no_result():
    class Wrong(WithDeltas):
        def propose(self, sides, rng):
            delta, move = super().propose(sides, rng)
            return delta - 1, move

    with pytest.raises(InputError, match="sweep check"):
        anneal(Wrong(), steps=500)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"start": lambda self: []}, r"start\(self, rng\)"),
        ({"cost": lambda self, state: None}, "cost must return one number"),
        ({"sense": "up"}, "sense is 'up'"),
        ({"neighbour": None}, "is not a problem"),
    ],
)
def test_a_misshapen_problem_is_explained(members, message):
    with pytest.raises(InputError, match=message):
        anneal(type("Odd", (Partition,), members)(), steps=10)


def test_duplicate_equals_deepcopy_and_keeps_shared_parts_shared():
    shared = [1, [2]]
    state = {"a": shared, "b": (shared, {3}), (1, 2): bytearray(2), "c": {"d": [0.5]}}
    other = duplicate(state)
    assert other == copy.deepcopy(state)
    assert other["a"] is other["b"][0] and other["a"][1] is not shared[1]
    assert duplicate(state["c"])["d"] is not state["c"]["d"]


def test_duplicate_copies_objects_unless_they_cannot_change():
    @dataclasses.dataclass
    class Crate:
        items: list

    @dataclasses.dataclass(frozen=True)
    class Label:
        text: object

    @dataclasses.dataclass(slots=True)
    class Slotted:
        items: list

    class Bag(list):
        pass

    Pair = collections.namedtuple("Pair", "left right")
    crate, bag = Crate([1]), Bag([[2]])
    state = [crate, crate, Label("a"), Pair(1, "b"), Label([3]), Pair(crate, 0), Slotted([4]), bag]
    other = duplicate(state)
    assert other == state and list(map(type, other)) == list(map(type, state))
    assert [a is b for a, b in zip(state, other, strict=True)] == [0, 0, 1, 1, 0, 0, 0, 0]
    assert other[0] is other[1] is other[5].left
    for inner in (other[0].items, other[4].text, other[6].items, other[7][0]):
        inner.clear()
    assert (crate.items, state[4].text, state[6].items, bag) == ([1], [3], [4], [[2]])
    crate.owner = crate
    assert (copied := duplicate(crate)).owner is copied is not crate


def test_an_attribute_called_target_is_the_problems_own_business():
    class SubsetSum(WithDeltas):
        target = 10**6

    result = anneal(SubsetSum(), steps=200)
    assert result.gap is result.hit_step is None
