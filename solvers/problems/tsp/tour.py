"""A tour as two arrays, and the few things that all moves do to one."""

from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import inlined, signed
from solvers.engine.rng import Rng


class Tour(NamedTuple):
    order: np.ndarray  # the city at each place
    place: np.ndarray  # the place of each city


@inlined
def shuffled(base_order: np.ndarray, run: int, rng: Rng) -> Tour:
    """Shuffle each `run` cities of `base_order` among themselves."""
    order = base_order.copy()
    for first in range(0, len(order), run):
        rng.shuffle(order[first : first + run])
    place = np.empty_like(order)
    for index in range(len(order)):
        place[order[index]] = index
    return Tour(order, place)


@inlined
def beside(tour: Tour, city: int, steps: int) -> int:
    n = len(tour.order)
    index = signed(tour.place[np.uint64(city)]) + steps
    index += n * (index < 0) - n * (index >= n)
    return signed(tour.order[np.uint64(index)])


@inlined
def steps_between(tour: Tour, city: int, other: int, way: int) -> int:
    steps = way * (signed(tour.place[np.uint64(other)]) - signed(tour.place[np.uint64(city)]))
    return steps + len(tour.order) * (steps < 0)


@inlined
def reverse(tour: Tour, first: int, count: int) -> None:
    """Reverse `count` cities from the place `first` on, which may be past the end."""
    order, place = tour
    n = len(order)
    i = first - n * (first >= n)
    j = i + count - 1
    j -= n * (j >= n)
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
