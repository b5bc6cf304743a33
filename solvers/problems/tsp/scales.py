"""The scales of a map: how far apart near cities are, and the gaps between clusters of them.

The order of clusters is settled while the cities within them are still in disorder, and moves
between near cities cannot settle it. So some moves work on *pieces*: stretches of the tour that
have no edge as long as the gaps at some level.
"""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, kernel, signed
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
    spreads: np.ndarray  # of each city: how much further its other neighbours are than the nearest
    wide_gaps: np.ndarray  # between clusters, beyond the usual gap
    clusters: Clusters

    def working_range(self) -> tuple[float, float] | None:
        """The temperatures at which the largest scale that matters melts, and the least freezes."""
        scales = np.sort(np.r_[self.spreads, self.wide_gaps])
        if not scales.any():
            return None
        hot = 1.2 * float(np.minimum(self.spreads, np.quantile(self.spreads, 0.9)).mean())
        if self.wide_gaps.sum() > 0.05 * scales.sum() and len(self.wide_gaps) > 2:
            hot = max(hot, 0.8 * min(by_length(self.wide_gaps, 0.7), self.wide_gaps[-3]))
        cold = 0.12 * by_length(scales, 0.1)
        return float(max(hot, 8 * cold)), cold


def find_scales(
    near: Distances, neighbours: np.ndarray, distances: Distances, is_large: bool
) -> Scales:
    """`neighbours` were chosen by `near`, and `distances` are the same both ways.

    Only differences of distances count, as they do for tours.
    """
    n = len(neighbours)
    order, gaps, spreads = np.arange(n), np.empty(n), np.empty(n)
    kernel(_measure_spreads)(near.metric, near.values, neighbours, spreads)
    kernel(_order_by_cluster)(distances.metric, distances.values, is_large, order, gaps)
    gaps = gaps[1:]
    usual, spread = float(np.median(gaps)), float(np.median(spreads))
    least = usual + _WIDE * spread
    wide = np.sort(gaps[gaps > least + 1e-9 * abs(least)]) - usual
    share = int(_MOST_PIECE_MOVES * wide.sum() / (wide.sum() + n * spread)) if len(wide) > 2 else 0
    thresholds, partners = np.zeros(LEVELS), np.zeros((LEVELS, n if share else 0), np.uint32)
    rng = np.random.default_rng(0)
    for level in range(LEVELS if share else 0):
        shortest = min(by_length(wide, level / LEVELS), wide[-3])
        thresholds[level] = usual + 0.9 * shortest
        firsts = np.flatnonzero(np.r_[True, gaps > thresholds[level]])
        sizes = np.diff(firsts, append=n)
        next_to = choose_neighbours(among(distances, order[firsts + sizes // 2]), is_large)
        own = np.repeat(np.arange(len(sizes)), sizes)
        other = next_to[own, rng.integers(next_to.shape[1], size=n)]
        partners[level, order] = order[firsts[other] + (rng.random(n) * sizes[other]).astype(int)]
    return Scales(spreads, wide, Clusters(share, thresholds, partners))


def by_length(lengths: np.ndarray, share: float) -> float:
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
        nearest = distances.between(city, neighbours[city, 0])
        spreads[city] = 0.0
        for rank in range(min(3, known - 1), known):
            spread = distances.between(city, neighbours[city, rank]) - nearest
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
