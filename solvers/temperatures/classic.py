"""The textbook T0 methods, which look at how the cost varies at random states."""

import math

import numpy as np
from pydantic import Field

from solvers.components import Positive, Share
from solvers.temperatures.method import METHODS, Method
from solvers.temperatures.pilot import FlatLandscapeError, Pilot

_TRIAL_MOVES = 2000


class ByAcceptance(Method):
    """A method that aims at a rate of acceptance."""

    acceptance: Share = Field(default=0.8, description="χ, the share of uphill moves to accept")


def _usable(temperature: float) -> float:
    if not temperature > 0:
        raise FlatLandscapeError
    return temperature


def _mean_rise(pilot: Pilot) -> float:
    def find() -> float:
        rises = pilot.uphill()[1]
        return float(rises.mean()) if len(rises) else 0.0

    return _usable(pilot.remember("mean rise", find))


@METHODS.add
class Johnson(ByAcceptance):
    """The conventional rule: an average uphill move is accepted at the rate χ."""

    kind = "johnson"
    formula = "T0 = -mean(Δ⁺)/ln χ"

    def estimate(self, pilot: Pilot) -> float:
        return -_mean_rise(pilot) / math.log(self.acceptance)


@METHODS.add
class BenAmeur(ByAcceptance):
    """Solves for the T at which sampled uphill moves, weighted as at equilibrium, pass at χ."""

    kind = "ben-ameur"
    formula = "T ← T·(ln χ(T)/ln χ)^(1/p), χ(T) = Σexp(-E_after/T)/Σexp(-E_before/T)"

    def estimate(self, pilot: Pilot) -> float:
        return _usable(pilot.remember(str(self), lambda: self.solve(*pilot.uphill())))

    def solve(self, before: np.ndarray, rises: np.ndarray) -> float:
        if not len(rises):
            return 0.0
        before = before - before.min()
        wanted = math.log(self.acceptance)
        temperature, power, last_ratio = -float(rises.mean()) / wanted, 1.0, 1.0
        for _ in range(500):
            weights = -before / temperature
            reached = np.logaddexp.reduce(weights - rises / temperature)
            ratio = max(float(reached - np.logaddexp.reduce(weights)) / wanted, 1e-9)
            if abs(ratio - 1) < 1e-9:
                break
            if (ratio - 1) * (last_ratio - 1) < 0:
                power *= 2  # damps an oscillation
            temperature, last_ratio = temperature * ratio ** (1 / power), ratio
        return temperature


@METHODS.add
class Kirkpatrick(ByAcceptance):
    """Starts cold and heats up until enough uphill moves pass."""

    kind = "kirkpatrick"
    formula = "double T until a trial run accepts χ of its uphill moves"

    def estimate(self, pilot: Pilot) -> float:
        coldest = -_mean_rise(pilot) / math.log(self.acceptance) / 100
        return pilot.remember(str(self), lambda: self._heat(pilot, coldest))

    def _heat(self, pilot: Pilot, temperature: float) -> float:
        for _ in range(60):
            run = pilot.run(temperature, min(_TRIAL_MOVES, pilot.allowance)).restarts[0]
            uphill = run["climbs"] + run["steps_done"] - run["accepted"] - run["blocked"]
            if run["climbs"] >= self.acceptance * uphill > 0:
                break
            temperature *= 2
        return temperature


@METHODS.add
class MaxDelta(Method):
    """Hot enough for the largest step."""

    kind = "max-delta"
    formula = "T0 = max |Δ| on a random walk"

    def estimate(self, pilot: Pilot) -> float:
        largest = pilot.remember("largest", lambda: np.abs(pilot.walk()[1]).max(initial=0))
        return _usable(float(largest))


@METHODS.add
class White(Method):
    """Hot enough for the spread of costs."""

    kind = "white"
    formula = "T0 = factor·σ(cost of random states)"
    factor: Positive = Field(default=1.0, description="multiplies the standard deviation")

    def estimate(self, pilot: Pilot) -> float:
        def find() -> float:
            costs = pilot.random_costs()
            return float(np.std(costs - costs[0], ddof=1)) if len(costs) > 1 else 0.0

        return self.factor * _usable(pilot.remember("spread", find))
