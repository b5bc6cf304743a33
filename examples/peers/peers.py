"""Other libraries' solvers, each wrapped so that a sweep can rank it beside the anneals."""

import time

from dwave.samplers import SimulatedAnnealingSampler, TabuSampler
from scipy import optimize


def dwave(problem, seed, budget):
    """dwave-samplers' annealer, with as many moves as ours, or as many as fit the time."""
    bqm, sweeps = problem.to_bqm(), max(1, budget.steps // problem.size)
    sampler = SimulatedAnnealingSampler()
    if budget.seconds:
        started = time.process_time()
        trial = sampler.sample(bqm, num_sweeps=100, seed=seed)
        left = budget.seconds - 2 * (time.process_time() - started)
        sweeps = max(1, int(100 * left / (trial.info["timing"]["sampling_ns"] * 1e-9)))
    return sampler.sample(bqm, num_sweeps=sweeps, seed=seed).first.sample


def tabu(problem, seed, budget, tenure: int = 20):
    """dwave-samplers' tabu search, which counts time and not moves."""
    milliseconds = round(1000 * (budget.seconds or 0.02))
    tenure = min(tenure, problem.size - 1)
    found = TabuSampler().sample(problem.to_bqm(), seed=seed, tenure=tenure, timeout=milliseconds)
    return found.first.sample


def evolution(problem, seed, budget, popsize: int = 15):
    """scipy's differential evolution, with as many evaluations as ours, or until the time is up."""
    deadline = time.process_time() + (budget.seconds or float("inf"))
    generations = 10**9 if budget.seconds else budget.steps // (popsize * problem.size) - 1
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
