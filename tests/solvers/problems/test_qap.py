import itertools

import numpy as np
import pytest
import scipy.sparse

from solvers import InputError, Qap, anneal
from solvers.readers.solutions import read_solution


def cost(flows, distances, locations):
    return (flows * distances[np.ix_(locations, locations)]).sum()


def matrices(size, symmetric, seed):
    pair = np.random.default_rng(seed).normal(size=(2, size, size))
    return [m + m.T if mirrored else m for m, mirrored in zip(pair, symmetric, strict=True)]


@pytest.mark.parametrize("symmetric", list(itertools.product((False, True), repeat=2)))
class TestEverySymmetry:
    @pytest.mark.parametrize("size", [2, 3, 7])
    def test_brute_force_agrees(self, symmetric, size):
        flows, distances = matrices(size, symmetric, seed=size)
        optimum = min(cost(flows, distances, p) for p in itertools.permutations(range(size)))
        result = anneal(Qap(flows, distances), steps=20_000)
        assert result.best == pytest.approx(optimum)
        assert cost(flows, distances, result.solution) == pytest.approx(optimum)

    def test_changes_add_up_to_the_cost(self, symmetric):
        flows, distances = matrices(43, symmetric, seed=0)
        result = anneal(Qap(flows, distances), steps=30_000, trace_points=5)
        assert result.trace["cost"][-1] == pytest.approx(result.final, rel=1e-10)
        assert result.trace["best"][-1] == pytest.approx(cost(flows, distances, result.solution))


def test_a_solution_file_can_be_read_back_as_a_start(tmp_path):
    flows, distances = matrices(8, (False, False), seed=1)
    problem = Qap(scipy.sparse.csr_array(flows), distances)
    first = anneal(problem)
    suffix, text = problem.solution_file("eight", first.solution, first.best)
    file = tmp_path / f"eight{suffix}"
    file.write_text(text)
    again = anneal(problem, start=read_solution(file), t0=100.0, steps=500)
    assert (again.best, again.best_step) == (first.best, 0)


@pytest.mark.parametrize(
    ("flows", "distances", "message"),
    [
        (np.eye(3), np.eye(4), "one size"),
        (np.ones((2, 3)), np.eye(2), "square"),
        (np.eye(2), [[0, np.inf], [1, 0]], "finite"),
        ("nug12.dat", None, "read"),
    ],
)
def test_bad_input_is_named(flows, distances, message):
    with pytest.raises(InputError, match=message):
        Qap(flows, distances)


@pytest.mark.parametrize(
    ("name", "optimum"), [("nug12", 578), ("tai25b", 344355646), ("bur26a", 5426670)]
)
def test_defaults_find_published_optima(instances, name, optimum):
    assert anneal(Qap.read(instances / "qaplib" / f"{name}.dat"), restarts=32).best == optimum
