import pytest

from solvers.errors import InputError
from solvers.readers.solutions import format_qap_solution, format_tour, read_solution


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "TOUR_SECTION\n3 1\n2\n-1\n-1\n", [2, 0, 1]),
        ("a.tour", "DIMENSION: 3\nTOUR_SECTION\n3 1 2 3\n", [2, 0, 1]),
        ("a.sln", "3 17\n3,1,2\n", [2, 0, 1]),
        ("a.sln", "3 0\n2 0 1\n", [2, 0, 1]),
        ("a.txt", "spins\n-1,1,+1\n", [-1, 1, 1]),
        ("a.txt", "0.5\n2\n", [0.5, 2.0]),
        ("a.txt", '{"a": [1, 2.5]}', {"a": [1, 2.5]}),
    ],
)
def test_formats(saved, name, content, expected):
    assert repr(read_solution(saved(content, name))) == repr(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tour", "TOUR_SECTION\n1 2\n2 -1\n", "line 3: duplicate city 2"),
        ("a.tour", "TOUR_SECTION\n1 2 -1\n2 1 -1\n", "line 3: more cities follow"),
        ("a.tour", "TOUR_SECTION\n1 2\n", "cut short"),
        ("a.sln", "3 17\n1 2\n", "line 2: .*cut short"),
        ("a.txt", "0,5\n1,5\n", "line 1: this may be two numbers"),
        ("a.json", "[1,\nNaN]", "line 2: NaN is not a finite number"),
        ("a.json", "[1,\n2", "line 2: not valid JSON"),
        pytest.param("a.json", "[" * 100_000, "too deep", id="deep"),
    ],
)
def test_refusals(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read_solution(saved(content, name))


def test_written_solutions_read_back(saved):
    tour = format_tour("odd\nTOUR_SECTION", [2, 0, 1], 18660188.0)
    assert "Length 18660188\n" in tour
    assert tour.endswith("TOUR_SECTION\n3\n1\n2\n-1\nEOF\n")
    assert read_solution(saved(tour)) == [2, 0, 1]
    assert format_qap_solution([2, 0, 1], 344355646.0) == "3 344355646\n3 1 2\n"
