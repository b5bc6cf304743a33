"""L-BFGS within bounds, on forward differences.

scipy's spends longer in Python on each iteration than a compiled function needs for a whole
search, and works out a gradient at every point of a line search.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import inlined, kernel
from solvers.engine.fingerprint import code_digest
from solvers.engine.intrinsics import now

_MEMORY = 20
_RELATIVE_STEP = 2.0**-26  # the square root of the machine's precision
_NEGLIGIBLE = 1e-11
_FIRST_STEP = 0.02  # of the ranges
_TRIES = 14
# The rows of a workspace. Steps and slopes are in units of each variable's range.
_SLOPE, _OLD_SLOPE, _OLD_X, _DIRECTION, _TRIAL = range(5)
_STEPS = 5
_CHANGES = _STEPS + _MEMORY


class Limits(NamedTuple):
    calls: float  # the tally's count at which to stop
    cost: float  # low enough
    deadline: float
    iterations: int


def workspace(size: int) -> np.ndarray:
    return np.zeros((_CHANGES + _MEMORY, size))


@inlined
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


def _turn(work: np.ndarray, x: np.ndarray, low: np.ndarray, high: np.ndarray, pairs: int) -> int:
    """Choose the next direction, having learnt from the last step unless `pairs` is -1.

    Returns how many pairs of a step and its change of slope have been learnt.
    """
    slope, direction = work[_SLOPE], work[_DIRECTION]
    step, change = work[_STEPS + pairs % _MEMORY], work[_CHANGES + pairs % _MEMORY]
    for i in range(len(x)):
        is_held = x[i] == (low[i] if slope[i] > 0 else high[i])
        slope[i] = 0.0 if is_held else slope[i]
        step[i] = (x[i] - work[_OLD_X, i]) / (high[i] - low[i]) if high[i] > low[i] else 0.0
        change[i] = 0.0 if is_held else slope[i] - work[_OLD_SLOPE, i]
        work[_OLD_X, i], work[_OLD_SLOPE, i], direction[i] = x[i], slope[i], -slope[i]
    curvature = _dot(step, change)
    pairs = pairs + 1 if pairs >= 0 and curvature > 0 else 0

    known = min(pairs, _MEMORY)
    weights = np.empty(known)
    for age in range(known):
        slot = (pairs - 1 - age) % _MEMORY
        s, y = work[_STEPS + slot], work[_CHANGES + slot]
        weights[age] = _dot(s, direction) / _dot(s, y)
        for i in range(len(x)):
            direction[i] -= weights[age] * y[i]
    scale = _FIRST_STEP / math.sqrt(_dot(slope, slope))
    if known:
        scale = curvature / _dot(change, change)
    for i in range(len(x)):
        direction[i] *= scale
    for age in range(known - 1, -1, -1):
        slot = (pairs - 1 - age) % _MEMORY
        s, y = work[_STEPS + slot], work[_CHANGES + slot]
        weight = weights[age] - _dot(y, direction) / _dot(s, y)
        for i in range(len(x)):
            direction[i] += weight * s[i]
    for i in range(len(x)):
        if slope[i] == 0.0 or x[i] == (low[i] if direction[i] < 0 else high[i]):
            direction[i] = 0.0
    return pairs


_compiled_turn = kernel(_turn)


@inlined
def _place(work: np.ndarray, low: np.ndarray, high: np.ndarray, t: float, x: np.ndarray) -> None:
    for i in range(len(x)):
        moved = work[_OLD_X, i] + t * work[_DIRECTION, i] * (high[i] - low[i])
        x[i] = min(max(moved, low[i]), high[i])


def descend(
    objective: Any,
    x: np.ndarray,
    cost: float,
    low: np.ndarray,
    high: np.ndarray,
    limits: Limits,
    work: np.ndarray,
) -> tuple[float, int]:
    """Move `x` downhill. Returns its cost, and the number of gradients that it took."""
    slope, trial = work[_SLOPE], work[_TRIAL]
    pairs, stalls = -1, 0
    for iteration in range(limits.iterations):
        is_spent = objective.tally.calls[0] + len(x) + _TRIES > limits.calls
        if is_spent or cost <= limits.cost or stalls == 2 or now() >= limits.deadline:
            return cost, iteration
        for i in range(len(x)):
            here, width = x[i], high[i] - low[i]
            step = min(_RELATIVE_STEP * max(abs(here), min(1.0, width)), width / 2)
            x[i] = here + step if here + step <= high[i] else max(here - step, low[i])
            rise = (objective.value(x, trial) - cost) / (x[i] - here) if x[i] != here else 0.0
            x[i], slope[i] = here, rise * width if math.isfinite(rise) else 0.0
        pairs = _compiled_turn(work, x, low, high, pairs)

        # Go to the bottom of the parabola through the latest value, until that stays put.
        fall, t, best_t, best = -_dot(slope, work[_DIRECTION]), 1.0, 0.0, cost
        for _ in range(_TRIES if fall > 0 else 0):
            _place(work, low, high, t, trial)
            value = objective.value(trial, trial)
            if -math.inf < value < best:
                best_t, best = t, value
            elif best_t > 0:
                break
            bend = value - cost + fall * t
            ratio = 4.0 if bend <= 0 else fall * t / (2 * bend)
            if best_t > 0 and 0.8 < ratio < 1.25:
                break
            t *= min(ratio, 4.0) if ratio > 0.1 and math.isfinite(value) else 0.1
        if best_t > 0:
            _place(work, low, high, best_t, x)
        is_stalled = cost - best <= _NEGLIGIBLE * abs(cost)
        stalls = stalls + 1 if is_stalled else 0
        if best_t == 0:
            stalls, pairs = (stalls if pairs else 2), -1
        cost = best
    return cost, limits.iterations


VERSION = code_digest(descend)
