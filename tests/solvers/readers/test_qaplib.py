import numpy as np
import pytest

from solvers.errors import InputError
from solvers.readers.qaplib import read_qaplib
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets


@pytest.mark.parametrize(
    "content", ["2\n\n1 2\n3 4\n\n5 6\n7 8", "2 70\n1,2,3\n4,5,6,7,8\n", "2 1 2 3 4 5 6 7 8"]
)
def test_matrices_are_one_stream(saved, content):
    first, second = read_qaplib(saved(content))
    assert (first.tolist(), second.tolist()) == ([[1, 2], [3, 4]], [[5, 6], [7, 8]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("5001\n1 2\n", "line 1: .*limit of 5,000"),
        ("2 70\n1 2 3 4\n5 6 7\n", "line 3: .*cut short"),
        ("2\n1 2 3 4\n5 6 7 8\n9\n", "line 4: .*surplus"),
    ],
)
def test_wrong_sizes(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_qaplib(saved(content))


@pytest.mark.parametrize("name", ["bur26a", "kra30a", "nug12", "sko42", "tai25b", "tai50a"])
def test_published_solutions_have_their_published_cost(instances, name):
    path = instances / "qaplib" / f"{name}.dat"
    first, second = read_qaplib(path)
    order = read_solution(path.with_suffix(".sln"))
    if name == "kra30a":  # published as the inverse permutation
        order = np.argsort(order)
    cost = (first * second[np.ix_(order, order)]).sum()
    assert cost == read_targets(instances / "best_known.csv").find(name).value


@pytest.mark.parametrize(
    "layout", ["3 88\n{}", "3 88 80\n{}", "3\n88\n\n{}", "3\n{}\n\n88\n", "3\n{}\n0\n"]
)
def test_a_best_cost_beside_the_matrices_is_passed_over(saved, layout):
    matrices = np.arange(18).reshape(6, 3) % 7
    rows = "\n".join(" ".join(map(str, row)) for row in matrices)
    assert np.vstack(read_qaplib(saved(layout.format(rows)))).tolist() == matrices.tolist()
