"""The default temperatures, from a pilot anneal.

The *climb rate* is the share of moves that go uphill and are taken. Unlike the acceptance rate it
is blind to plateaus, and unlike a temperature it has no units, so the rates at which a kind of
problem starts to order and at which it has frozen carry over between its instances.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from solvers.components import Positive
from solvers.temperatures.continuous import fitted_to_landscape, settling
from solvers.temperatures.method import METHODS, Method
from solvers.temperatures.penalties import cold_enough, hot_enough
from solvers.temperatures.pilot import FlatLandscapeError, Pilot

_LEVELS, _RATIO = 64, 0.75  # eight powers of ten
_CLIMBS_TO_SEE = 8
_FEWEST_MOVES, _MOST_MOVES = 4, 100_000  # per level
_USUAL_TOP_RATE = 0.35


@METHODS.add
class Auto(Method):
    """A short pilot anneal finds where the cost really falls, and where it freezes."""

    kind = "auto"
    formula = "factor·(the T at which the pilot takes a set share of uphill moves)"
    factor: Positive = Field(default=1.0, description="multiplies the estimate")

    def estimate(self, pilot: Pilot) -> float:
        return self.factor * _working_range(pilot)[0]

    def estimate_final(self, pilot: Pilot) -> float:
        return self.factor * _working_range(pilot)[1]


class _Descent(NamedTuple):
    """The pilot's levels, hottest first."""

    temperatures: np.ndarray
    climb_rates: np.ndarray
    costs: np.ndarray
    bests: np.ndarray  # the lowest so far
    moves: int  # per level
    smallest_change: float

    def temperature_at(self, rate: float) -> float:
        lowest_seen = min(0.05, 1 / self.moves)
        if rate >= lowest_seen:
            return self._interpolate(rate)
        # Too rare for this pilot to see. Climbs thin out about in proportion to T, until even
        # the smallest is out of reach.
        edge = self._interpolate(lowest_seen)
        return max(edge * rate / lowest_seen, min(edge, self.smallest_change / 10))

    def _interpolate(self, rate: float) -> float:
        # Average over enough levels to see a few climbs at this rate.
        reach = min(2, int(_CLIMBS_TO_SEE / (2 * rate * self.moves)))
        window = np.full(2 * reach + 1, 1 / (2 * reach + 1))
        rates = np.convolve(np.pad(self.climb_rates, reach, "edge"), window, "valid")
        # Sorting irons out the noise. Plateaus and forbidden moves lower the whole curve.
        rates = np.sort(rates)
        rate *= min(1.0, rates[-1] / _USUAL_TOP_RATE)
        return math.exp(np.interp(rate, rates, np.log(self.temperatures[::-1])))


def _working_range(pilot: Pilot) -> tuple[float, float]:
    problem = pilot.problem
    if problem.widest_range is not None and pilot.move in problem.absolute_moves:
        return problem.move_size, 1e-6 * problem.widest_range  # here T is a length
    if found := pilot.remember("range", lambda: _find_range(pilot)):
        return found if problem.widest_range is None else fitted_to_landscape(pilot, *found)
    raise FlatLandscapeError


def _find_range(pilot: Pilot) -> tuple[float, float] | None:
    problem = pilot.problem
    if known := problem.known_range:
        return known if problem.start is None else _for_start(pilot, *known)
    sample = pilot.on_miniature()
    changes = np.abs(sample.walk()[1])
    if not len(changes):
        return None
    descent = _descend(sample, changes)
    hot, cold = map(descent.temperature_at, problem.climb_rates)
    if problem.widest_range is not None:
        cold *= settling(pilot)
    elif problem.runs_user_code:
        hot = hot_enough(sample, hot, changes, descent.costs[-1], descent.moves)
        cold = cold_enough(cold, changes, descent.costs)
    cold = min(cold, hot / 1.5)
    if problem.start is not None:
        # No hotter than where the pilot first beat the start, which more heat would only melt.
        matching = 0.0
        if sample.problem is problem:
            worse = descent.bests > pilot.start_cost()
            matching = descent.temperatures[worse].min(initial=hot)
        hot = min(hot, max(matching, math.sqrt(hot * cold)))
    return float(hot), float(cold)


def _for_start(pilot: Pilot, hot: float, cold: float) -> tuple[float, float]:
    """A known range, lowered to where a pilot beats the start. It crosses only the upper half."""
    middle, size = math.sqrt(hot * cold), pilot.problem.size
    levels = min(math.ceil(math.log(middle / hot, _RATIO)) + 1, _LEVELS)
    steps = levels * min(max(10 * size, 4000), max(_MOST_MOVES, size))
    ratio = (middle / hot) ** (1 / (levels - 1))
    points = pilot.run(hot, steps, levels=levels, ratio=ratio, trace_points=levels).traces[0]
    worse = np.count_nonzero(points["best"][1:] > pilot.start_cost())
    return float(hot * ratio ** max(worse - 1, 0)), cold


def _descend(pilot: Pilot, changes: np.ndarray) -> _Descent:
    size, cold_rate = pilot.problem.size, pilot.problem.climb_rates[1]
    wanted = max(10 * size, min(4000, int(_CLIMBS_TO_SEE / cold_rate)))
    moves = max(_FEWEST_MOVES, min(wanted, max(_MOST_MOVES, size), pilot.allowance // _LEVELS))
    descent = _cool(pilot, changes, _RATIO, moves)
    if descent.climb_rates[-4:].mean() > max(cold_rate, 1 / moves):
        # Not frozen: the costs span more than one scale, as with large penalties.
        descent = _cool(pilot, changes, _RATIO**2.5, moves)
    return descent


def _cool(pilot: Pilot, changes: np.ndarray, ratio: float, moves: int) -> _Descent:
    hottest, steps = float(changes.max()), moves * _LEVELS
    points = pilot.run(hottest, steps, levels=_LEVELS, ratio=ratio, trace_points=_LEVELS).traces[0]
    # A pilot that reaches a proven bound stops, and its later points stay zero.
    rates = np.maximum(np.diff(points["climbs"]), 0) / moves
    costs, bests = (
        np.where(points["step"] > 0, points[k], -math.inf)[1:] for k in ("cost", "best")
    )
    temperatures = hottest * ratio ** np.arange(_LEVELS)
    return _Descent(temperatures, rates, costs, bests, moves, changes.min())
