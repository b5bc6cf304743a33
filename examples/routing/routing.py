"""Vans of limited capacity serve customers from a depot.

A state lists the customers in order, with a 0 wherever one van returns and the next sets out.
"""

import math
from typing import NamedTuple

import numpy as np

import solvers

CAPACITY = 40


@solvers.compiled
class Routing(NamedTuple):
    places: np.ndarray
    demands: np.ndarray
    vans: int
    penalty: float  # for each unit of load over capacity
    # How often each move is made, relative to the others.
    swap: float
    shift: float
    reverse: float

    def measure(self, stops):
        """The distance driven, and the load over capacity."""
        places, distance, excess, load = self.places, 0.0, 0, 0
        for i in range(len(stops) + 1):
            here, there = stops[i - 1] if i else 0, stops[i] if i < len(stops) else 0
            east, north = places[here, 0] - places[there, 0], places[here, 1] - places[there, 1]
            distance += math.sqrt(east * east + north * north)
            load += self.demands[there]
            if there == 0:
                excess, load = excess + max(0, load - CAPACITY), 0
        return distance, excess

    def start(self, rng):
        stops = np.maximum(np.arange(2 - self.vans, len(self.places)), 0)
        rng.shuffle(stops)
        return stops

    def cost(self, stops):
        distance, excess = self.measure(stops)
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

    def solution(self, stops):
        distance, excess = self.measure(stops)
        return {"stops": stops, "distance": distance, "excess": excess}


def make(seed=5, customers=40, vans=6, penalty=1000.0, swap=1.0, shift=0.05, reverse=0.05):
    """A day's orders. The first place is the depot."""
    chance = np.random.default_rng(seed)
    places = np.vstack([[50, 50], chance.uniform(0, 100, (customers, 2))])
    demands = np.r_[0, chance.integers(1, 10, customers)]
    return Routing(places, demands, vans, *map(float, (penalty, swap, shift, reverse)))


def score(solution):
    return None if solution["excess"] else solution["distance"]
