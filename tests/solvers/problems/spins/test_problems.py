"""Signs, units and input of max-cut, Ising and QUBO, against brute force and published optima."""

import itertools
import pickle

import dimod
import numpy as np
import pytest
import scipy.sparse

from solvers import InputError, Ising, MaxCut, Qubo, anneal
from solvers.problems.base import SOURCES
from solvers.problems.spins.layouts import Layouts

BITS = np.array(list(itertools.product((0, 1), repeat=9)))


def quadratic(matrix, states):
    return np.einsum("ri,ij,rj->r", states, matrix, states)


def check(problem, cost_of, states, choose):
    result = anneal(problem, restarts=16)
    assert result.best == pytest.approx(choose(cost_of(states)), rel=1e-12)
    np.testing.assert_allclose(cost_of(np.array(result.solutions)), result.costs, rtol=1e-12)


@pytest.mark.parametrize("largest", [2, None])
@pytest.mark.parametrize("seed", range(5))
class TestBruteForce:
    def test_max_cut(self, random_matrix, largest, seed):
        edges = np.triu(random_matrix(9, largest, 0.6, seed), 1)

        def cut(sides):
            return (edges * (sides[:, :, None] != sides[:, None, :])).sum(axis=(1, 2))

        for adjacency in (edges, edges.T, scipy.sparse.csr_array(edges + edges.T + np.eye(9))):
            check(MaxCut(adjacency), cut, BITS, max)

    def test_ising(self, random_matrix, largest, seed):
        matrix = random_matrix(9, largest, 0.6, seed)
        h, couplings = matrix.diagonal(), np.triu(matrix, 1)
        for problem in (Ising(h, couplings, offset=2.5), Ising(matrix.T, offset=2.5)):
            check(problem, lambda s: 2.5 + s @ h + quadratic(couplings, s), 2 * BITS - 1, min)

    @pytest.mark.parametrize("choose", [min, max])
    def test_qubo(self, random_matrix, largest, seed, choose):
        matrix = random_matrix(9, largest, 0.6, seed) + random_matrix(9, largest, 0.6, seed + 9).T
        problem = Qubo(matrix, sense=choose.__name__, offset=-1.25)
        check(problem, lambda x: quadratic(matrix, x) - 1.25, BITS, choose)


def test_small_differences_survive_a_huge_penalty():
    """Choose one of nine items. The prices are 1e-12 of the penalty for choosing otherwise."""
    prices = np.random.default_rng(0).permutation(9) * 0.001
    matrix = 1e9 * (np.ones((9, 9)) - 2 * np.eye(9)) + np.diag(prices)
    result = anneal(Qubo(matrix, offset=1e9), restarts=16)
    assert result.solution.tolist() == (prices == 0).tolist()
    assert result.best == 0


@pytest.mark.parametrize("scale", [1e-6, 0.1, 1e6])
def test_scaled_weights_anneal_alike(random_matrix, scale):
    matrix = random_matrix(80, 3, density=0.05)
    plain, scaled = (anneal(Ising(m), restarts=16, steps=2000) for m in (matrix, matrix * scale))
    np.testing.assert_allclose(scaled.costs, plain.costs * scale, rtol=1e-12)


@pytest.mark.parametrize("t0", ["auto", "johnson"])
def test_a_pilot_compiles_no_engine_of_its_own(monkeypatch, random_matrix, t0):
    problem, layouts, build = Ising(random_matrix(30, 1)), set(), Layouts.engine
    monkeypatch.setattr(Layouts, "engine", lambda *given: layouts.add(given[1]) or build(*given))
    alone, together = (anneal(problem, start=[1] * 30, t0=t0, restarts=count) for count in (1, 16))
    assert alone.t0 == together.t0
    layouts.clear()
    anneal(problem, start=[1] * 30, t0=t0, restarts=16)
    assert [layout.lanes for layout in layouts] == [32]


def test_auto_keeps_a_good_start_and_melts_a_bad_one(random_matrix):
    problem = Ising(random_matrix(400, 1, density=0.02))
    fresh = anneal(problem, restarts=16)
    assert anneal(problem, start=[1] * 400, restarts=16).t0 == fresh.t0
    resumed = anneal(problem, start=fresh.solution, restarts=16)
    assert resumed.t0 == pytest.approx((fresh.t0 * fresh.t_final) ** 0.5)


@pytest.mark.parametrize("kind", [MaxCut, Ising, Qubo])
def test_read_takes_the_named_column(tmp_path, kind):
    (path := tmp_path / "legs.csv").write_text("from,to,km,minutes\na,b,3,7\n")
    solution = {"a": 1, "b": 0 if kind is MaxCut else 1}
    assert [kind.read(path, weight=w).evaluate(solution) for w in ("km", "minutes")] == [3, 7]


def test_a_start_is_returned_if_nothing_beats_it(random_matrix):
    problem = Ising(random_matrix(30))
    optimum = anneal(problem, restarts=16)
    again = anneal(problem, start=optimum.solution, restarts=16, t0=50.0, schedule="constant")
    assert (np.array(again.solutions) == optimum.solution).all()
    assert (again.best, again.best_step) == (optimum.best, 0)
    assert again.final > again.best


@pytest.mark.parametrize("method", ["auto", "johnson", "kirkpatrick"])
def test_temperatures_do_not_go_by_the_first_spins(random_matrix, method):
    matrix = scipy.sparse.coo_array(random_matrix(400, density=0.02))
    slack = 1e-6 * scipy.sparse.eye_array(300)
    first, last = (
        anneal(Ising(scipy.sparse.block_diag(blocks)), t0=method, steps=100).t0
        for blocks in ((slack, matrix), (matrix, slack))
    )
    assert 0.4 < first / last < 2.5


def test_a_graph_without_edges_is_a_flat_landscape():
    with pytest.warns(UserWarning, match="flat"):
        assert anneal(MaxCut(np.zeros((1, 1)))).best == 0


def test_a_problem_pickles_without_its_layouts(random_matrix):
    problem = Qubo(random_matrix(40))
    before = pickle.dumps(problem)
    best = anneal(problem).best
    assert pickle.dumps(problem) == before
    assert anneal(pickle.loads(before)).best == best
    assert Qubo(random_matrix(40), sense="max").digest() != problem.digest()


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_dimod_model_keeps_its_labels_and_offset(vartype):
    labels = ["b", ("a", 1), 7, "z", 0, frozenset({2})]
    model = dimod.generators.gnp_random_bqm(labels, 0.8, vartype, random_state=1)
    model.offset, model.linear["z"] = 3.5, -2.0
    optimum = dimod.ExactSolver().sample(model).first
    result = anneal(model)
    assert result.solution == optimum.sample
    assert result.best == pytest.approx(optimum.energy)
    assert anneal(model, start=result.solution).best_step == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Qubo(np.ones((2, 3))), "square"),
        (lambda: Qubo("model.qubo"), "read"),
        (lambda: Qubo([[1, np.nan], [0, 1]]), "finite"),
        (lambda: Qubo([[1j]]), "real"),
        (lambda: Qubo(np.eye(2), sense="maximum"), "sense"),
        (lambda: MaxCut([[0, 1], [2, 0]]), "symmetric"),
        (lambda: Ising([1, 2, 3], np.eye(2)), "h has shape"),
        (lambda: Ising(np.eye(2)).having(start=[0, 1]), "only 1 and -1"),
        (lambda: MaxCut(np.eye(2)).having(start=[0, 1, 1]), "3 values"),
        (lambda: anneal(dimod.DiscreteQuadraticModel()), "BinaryQuadraticModel"),
        (lambda: anneal(dimod.BQM({"a": 1}, {}, 0, "SPIN"), start={"b": 1}), "variable 'a'"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_sense_comes_from_the_spec_or_the_targets(tmp_path):
    file = tmp_path / "two.sparse"
    file.write_text("2 3\n1 1 -1\n2 2 2\n1 2 3\n")
    source = SOURCES.parse({"kind": "qubo", "file": file})
    assert [anneal(source.load(sense)).best for sense in (None, "max")] == [-1, 7]
    with pytest.raises(InputError, match="targets file"):
        SOURCES.parse({"kind": "qubo", "file": file, "sense": "min"}).load("max")


def test_an_ising_file_has_fields_on_its_diagonal(tmp_path):
    (tmp_path / "model.ising").write_text("1 2 -1.5\n2 3 2\n1 1 0.25\n")
    result = anneal(Ising.read(tmp_path / "model.ising"))
    assert (result.best, result.solution.tolist()) == (-3.75, [-1, -1, 1])


def test_the_published_cut_of_g1_has_its_published_weight(instances):
    start = np.loadtxt(instances / "gset/G1_opt_cut.txt", delimiter=",")
    graph = MaxCut.read(instances / "gset/G1.txt")
    assert anneal(graph, start=start, steps=1, t0=1.0, schedule="constant").best == 11624


@pytest.mark.parametrize(
    ("file", "sense", "optimum"),
    [
        ("bqp50-1.sparse", "min", -2098),
        ("bqp100_1.qubo", "max", 7970),
        ("bqp250-1.sparse", "min", -45607),
    ],
)
def test_defaults_find_published_qubo_optima(instances, file, sense, optimum):
    assert anneal(Qubo.read(instances / "qubo" / file, sense), restarts=8).best == optimum
