"""Moves for distances that differ by direction. `neighbours` are the cities to come from."""

import math

import numpy as np

from solvers.engine.compiler import compiled, signed
from solvers.engine.rng import Rng
from solvers.problems.tsp.moves import NO_MOVE, Move, TspWalker
from solvers.problems.tsp.tour import Tour, beside, reverse, steps_between

_ALWAYS_REVERSED = 16


@compiled
class DirectedWalker(TspWalker):
    """Segments keep their direction. A reversal is costed edge by edge."""

    __slots__ = ()

    def turns(self, choices: int) -> tuple[int, bool]:
        return 1, False

    def three_opt(
        self, tour: Tour, city: int, partner: int, last: int, way: int, flip: bool, twist: bool
    ) -> tuple[int, int, int, bool]:
        return city, steps_between(tour, city, last, 1) + 1, partner, False

    def two_opt(
        self, tour: Tour, city: int, partner: int, way: int, rng: Rng
    ) -> tuple[float, Move]:
        count = steps_between(tour, partner, city, 1)
        # Long reversals are tried so rarely that a move takes constant time on average.
        if count < 2 or count * rng.random() > _ALWAYS_REVERSED:
            return math.inf, NO_MOVE
        d, before, last = self.distances, beside(tour, partner, -1), beside(tour, city, -1)
        delta = d.between(before, last) - d.between(before, partner)
        delta += d.between(partner, city) - d.between(last, city)
        here = partner
        for steps in range(1, count):
            there = beside(tour, partner, steps)
            delta += d.between(there, here) - d.between(here, there)
            here = there
        return delta, (before, partner, last, city, -1, -1, False)

    def commit(self, tour: Tour, move: Move) -> None:
        _, first, last, after, left, right, _ = move
        if left < 0:
            reverse(tour, signed(tour.place[first]), steps_between(tour, first, last, 1) + 1)
            return
        # The cycle has three stretches, and swapping any two of them gives the same tour.
        one, two = steps_between(tour, first, after, 1), steps_between(tour, after, right, 1)
        three = len(tour.order) - one - two
        if one >= max(two, three):
            first, one, two = after, two, three
        elif two >= three:
            first, one, two = right, three, one
        place = signed(tour.place[first])
        reverse(tour, place, one)
        reverse(tour, place + one, two)
        reverse(tour, place, one + two)


def reduced(table: np.ndarray) -> np.ndarray:
    """The table less a cost for leaving and for entering each city, which every tour pays."""
    table = table.copy()
    np.fill_diagonal(table, np.inf)
    for axis in (1, 0, 1, 0):
        two_nearest = np.partition(table, 1, axis=axis).take([0, 1], axis)
        table -= two_nearest.mean(axis=axis, keepdims=True)
    np.fill_diagonal(table, 0.0)
    return table
