"""Dicts, graphs and dimod's models, in and out, against dimod's own energies and brute force."""

import enum
import json
from typing import NamedTuple

import dimod
import networkx as nx
import numpy as np
import pytest
import scipy.sparse

from solvers import InputError, Ising, MaxCut, Qubo, anneal
from solvers.problems.adapters import as_problem
from solvers.readers.quadratic import Terms
from sweep.plain_values import plain, with_keys


class Shift(NamedTuple):
    nurse: str
    day: int


class Colour(enum.Enum):
    RED = 1


LABELS = ["b", ("a", 1), 7, "[", np.int64(0), frozenset({"p", "q"}), Shift("x", 2), Colour.RED]


def test_dicts_as_ocean_writes_them():
    result = anneal(Qubo({(0, 0): -3, (0, 1): -4, (1, 1): 2}))
    assert (result.best, result.solution) == (-5, {0: 1, 1: 1})
    assert anneal(Ising({}, {("a", "b"): 1})).best == -1
    assert anneal(Ising({"a": 2}, {}, offset=1)).solution == {"a": -1}
    assert anneal(Qubo({("a", "b"): 1, ("b", "a"): 2}, sense="max")).best == 3
    h, couplings = [0.5, 0, -2], {(0, 1): 1, (2, 1): -1.5, (1, 2): 0.25, (2, "z"): 3}
    optimum = dimod.ExactSolver().sample_ising(h, couplings).first
    result = anneal(Ising(h, couplings))
    assert (result.best, result.solution) == (optimum.energy, optimum.sample)


def test_a_sparse_matrix_of_keys_is_still_a_matrix():
    assert anneal(Qubo(scipy.sparse.dok_array(-np.eye(3)))).solution.tolist() == [1, 1, 1]


def test_a_graph_is_a_max_cut():
    assert anneal(nx.petersen_graph()).best == 12
    graph = nx.MultiGraph([("a", "b"), ("b", "a"), ("c", "c"), ("b", "c", {"weight": -2.5})])
    graph.add_node((0, 1))
    result = anneal(graph)
    assert list(result.solution) == list(graph.nodes)
    side = {node for node, value in result.solution.items() if value}
    assert result.best == nx.cut_size(graph, side, weight="weight") == 2


def test_terms_keep_their_offset_and_labels():
    terms = Terms(2, np.array([0]), np.array([1]), np.array([1.0]), 250.0, ["u", "v"])
    result = anneal(Ising([1, 0], terms, offset=0.5))
    assert (result.best, result.solution) == (248.5, {"u": -1, "v": 1})


@pytest.mark.parametrize(
    "make",
    [
        lambda m: MaxCut(np.triu(m, 1)),
        lambda m: MaxCut(nx.relabel_nodes(nx.Graph(m + m.T), dict(enumerate(LABELS)))),
        lambda m: Ising(m[0], m, offset=2.5),
        lambda m: Qubo(m, offset=-1.0),
        lambda m: Qubo(m, sense="max", offset=4.0),
        lambda m: as_problem(dimod.generators.gnp_random_bqm(LABELS, 0.7, "SPIN", random_state=1)),
    ],
)
def test_samples_of_to_bqm_are_solutions_of_that_energy(make):
    problem = make(np.random.default_rng(0).normal(size=(8, 8)))
    model = problem.to_bqm()
    assert list(model.variables) == list(problem.labels or range(8))
    samples = dimod.ExactSolver().sample(model)
    for sample, energy in samples.data(["sample", "energy"]):
        assert problem.sign * problem.evaluate(sample) == pytest.approx(energy, abs=1e-12)
    best = pytest.approx(anneal(problem, restarts=8).best)
    assert problem.evaluate(samples) == problem.evaluate(samples.first) == best
    assert anneal(problem, start=samples.first.sample, steps=1).best == best


def test_a_cut_has_no_stray_fields_as_spins():
    graph = MaxCut(np.triu(np.random.default_rng(0).random((40, 40)), 1))
    assert not any(graph.to_bqm().to_ising()[0].values())


@pytest.mark.parametrize("labels", [LABELS, [3, 1, 2], [1, "1", 2.5]])
def test_a_solution_is_a_start_after_a_trip_by_json(labels):
    model = dimod.generators.gnp_random_bqm(labels, 0.7, "BINARY", random_state=2)
    problem = as_problem(model)
    for values in np.eye(len(labels), dtype=int).tolist():
        solution = dict(zip(labels, values, strict=True))
        exported = json.loads(json.dumps(plain(solution)))
        for form in (exported, with_keys(plain(solution, keeps_keys=True)), values):
            assert problem.evaluate(form) == pytest.approx(model.energy(solution))


def test_the_order_in_which_variables_were_added_changes_nothing():
    labels = [*LABELS[:4], *LABELS[5:], *(f"x{i}" for i in range(30))]
    rng = np.random.default_rng(0)
    entries = [(u, v, rng.normal()) for k, u in enumerate(labels) for v in labels[:k]]
    seen = []
    for _ in range(2):
        shuffled = [entries[k] for k in rng.permutation(len(entries))]
        weights = {(u, v)[:: rng.choice([1, -1])]: weight for u, v, weight in shuffled}
        graph = nx.Graph((*pair, {"weight": weight}) for pair, weight in weights.items())
        forms = Qubo(weights), Ising(weights), dimod.BQM.from_qubo(weights), graph
        results = [anneal(form, steps=100) for form in forms]
        digests = [as_problem(form).digest() for form in forms]
        seen.append([*digests, *((one.best, one.solution, one.t0) for one in results)])
    assert seen[0] == seen[1]


def test_the_random_names_of_dimods_slack_change_nothing():
    model = dimod.generators.random_multi_knapsack(5, 4, seed=1)
    assert len({as_problem(dimod.cqm_to_bqm(model)[0]).digest() for _ in range(3)}) == 1


def test_oceans_dicts_and_tuples_are_problems_as_they_stand():
    model = dimod.generators.gnp_random_bqm(8, 0.6, "BINARY", random_state=1)
    lowest = dimod.ExactSolver().sample(model).first.energy
    h, J, offset = model.to_ising()
    for form, shift in [
        *((model.to_qubo(), 0), (model.to_qubo()[0], model.offset)),
        *(((h, J, offset), 0), ((h, J), offset)),
    ]:
        assert anneal(form, restarts=4).best + shift == pytest.approx(lowest)


def test_an_expression_in_integers_is_a_problem():
    x, y = dimod.Integer("x", lower_bound=-9, upper_bound=9), dimod.Binary("y")
    assert anneal((x + 4 * y) ** 2 - y, restarts=4).solution == {"x": -4, "y": 1}


def test_labels_are_part_of_the_instance():
    assert Qubo({("a", "b"): 1}).digest() != Qubo({("a", "c"): 1}).digest()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Qubo({}), "no variables"),
        (lambda: Qubo({"ab": 1}), "pair of labels"),
        (lambda: Qubo({(0, 1): "2"}), "real number"),
        (lambda: Qubo({(0, 1): np.inf}), "finite"),
        (lambda: Ising({"a": 1}), "fields alone"),
        (lambda: Ising({}, {("a", "a"): 1}), "itself"),
        (lambda: Ising({0: 1}, np.eye(2)), "J must be one too"),
        (lambda: anneal({(0, 1): 1}), r"solvers.Qubo\(Q\)"),
        (lambda: anneal(nx.DiGraph([(0, 1)])), "undirected"),
        (
            lambda: Qubo(np.eye(2)).evaluate({1: 0, 2: 1}),
            "solution has no value for the variable 0",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
