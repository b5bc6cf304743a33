import numpy as np
import pytest

from solvers.errors import InputError
from solvers.readers.coordinates import read_cities
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets

TRIANGLE = """NAME: triangle
TYPE: TSP
DIMENSION: 3
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 3.5 0
3 0 -4e1
EOF
"""
LISTED = {
    "FULL": lambda i, j: True,
    "UPPER": lambda i, j: i < j,
    "LOWER": lambda i, j: i > j,
    "UPPER_DIAG": lambda i, j: i <= j,
    "LOWER_DIAG": lambda i, j: i >= j,
}


def explicit(layout, size, numbers):
    return (
        f"DIMENSION: {size}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
        f"EDGE_WEIGHT_SECTION\n{numbers}\n"
    )


@pytest.mark.parametrize(
    "content",
    [
        TRIANGLE,
        TRIANGLE.lower(),
        TRIANGLE.replace(": ", " : ").replace(" ", "\t"),
        TRIANGLE.replace(": ", " ").removesuffix("EOF\n"),
        TRIANGLE.replace("SECTION", "SECTION:").replace("TSP", "TSP (someone)"),
        TRIANGLE.replace("1 0 0\n2 3.5 0", "2 3.5 0\n1 0 0"),
        ("My cities\nCOMMENT: Grötschel\nCOMMENT: 2\n" + TRIANGLE).encode("latin-1"),
    ],
)
def test_spellings_of_one_file(saved, content):
    cities = read_cities(saved(content))
    assert (cities.metric, cities.matrix) == ("EUC_2D", None)
    assert cities.coordinates.tolist() == [[0, 0], [3.5, 0], [0, -40]]


@pytest.mark.parametrize(
    ("part", "order"),
    [("FULL", "MATRIX")] + [(part, order) for part in list(LISTED)[1:] for order in ("ROW", "COL")],
)
def test_every_matrix_layout(saved, part, order):
    upper = np.triu(np.arange(25).reshape(5, 5), 1)
    matrix = upper + upper.T
    cells = [(b, a) if order == "COL" else (a, b) for a in range(5) for b in range(5)]
    numbers = " ".join(str(matrix[i, j] or 9999) for i, j in cells if LISTED[part](i, j))
    cities = read_cities(saved(explicit(f"{part}_{order}", 5, numbers)))
    assert cities.coordinates is None
    assert cities.matrix.tolist() == matrix.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("EUC_2D", "MAN_2D", "line 4: EDGE_WEIGHT_TYPE 'MAN_2D' is not supported"),
        ("TSP", "CVRP", "line 2: TYPE 'CVRP'"),
        ("EOF", "FIXED_EDGES_SECTION\n1 2\n-1", "line 9: 'FIXED_EDGES_SECTION'"),
        ("EOF", "EDGE_WEIGHT_SECTION\n1 2 3", "line 9: EUC_2D takes no"),
        ("EOF", "4 1 1", "line 9: the header calls for 3 cities, but there are 4"),
        ("EOF", "EOF\n4 1 1", "line 10: numbers outside a section"),
        ("EOF", "DIMENSION: 4", "line 9: DIMENSION was already given on line 3"),
        ("3 0 -4e1", "2 0 1", "line 8: duplicate node id 2, while 3 is missing"),
        ("3 0 -4e1", "7 0 1", "line 8: node id 7"),
        ("3.5", "nan", "line 7: expected a finite number.*'nan'"),
        ("3.5", "1e999", "line 7: expected a finite number"),
        ("3.5", "3,5", "line 7: a comma inside a number"),
        ("3.5", "3.5 1", "line 7: expected 'id x y'"),
        (": 3", ": 1000000000", "line 3: .* past the limit of 10,000,000"),
        (": 3", ": three", "line 3: the number of cities"),
        ("DIMENSION: 3\n", "", "without DIMENSION"),
    ],
)
def test_refusals_name_the_line_and_cause(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        read_cities(saved(TRIANGLE.replace(old, new)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (explicit("FULL_MATRIX", 3, "0 1 2\n1 0 3\n2 4 0"), "line 6: the matrix is asymmetric"),
        (explicit("UPPER_ROW", 20_001, "1"), "limit of 20,000"),
        (explicit("UPPER_ROW", 20_000, "1"), "cut short"),
    ],
)
def test_bad_matrices(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_cities(saved(content))


@pytest.mark.parametrize("name", ["a280", "bays29", "berlin52", "pcb442", "pr1002"])
def test_published_tours_have_their_published_length(instances, name):
    path = instances / "tsplib" / f"{name}.tsp"
    cities, tour = read_cities(path), read_solution(path.with_suffix(".opt.tour"))
    if cities.metric == "EXPLICIT":
        edges = cities.matrix[tour, np.roll(tour, 1)]
    else:
        steps = cities.coordinates[tour] - cities.coordinates[np.roll(tour, 1)]
        edges = np.floor(np.hypot(*steps.T) + 0.5)
    assert edges.sum() == read_targets(instances / "best_known.csv").find(path).value
    assert len(cities.coordinates) == len(tour)
