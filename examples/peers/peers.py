"""Other libraries' solvers, each wrapped so that a sweep can rank it beside the anneals."""

import time
from functools import lru_cache, partial

from dwave.samplers import SimulatedAnnealingSampler, TabuSampler
from scipy import optimize


@lru_cache(maxsize=1)
def _annealer(problem):
    """Its model and temperatures are made once for an instance, as ours are."""
    sample = partial(SimulatedAnnealingSampler().sample, problem.to_bqm())
    return partial(sample, beta_range=sample(num_sweeps=1).info["beta_range"])


@lru_cache(maxsize=4)
def _sweeps_within(problem, seconds):
    def timed(sweeps):
        started = time.process_time()
        sample(num_sweeps=sweeps)
        return time.process_time() - started

    sample = _annealer(problem)
    fixed, longer = timed(1), timed(201)
    return int(200 * (seconds - fixed) / max(longer - fixed, longer / 10))


def dwave(problem, seed, budget):
    """dwave-samplers' annealer, with as many moves as ours, or as many as fit the time."""
    sweeps = budget.steps // problem.size
    if budget.duration:
        sweeps = _sweeps_within(problem, budget.seconds)
    return _annealer(problem)(num_sweeps=max(1, sweeps), seed=seed).first.sample


def tabu(problem, seed, budget, tenure: int = 20):
    """dwave-samplers' tabu search, which counts time and not moves."""
    milliseconds = round(1000 * (budget.seconds if budget.duration else 0.02))
    tenure = min(tenure, problem.size - 1)
    found = TabuSampler().sample(problem.to_bqm(), seed=seed, tenure=tenure, timeout=milliseconds)
    return found.first.sample


def evolution(problem, seed, budget, popsize: int = 15):
    """scipy's differential evolution, with as many evaluations as ours, or until the time is up."""
    deadline = time.process_time() + (budget.seconds or float("inf"))
    generations = 10**9 if budget.duration else budget.steps // (popsize * problem.size) - 1
    return optimize.differential_evolution(
        problem.evaluate,
        problem.bounds,
        popsize=popsize,
        maxiter=max(generations, 0),
        callback=lambda intermediate_result: time.process_time() > deadline,
        tol=0,
        polish=False,
        rng=seed,
    ).x
