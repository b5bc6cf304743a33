"""Problems whose penalties and moves need tuning, with defaults that someone might have guessed."""

from typing import NamedTuple

import numpy as np

import solvers

CITIES = 8
NURSES, DAYS, SHIFTS = 8, 14, 3  # shift 0 is a day off


def distances(seed):
    points = np.random.default_rng(seed).uniform(0, 100, (CITIES, 2))
    return np.hypot(*(points[:, None] - points).T)


def tour_qubo(seed, once_a_step=1000.0, once_a_city=1000.0):
    """A variable for each step and city."""
    same, other = np.eye(CITIES), 1 - np.eye(CITIES)
    matrix = np.kron(np.roll(same, 1, axis=1), distances(seed))
    matrix += once_a_step * np.kron(same, other - same) + once_a_city * np.kron(other - same, same)
    matrix[np.diag_indices(CITIES**2)] = -once_a_step - once_a_city
    return solvers.Qubo(matrix, offset=CITIES * (once_a_step + once_a_city))


def tour_score(seed):
    def score(bits):
        visits = bits.reshape(CITIES, CITIES)
        if (visits.sum(axis=0) != 1).any() or (visits.sum(axis=1) != 1).any():
            return None
        tour = visits.argmax(axis=1)
        return distances(seed)[tour, np.roll(tour, 1)].sum()

    return score


@solvers.compiled
class Roster(NamedTuple):
    dislikes: np.ndarray  # [nurse, day, shift]
    cover: float  # two nurses on each shift
    load: float  # seven shifts for each nurse
    rest: float  # no early shift after a late one
    change: float
    trade: float
    move_day: float

    def measure(self, plan):
        dislike, cover, load, rest = 0.0, 0, 0, 0
        for day in range(DAYS):
            early = late = 0
            for nurse in range(NURSES):
                early += plan[nurse, day] == 1
                late += plan[nurse, day] == 2
            cover += abs(early - 2) + abs(late - 2)
        for nurse in range(NURSES):
            worked = 0
            for day in range(DAYS):
                dislike += self.dislikes[nurse, day, plan[nurse, day]]
                worked += plan[nurse, day] > 0
                rest += day > 0 and plan[nurse, day] == 1 and plan[nurse, day - 1] == 2
            load += abs(worked - 7)
        return dislike, cover, load, rest

    def start(self, rng):
        return np.zeros((NURSES, DAYS), np.int64)

    def cost(self, plan):
        dislike, cover, load, rest = self.measure(plan)
        return dislike + self.cover * cover + self.load * load + self.rest * rest

    def neighbour(self, plan, rng):
        nurse, day = rng.randrange(NURSES), rng.randrange(DAYS)
        which = rng.uniform(0, self.change + self.trade + self.move_day)
        if which < self.change:
            plan[nurse, day] = rng.randrange(SHIFTS)
        elif which < self.change + self.trade:
            other = rng.randrange(NURSES)
            plan[nurse, day], plan[other, day] = plan[other, day], plan[nurse, day]
        else:
            other = rng.randrange(DAYS)
            plan[nurse, day], plan[nurse, other] = plan[nurse, other], plan[nurse, day]

    def solution(self, plan):
        return self.measure(plan)


def roster(seed, cover=100.0, load=100.0, rest=100.0, change=1.0, trade=0.1, move_day=0.1):
    dislikes = np.random.default_rng(seed).uniform(0, 10, (NURSES, DAYS, SHIFTS))
    return Roster(dislikes, cover, load, rest, change, trade, move_day)


def roster_score(measures):
    return None if any(measures[1:]) else measures[0]
