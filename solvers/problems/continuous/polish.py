"""The local search that finishes what annealing began. Its evaluations go into the tally."""

from collections.abc import Callable
from typing import Any

import numpy as np

from solvers.engine.compiler import kernel, type_key, versioned
from solvers.problems.continuous.descent import VERSION, Limits, descend, workspace
from solvers.problems.continuous.function import Function, one_number

_BOUNDED_METHODS = {"l-bfgs-b", "nelder-mead", "powell", "tnc", "slsqp", "trust-constr", "cobyla"}


def polish(problem: Function, x: np.ndarray, cost: float, limits: Limits) -> tuple[float, int]:
    """The cost reached from `x`, and the number of gradients that it took."""
    objective = versioned(problem.objective)
    search = kernel(descend, VERSION + type_key(objective))
    with problem.surroundings():
        return search(objective, x, cost, problem.low, problem.high, limits, workspace(len(x)))


def polish_with_scipy(
    problem: Function, x: np.ndarray, keywords: dict[str, Any], before_call: Callable[[], None]
) -> tuple[float, int]:
    """As `polish`, through `scipy.optimize.minimize` with these keywords."""
    from scipy import optimize

    def value(point: np.ndarray) -> float:
        before_call()
        inside = np.clip(point, problem.low, problem.high)  # some methods ignore bounds
        cost = one_number(problem.function(inside.copy(), *problem.args))
        problem.tally.note(inside, cost)
        return cost

    keywords = {key: item for key, item in keywords.items() if key != "args"}
    for name in ("jac", "hess", "hessp"):
        if callable(derivative := keywords.get(name)):
            keywords[name] = lambda *at, of=derivative: of(*at, *problem.args)
    if str(keywords.get("method", "L-BFGS-B")).lower() in _BOUNDED_METHODS:
        keywords.setdefault("bounds", optimize.Bounds(problem.low, problem.high))
    result = optimize.minimize(value, x, **keywords)
    return float(result.fun), result.get("njev", 0)
