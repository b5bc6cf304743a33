"""Merging solutions, against brute force and costs worked out from the matrix."""

import itertools

import dimod
import numpy as np
import pytest
import scipy.linalg

from solvers import InputError, Ising, MaxCut, Qubo

KINDS = {
    "ising": (Ising, lambda m, x: x @ np.triu(m, 1) @ x + m.diagonal() @ x),
    "qubo": (Qubo, lambda m, x: x @ m @ x),
    "maximised": (lambda m: Qubo(m, sense="max", offset=2), lambda m, x: x @ m @ x + 2),
    "cut": (MaxCut, lambda m, x: (m * (x[:, None] != x)).sum()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_block_comes_from_the_solution_that_has_it_right(random_matrix, kind):
    make, cost = KINDS[kind]
    blocks = [random_matrix(5, seed=seed) for seed in range(8)]
    matrix = scipy.linalg.block_diag(*blocks)
    problem = make(matrix)
    states = np.array(list(itertools.product(problem.values, repeat=5)))
    optima = [min(states, key=lambda x: problem.sign * cost(block, x)) for block in blocks]
    solutions = np.random.default_rng(0).choice(problem.values, (8, 8, 5))
    solutions[range(8), range(8)] = optima

    solution, best = problem.merged(solutions.reshape(8, 40))
    assert best == pytest.approx(cost(matrix, np.concatenate(optima)))
    assert best == pytest.approx(cost(matrix, solution))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("density", [0.03, 1.0])
def test_the_result_is_never_worse_than_the_best_given(random_matrix, kind, density):
    make, cost = KINDS[kind]
    for seed in range(10):
        matrix = random_matrix(60, 3, density, seed)
        problem = make(matrix)
        solutions = np.random.default_rng(seed).choice(problem.values, (1 + seed, 60))
        solution, best = problem.merged(solutions)
        assert best == cost(matrix, solution)
        assert all(problem.sign * (best - cost(matrix, given)) <= 0 for given in solutions)


def test_labels_are_kept():
    from solvers.problems.adapters import as_problem

    problem = as_problem(dimod.BQM({"a": 1, "b": -2}, {}, 10, "BINARY"))
    assert problem.merged([{"a": 0, "b": 0}, {"a": 1, "b": 1}]) == ({"a": 0, "b": 1}, 8)
    with pytest.raises(InputError, match="no solutions"):
        problem.merged([])
