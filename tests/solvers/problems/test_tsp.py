import csv
import itertools

import numpy as np
import pytest

from solvers import InputError, Tsp, anneal
from solvers.problems.tsp.distances import EXPLICIT
from solvers.readers.cities import Cities
from solvers.readers.solutions import read_solution
from tests.solvers.truth import tour_length


@pytest.fixture(scope="module")
def optima(instances):
    with (instances / "best_known.csv").open() as table:
        return {instances / row["file"]: int(row["best_known"]) for row in csv.DictReader(table)}


def length(problem, tour):
    return anneal(problem, start=tour, steps=1, t0=1, t_final=1, trace_points=1).trace["cost"][0]


def test_published_tours_have_their_published_lengths(instances, optima):
    tours = sorted(instances.glob("tsplib/*.opt.tour"))
    assert len(tours) >= 9
    for tour in tours:
        file = tour.with_name(tour.name.replace(".opt.tour", ".tsp"))
        assert length(Tsp.read(file), read_solution(tour)) == optima[file], file.name
    assert length(Tsp.read(instances / "tsplib/pcb442.tsp"), range(442)) == 221440


@pytest.mark.parametrize(
    "name", ["burma14", "gr17", "ulysses22", "bays29", "att48", "berlin52", "brazil58"]
)
def test_defaults_find_published_optima(instances, optima, name):
    file = instances / f"tsplib/{name}.tsp"
    assert anneal(Tsp.read(file), restarts=8).best == optima[file]


@pytest.mark.parametrize("name", ["si175", "dsj1000"])
def test_other_weight_types_come_close_and_never_below(instances, optima, name):
    file = instances / f"tsplib/{name}.tsp"
    assert 0 <= anneal(Tsp.read(file), target=optima[file]).gap < 0.04


@pytest.mark.parametrize("count", [3, 4, 5, 8])
@pytest.mark.parametrize("move", Tsp.moves)
def test_brute_force_agrees(count, move):
    points = np.random.default_rng(count).random((count, 2))
    shortest = min(tour_length(points, [0, *t]) for t in itertools.permutations(range(1, count)))
    result = anneal(Tsp(points), move=move, steps=3000, restarts=4, t0=0.5, t_final=0.01)
    assert result.best == pytest.approx(shortest)


@pytest.mark.parametrize(
    ("metric", "rounding"),
    [
        ("EUC_2D", lambda d: np.floor(d + 0.5)),
        ("CEIL_2D", np.ceil),
        ("ATT", lambda d: np.ceil(d / np.sqrt(10))),
    ],
)
def test_a_large_instance_has_no_table_and_keeps_the_users_numbering(metric, rounding):
    points = np.random.default_rng(0).random((6000, 2)) * 1e4
    problem = Tsp(Cities(metric, points, None))
    result = anneal(problem, steps=600_000)
    assert problem.engine("mixed", "fixed", 1).walker.distances.metric != EXPLICIT
    assert result.best == tour_length(points, result.solution, rounding)
    # Beardwood, Halton and Hammersley: an optimal tour is about 0.7124·√(n·area).
    assert tour_length(points, result.solution) < 1.2 * 0.7124 * np.sqrt(6000) * 1e4


def test_coinciding_cities():
    corners = np.tile([[0, 0], [0, 1], [1, 1], [1, 0]], (10, 1))
    assert anneal(Tsp(corners), restarts=4).best == 4


def test_repeated_stops_cost_no_more_than_their_addresses():
    rng = np.random.default_rng(3)
    addresses = 1000 * rng.random((40, 2))
    stops = rng.permutation(np.repeat(addresses, 10, axis=0))
    shortest = anneal(Tsp(addresses), restarts=4).best
    assert anneal(Tsp(stops), restarts=2).costs.max() < 1.02 * shortest


@pytest.mark.parametrize("radius", [1e-7, 1e-3])
def test_clusters_are_visited_in_a_good_order_at_any_scale(radius):
    rng = np.random.default_rng(4)
    centres = rng.random((30, 2))
    points = np.repeat(centres, 6, axis=0) + radius * rng.normal(size=(180, 2))
    between = anneal(Tsp(centres), restarts=4).best
    assert anneal(Tsp(points), restarts=2).costs.max() < 1.02 * between + 180 * radius


def test_a_regular_grid_freezes():
    grid = np.indices((14, 12)).reshape(2, -1).T
    assert anneal(Tsp(grid), restarts=2).costs.max() < 1.01 * len(grid)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"matrix": [[0, 1, 2], [9, 0, 3]]}, "square"),
        ({"matrix": [[0, 1, 2], [0, 0, 3], [0, 0, 0]]}, "plus its transpose"),
        ({"matrix": [[0, 1, 2], [1, 0, np.nan], [2, 3, 0]]}, "inf for a missing road"),
        ({"coordinates": np.eye(3, 2), "names": "aab"}, "different names"),
        ({"coordinates": [[0, 0], [1, 1]]}, "3 to"),
        ({"coordinates": [[0, 0], [1, np.nan], [2, 2]]}, "finite"),
        ({"coordinates": np.zeros((5, 3))}, "x and y"),
        ({"coordinates": "cities.tsp"}, r"Tsp\.read"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Tsp(**arguments)
