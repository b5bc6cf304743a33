"""What annealing a tour needs beyond its input, worked out on first use."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.problems.tsp.directed import DirectedWalker, reduced
from solvers.problems.tsp.distances import EXPLICIT, Distances, measure
from solvers.problems.tsp.missing_roads import SEARCH_MOVES, MissingRoadsWalker, find_round_trip
from solvers.problems.tsp.moves import LONGEST_SHIFT, MIXED, TspWalker
from solvers.problems.tsp.neighbours import choose_neighbours
from solvers.problems.tsp.scales import Scales, find_scales
from solvers.readers.cities import Cities


class Geometry:
    """A large instance is renumbered along a Hilbert curve. Near cities are then near in memory,
    and the numbering is a rough tour to start from: untangling a random one takes quadratic time.
    """

    def __init__(self, cities: Cities) -> None:
        self.cities, table = cities, cities.matrix
        self.is_large = table is None and len(self.points) > 2 * LONGEST_SHIFT
        self.is_directed = table is not None and not np.array_equal(table, table.T)
        self.lacks_roads = table is not None and table.max(initial=0) == math.inf
        #: A user's start, which stands in for a round trip that the search does not find.
        self.offered_trip: np.ndarray | None = None

    @property
    def points(self) -> Any:
        return self.cities.coordinates if self.cities.matrix is None else self.cities.matrix

    @cached_property
    def labels(self) -> np.ndarray:
        """The user's number for each of our cities."""
        return _hilbert_order(self.points) if self.is_large else np.arange(len(self.points))

    @cached_property
    def distances(self) -> Distances:
        if self.is_large:
            return measure(Cities(self.cities.metric, self.points[self.labels], None))
        if self.lacks_roads:
            return Distances(EXPLICIT, np.minimum(self.points, self._penalty, order="C"))
        return measure(self.cities)

    @cached_property
    def _longest_road(self) -> float:
        return float(np.abs(self.points).max(where=np.isfinite(self.points), initial=0)) or 1.0

    @property
    def _penalty(self) -> float:
        """A power of two, over twice as much as any two round trips differ by."""
        return 2.0 ** math.ceil(math.log2(5 * len(self.points) * self._longest_road))

    @cached_property
    def surroundings(self) -> tuple[np.ndarray, Scales]:
        near = apart = self.distances
        if self.lacks_roads:
            near = apart = Distances(EXPLICIT, np.minimum(near.values, 1.5 * self._longest_road))
        if self.is_directed:
            apart = Distances(EXPLICIT, (near.values + near.values.T) / 2)
            near = Distances(EXPLICIT, np.ascontiguousarray(reduced(near.values).T))
        neighbours = choose_neighbours(near, self.is_large)
        return neighbours, find_scales(near, neighbours, apart, self.is_large)

    def walker(self, move: int, start: np.ndarray | None) -> Any:
        walker = self._plain_walker(move, start)
        if not self.lacks_roads:
            return walker
        round_trip = self._round_trip if start is None else start
        if round_trip is None:
            raise InputError(
                f"a search of {SEARCH_MOVES:,} moves found no round trip that avoids the missing "
                "roads, and there may be none. Add roads, or give a round trip as start"
            )
        return MissingRoadsWalker(walker, self._penalty, self._longest_road, round_trip)

    def _plain_walker(self, move: int, start: np.ndarray | None) -> TspWalker:
        size = len(self.points)
        order, run = np.arange(size, dtype=np.uint32), 4 if self.is_large else size
        if start is not None:
            order, run = np.argsort(self.labels).astype(np.uint32)[start], 1
        neighbours, scales = self.surroundings
        return (DirectedWalker if self.is_directed else TspWalker)(
            self.distances,
            neighbours,
            scales.clusters,
            move,
            order,
            run,
            LONGEST_SHIFT if self.is_large else size,
        )

    @cached_property
    def _round_trip(self) -> np.ndarray | None:
        walker = self._plain_walker(MIXED, None)
        found = find_round_trip(MissingRoadsWalker(walker, self._penalty, 1.0, walker.base_order))
        return self.offered_trip if found is None else found


def _hilbert_order(points: np.ndarray) -> np.ndarray:
    side = 1 << 24
    unit = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1.0)
    x, y = (unit * (side - 1)).astype(np.int64).T
    along = np.zeros(len(points), np.int64)
    while side := side // 2:
        east, north = x >= side, y >= side
        along = 4 * along + ((3 * east) ^ north)
        x, y = x % side, y % side
        x, y = (
            np.where(north, x, np.where(east, side - 1 - y, y)),
            np.where(north, y, np.where(east, side - 1 - x, x)),
        )
    return np.argsort(along, kind="stable")
