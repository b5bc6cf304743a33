"""A TSP instance: where it comes from, how it starts, and what a solution looks like."""

import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from solvers.components import Seed, Whole
from solvers.engine.chain import Chain
from solvers.errors import InputError
from solvers.problems.base import SOURCES, Problem, Sense, Source, whole_numbers
from solvers.problems.tsp.distances import Distances, measure
from solvers.problems.tsp.moves import LONGEST_SHIFT, MOVES, Tour, TspWalker
from solvers.problems.tsp.neighbours import choose_neighbours
from solvers.readers.coordinates import read_cities
from solvers.readers.solutions import format_tour
from solvers.readers.tsplib import MAX_CITIES, Cities


class Tsp(Problem):
    """Find the shortest round trip. A solution lists the cities in order, counted from 0.

    Give `coordinates` (n×2, for exact Euclidean distances) or a symmetric `matrix`.
    """

    kind = "tsp"
    moves = dict.fromkeys(MOVES, ("fixed", "temperature"))
    climb_rates = (0.17, 0.005)

    def __init__(self, coordinates: Any = None, *, matrix: Any = None) -> None:
        is_read = isinstance(coordinates, Cities)
        self.cities: Cities = coordinates if is_read else _cities(coordinates, matrix)
        table = self.cities.matrix
        self.size = len(self.cities.coordinates if table is None else table)  # type: ignore[arg-type]
        if not 3 <= self.size <= MAX_CITIES:
            raise InputError(f"a tour needs 3 to {MAX_CITIES:,} cities, not {self.size:,}")
        # Shared with the copies that `having` makes.
        self._geometry = _Geometry(self.cities)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TSPLIB file, or a CSV of x and y."""
        return cls(read_cities(Path(path)))

    @classmethod
    def random(cls, cities: int, seed: int = 0) -> Self:
        """Cities spread uniformly over the unit square."""
        count = TspSource.parse({"cities": cities, "instance_seed": seed}).cities
        return cls(np.random.default_rng(seed).random((count or 0, 2)))

    @property
    def default_steps(self) -> int:
        return min(max(200_000, 4_000 * self.size), 100_000_000)

    def engine(self, move: str, move_scale: str, restarts: int) -> Chain:
        geometry = self._geometry
        order, run = np.arange(self.size, dtype=np.uint32), self.size
        if geometry.is_large:
            run = 4
        if self.start is not None:
            order, run = np.argsort(geometry.labels).astype(np.uint32)[self.start], 1
        longest_shift = LONGEST_SHIFT if geometry.is_large else self.size
        walker = TspWalker(
            geometry.distances, geometry.neighbours, MOVES.index(move), order, run, longest_shift
        )
        return Chain(walker, journal_size=self.size // 2000)

    def solution(self, state: Tour) -> np.ndarray:
        order = self._geometry.labels[state.order]
        order = np.roll(order, -int(order.argmin()))
        return order if order[1] < order[-1] else np.roll(order[::-1], 1)

    def miniature(self) -> "Tsp":
        """Eight patches of a large map."""
        if not self._geometry.is_large:
            return self
        firsts = np.linspace(0, self.size - 250, 8).astype(int)
        chosen = self._geometry.labels[(firsts[:, None] + np.arange(250)).ravel()]
        return Tsp(Cities(self.cities.metric, self._geometry.points[chosen], None))

    def checked_start(self, solution: Any) -> np.ndarray:
        return whole_numbers(solution, self.size, "cities")

    def content(self) -> list[Any]:
        cities = self.cities
        return [cities.metric, cities.coordinates if cities.matrix is None else cities.matrix]

    def solution_file(self, name: str, solution: Any, cost: float) -> tuple[str, str]:
        return ".tour", format_tour(name, solution, cost)


class _Geometry:
    """What annealing needs beyond the input, worked out on first use.

    A large instance is renumbered along a Hilbert curve. Near cities are then near in memory, and
    the numbering is a rough tour to start from: untangling a random one takes quadratic time.
    """

    def __init__(self, cities: Cities) -> None:
        self.cities = cities
        self.is_large = cities.matrix is None and len(self.points) > 2 * LONGEST_SHIFT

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
        return measure(self.cities)

    @cached_property
    def neighbours(self) -> np.ndarray:
        return choose_neighbours(self.distances, self.is_large)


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


def _cities(coordinates: Any, matrix: Any) -> Cities:
    if (coordinates is None) == (matrix is None):
        raise InputError("give either coordinates or a matrix of distances")
    try:
        values = np.array(matrix if coordinates is None else coordinates, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError("a TSP takes a table of numbers; for a file, use Tsp.read(path)") from None
    if not np.isfinite(values).all():
        raise InputError("coordinates and distances must be finite numbers")
    if matrix is None:
        if values.ndim != 2 or values.shape[1] != 2:
            raise InputError(f"coordinates must be n rows of x and y, not of shape {values.shape}")
        return Cities("EXACT", values, None)
    if values.ndim != 2 or not np.array_equal(values, values.T):
        raise InputError("the matrix of distances must be square and symmetric")
    return Cities("EXPLICIT", None, values)


@SOURCES.add
class TspSource(Source):
    """The symmetric travelling salesman. `2-opt` joins a city to a near one, `segment` moves up
    to 32 cities beside a near one, `mixed` does both, and `reverse` reverses any stretch."""

    kind = "tsp"
    formula = "minimise the length of a round trip through all cities"
    suffixes = (".tsp", ".csv", ".tsv")
    file: Path | None = Field(default=None, description="a TSPLIB file, or a CSV of x and y")
    cities: Annotated[Whole, Field(ge=3, le=MAX_CITIES)] | None = Field(
        default=None, description="instead of a file, this many random cities in the unit square"
    )
    instance_seed: Seed = Field(default=0, description="the seed of the random cities")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.file is None) == (self.cities is None):
            raise ValueError("give either file or cities")
        return self

    def load(self, target_sense: Sense | None) -> Tsp:
        return (
            Tsp.read(self.file) if self.file else Tsp.random(self.cities or 0, self.instance_seed)
        )

    def default_name(self) -> str:
        return self.file.stem if self.file else f"cities{self.cities}-{self.instance_seed}"
