"""The scales of a map: how far apart near cities are, and the gaps between clusters of them.

The order of clusters is settled while the cities within them are still in disorder, and moves
between near cities cannot settle it. So some moves work on *pieces*: stretches of the tour that
have no edge as long as the gaps at some level.
"""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, signed
from solvers.engine.kernels import kernel
from solvers.problems.tsp.distances import Distances
from solvers.problems.tsp.neighbours import among, choose_neighbours
from solvers.problems.tsp.tour import Tour

LEVELS = 3
_LONGEST_PIECE = 256
_MOST_PIECE_MOVES = 64  # of 256
_WIDE = 2.5  # a gap that passes the usual one by so many spreads parts two clusters


@compiled
class Clusters(NamedTuple):
    share: int  # of 256 moves, so many work on pieces
    gaps: np.ndarray  # of each level: an edge longer than this ends a piece
    partners: np.ndarray  # [level, city]: some city in a cluster next to its own

    def end(self, distances: Distances, tour: Tour, level: int, city: int, way: int) -> int:
        """The last city of the piece, in this direction."""
        order, gap = tour.order, self.gaps[level]
        n, index = len(order), signed(tour.place[city])
        for _ in range(min(n, _LONGEST_PIECE)):
            index += way
            index += n * (index < 0) - n * (index >= n)
            following = signed(order[np.uint64(index)])
            if distances.between(city, following) > gap:
                break
            city = following
        return city


class Scales(NamedTuple):
    clusters: Clusters
    #: The temperatures at which the largest scale that matters melts, and the least one freezes.
    working_range: tuple[float, float] | None


def find_scales(
    near: Distances, neighbours: np.ndarray, distances: Distances, is_large: bool
) -> Scales:
    """`neighbours` were chosen by `near`, and `distances` are the same both ways.

    A city's *spread* is how much further its other neighbours are than the nearest. Gaps, too,
    count only by what they add to the usual one, since a constant on every edge changes no tour.
    """
    n = len(neighbours)
    order, gaps, spreads = np.arange(n), np.empty(n), np.empty(n)
    kernel(_measure_spreads)(near.metric, near.values, neighbours, spreads)
    kernel(_order_by_cluster)(distances.metric, distances.values, is_large, order, gaps)
    gaps = gaps[1:]
    usual, spread = float(np.median(gaps)), float(np.median(spreads))
    # The Hilbert curve makes jumps of its own.
    least = usual + (2.5 if is_large else 1.0) * _WIDE * spread
    wide = np.sort(gaps[gaps > least + 1e-9 * abs(least)]) - usual
    share = int(_MOST_PIECE_MOVES * wide.sum() / (wide.sum() + n * spread)) if len(wide) > 2 else 0
    thresholds, partners = np.zeros(LEVELS), np.zeros((LEVELS, n if share else 0), np.uint32)
    rng = np.random.default_rng(0)
    for level in range(LEVELS if share else 0):
        shortest = min(_by_length(wide, level / LEVELS), wide[-3])
        thresholds[level] = usual + 0.9 * shortest
        firsts = np.flatnonzero(np.r_[True, gaps > thresholds[level]])
        sizes = np.diff(firsts, append=n)
        next_to = choose_neighbours(among(distances, order[firsts + sizes // 2]), is_large)
        own = np.repeat(np.arange(len(sizes)), sizes)
        other = next_to[own, rng.integers(next_to.shape[1], size=n)]
        partners[level, order] = order[firsts[other] + (rng.random(n) * sizes[other]).astype(int)]
    return Scales(Clusters(share, thresholds, partners), _working_range(spreads, wide, is_large))


def _working_range(
    spreads: np.ndarray, wide_gaps: np.ndarray, is_large: bool
) -> tuple[float, float] | None:
    """A scale matters by its share of the tour's length."""
    scales = np.sort(np.r_[spreads, wide_gaps])
    if not scales.any():
        return None
    # A large map starts from a rough tour, whose outline is worth keeping.
    hot = (0.5 if is_large else 1.2) * np.minimum(spreads, np.quantile(spreads, 0.9)).mean()
    if wide_gaps.sum() > 0.05 * scales.sum() and len(wide_gaps) > 2:
        hot = max(hot, 0.8 * min(_by_length(wide_gaps, 0.7), wide_gaps[-3]))
    cold = 0.12 * _by_length(scales, 0.1)
    return float(max(hot, 8 * cold)), cold


def _by_length(lengths: np.ndarray, share: float) -> float:
    """The one among sorted lengths below which this share of their sum lies."""
    sums = np.cumsum(lengths)
    return float(lengths[np.searchsorted(sums, share * sums[-1])])


def _measure_spreads(
    metric: int, values: np.ndarray, neighbours: np.ndarray, spreads: np.ndarray
) -> None:
    """From the nearest neighbour to the fourth, or on a grid to the first that is further."""
    distances = Distances(metric, values)
    count, known = neighbours.shape
    for city in range(count):
        nearest = distances.between(city, signed(neighbours[city, 0]))
        spreads[city] = 0.0
        for rank in range(min(3, known - 1), known):
            spread = distances.between(city, signed(neighbours[city, rank])) - nearest
            if spread > 1e-9 * abs(nearest):
                spreads[city] = spread
                break


def _order_by_cluster(
    metric: int, values: np.ndarray, is_ordered: bool, order: np.ndarray, gaps: np.ndarray
) -> None:
    """Order the cities so that each cluster is a stretch, and note the gap before each city.

    Prim's algorithm does so exactly, and the Hilbert order of a large map does nearly.
    """
    distances, n = Distances(metric, values), len(order)
    gaps[:] = math.inf
    for done in range(1, n):
        nearest = done
        for i in range(done, done + 1 if is_ordered else n):
            gaps[i] = min(gaps[i], distances.between(order[done - 1], order[i]))
            if gaps[i] < gaps[nearest]:
                nearest = i
        order[done], order[nearest] = order[nearest], order[done]
        gaps[done], gaps[nearest] = gaps[nearest], gaps[done]
