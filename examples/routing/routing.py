"""Vans of limited capacity serve customers from a depot.

A state lists the customers in order, with a 0 wherever one van returns and the next sets out.
"""

import math
from typing import NamedTuple

import numpy as np

import solvers

CUSTOMERS, VANS, CAPACITY = 40, 6, 40
_chance = np.random.default_rng(5)
PLACES = np.vstack([[50, 50], _chance.uniform(0, 100, (CUSTOMERS, 2))])
DEMANDS = np.r_[0, _chance.integers(1, 10, CUSTOMERS)]


def measure(stops):
    """The distance driven, and the load over capacity."""
    distance, excess, load = 0.0, 0, 0
    for i in range(len(stops) + 1):
        here, there = stops[i - 1] if i else 0, stops[i] if i < len(stops) else 0
        east, north = PLACES[here, 0] - PLACES[there, 0], PLACES[here, 1] - PLACES[there, 1]
        distance += math.sqrt(east * east + north * north)
        load += DEMANDS[there]
        if there == 0:
            excess, load = excess + max(0, load - CAPACITY), 0
    return distance, excess


@solvers.compiled
class Routing(NamedTuple):
    penalty: float = 1000.0  # for each unit of load over capacity
    # How often each move is made, relative to the others.
    swap: float = 1.0
    shift: float = 0.05
    reverse: float = 0.05

    def start(self, rng):
        stops = np.maximum(np.arange(2 - VANS, CUSTOMERS + 1), 0)
        rng.shuffle(stops)
        return stops

    def cost(self, stops):
        distance, excess = measure(stops)
        return distance + self.penalty * excess

    def neighbour(self, stops, rng):
        i, j = rng.randrange(len(stops)), rng.randrange(len(stops))
        which = rng.uniform(0, self.swap + self.shift + self.reverse)
        if which < self.swap:
            stops[i], stops[j] = stops[j], stops[i]
        elif which < self.swap + self.shift:
            step = 1 if i < j else -1
            for k in range(i, j, step):
                stops[k], stops[k + step] = stops[k + step], stops[k]
        else:
            low, high = min(i, j), max(i, j)
            for k in range((high - low + 1) // 2):
                stops[low + k], stops[high - k] = stops[high - k], stops[low + k]


def score(stops):
    distance, excess = measure(stops)
    return None if excess else distance
