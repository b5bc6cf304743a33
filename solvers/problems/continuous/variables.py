"""The variables of a user's function, and the box in which they are searched.

A log-scaled variable is searched by its logarithm. A whole one owns the stretch of its axis that
rounds to it, so the values at its bounds are as likely as any other.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.errors import InputError

MAX_DIMENSION = 1_000_000
_MOST_LOG = math.log(np.finfo(float).max)


@compiled
class Variables(NamedTuple):
    low: np.ndarray  # in the user's units
    high: np.ndarray
    is_whole: np.ndarray
    is_log: np.ndarray

    def value_at(self, i: int, place: float) -> float:
        """The value of variable i at this place on its axis."""
        value = math.exp(place) if self.is_log[i] else place
        if self.is_whole[i]:
            value = np.floor(value + 0.5)
        return self.low[i] if value < self.low[i] else min(value, self.high[i])

    def place_of(self, i: int, value: float) -> float:
        return math.log(value) if self.is_log[i] else value

    @property
    def transformed(self) -> np.ndarray:
        """The variables whose place is not their value."""
        return np.flatnonzero(self.is_whole | self.is_log)

    def values(self, point: np.ndarray) -> np.ndarray:
        values = point.copy()
        for i in self.transformed:
            values[i] = self.value_at(i, point[i])
        return values

    def point(self, values: np.ndarray) -> np.ndarray:
        point = values.copy()
        for i in np.flatnonzero(self.is_log).tolist():
            point[i] = self.place_of(i, values[i])
        return point

    def box(self) -> tuple[np.ndarray, np.ndarray]:
        is_free = self.low < self.high
        margin = 0.5 * (self.is_whole & is_free)
        low, high = self.point(self.low - margin), self.point(self.high + margin)
        # exp(log(bound)) may round to just short of the bound, which could then not be reached.
        slack = 2 * np.spacing(np.abs([low, high])) * (self.is_log & is_free)
        return low - slack[0], np.minimum(high + slack[1], np.where(self.is_log, _MOST_LOG, np.inf))


def read_variables(bounds: Any, integrality: Any = None, log_scale: Any = None) -> Variables:
    low, high = read_bounds(bounds)
    is_whole = _flags(integrality, "integrality", len(low))
    is_log = _flags(log_scale, "log_scale", len(low))
    for i in np.flatnonzero(is_log & (low <= 0)):
        raise InputError(
            f"bounds[{i}] is ({low[i]:g}, {high[i]:g}), but log_scale needs both to be above 0"
        )
    for i in np.flatnonzero(is_whole & (np.ceil(low) > high)):
        raise InputError(
            f"bounds[{i}] is ({low[i]:g}, {high[i]:g}), which holds no whole number for integrality"
        )
    low[is_whole], high[is_whole] = np.ceil(low[is_whole]) + 0.0, np.floor(high[is_whole])
    if (low == high).all():
        raise InputError("the bounds leave no variable free to change")
    return Variables(low, high, is_whole, is_log)


def read_bounds(bounds: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        is_scipy = hasattr(bounds, "lb") and hasattr(bounds, "ub")
        pairs = np.array(np.c_[bounds.lb, bounds.ub] if is_scipy else _listed(bounds), np.float64)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not 1 <= len(pairs) <= MAX_DIMENSION:
        raise InputError(
            f"bounds must be a (low, high) pair for each of 1 to {MAX_DIMENSION:,} variables, "
            "such as [[-5, 5], [0, 1]]"
        )
    low, high = pairs.T.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for i in np.flatnonzero(~(np.isfinite(high - low) & (low <= high))):
            raise InputError(
                f"bounds[{i}] is ({low[i]:g}, {high[i]:g}), but both must be finite, and in order"
            )
    return low, high


def _listed(pairs: Any) -> Any:
    return pairs if isinstance(pairs, np.ndarray) else list(pairs)


def _flags(given: Any, name: str, count: int) -> np.ndarray:
    if given is None:
        return np.zeros(count, np.bool_)
    flags = np.array(given, object)
    # A list of one, such as [0], may well be meant as the number of a variable.
    fits = flags.shape in ((), (count,)) or (flags.shape == (1,) and isinstance(flags[0], bool))
    if not (fits and all(np.isscalar(flag) and flag in (0, 1) for flag in flags.flat)):
        raise InputError(
            f"{name} is {given!r:.60}, but it must be true or false for each of the {count:,} "
            "variables, or one such flag for all"
        )
    return np.broadcast_to(flags, count).astype(np.bool_)
