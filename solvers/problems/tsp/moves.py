"""Moves on a tour, each with a cost change that takes constant time."""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, signed, uncounted
from solvers.engine.rng import Rng, below
from solvers.problems.tsp.distances import Distances
from solvers.problems.tsp.scales import LEVELS, Clusters
from solvers.problems.tsp.tour import Tour, beside, reverse, shuffled, steps_between

MOVES = ("mixed", "2-opt", "segment", "reverse")
MIXED, TWO_OPT, SEGMENT, REVERSE = range(len(MOVES))

# A move shifts at most this many cities, so that time stays linear on the largest tours.
LONGEST_SHIFT = 2500
_LONGEST_SEGMENT = 32
_TWO_OPTS, _BY_LENGTH = 14, 8  # of 64 `mixed` moves: 2-opts, and segments of a random length
_ANY_PARTNER = 4  # of 256 moves, so that every tour can be reached

# The path `first` .. `last`, which lies between `before` and `after`, goes between `left` and
# `right`, reversed if `flip`. A 2-opt move has `left` = -1, and reverses the path in place.
Move = tuple[int, int, int, int, int, int, bool]  # before, first, last, after, left, right, flip
NO_MOVE = (0, 0, 0, 0, -1, -1, False)


@compiled
class TspWalker(NamedTuple):
    distances: Distances
    neighbours: np.ndarray
    clusters: Clusters
    move: int
    base_order: np.ndarray  # the tour that a start is made from
    shuffled_run: int  # a start shuffles each run of this many cities in it
    longest_shift: int

    def start(self, rng: Rng) -> Tour:
        return shuffled(self.base_order, self.shuffled_run, rng)

    @uncounted
    def cost(self, tour: Tour) -> float:
        # Summed by city, so that rounding is the same however the cycle is turned.
        twice = 0.0
        for city in range(len(tour.order)):
            before, after = beside(tour, city, -1), beside(tour, city, 1)
            twice += self.distances.between(before, city) + self.distances.between(city, after)
        return twice / 2.0

    def turns(self, choices: int) -> tuple[int, bool]:
        """The direction in which a move goes along the tour, and whether it flips a segment."""
        return 1 - 2 * (choices & 1), choices & 2 > 0

    def near(self, tour: Tour, city: int, byte: int, size: float) -> int:
        """One of the city's neighbours. The last two stand in for those that it is joined to."""
        row, known = np.uint64(city), self.neighbours.shape[1]
        if known < 4:
            return signed(self.neighbours[row, np.uint64(((byte & 0xFF) * known) >> 8)])
        spare = min(known, 4 + int(size * (known - 4) + 0.5)) - 2
        other = signed(self.neighbours[row, np.uint64(((byte & 0xFF) * spare) >> 8)])
        one = signed(self.neighbours[row, np.uint64(spare)])
        two = signed(self.neighbours[row, np.uint64(spare + 1)])
        before, after = beside(tour, city, -1), beside(tour, city, 1)
        return one if other == before else two if other == after else other

    @uncounted
    def propose(self, tour: Tour, rng: Rng, size: float) -> tuple[float, Move]:
        n = len(tour.order)
        bits = rng.bits()
        city = below(bits, n)
        choices = signed(bits & np.uint64(0xFFFFFFFF))
        way, flip = self.turns(choices)
        size = min(size, 1.0)
        if self.move == REVERSE:
            reach = max(1, int(size * min(n // 2 - 1, self.longest_shift)))
            partner = beside(tour, city, -way * (2 + rng.randrange(reach)))
            return self.two_opt(tour, city, partner, -way, rng)

        sort, rarity = (choices >> 2) & 63, (choices >> 8) & 0xFF
        is_two_opt = self.move == TWO_OPT or (self.move == MIXED and sort < _TWO_OPTS)
        facing = -way if flip or is_two_opt else way  # the partner's side that gets a new edge
        partner, last = self.near(tour, city, choices >> 16, size), -1
        if rarity < self.clusters.share:
            city, partner, last = self.between_pieces(tour, city, way, facing, is_two_opt, rng)
        elif rarity >= 256 - _ANY_PARTNER:
            partner = rng.randrange(n)
        if self.is_too_far(tour, city, partner):
            return math.inf, NO_MOVE
        if is_two_opt:
            return self.two_opt(tour, city, partner, -way, rng)

        if last < 0 and sort < 64 - _BY_LENGTH:
            # With both ends next to near cities, a stretch of any length may be worth moving.
            last = self.near(tour, beside(tour, partner, facing), choices >> 24, size)
        if last < 0:
            # The fourth power favours short segments, and still tries long ones.
            draw = ((choices >> 24) * 2.0**-8) ** 4
            length = min(1 + int(draw * (3 + size * (_LONGEST_SEGMENT - 3))), n - 2)
            return self.segment(tour, city, length, partner, way, flip)
        if self.is_too_far(tour, city, last):
            return math.inf, NO_MOVE
        city, length, partner, flip = self.three_opt(
            tour, city, partner, last, way, flip, sort & 1 > 0
        )
        if not 0 < length <= n - 2:
            return math.inf, NO_MOVE
        return self.segment(tour, city, length, partner, way, flip)

    def three_opt(
        self, tour: Tour, city: int, partner: int, last: int, way: int, flip: bool, twist: bool
    ) -> tuple[int, int, int, bool]:
        """The segment move that joins `city` to `partner`, and the one beside that to `last`."""
        to_partner, to_last = (
            steps_between(tour, city, partner, way),
            steps_between(tour, city, last, way),
        )
        if flip and to_last > to_partner:
            return partner, to_last - to_partner, city, True
        if twist and not flip and to_last <= to_partner:
            return beside(tour, partner, way), len(tour.order) - 1 - to_partner, last, True
        return city, to_last + 1, partner, flip

    def between_pieces(
        self, tour: Tour, city: int, way: int, facing: int, is_two_opt: bool, rng: Rng
    ) -> tuple[int, int, int]:
        """The first city, the partner and the last city of a move that cuts long edges."""
        clusters, d = self.clusters, self.distances
        bits = rng.bits()
        level, choices = below(bits, LEVELS), signed(bits & np.uint64(0xFFFF))
        first = clusters.end(d, tour, level, city, -way)
        if choices & 3:
            partner = clusters.end(d, tour, level, signed(clusters.partners[level, city]), facing)
        else:
            partner = self.near(tour, first, choices >> 8, 1.0)  # joins the pieces of one cluster
        if is_two_opt:
            return first, partner, -1
        if choices & 4:
            city = signed(clusters.partners[level, beside(tour, partner, facing)])
        return first, partner, clusters.end(d, tour, level, city, way)

    def is_too_far(self, tour: Tour, city: int, other: int) -> bool:
        n = len(tour.order)
        if self.longest_shift >= n // 2:
            return False
        return self.longest_shift < steps_between(tour, city, other, 1) < n - self.longest_shift

    def two_opt(
        self, tour: Tour, city: int, partner: int, way: int, rng: Rng
    ) -> tuple[float, Move]:
        """Join `city` to `partner` by reversing the path between them."""
        first, after = beside(tour, city, way), beside(tour, partner, way)
        d = self.distances
        added = d.between(city, partner) + d.between(first, after)
        delta = added - (d.between(city, first) + d.between(partner, after))
        idle = (first == partner) | (after == city) | (city == partner)
        return math.inf if idle else delta, (city, first, partner, after, -1, -1, False)

    def segment(
        self, tour: Tour, first: int, length: int, partner: int, way: int, flip: bool
    ) -> tuple[float, Move]:
        """Move `length` cities, from `first` on, so that `first` comes next to `partner`."""
        before, after = beside(tour, first, -way), beside(tour, first, way * length)
        last = beside(tour, first, way * (length - 1))
        other = beside(tour, partner, -way if flip else way)
        left, right = (other, partner) if flip else (partner, other)
        d = self.distances
        added = d.between(before, after) + d.between(partner, first) + d.between(last, other)
        delta = added - (d.between(before, first) + d.between(last, after) + d.between(left, right))
        overlaps = steps_between(tour, first, right, way) <= length
        return math.inf if overlaps else delta, (before, first, last, after, left, right, flip)

    @uncounted
    def commit(self, tour: Tour, move: Move) -> None:
        before, first, last, after, left, right, flip = move
        if left < 0:
            self.exchange(tour, before, first, last, after)
            return
        self.exchange(tour, before, first, left, right)
        self.exchange(tour, before, left, after, last)
        if not flip:
            self.exchange(tour, left, last, first, right)

    def exchange(self, tour: Tour, a: int, b: int, c: int, d: int) -> None:
        """Turn a b .. c d into a c .. b d, by reversing the shorter side of the cycle."""
        n = len(tour.order)
        low, high = (b, c) if beside(tour, a, 1) == b else (c, b)
        first, count = signed(tour.place[low]), steps_between(tour, low, high, 1) + 1
        if 2 * count > n:
            first, count = first + count, n - count
        reverse(tour, first, count)
