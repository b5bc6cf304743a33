import numpy as np
import pytest

from solvers.errors import InputError
from solvers.readers.quadratic import read_gset, read_ising, read_qubo
from solvers.readers.solutions import read_solution

MARKET = "%%MatrixMarket matrix coordinate "


def entries(terms):
    return list(zip(terms.rows.tolist(), terms.columns.tolist(), terms.values, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "1 2 0.5\n3 3 -1\n2 1 2",
        "# a model\n3 3\n1 2 .5 # first\n% a field\n3 3 -1\n2 1 2\n",
        "i,j,value\n1,2,0.5\n3,3,-1\n,,\n2,1,2,\n",
        "My model\n1.0;2.0;5e-1\n3\t3\t−1\n2, 1, +2\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*counts twice")
def test_ising_spellings(saved, content):
    terms = read_ising(saved(content))
    assert (terms.size, entries(terms)) == (3, [(0, 1, 0.5), (2, 2, -1), (1, 0, 2)])


def test_both_qubo_formats_mean_the_same(saved):
    biq_mac = read_qubo(saved("4 2\n1 1 3\n1 3 -5\n"))
    qbsolv = read_qubo(saved("c one\np qubo 0 4 1 1\n0 0 3.0\nc 1 1 1\n0 2 -10.0\n"))
    assert biq_mac.size == qbsolv.size == 4
    assert entries(biq_mac) == entries(qbsolv) == [(0, 0, 3), (0, 2, -10)]


def test_graph_keeps_isolated_vertices_and_ignores_a_third_header_word(saved):
    terms = read_gset(saved("9 1 1\n1 2 -1\n"))
    assert (terms.size, entries(terms)) == (9, [(0, 1, -1)])


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_gset, "3 2\n1 2 1\n\n2 2 1\n", "line 4: vertex 2 has an edge to itself"),
        (read_gset, "3 2\n1 2 1\n2 4 1\n", "line 3: index 4"),
        (read_gset, "1000000000 1\n1 2 1\n", "line 1: .* limit of 100,000,000"),
        (read_gset, "5 1000000000\n1 2 1\n", "line 2: .*cut short"),
        (read_ising, "3 2\n1 3 1\n0 1 1\n", "line 3: index 0 .* from 1 to 3"),
        (read_ising, "1 2 1\n1.5 2 1\n", "line 2: index 1.5"),
        (read_ising, "1 2 1\n1 1e12 1\n", "line 2: .*100,000,000"),
        (read_ising, "x 2 1\n1 2 1\n", "line 1: .*'x'"),
        (read_ising, "1 2 1\n2 3 0,5\n", "line 2: a comma inside a number"),
        (read_ising, "2 3 1\n1 2 1\n1 1 1\n2 2 1\n", "line 1: this may be an entry or a header"),
        (read_qubo, "2 2\n1 2 3\n2 1 3\n", "line 3: this pair is listed in both orders"),
        (read_qubo, "1 0 1\n0 1 2\n2 2 1\n", "line 1: this may be a square table or a list"),
        (read_qubo, "# vartype=SPIN\n0 1 2\n", "kind 'ising', not 'qubo'"),
        (read_qubo, "# ObjectiveOffset 1,5\n2 1\n1 2 3\n", "line 1: the offset"),
        (read_qubo, "1 2\n2 3\n3 1\n1 4\n", "the lines have no value"),
        (read_gset, "# ObjectiveOffset 5\n2 1\n1 2 3\n", "line 1: a graph has no offset"),
        (read_gset, "1 2 5\n2 1 6\n", "line 2: the weights differ by direction"),
        (read_gset, "4 3\n1 2\n2 3\n3 4\n", "line 1: this may be an entry or a header"),
        (read_gset, "4 6\n1 2\n2 3\n3 4\n", "cut short"),
        (read_gset, "source,target,year\n1,2,1999\n", "weight = 'year'"),
        (read_gset, "wann,wer,wen\n7,1,2\n", "line 1: cannot tell what the columns"),
        (read_gset, "Von Nach\na b\nb c\n", "line 1: this may be an edge or a header"),
        (read_gset, "p edge 2 1\nn 1 5\ne 1 2\n", "line 2: .*'n'"),
        (read_gset, "p cnf 2 1\n1 -2 0\n", "only graphs"),
        (read_gset, MARKET + "real general\n2 3 1\n1 2 1\n", "line 2: .*square"),
        (read_gset, MARKET + "real general\n3 3 2\n1 2 2,5\n2 3 1\n", "line 3: a comma"),
        (read_gset, MARKET + "real general\n3 3 2\n1 2 2\n2 1 1\n", "differ by direction"),
        (read_gset, MARKET + "complex general\n2 2 1\n1 2 1 0\n", "line 1: .*not supported"),
        (read_qubo, "c\np qubo 0 2 1 0\n2 2 1\n", "line 3: index 2"),
        (read_qubo, "p qubo 0 2 1\n", "line 1: expected 'p qubo"),
    ],
)
def test_refusals_name_the_line_and_cause(saved, read, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_lines_are_counted_across_a_large_file(saved):
    content = "123 456 7.25\n" * 200_000
    assert read_ising(saved(content)).values.sum() == 7.25 * 200_000
    with pytest.raises(InputError, match="line 200001:"):
        read_ising(saved(content + "1 2\n"))


def test_published_cut(instances):
    graph = read_gset(instances / "gset" / "G1.txt")
    sides = np.array(read_solution(instances / "gset" / "G1_opt_cut.txt"))
    assert graph.values[sides[graph.rows] != sides[graph.columns]].sum() == 11624


@pytest.mark.parametrize(
    ("name", "sign", "optimum"), [("bqp50-1.sparse", 1, -2098), ("bqp100_1.qubo", -1, 7970)]
)
def test_annealing_finds_the_published_qubo_optimum(instances, name, sign, optimum):
    terms = read_qubo(instances / "qubo" / name)
    matrix = np.zeros((terms.size, terms.size))
    np.add.at(matrix, (terms.rows, terms.columns), sign * terms.values)
    couplings = matrix + matrix.T - 2 * np.diag(matrix.diagonal())
    rng = np.random.default_rng(1)
    states = rng.integers(0, 2, (200, terms.size)).astype(float)
    for temperature in np.linspace(100, 0, 50):
        for i in range(terms.size):
            noise = temperature * rng.logistic(size=len(states))
            states[:, i] = states @ couplings[i] + matrix[i, i] < noise
    assert sign * ((states @ matrix) * states).sum(axis=1).min() == optimum
