"""L-BFGS within bounds, on finite differences.

scipy's spends longer in Python on each iteration than a compiled function needs for a whole
search, and works out a gradient at every point of a line search.
"""

import math

import numpy as np

from solvers.engine.compiler import inlined, signed
from solvers.engine.intrinsics import borrow
from solvers.problems.continuous.arrays import assign, blend, dot
from solvers.problems.continuous.tally import LOWEST, Tally

_LONGEST_MEMORY, _SHORTEST_MEMORY, _MOST_NUMBERS = 80, 20, 4000  # pairs, and pairs × variables
_FORWARD_STEP, _CENTRAL_STEP = 2.0**-26, 2.0**-22  # relative to the variable
_ROUNDING = 1e-14
_HOPELESS = 1e-4  # a gain of this share of the way to the best cost known
_FIRST_STEP = 0.02  # of the ranges
_TRIES = 14
# The rows of a workspace. Steps and slopes are in units of each variable's range.
LOW, HIGH, _SLOPE, _OLD_SLOPE, _OLD_X, _DIRECTION, _PAIRS = range(7)


def workspace(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For descents within these bounds. A variable whose bounds are equal stays where it is."""
    memory = min(max(_MOST_NUMBERS // len(low), _SHORTEST_MEMORY), _LONGEST_MEMORY)
    work = np.zeros((_PAIRS + 2 * memory, len(low)))
    work[LOW], work[HIGH] = low, high
    return work


@inlined
def _turn(work: np.ndarray, x: np.ndarray, pairs: int) -> int:
    """Choose the next direction, having learnt from the last step unless `pairs` is -1.

    Returns how many pairs of a step and its change of slope have been learnt.
    """
    memory = (len(work) - _PAIRS) // 2
    slope, direction, weights = work[_SLOPE], work[_DIRECTION], np.empty(memory)
    step, change = work[_PAIRS + pairs % memory], work[_PAIRS + memory + pairs % memory]
    for i in range(len(x)):
        low, high = work[LOW, i], work[HIGH, i]
        is_held = x[i] == (low if slope[i] > 0 else high)
        slope[i] = 0.0 if is_held else slope[i]
        step[i] = (x[i] - work[_OLD_X, i]) / (high - low) if high > low else 0.0
        change[i] = 0.0 if is_held else slope[i] - work[_OLD_SLOPE, i]
        work[_OLD_X, i], work[_OLD_SLOPE, i], direction[i] = x[i], slope[i], -slope[i]
    curvature = dot(step, change)
    pairs = pairs + 1 if pairs >= 0 and curvature > 0 else 0

    oldest = pairs - memory if pairs > memory else 0
    for pair in range(pairs - 1, oldest - 1, -1):
        s, y = work[_PAIRS + pair % memory], work[_PAIRS + memory + pair % memory]
        weights[pair - oldest] = dot(s, direction) / dot(s, y)
        blend(direction, 1.0, -weights[pair - oldest], y)
    scale = curvature / dot(change, change) if pairs else _FIRST_STEP / math.sqrt(dot(slope, slope))
    blend(direction, scale, 0.0, slope)
    for pair in range(oldest, pairs):
        s, y = work[_PAIRS + pair % memory], work[_PAIRS + memory + pair % memory]
        blend(direction, 1.0, weights[pair - oldest] - dot(y, direction) / dot(s, y), s)
    for i in range(len(x)):
        if slope[i] == 0.0 or x[i] == work[LOW if direction[i] < 0 else HIGH, i]:
            direction[i] = 0.0
    return pairs


@inlined
def descend(
    tally: Tally, x: np.ndarray, cost: float, work: np.ndarray, trial: np.ndarray, iterations: int
) -> tuple[float, int]:
    """Move `x` downhill. Returns its cost, and the number of gradients that it took.

    Only a descent that leads the tally goes on to the last digits, with central differences.
    """
    tally, x, work, trial = borrow((tally, x, work, trial))
    rival, is_central = tally.figures[LOWEST], False
    pairs, stalls = signed(-1), 0
    for iteration in range(iterations):
        if stalls >= 2 and not is_central and cost <= rival:
            stalls, is_central = 0, True
        if stalls >= 2 or tally.is_closed():
            return cost, iteration
        for i in range(len(x)):
            here, low, high = x[i], work[LOW, i], work[HIGH, i]
            step = max(abs(here), min(1.0, high - low))
            step = min(step * (_CENTRAL_STEP if is_central else _FORWARD_STEP), (high - low) / 2)
            rise = run = 0.0
            for side in (1.0, -1.0):
                x[i] = here + side * step
                if low <= x[i] <= high and x[i] != here and (is_central or run == 0.0):
                    value = tally.value(x)
                    if value < math.inf:
                        rise, run = rise + side * (value - cost), run + abs(x[i] - here)
            x[i], work[_SLOPE, i] = here, rise / run * (high - low) if run else 0.0
        pairs = _turn(work, x, pairs)

        # Go to the bottom of the parabola through the latest value, until that stays put.
        fall, t, best = -dot(work[_SLOPE], work[_DIRECTION]), 1.0, cost
        for _ in range(_TRIES if 0 < fall < math.inf else 0):
            for i in range(len(x)):
                low, high = work[LOW, i], work[HIGH, i]
                moved = min(
                    max(work[_OLD_X, i] + t * work[_DIRECTION, i] * (high - low), low), high
                )
                trial[i] = moved if low < high else x[i]
            value = tally.value(trial)
            if value < best:
                best = value
                assign(x, trial)
            elif best < cost:
                break
            bend = value - cost + fall * t
            ratio = 4.0 if bend <= 0 else fall * t / (2 * bend)
            if best < cost and 0.8 < ratio < 1.25:
                break
            t *= min(ratio, 4.0) if ratio > 0.1 else 0.1
        is_stalled = cost - best <= max(_ROUNDING * abs(cost), _HOPELESS * (best - rival))
        stalls = stalls + 1 if is_stalled else 0
        if best == cost:
            stalls, pairs = (stalls if pairs else 2), -1
        cost = best
    return cost, iterations
