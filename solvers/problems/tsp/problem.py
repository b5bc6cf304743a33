"""A TSP instance, and what a solution of it looks like."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from solvers.components import Model, Seed, Whole
from solvers.engine.chain import Chain
from solvers.errors import InputError
from solvers.problems.base import Problem, whole_numbers
from solvers.problems.tsp.geometry import Geometry
from solvers.problems.tsp.missing_roads import check_connected
from solvers.problems.tsp.moves import MOVES
from solvers.problems.tsp.tour import Tour
from solvers.readers.cities import (
    MAX_CITIES,
    Cities,
    has_empty_triangle,
    misplaced_degrees,
)
from solvers.readers.coordinates import read_cities
from solvers.readers.points import degree_columns
from solvers.readers.solutions import format_tour
from solvers.readers.text import LARGEST_NUMBER

CityCount = Annotated[Whole, Field(ge=3, le=MAX_CITIES)]


class _RandomMap(Model):
    cities: CityCount
    instance_seed: Seed


class Tsp(Problem):
    """Find the shortest round trip through all cities.

    Give `coordinates` (n×2, for exact Euclidean distances), or a `matrix` whose entry [i, j] is
    the distance from i to j, with inf for a missing road. A data frame whose columns are headed as
    latitude and longitude is read as by `on_globe`. A solution lists the cities in order:
    their `names` if they have any, and otherwise their numbers, counted from 0.
    """

    kind = "tsp"
    algorithm = 2
    moves = dict.fromkeys(MOVES, ("fixed", "temperature"))
    climb_rates = (0.17, 0.005)

    def __init__(
        self, coordinates: Any = None, *, matrix: Any = None, names: Sequence[str] | None = None
    ) -> None:
        is_read = isinstance(coordinates, Cities)
        self.cities: Cities = coordinates if is_read else _cities(coordinates, matrix)
        # Shared with the copies that `having` makes.
        self._geometry = Geometry(self.cities)
        self.size = len(self._geometry.points)
        if not 3 <= self.size <= MAX_CITIES:
            raise InputError(f"a tour needs 3 to {MAX_CITIES:,} cities, not {self.size:,}")
        if names is not None:
            names = [str(name) for name in names]
            if not len(names) == len(set(names)) == self.size:
                raise InputError(f"names must be {self.size} different names, one for each city")
            self.cities = replace(self.cities, names=names)
        if self._geometry.lacks_roads:
            check_connected(self._geometry.points, self.cities.names)

    @classmethod
    def read(cls, path: str | os.PathLike[str], **columns: Any) -> Self:
        """Read a TSPLIB file, or a table of points, of distances or of legs.

        `columns` are the keys by which a spec names a table's columns, such as `distance="km"`.
        """
        return cls(read_cities(Path(path), **columns))

    @classmethod
    def on_globe(cls, latitudes: Any, longitudes: Any, names: Sequence[str] | None = None) -> Self:
        """Places given in degrees. Distances are kilometres along great circles."""
        return cls(_on_globe(latitudes, longitudes), names=names)

    @classmethod
    def random(cls, cities: int, seed: int = 0) -> Self:
        """Cities spread uniformly over the unit square."""
        count = _RandomMap.parse({"cities": cities, "instance_seed": seed}).cities
        return cls(np.random.default_rng(seed).random((count, 2)))

    @property
    def is_directed(self) -> bool:
        return self._geometry.is_directed

    @property
    def default_steps(self) -> int:
        return min(max(200_000, 4_000 * self.size), 100_000_000)

    @property
    def known_range(self) -> tuple[float, float] | None:  # type: ignore[override]
        return self._geometry.surroundings[1].working_range

    def precompile(self) -> None:
        if self._geometry.lacks_roads:
            self._geometry.walker(0, self.start)  # raises if there seems to be no round trip

    def engine(self, move: str, move_scale: str, restarts: int) -> Chain:
        walker = self._geometry.walker(MOVES.index(move), self.start)
        return Chain(walker, journal_size=0 if self._geometry.lacks_roads else self.size // 2000)

    def solution(self, state: Tour) -> Any:
        order = self._geometry.labels[state.order]
        order = np.roll(order, -int(order.argmin()))
        if order[1] > order[-1] and not self.is_directed:
            order = np.roll(order[::-1], 1)
        names = self.cities.names
        return order if names is None else [names[city] for city in order]

    def miniature(self) -> "Tsp":
        """Eight patches of a large map."""
        if not self._geometry.is_large:
            return self
        firsts = np.linspace(0, self.size - 250, 8).astype(int)
        chosen = self._geometry.labels[(firsts[:, None] + np.arange(250)).ravel()]
        return Tsp(Cities(self.cities.metric, self._geometry.points[chosen], None))

    def checked_start(self, solution: Any) -> np.ndarray:
        order = whole_numbers(self._numbered(solution), self.size, "cities")
        if self._geometry.lacks_roads:
            legs = np.c_[order, np.roll(order, -1)]
            for leg in legs[np.isinf(self._geometry.points[tuple(legs.T)])][:1].tolist():
                one, other = (self.cities.names[city] for city in leg) if self.cities.names else leg
                raise InputError(f"start goes from {one!r} to {other!r}, where there is no road")
            self._geometry.offered_trip = order
        return order

    def _numbered(self, solution: Any) -> Any:
        """Numbers are taken for names unless they count the cities from 0."""
        names = self.cities.names
        if names is None or np.ndim(np.asarray(solution, object)) != 1:
            return solution
        if set(map(repr, np.asarray(solution, object).tolist())) <= set(map(str, range(self.size))):
            return solution
        numbers = {name: number for number, name in enumerate(names)}
        for name in solution:
            if str(name) not in numbers:
                raise InputError(f"start has {name!r:.60}, but no city is called that")
        return [numbers[str(name)] for name in solution]

    def content(self) -> list[Any]:
        cities = self.cities
        return [cities.metric, self._geometry.points, *([cities.names] if cities.names else [])]

    def solution_file(self, name: str, solution: Any, cost: float) -> tuple[str, str]:
        if isinstance(solution[0], str):
            return ".json", json.dumps(list(solution), ensure_ascii=False, indent=0) + "\n"
        return ".tour", format_tour(name, solution, cost)

    def map_points(self) -> np.ndarray | None:
        """Where to draw each city, if that is known."""
        points = self.cities.coordinates
        if points is None or self.cities.metric not in ("GEO", "GLOBE"):
            return points
        latitudes, longitudes = points.T
        # Cut the globe open along the widest band of longitude that has no city.
        around = np.sort(longitudes % 360)
        west = around[np.diff(around, prepend=around[-1] - 360).argmax()]
        shrinking = max(0.1, np.cos(np.radians(np.abs(latitudes).mean())))
        return np.c_[(longitudes % 360 - west) % 360 * shrinking, latitudes]


def _numbers(values: Any) -> np.ndarray:
    try:
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError("a TSP takes a table of numbers; for a file, use Tsp.read(path)") from None


def _in_order_of_rows(matrix: Any) -> Any:
    """A data frame's columns may name its cities in another order than its rows do."""
    if hasattr(matrix, "loc") and hasattr(matrix, "columns"):
        rows, columns = list(matrix.index), list(matrix.columns)
        if rows != columns and set(rows) == set(columns) and len(set(rows)) == len(columns):
            return matrix.loc[:, rows]
    return matrix


def _on_globe(latitudes: Any, longitudes: Any) -> Cities:
    axes = _numbers(latitudes), _numbers(longitudes)
    if axes[0].ndim != 1 or axes[0].shape != axes[1].shape:
        raise InputError("latitudes and longitudes must be two lists of the same length")
    points = np.stack(axes, axis=1)
    if fault := misplaced_degrees(points):
        raise InputError(fault[1])
    return Cities("GLOBE", points, None)


def _cities(coordinates: Any, matrix: Any) -> Cities:
    if (coordinates is None) == (matrix is None):
        raise InputError("give either coordinates or a matrix of distances")
    headings = list(getattr(coordinates, "column_names", getattr(coordinates, "columns", ())))
    if angles := degree_columns(list(map(str, headings))):
        if len(headings) > 2:  # which may hold flat coordinates, or another pair of angles
            pair = ", ".join(f"table[{headings[column]!r}]" for column in angles)
            raise InputError(f"give only the two columns of coordinates, or Tsp.on_globe({pair})")
        return _on_globe(*(coordinates[headings[column]] for column in angles))
    values = _numbers(_in_order_of_rows(matrix) if coordinates is None else coordinates)
    if matrix is None:
        if values.ndim != 2 or values.shape[1] != 2:
            raise InputError(f"coordinates must be n rows of x and y, not of shape {values.shape}")
        if not np.isfinite(values).all():
            raise InputError("coordinates must be finite numbers")
        return Cities("EXACT", values, None)
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise InputError(f"the matrix of distances must be square, not of shape {values.shape}")
    np.fill_diagonal(values, 0.0)
    if not ((np.abs(values) < LARGEST_NUMBER) | (values == np.inf)).all():
        raise InputError(
            f"distances must be finite numbers below {LARGEST_NUMBER:g}, or inf for a missing road"
        )
    if has_empty_triangle(values):
        raise InputError(
            "one triangle of the matrix is all zeros. If the distances hold both ways, pass the "
            "matrix plus its transpose; if they really are 0, add 1 to every entry"
        )
    return Cities("EXPLICIT", None, values)
