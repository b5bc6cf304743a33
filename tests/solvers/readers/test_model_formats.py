"""Random graphs and models, written by their formats' own libraries and read back."""

import io
import json

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from dimod.serialization import coo
from scipy.io import mmwrite
from scipy.sparse import coo_array

from solvers.errors import InputError
from solvers.readers import pairs, text
from solvers.readers.quadratic import read_gset, read_ising, read_qubo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def folded(terms):
    """The weight of each pair, in the upper triangle."""
    matrix = np.zeros((terms.size, terms.size))
    np.add.at(matrix, (terms.rows, terms.columns), terms.values)
    return np.triu(matrix) + np.tril(matrix, -1).T


def random_upper(rng, diagonal):
    size = rng.integers(5, 9)
    upper = np.triu(rng.integers(-40, 40, (size, size)) / 8 * (rng.random((size, size)) < 0.7))
    upper[range(size - 1), range(1, size)] = 1.5  # so that every index occurs
    return upper if diagonal else np.triu(upper, 1)


def lines(matrix, first, pattern="{} {} {}"):
    pairs = np.argwhere(matrix)
    return "".join(pattern.format(i + first, j + first, matrix[i, j]) + "\n" for i, j in pairs)


def market(matrix, **options):
    mmwrite(file := io.BytesIO(), matrix, **options)
    return file.getvalue()


def tables(matrix):
    frame = pd.DataFrame(matrix)
    yield frame.to_csv()
    yield frame.to_csv(index=False)
    yield frame.to_csv(index=False, header=False, sep=" ")
    yield f"{len(matrix)}\n" + frame.to_csv(index=False, header=False, sep=";", decimal=",")
    yield market(matrix)
    yield market(coo_array(matrix))
    yield market(coo_array(matrix), symmetry="general")


def test_random_graphs(saved):
    rng = np.random.default_rng(1)
    for _ in range(20):
        upper = random_upper(rng, diagonal=False)
        size, count, both = len(upper), np.count_nonzero(upper), upper + upper.T
        graph = nx.from_numpy_array(both)
        for content in [
            *tables(both),
            *tables(upper),
            f"{size} {count}\n" + lines(upper, 0),
            f"{size} {2 * count}\n" + lines(both, 1),
            lines(upper, 1),
            lines(both, 0),
            "weight,source,target\n" + lines(upper, 0, "{2},{0},{1}"),
            "Source;Target;Type;Weight\n"
            + lines(upper, 1, "{};{};Undirected;{}").replace(".", ","),
            f"c graph\np edge {size} {count}\n" + lines(upper, 1, "e {} {} {}"),
            "\n".join(nx.generate_edgelist(graph)) + "\n",
        ]:
            assert folded(read_gset(saved(content))).tolist() == upper.tolist(), content
        for content in [
            lines(upper, 0, "{}\t{}"),
            "# Nodes: 9\n# FromNodeId ToNodeId\n" + lines(both, 1, "{} {}"),
            f"p edge {size} {count}\n" + lines(both, 1, "e {} {}"),
            f"p col {size} {2 * count}\n" + lines(both, 1, "e {} {}"),
            market(coo_array(both), field="pattern"),
        ]:
            assert folded(read_gset(saved(content))).tolist() == (upper != 0).tolist(), content


@pytest.mark.parametrize(("read", "vartype"), [(read_qubo, "BINARY"), (read_ising, "SPIN")])
def test_random_models(saved, read, vartype):
    rng = np.random.default_rng(2)
    for _ in range(20):
        upper = random_upper(rng, diagonal=True)
        model = dimod.BQM(upper.diagonal(), np.triu(upper, 1), 2.5, vartype)
        for content, offset in [
            *((table, 0) for table in (*tables(upper), *tables((upper + upper.T) / 2))),
            (coo.dumps(model), 0),
            (coo.dumps(model, vartype_header=True), 0),
            (lines(upper, 1) + "# offset = -7\n", -7),
            (model.to_file().read(), 2.5),
            (json.dumps(model.to_serializable()), 2.5),
        ]:
            terms = read(saved(content))
            assert (folded(terms).tolist(), terms.offset) == (upper.tolist(), offset), content


def test_named_variables_keep_their_names(saved):
    graph = read_gset(saved("cat dog\ndog emu\n"))
    assert (graph.labels, folded(graph)[1, 2]) == (["cat", "dog", "emu"], 1)
    assert read_qubo(saved(",a,b\na,1,2\nb,0,3\n")).labels == ["a", "b"]
    assert read_gset(saved("7 9000000\n7 12\n12 13\n")).labels == [7, 12, 13, 9000000]
    model = dimod.BQM({("x", 1): 1.0}, {(("x", 1), 5): 2.0}, 0, "SPIN")
    assert set(read_ising(saved(model.to_file().read())).labels) == {("x", 1), 5}


def test_dimods_indices_are_its_labels(saved):
    terms = read_qubo(saved("# vartype=BINARY\n1 2 1e-9\n"))
    assert (terms.size, folded(terms)[1, 2]) == (3, 1e-9)


def test_a_key_names_the_weights(saved):
    path = saved("from,to,km,minutes\n1,2,3,4\n2,3,5,6\n")
    assert read_gset(path, "minutes").values.tolist() == [4, 6]


@pytest.mark.parametrize("content", [b"DIMODBQM\x02\x00\x10", '{"type": "Other"}'])
def test_a_damaged_dimod_file(saved, content):
    with pytest.raises(InputError, match="dimod cannot read"):
        read_qubo(saved(content))


@pytest.mark.parametrize(
    ("content", "notice", "total"),
    [
        ("1 2 5\n2 1 5\n", "both directions, and counts once", 5),
        ("4 4\n1 2 5\n2 1 1\n2 3 1\n3 4 1\n", "their weights add up", 8),
        ("1 2\n2 3\n3 3\n1 4\n", "to itself", 3),
    ],
)
def test_edges_that_are_not_taken_as_listed_get_a_notice(saved, content, notice, total):
    with pytest.warns(UserWarning, match=notice):
        assert read_gset(saved(content)).values.sum() == total


def test_names_that_differ_only_in_spelling_get_a_notice(saved):
    with pytest.warns(UserWarning, match="'ann' and 'Ann' count as two names"):
        assert read_gset(saved("ann,bob,1\nbob,Ann,2\nbob,cy,2\n")).size == 4


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["{},{},x y,{}", "{}\t{}\t\t{}", "{}  {}\t7 {}"])
def test_a_long_list_of_names_reads_like_a_short_one(saved, pattern):
    rng = np.random.default_rng(3)
    ends, weights = rng.integers(0, 9000, (2, 80_000)), rng.normal(size=80_000).tolist()
    rows = [(f"é{a}", f"town{b}", weight) for a, b, weight in zip(*ends, weights, strict=True)]
    content = "".join(pattern.format(*row) + "\n" for row in rows)
    header = pattern.replace("x y", "note").replace("\t\t", "\tnote\t").replace("7", "note")
    header = header.format("source", "target", "weight") + "\n"
    terms = read_gset(saved(header + content + "\n\n"))
    names = np.array(terms.labels)
    assert list(zip(names[terms.rows], names[terms.columns], terms.values, strict=True)) == rows
    with pytest.raises(InputError, match=r"line 80002: .*'1O'"):
        read_gset(saved(header + content + pattern.format("a", "b", "1O")))


@pytest.mark.parametrize("pattern", ["{},{},{}", "{};{};{}", "{} {} {}", "v{},v{},{}"])
def test_a_list_read_in_pieces_keeps_its_entries_and_lines(saved, monkeypatch, pattern):
    monkeypatch.setattr(text, "_CHUNK_CHARACTERS", 50)
    for module in (text, pairs):
        monkeypatch.setattr(module, "WORTH_SCANNING", 0)
    rows = [(i, i + 1, i / 4) for i in range(200)]
    header = pattern.replace("v", "").format("i", "j", "value")
    lines = [header, *(pattern.format(*row) for row in rows)]
    terms = read_ising(saved("\n".join(lines)))
    assert list(zip(terms.rows, terms.columns, terms.values, strict=True)) == rows
    for blank in range(1, 12):
        damaged = [*lines[:blank], "", *lines[blank:], pattern.format(1, 2, "inf")]
        with pytest.raises(InputError, match="line 203"):
            read_ising(saved("\n".join(damaged)))
