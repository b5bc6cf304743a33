"""Tours on the globe, over one-way distances and around missing roads."""

import itertools
import json

import numpy as np
import pytest

from solvers import InputError, Tsp, anneal
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets

INF = np.inf


def length(matrix, tour):
    assert sorted(tour) == list(range(len(matrix)))
    return matrix[tour, np.roll(tour, -1)].sum()


def shortest(matrix):
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, len(matrix)))])
    return matrix[tours, np.roll(tours, -1, axis=1)].sum(axis=1).min()


def haversine(latitudes, longitudes):
    north, east = np.radians(latitudes), np.radians(longitudes)
    across = np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.sin((north[:, None] - north) / 2) ** 2 + across))


@pytest.mark.parametrize(
    ("latitude", "longitude", "reach"), [(0, 0, 89), (-17, 180, 3), (88, 0, 1e-4)]
)
def test_brute_force_agrees_on_the_globe(latitude, longitude, reach):
    north, east = np.random.default_rng(1).uniform(-reach, reach, (2, 8))
    latitudes, longitudes = latitude + north, (longitude + 2 * east + 180) % 360 - 180
    result = anneal(Tsp.on_globe(latitudes, longitudes), steps=20_000)
    matrix = haversine(latitudes, longitudes)
    assert result.best == pytest.approx(shortest(matrix))
    assert result.best == pytest.approx(length(matrix, result.solution))


def test_a_globe_too_large_for_a_table():
    latitudes, longitudes = np.random.default_rng(1).uniform([-60, 100], [60, 260], (2100, 2)).T
    result = anneal(Tsp.on_globe(latitudes, longitudes), steps=100_000)
    assert result.best == pytest.approx(length(haversine(latitudes, longitudes), result.solution))


def test_a_map_is_not_cut_at_the_date_line():
    east = Tsp.on_globe([0, 0, 0], [179, -179, -178]).map_points()[:, 0]
    assert east.tolist() == [0, 2, 3]


@pytest.mark.parametrize("size", [3, 4, 5, 8])
def test_brute_force_agrees_on_one_way_distances(size):
    for seed in range(5):
        matrix = np.random.default_rng(seed).integers(1, 100, (size, size)).astype(float)
        np.fill_diagonal(matrix, INF)
        result = anneal(Tsp(matrix=matrix), steps=20_000)
        assert result.best == length(matrix, result.solution) == shortest(matrix)


@pytest.mark.parametrize(
    "is_symmetric", [pytest.param(True, marks=pytest.mark.slow), False], ids=["two-way", "one-way"]
)
def test_brute_force_agrees_around_missing_roads(is_symmetric):
    rng, solved = np.random.default_rng(2), 0
    for _ in range(25):
        size = rng.integers(4, 9)
        matrix = rng.uniform(1, 100, (size, size))
        matrix[rng.random((size, size)) < (0.3 if is_symmetric else 0.5)] = INF
        matrix = matrix + matrix.T if is_symmetric else matrix
        if (best := shortest(matrix)) < INF:
            result = anneal(Tsp(matrix=matrix), steps=50_000)
            assert result.best == pytest.approx(best) == length(matrix, result.solution)
            solved += 1
    assert solved > 5


def test_even_a_hot_run_ends_on_real_roads():
    rng = np.random.default_rng(3)
    matrix = np.where(rng.random((60, 60)) < 0.15, rng.random((60, 60)), INF)
    matrix[np.arange(60), np.roll(np.arange(60), 1)] = 5
    result = anneal(Tsp(matrix=matrix), steps=2000, t0=1e6, t_final=1e5, restarts=4)
    assert result.best == pytest.approx(length(matrix, result.solution))
    assert result.costs.max() <= 5 * 60
    with pytest.raises(InputError, match="where there is no road"):
        anneal(Tsp(matrix=matrix), start=range(60))


@pytest.mark.parametrize(
    ("roads", "message"),
    [
        ("ab bc ca cd", "'d' has roads to fewer than two"),
        ("ab bc ca de ef fd", "no way leads from 'a' to 'd'"),
        pytest.param("ab bc ca cd de ec", "found no round trip", marks=pytest.mark.slow),
    ],
)
def test_a_map_without_a_round_trip_is_refused(tmp_path, roads, message):
    path = tmp_path / "legs.csv"
    path.write_text("from,to,km\n" + "".join(f"{a},{b},1\n" for a, b in roads.split()))
    with pytest.raises(InputError, match=message):
        anneal(Tsp.read(path))


@pytest.mark.parametrize(
    ("name", "allowed"), [("br17", 0), ("ft53", 0), ("kro124p", 0.01), ("ftv170", 0.02)]
)
def test_published_asymmetric_optima(instances, name, allowed):
    optimum = read_targets(instances / "best_known.csv").find(name).value
    result = anneal(Tsp.read(instances / f"atsp/{name}.atsp"), restarts=24)
    assert optimum <= result.best <= (1 + allowed) * optimum


def test_names_come_back_and_start_another_run(tmp_path):
    matrix = np.array([[0, 9, 9, 1], [1, 0, 9, 9], [9, 1, 0, 9], [9, 9, 1, 0]])
    problem = Tsp(matrix=matrix, names=["Köln", "7", "a,b", "1"])
    tour = anneal(problem, steps=1000).solution
    assert tour == ["Köln", "1", "a,b", "7"]
    suffix, text = problem.solution_file("trip", tour, 4)
    assert json.loads(text) == tour
    (path := tmp_path / f"trip{suffix}").write_text(text)
    assert problem.evaluate(read_solution(path)) == problem.evaluate([0, 3, 2, 1]) == 4
    assert problem.evaluate(["Köln", 7, "a,b", 1]) == 36
    with pytest.raises(InputError, match="no city is called that"):
        problem.evaluate(["Köln", "7", "a,b", "Bonn"])
