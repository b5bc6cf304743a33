"""The quadratic assignment problem: put each facility in a location of its own."""

import os
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from solvers.engine.chain import Chain
from solvers.engine.compiler import compiled, signed, uncounted
from solvers.engine.rng import Rng, below
from solvers.engine.vectors import aligned_zeros, full, load, total
from solvers.errors import InputError
from solvers.problems.base import SOURCES, Problem, Sense, Source, whole_numbers
from solvers.problems.spins.matrices import real_array
from solvers.readers.qaplib import MAX_FACILITIES, read_qaplib
from solvers.readers.solutions import format_qap_solution

_WIDTH = 8


class Assignment(NamedTuple):
    locations: np.ndarray
    # [location, layer, facility], flat: the distance from a location to where a facility is
    reach: np.ndarray


@compiled
class QapWalker(NamedTuple):
    """A swap's cost change is a dot product of differences of rows, in one or two *layers*.

    The layers are the matrices and their transposes, which fold into one if either is symmetric.
    """

    flows: np.ndarray
    distances: np.ndarray
    flow_layers: np.ndarray  # [facility, layer, facility], padded to whole vectors
    distance_layers: np.ndarray  # [location, layer, location]
    flow_gaps: np.ndarray  # [i, j]: m[i, i] + m[j, j] - m[i, j] - m[j, i]
    distance_gaps: np.ndarray
    given: np.ndarray  # empty for a random start

    def start(self, rng: Rng) -> Assignment:
        size, layers, padded = self.flow_layers.shape
        locations = np.empty(size, np.uint32)
        for facility in range(size):
            locations[facility] = self.given[facility] if len(self.given) else facility
        if not len(self.given):
            rng.shuffle(locations)
        reach = np.zeros(size * layers * padded)
        for row in range(size * layers):
            for facility in range(size):
                distance = self.distance_layers[row // layers, row % layers, locations[facility]]
                reach[row * padded + facility] = distance
        return Assignment(locations, reach)

    @uncounted
    def cost(self, state: Assignment) -> float:
        cost = 0.0
        for one, here in enumerate(state.locations):
            for other, there in enumerate(state.locations):
                cost += self.flows[one, other] * self.distances[here, there]
        return cost

    @uncounted
    def propose(self, state: Assignment, rng: Rng, size: float) -> tuple[float, tuple[int, int]]:
        count, layers, padded = self.flow_layers.shape
        flows, reach, length = self.flow_layers, state.reach, layers * padded
        bits = rng.bits()
        one, other = below(bits, count), below(bits << np.uint64(32), count - 1)
        other += other >= one
        here, there = signed(state.locations[one]), signed(state.locations[other])
        sums = full(_WIDTH, 0, np.float64)
        for k in range(0, length, _WIDTH):
            flow = load(flows, one * length + k, _WIDTH) - load(flows, other * length + k, _WIDTH)
            way = load(reach, there * length + k, _WIDTH) - load(reach, here * length + k, _WIDTH)
            sums = sums + flow * way
        # The sums took each of the two to move while the other stays.
        both_move = self.flow_gaps[one, other] * self.distance_gaps[here, there]
        return total(sums) + both_move, (one, other)

    @uncounted
    def commit(self, state: Assignment, move: tuple[int, int]) -> None:
        one, other = np.uint64(move[0]), np.uint64(move[1])
        locations, reach = state
        locations[one], locations[other] = locations[other], locations[one]
        for row in range(np.uint64(0), np.uint64(len(reach)), np.uint64(self.flow_layers.shape[2])):
            reach[row + one], reach[row + other] = reach[row + other], reach[row + one]


class Qap(Problem):
    """Minimise the sum of `flows[i, j] * distances[p[i], p[j]]` over permutations p.

    Either matrix may be asymmetric or have a diagonal. A solution is p, counted from 0.
    """

    kind = "qap"
    moves = {"swap": ("fixed",)}  # noqa: RUF012

    def __init__(self, flows: Any, distances: Any) -> None:
        self.flows, self.distances = _square(flows, "flows"), _square(distances, "distances")
        self.size = len(self.flows)
        if len(self.distances) != self.size:
            raise InputError(
                f"flows has {self.size} rows and distances {len(self.distances)}, but they must "
                "be of one size. For spare locations, add facilities without flows"
            )
        # Shared with the copies that `having` makes.
        self._walkers: list[QapWalker] = []

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Read a QAPLIB file."""
        return cls(*read_qaplib(Path(path)))

    @property
    def algorithm(self) -> int:  # type: ignore[override]
        return 1 if self.start is None else 2  # `auto` has changed only for a start

    @property
    def climb_rates(self) -> tuple[float, float]:  # type: ignore[override]
        # Where a few entries dominate, they fall into place while the rest is still hot.
        dominance = max(m.std() / (np.abs(m).mean() or 1.0) for m in (self.flows, self.distances))
        return float(np.clip(0.06 * dominance**1.3, 0.03, 0.26)), 0.003

    @property
    def default_steps(self) -> int:
        return min(max(100_000, 1000 * self.size**2), 20_000_000)

    def engine(self, move: str, move_scale: str, restarts: int) -> Chain:
        if not self._walkers:
            self._walkers.append(_walker(self.flows, self.distances))
        walker = self._walkers[0]
        if self.start is not None:
            walker = walker._replace(given=self.start)
        return Chain(walker, journal_size=self.size // 8)

    def solution(self, state: Assignment) -> np.ndarray:
        return state.locations.astype(np.int64)

    def checked_start(self, solution: Any) -> np.ndarray:
        return whole_numbers(solution, self.size, "locations")

    def content(self) -> list[Any]:
        return [self.flows, self.distances]

    def solution_file(self, name: str, solution: Any, cost: float) -> tuple[str, str]:
        return ".sln", format_qap_solution(solution, cost)


def _square(matrix: Any, what: str) -> np.ndarray:
    shape = np.shape(matrix) if hasattr(matrix, "toarray") else real_array(matrix, what).shape
    if len(shape) != 2 or shape[0] != shape[1] or not 2 <= shape[0] <= MAX_FACILITIES:
        raise InputError(
            f"{what} must be a square matrix of 2 to {MAX_FACILITIES:,} rows, not of shape {shape}"
        )
    values = real_array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, what)
    if not (np.abs(values) < 1e140).all():
        raise InputError(f"{what} must hold finite numbers below 1e140")
    return np.ascontiguousarray(values)


def _walker(flows: np.ndarray, distances: np.ndarray) -> QapWalker:
    if np.array_equal(flows, flows.T):
        layers = [(flows, distances + distances.T)]
    elif np.array_equal(distances, distances.T):
        layers = [(flows + flows.T, distances)]
    else:
        layers = [(flows, distances), (flows.T, distances.T)]
    size = len(flows)
    shape = (size, len(layers), size + -size % _WIDTH)
    flow_layers = aligned_zeros(int(np.prod(shape)), np.float64).reshape(shape)
    distance_layers = np.zeros((size, len(layers), size))
    for layer, (flow, distance) in enumerate(layers):
        flow_layers[:, layer, :size], distance_layers[:, layer] = flow, distance
    gaps = [np.add.outer(m.diagonal(), m.diagonal()) - m - m.T for m in (flows, distances)]
    no_start = np.empty(0, np.uint32)
    return QapWalker(flows, distances, flow_layers, distance_layers, gaps[0], gaps[1], no_start)


@SOURCES.add
class QapSource(Source):
    """The quadratic assignment problem. `swap` exchanges the locations of two facilities."""

    kind = "qap"
    formula = "minimise Σ A[i, j]·B[p[i], p[j]] over permutations p"
    suffixes = (".dat",)
    file: Path = Field(description="a QAPLIB file: n, then the matrices A and B")

    def load(self, target_sense: Sense | None) -> Qap:
        return Qap.read(self.file)
