"""Spots a target that random states already beat, which is a typo or has the wrong sense."""

import numpy as np

from solvers.engine.launch import launch_starts
from solvers.engine.rng import restart_seeds
from solvers.problems.base import Problem
from solvers.scores import is_judged, score_of

_STARTS = 8


def random_scores(problem: Problem) -> np.ndarray:
    move, scales = next(iter(problem.moves.items()))
    seeds = restart_seeds(0, np.arange(max(_STARTS, problem.lanes)))
    starts = launch_starts(problem.without_start().engine(move, scales[0], len(seeds)), seeds)
    if is_judged(problem):
        return np.array([score_of(problem, starts.states[i]) for i in range(_STARTS)])
    return problem.sign * starts.restarts["cost"]


def target_notices(problem: Problem, name: str, scores: np.ndarray) -> list[str]:
    """One notice, if most of these `random_scores` beat the target."""
    beating = scores[problem.gap(scores) < 0]
    if 2 * len(beating) <= len(scores):
        return []
    return [
        f"Random starts already beat the target of {name}: they give about "
        f"{np.median(beating):.6g}, and the target is {problem.target:.10g}. Is that a typo, or "
        f"should it not be {problem.sense}imised? Hits of this target mean nothing"
    ]
