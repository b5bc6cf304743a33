"""A local search that finishes what annealing began."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from solvers.engine.compiling import kernel, versioned
from solvers.engine.fingerprint import code_digest
from solvers.problems.continuous.function import Function

_BOUNDED_METHODS = {"l-bfgs-b", "nelder-mead", "powell", "tnc", "slsqp", "trust-constr", "cobyla"}
_RELATIVE_STEP = 2.0**-26  # the square root of the machine's precision


def _evaluate(
    objective: Any, x: np.ndarray, low: np.ndarray, high: np.ndarray, slope: np.ndarray
) -> float:
    """The value at `x`, and forward differences in `slope` unless that is empty."""
    for i in range(len(x)):
        x[i] = min(max(x[i], low[i]), high[i])  # rounding, or a method that ignores bounds
    value = objective.value(x, slope)
    for i in range(len(slope) if math.isfinite(value) else 0):
        here, width = x[i], high[i] - low[i]
        step = min(_RELATIVE_STEP * max(abs(here), min(1.0, width)), width / 2)
        x[i] = here + step if here + step <= high[i] else max(here - step, low[i])
        if x[i] != here:
            quotient = (objective.value(x, slope) - value) / (x[i] - here)
            slope[i] = quotient if math.isfinite(quotient) else 0.0
        x[i] = here
    return value


_VERSION = code_digest(_evaluate)


class Polisher:
    """Runs `scipy.optimize.minimize` with `keywords`, or else L-BFGS-B.

    `before(calls)` is told of evaluations to come, and may raise. All of them go into the tally.
    """

    def __init__(
        self, problem: Function, keywords: dict[str, Any], before: Callable[[int], None]
    ) -> None:
        self.problem, self.before = copy.copy(problem), before
        self.keywords = {key: value for key, value in keywords.items() if key != "args"}
        self.objective = versioned(self.problem.objective)
        self.kernel = kernel(_evaluate, _VERSION + str(numba.typeof(self.objective)))
        self.gradients = 0

    def polish(self, x: np.ndarray, cost: float) -> float:
        """The lowest cost that the search from `x` reports."""
        search = self._as_asked if self.keywords else self._quasi_newton
        with self.problem.surroundings():
            return search(x, cost)

    def _value(self, x: np.ndarray, slope: np.ndarray) -> float:
        self.before(1 + len(slope))
        point = np.array(x, np.float64)
        return self.kernel(self.objective, point, self.problem.low, self.problem.high, slope)

    def _quasi_newton(self, x: np.ndarray, cost: float) -> float:
        from scipy import optimize

        # scipy's tolerances and first step suit variables and costs whose size is about 1.
        low, high = self.problem.low, self.problem.high
        scale = np.where(high > low, (high - low) / 10, 1.0)
        unit = min(abs(cost), 1.0) or 1.0

        def scaled(z: np.ndarray) -> tuple[float, np.ndarray]:
            slope = np.zeros(len(z))
            value = self._value(z * scale, slope)
            self.gradients += 1
            # A finite wall makes the line search step back, where infinity would end it.
            value = value if math.isfinite(value) else cost + abs(cost) + unit
            return value / unit, slope * scale / unit

        result = optimize.minimize(
            scaled,
            x / scale,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(low / scale, high / scale),
            options={"maxiter": min(max(20 * len(x), 200), 1000), "maxcor": 20},
        )
        return float(result.fun * unit)

    def _as_asked(self, x: np.ndarray, cost: float) -> float:
        from scipy import optimize

        keywords, problem = dict(self.keywords), self.problem
        for name in ("jac", "hess", "hessp"):
            if callable(derivative := keywords.get(name)):
                keywords[name] = lambda *at, of=derivative: of(*at, *problem.args)
        if str(keywords.get("method", "L-BFGS-B")).lower() in _BOUNDED_METHODS:
            keywords.setdefault("bounds", optimize.Bounds(problem.low, problem.high))
        result = optimize.minimize(lambda point: self._value(point, np.empty(0)), x, **keywords)
        self.gradients += result.get("njev", 0)
        return float(result.fun)
