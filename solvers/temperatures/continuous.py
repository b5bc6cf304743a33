"""What `auto` does differently for functions, which never freeze.

Heat pays on a rugged function whose variables interact. In a single valley it only keeps the
walk from the bottom.
"""

import itertools
import math
from typing import Any

import numpy as np

from solvers.engine.launch import launch
from solvers.engine.records import RESTART, Budget
from solvers.engine.rng import restart_seeds
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.temperatures.pilot import Pilot

_SEED = 0xC0FFEE
_DESCENTS, _FEWEST_MOVES, _MOST_MOVES = 5, 25, 80  # the moves are per variable
_MOST_VARIABLES = 200
_COUPLED, _RUGGED = 0.01, 0.08  # barriers, as shares of the hot temperature per variable
_MORE_HEAT = 2.5
# A walk through rugged, coupled variables keeps up with the temperature only if it has this many
# moves, times their number squared, for each fall by a factor of e.
_MOVES_PER_FOLD, _LEAST_FALL = 9, 300


def settling(pilot: Pilot) -> float:
    """The last temperature, over the one at which steps of the full size have all but stopped.

    The error left is about T/2 per variable, for as long as the steps adapt.
    """
    return 2e-6 / pilot.problem.size if pilot.move_scale == "adaptive" else 1e-2


def fitted_to_landscape(pilot: Pilot, hot: float, cold: float) -> tuple[float, float]:
    size = pilot.problem.size
    moves = min(_MOST_MOVES * size, pilot.allowance // _DESCENTS)
    if pilot.move_scale != "adaptive" or size > _MOST_VARIABLES or moves < _FEWEST_MOVES * size:
        return hot, cold
    barriers = pilot.remember("barriers", lambda: pilot.probe(_barriers, moves))
    if barriers is None:
        return hot, cold
    still = cold / settling(pilot)
    between, across = (barrier / (size * max(hot, still)) for barrier in barriers)
    # Only steps along the axes can leap over barriers between variables that do not interact.
    if not (between > _RUGGED and (across > _RUGGED or pilot.move == "covariance")):
        return (min(hot, still) if across > _COUPLED else hot), cold
    hot *= _MORE_HEAT if pilot.problem.start is None else 1
    folds = pilot.cycle_steps / (_MOVES_PER_FOLD * size**2)
    return hot, max(cold, hot * min(math.exp(-folds), 1 / _LEAST_FALL))


def _barriers(problem: Any, moves: int) -> tuple[tuple[float, float] | None, int]:
    """How much worse than two local minima are the point between them, and their mixtures.

    Returns those two, unless the function failed, and the number of evaluations.
    """
    problem = problem.without_start()
    runs = np.zeros(_DESCENTS, RESTART)
    runs["seed"], runs["trace_slot"] = restart_seeds(_SEED, np.arange(_DESCENTS)), -1
    runs["t0"], runs["gain"], runs["fixed_size"] = 1.0, 1.0, problem.move_size
    engine = problem.engine("cauchy", "adaptive", _DESCENTS)
    budget = Budget(steps=moves, cool_every=moves, cycle_steps=moves)
    chance, rises = np.random.default_rng(_SEED), []
    try:
        ends = launch(engine, budget, runs, [np.zeros_like], keep_all=True).states
        for i, j in itertools.combinations(range(_DESCENTS), 2):
            one, other, half = ends[i].x, ends[j].x, chance.permutation(problem.size) % 2 == 0
            points = (one / 2 + other / 2, np.where(half, one, other), np.where(half, other, one))
            between, *mixtures = (_cost(problem, problem.variables.values(x)) for x in points)
            level = float(runs["best"][i] + runs["best"][j]) / 2
            rises.append((between - level, sum(mixtures) / 2 - level))
    except InputError:
        raise
    except Exception:  # it may well raise at a few points only
        return None, _DESCENTS * moves
    between, across = np.median(rises, axis=0).tolist()
    return (between, across), _DESCENTS * moves + 3 * len(rises)


def _cost(problem: Problem, solution: np.ndarray) -> float:
    """Through the annealing kernel, which is compiled already."""
    return float(problem.placed(solution).restarts["cost"][0])
