"""Tours where some roads are missing.

Moves alone may not lead from one round trip to another, so a walk may take missing roads on the
way. It pays a toll for each, which rises while it has any and falls while it has none. Its cost
counts each as longer than any round trip. Since it starts on a round trip, its best is one too.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.kernels import kernel
from solvers.engine.rng import Rng, seeded
from solvers.engine.versions import type_key, versioned
from solvers.errors import InputError
from solvers.problems.tsp.moves import Move
from solvers.problems.tsp.tour import Tour, beside

SEARCH_MOVES = 30_000_000
_MOVES_PER_CITY = 300  # in the search for each restart's own start
_LENGTH, _MISSING, _TOLL = range(3)


class Trip(NamedTuple):
    order: np.ndarray
    place: np.ndarray
    tally: np.ndarray  # the length of the real roads, the number of missing ones, and their toll


@compiled
class MissingRoadsWalker(NamedTuple):
    walker: Any  # on a table that has `penalty` for each missing road
    penalty: float
    usual_toll: float
    round_trip: np.ndarray  # the start, where a short search finds no other

    def start(self, rng: Rng) -> Trip:
        tour = self.walker.start(rng)
        if not self.search(tour, rng, _MOVES_PER_CITY * len(tour.order)):
            for place, city in enumerate(self.round_trip):
                tour.order[place], tour.place[city] = city, place
        return Trip(tour.order, tour.place, np.array([self.walker.cost(tour), 0, self.usual_toll]))

    def cost(self, trip: Trip) -> float:
        return self.walker.cost(Tour(trip.order, trip.place))

    def search(self, tour: Tour, rng: Rng, moves: int) -> bool:
        """Get rid of the missing roads, whatever the length."""
        walker, missing = self.walker, 0
        for city in range(len(tour.order)):
            missing += walker.distances.between(city, beside(tour, city, 1)) == self.penalty
        for _ in range(moves):
            if missing == 0:
                break
            delta, move = walker.propose(tour, rng, 1.0)
            more = np.rint(delta / self.penalty)
            if more <= 0 or (more == 1 and rng.random() * len(tour.order) < 0.1):
                walker.commit(tour, move)
                missing += int(more)
        return missing == 0

    def propose(self, trip: Trip, rng: Rng, size: float) -> tuple[float, tuple[Move, float, float]]:
        tally, pace = trip.tally, 1.0 + 0.03 / len(trip.order)
        toll = tally[_TOLL] * pace if tally[_MISSING] else tally[_TOLL] / pace**4
        tally[_TOLL] = min(max(toll, 1e-3 * self.usual_toll), self.penalty)
        delta, move = self.walker.propose(Tour(trip.order, trip.place), rng, size)
        if not delta < math.inf:
            return delta, (move, 0.0, 0.0)
        more = np.rint(delta / self.penalty)
        longer = delta - more * self.penalty
        delta = longer + more * toll
        # Only a climb makes the engine save its best state.
        return max(delta, 1e-9 * toll) if more > 0 else delta, (move, longer, more)

    def commit(self, trip: Trip, change: tuple[Move, float, float]) -> float:
        move, longer, more = change
        self.walker.commit(Tour(trip.order, trip.place), move)
        trip.tally[_LENGTH] += longer
        trip.tally[_MISSING] += more
        return trip.tally[_LENGTH] + trip.tally[_MISSING] * self.penalty


def find_round_trip(walker: MissingRoadsWalker) -> np.ndarray | None:
    walker = versioned(walker)
    is_found, order = kernel(_search, type_key(walker))(walker)
    return order if is_found else None


def _search(walker: MissingRoadsWalker) -> tuple[bool, np.ndarray]:
    rng = seeded(0)
    tour = walker.walker.start(rng)
    return walker.search(tour, rng, SEARCH_MOVES), tour.order


def check_connected(table: np.ndarray, names: list[str] | None) -> None:
    """Refuse the maps on which plainly no round trip exists."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    def called(city: Any) -> str:
        return f"{names[city]!r:.60}" if names else f"city {city} (counted from 0)"

    roads = np.isfinite(table)
    np.fill_diagonal(roads, False)
    remedy = "so there is no round trip that visits each city once. Add the missing distances"
    for city in np.flatnonzero((roads | roads.T).sum(axis=1) < 2)[:1]:
        raise InputError(f"{called(city)} has roads to fewer than two others, {remedy}")
    count, parts = connected_components(csr_array(roads), connection="strong")
    if count > 1:
        other = np.argmax(parts != parts[0])
        raise InputError(f"no way leads from {called(0)} to {called(other)} and back, {remedy}")
