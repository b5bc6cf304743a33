"""Moves on a tour, each with a cost change that takes constant time."""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, signed
from solvers.engine.rng import Rng, below
from solvers.problems.tsp.distances import Distances

MOVES = ("mixed", "2-opt", "segment", "reverse")
MIXED, TWO_OPT, SEGMENT, REVERSE = range(len(MOVES))

# A move shifts at most this many cities, so that time stays linear on the largest tours.
LONGEST_SHIFT = 2500
_LONGEST_SEGMENT = 32

# The path `first` .. `last`, which lies between `before` and `after`, goes between `left` and
# `right`, reversed if `flip`. A 2-opt move has `left` = -1, and reverses the path in place.
Move = tuple[int, int, int, int, int, int, bool]  # before, first, last, after, left, right, flip
_NO_MOVE = (0, 0, 0, 0, -1, -1, False)


class Tour(NamedTuple):
    order: np.ndarray  # the city at each place
    place: np.ndarray  # the place of each city


@compiled
class TspWalker(NamedTuple):
    distances: Distances
    neighbours: np.ndarray
    move: int
    base_order: np.ndarray  # the tour that a start is made from
    shuffled_run: int  # a start shuffles each run of this many cities in it
    longest_shift: int

    def start(self, rng: Rng) -> Tour:
        order = self.base_order.copy()
        for first in range(0, len(order), self.shuffled_run):
            rng.shuffle(order[first : first + self.shuffled_run])
        place = np.empty_like(order)
        for index in range(len(order)):
            place[order[index]] = index
        return Tour(order, place)

    def cost(self, tour: Tour) -> float:
        # Summed by city, so that rounding is the same however the cycle is turned.
        twice = 0.0
        for city in range(len(tour.order)):
            before, after = self.beside(tour, city, -1), self.beside(tour, city, 1)
            twice += self.distances.between(city, before) + self.distances.between(city, after)
        return twice / 2.0

    def beside(self, tour: Tour, city: int, steps: int) -> int:
        n = len(tour.order)
        index = signed(tour.place[city]) + steps
        index += n * (index < 0) - n * (index >= n)
        return signed(tour.order[np.uint64(index)])

    def propose(self, tour: Tour, rng: Rng, size: float) -> tuple[float, Move]:
        n = len(tour.order)
        bits = rng.bits()
        city = below(bits, n)
        choices = signed(bits & np.uint64(0xFFFFFFFF))
        way = 1 - 2 * (choices & 1)
        size = min(size, 1.0)
        if n < 4:
            return math.inf, _NO_MOVE
        if self.move == REVERSE:
            reach = max(1, int(size * min(n // 2 - 1, self.longest_shift)))
            partner = self.beside(tour, city, way * (2 + rng.randrange(reach)))
            return self.two_opt(tour, city, partner, way)

        known = self.neighbours.shape[1]
        considered = min(known, 3 + int(size * (known - 3) + 0.5))
        rank = (((choices >> 8) & 0xFFF) * considered) >> 12
        partner = signed(self.neighbours[city, rank])
        if choices & 0xF8 == 0:
            # One partner in 32 is any city: near neighbours alone never join two clusters.
            partner = rng.randrange(n)
        if self.longest_shift < n // 2:
            apart = abs(signed(tour.place[city]) - signed(tour.place[partner]))
            if min(apart, n - apart) > self.longest_shift:
                return math.inf, _NO_MOVE
        if self.move == TWO_OPT or (self.move == MIXED and choices & 2):
            return self.two_opt(tour, city, partner, way)
        # The fourth power favours short segments, and still tries long ones.
        draw = ((choices >> 20) * 2.0**-12) ** 4
        length = min(1 + int(draw * (3 + size * (_LONGEST_SEGMENT - 3))), n - 3)
        return self.segment(tour, city, length, partner, way, choices & 4 > 0)

    def two_opt(self, tour: Tour, city: int, partner: int, way: int) -> tuple[float, Move]:
        """Join `city` to `partner` by reversing the path between them."""
        first, after = self.beside(tour, city, way), self.beside(tour, partner, way)
        d = self.distances
        added = d.between(city, partner) + d.between(first, after)
        delta = added - (d.between(city, first) + d.between(partner, after))
        idle = (first == partner) | (after == city) | (city == partner)
        return math.inf if idle else delta, (city, first, partner, after, -1, -1, False)

    def segment(
        self, tour: Tour, first: int, length: int, partner: int, way: int, flip: bool
    ) -> tuple[float, Move]:
        """Move `length` cities, from `first` on, so that `first` comes next to `partner`."""
        n = len(tour.order)
        before, after = self.beside(tour, first, -way), self.beside(tour, first, way * length)
        last = self.beside(tour, first, way * (length - 1))
        other = self.beside(tour, partner, -way if flip else way)
        left, right = (other, partner) if flip else (partner, other)
        d = self.distances
        added = d.between(before, after) + d.between(partner, first) + d.between(last, other)
        delta = added - (d.between(before, first) + d.between(last, after) + d.between(left, right))
        distance = way * (signed(tour.place[right]) - signed(tour.place[first]))
        overlaps = distance + n * (distance < 0) <= length
        return math.inf if overlaps else delta, (before, first, last, after, left, right, flip)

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
        order, place = tour
        n = len(order)
        low, high = (b, c) if self.beside(tour, a, 1) == b else (c, b)
        i, j = signed(place[low]), signed(place[high])
        count = j - i + 1 + n * (j < i)
        if 2 * count > n:
            i, j, count = j + 1, i - 1, n - count
        swaps = count // 2
        while swaps > 0:
            i, j = i - n * (i == n), j + n * (j < 0)
            run = min(swaps, n - i, j + 1)
            for offset in range(run):
                up, down = np.uint64(i + offset), np.uint64(j - offset)
                one, other = order[up], order[down]
                order[up], order[down] = other, one
                place[other], place[one] = up, down
            i, j, swaps = i + run, j - run, swaps - run
