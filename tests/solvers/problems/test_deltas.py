"""Each move's cost change against a full evaluation. Uncompiled, so indices are checked too."""

import numpy as np
import pytest

from solvers import Benchmark, Queens, Tsp
from solvers.engine.rng import seeded
from tests.solvers import truth


def tsp(count):
    points = np.random.default_rng(count).random((count, 2))
    return Tsp(points), lambda tour: truth.tour_length(points, tour)


def roads(count):
    matrix = np.random.default_rng(count).random((count, count))
    return Tsp(matrix=matrix), lambda tour: matrix[tour, np.roll(tour, -1)].sum()


def clusters():
    rng = np.random.default_rng(0)
    points = np.repeat(rng.random((8, 2)), 8, axis=0) + rng.normal(0, 1e-3, (64, 2))
    return Tsp(points), lambda tour: truth.tour_length(points, tour)


CASES = {
    "clusters": clusters(),
    **{f"roads{count}": roads(count) for count in (3, 4, 7, 45)},
    **{f"tsp{count}": tsp(count) for count in (4, 5, 7, 45, 300)},
    **{f"queens{size}": (Queens(size), truth.attacking_pairs) for size in (2, 5, 20)},
    **{name: (Benchmark(name, 3), function) for name, function in truth.FUNCTIONS.items()},
}


@pytest.mark.parametrize(
    ("name", "move"), [(name, move) for name, case in CASES.items() for move in case[0].moves]
)
@np.errstate(over="ignore")
def test_delta_equals_a_full_evaluation(name, move):
    problem, evaluate = CASES[name]
    walker, rng = problem.engine(move, problem.moves[move][0], 1).walker, seeded(1)
    state, made = walker.start(rng), 0
    for step in range(300):
        before = evaluate(problem.solution(state))
        assert walker.cost(state) == pytest.approx(before)
        delta, change = walker.propose(state, rng, problem.move_size * (0.05, 1.0)[step % 2])
        assert evaluate(problem.solution(state)) == before
        if np.isfinite(delta):
            walker.commit(state, change)
            assert evaluate(problem.solution(state)) - before == pytest.approx(delta, abs=1e-8)
            made += 1
    assert made > 20
