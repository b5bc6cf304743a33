"""The few cities that moves try to join each city to.

The plainly nearest ones all lie inside a cluster, or along a row of holes. So after the first few,
a city counts only if it is nearer to this one than to any neighbour chosen so far, which spreads
the neighbours over all directions.
"""

import math

import numpy as np

from solvers.engine.compiler import signed
from solvers.engine.kernels import kernel
from solvers.problems.tsp.distances import EXPLICIT, GEO, Distances, unit_vectors

NEIGHBOURS, _PLAINLY_NEAREST = 6, 2
_CANDIDATES, _QUERIES_AT_ONCE = 24, 100_000


def choose_neighbours(distances: Distances, is_large: bool) -> np.ndarray:
    """A row for each city, nearest first. A large instance chooses among near cities only."""
    points = distances.values
    n = len(points)
    chosen = np.empty((n, min(NEIGHBOURS, n - 1)), np.uint32)
    choose = kernel(_choose)
    if not is_large or n <= _CANDIDATES:
        choose(distances.metric, points, 0, np.arange(n)[None], chosen)
        return chosen

    from scipy.spatial import KDTree

    points = unit_vectors(points) if distances.metric == GEO else points
    tree = KDTree(points)
    for first in range(0, n, _QUERIES_AT_ONCE):
        some = slice(first, first + _QUERIES_AT_ONCE)
        candidates = tree.query(points[some], _CANDIDATES)[1]
        choose(distances.metric, distances.values, first, candidates, chosen[some])
    return chosen


def among(distances: Distances, cities: np.ndarray) -> Distances:
    """The distances between some of the cities."""
    rows = np.ix_(cities, cities) if distances.metric == EXPLICIT else cities
    return Distances(distances.metric, distances.values[rows])


def _choose(
    metric: int, values: np.ndarray, first: int, candidates: np.ndarray, chosen: np.ndarray
) -> None:
    """Fill `chosen` for the cities from `first` on. One row of candidates may serve them all."""
    distances = Distances(metric, values)
    lengths = np.empty(candidates.shape[1])
    shadowed = np.empty(candidates.shape[1], np.bool_)
    for row in range(len(chosen)):
        city, others = first + row, candidates[row % len(candidates)]
        start = city % len(others)
        for i in range(len(others)):
            lengths[i] = math.inf if others[i] == city else distances.between(city, others[i])
            shadowed[i] = False
        for count in range(chosen.shape[1]):
            nearest = in_the_open = -1
            shortest = shortest_open = math.inf
            for turn in range(len(others)):
                # From the city's own number on, or equal distances would favour the lowest.
                i = turn + start - len(others) * (turn + start >= len(others))
                if lengths[i] < shortest:
                    nearest, shortest = i, lengths[i]
                if lengths[i] < shortest_open and not shadowed[i]:
                    in_the_open, shortest_open = i, lengths[i]
            pick = in_the_open if count >= _PLAINLY_NEAREST and in_the_open >= 0 else nearest
            length, lengths[pick] = lengths[pick], math.inf
            for i in range(len(others)):
                if not shadowed[i]:
                    shadowed[i] = distances.between(others[pick], others[i]) < lengths[i]
            place = count
            while place > 0 and distances.between(city, signed(chosen[row, place - 1])) > length:
                chosen[row, place] = chosen[row, place - 1]
                place -= 1
            chosen[row, place] = others[pick]
