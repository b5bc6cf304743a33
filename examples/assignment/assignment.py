"""Give each of some workers one job, as a QUBO whose constraints are penalties."""

import itertools

import numpy as np

import solvers

SIZE = 10
HOURS = np.random.default_rng(3).integers(10, 100, (SIZE, SIZE))


def make(penalty=1000.0):
    """The variable (worker, job) is 1 if that worker does that job."""
    everyone = range(SIZE)
    qubo = {(pair, pair): HOURS[pair] - 2 * penalty for pair in np.ndindex(SIZE, SIZE)}
    for one, (first, second) in itertools.product(everyone, itertools.combinations(everyone, 2)):
        qubo[(one, first), (one, second)] = 2 * penalty
        qubo[(first, one), (second, one)] = 2 * penalty
    return solvers.Qubo(qubo, offset=2 * SIZE * penalty)


def score(solution):
    """The hours, or None unless every worker has one job and every job one worker."""
    chosen = [pair for pair, is_set in solution.items() if is_set]
    workers, jobs = ({pair[side] for pair in chosen} for side in (0, 1))
    if not len(chosen) == len(workers) == len(jobs) == SIZE:
        return None
    return sum(HOURS[pair] for pair in chosen)
