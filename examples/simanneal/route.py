"""A class that was written for simanneal, and a factory that builds it."""

import math
import random

from simanneal import Annealer


class Route(Annealer):
    copy_strategy = "slice"

    def __init__(self, state, places):
        self.places = places
        super().__init__(state)

    def move(self):
        low, high = sorted(random.sample(range(len(self.state) + 1), 2))
        self.state[low:high] = reversed(self.state[low:high])

    def energy(self):
        stops = [self.places[index] for index in self.state]
        return sum(map(math.dist, stops, stops[1:] + stops[:1]))


def make(count=40):
    chance = random.Random(1)
    places = [(chance.uniform(0, 100), chance.uniform(0, 100)) for _ in range(count)]
    return Route(list(range(count)), places)
