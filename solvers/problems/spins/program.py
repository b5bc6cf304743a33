"""A dimod ConstrainedQuadraticModel as arrays: a quadratic objective under linear constraints."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.problems.spins.labels import label_order

# A constraint that is broken by this share of its terms' sizes is met but for rounding.
_ROUNDING = 1e-12
_LARGEST_WHOLE = 2**53


@dataclass(frozen=True)
class Program:
    """Minimise `offset + linear @ x + x @ quadratic @ x` where `rows @ x <= limits`.

    Variables and constraints are sorted, since the order in which they were added may be chance.
    """

    labels: list[Hashable]
    order: np.ndarray  # of the variables in the model, as indices into `labels`
    lows: np.ndarray
    highs: np.ndarray
    strides: np.ndarray  # from one value to the next: 2 for a spin, else 1
    offset: float
    linear: np.ndarray
    quadratic: Any  # sparse
    names: list[Hashable]  # of the constraints
    rows: Any  # sparse
    limits: np.ndarray
    is_equality: np.ndarray

    def objective(self, x: np.ndarray) -> float:
        return float(self.offset + self.linear @ x + x @ (self.quadratic @ x))

    def is_feasible(self, x: np.ndarray) -> bool:
        excess = self.rows @ x - self.limits
        excess = np.where(self.is_equality, np.abs(excess), excess)
        return bool((excess <= np.minimum(0.5, _ROUNDING * (abs(self.rows) @ np.abs(x)))).all())

    def default_penalty(self) -> float:
        """Enough that breaking a constraint does not pay, and little more, which hides costs."""
        middle, radius = (self.lows + self.highs) / 2, (self.highs - self.lows) / 2
        both_ways = self.quadratic + self.quadratic.T
        slopes = np.abs(self.linear + both_ways @ middle) + abs(both_ways) @ radius
        steepest = float((slopes * self.strides)[radius > 0].max(initial=0))
        if not steepest:
            return 1.0
        pushed_down, pushed_up = (self.rows > 0).sum(axis=0), (self.rows < 0).sum(axis=0)
        if not self.is_equality.any() and not (pushed_down * pushed_up).any():
            return 1.1 * steepest  # one step of one variable lessens a breach, and causes no other
        # Otherwise a repair takes several steps, but never costs more than the objective's range.
        steps = 2 if (np.abs(self.rows.data) == 1).all() else 10
        return min(steps * steepest, 1.1 * float(slopes @ (2 * radius)))


def program_of(model: Any) -> Program:
    from scipy.sparse import csr_array

    given = list(model.variables)
    if not given:
        raise InputError("the dimod model has no variables")
    ranked = label_order(given)
    labels = [given[index] for index in ranked]
    numbers = {label: number for number, label in enumerate(labels)}
    size = len(labels)
    lows, highs, strides = np.array([_domain(model, label) for label in labels]).T

    linear = np.zeros(size)
    for label, bias in model.objective.iter_linear():
        linear[numbers[label]] = bias
    pairs = [(*sorted((numbers[u], numbers[v])), b) for u, v, b in model.objective.iter_quadratic()]
    *ends, biases = np.array(pairs).reshape(-1, 3).T
    quadratic = csr_array((biases, np.array(ends, np.int64)), shape=(size, size))

    constraints: list[Any] = [(*_row(k, one, numbers), k) for k, one in model.constraints.items()]
    constraints.sort(key=lambda constraint: constraint[:3])
    entries, limits, is_equality, names = ([one[k] for one in constraints] for k in range(4))
    columns, weights = np.array([entry for row in entries for entry in row]).reshape(-1, 2).T
    starts = np.cumsum([0, *map(len, entries)])
    rows = csr_array((weights, columns.astype(np.int64), starts), shape=(len(names), size))
    offset = float(model.objective.offset)
    if not all(np.isfinite(part).all() for part in (offset, linear, biases, weights, limits)):
        raise InputError("the objective and the constraints must hold finite numbers")
    return Program(
        *(labels, np.argsort(ranked), lows, highs, strides, offset, linear, quadratic),
        *(names, rows, np.array(limits, float), np.array(is_equality, bool)),
    )


def _domain(model: Any, label: Hashable) -> tuple[float, float, float]:
    kind = model.vartype(label).name
    if kind == "REAL":
        raise InputError(
            f"the variable {label!r} is real, and only whole numbers can be annealed as bits. "
            "Make it an Integer, in a unit as small as you need"
        )
    low, high = np.ceil(model.lower_bound(label)), np.floor(model.upper_bound(label))
    if max(-low, high) >= _LARGEST_WHOLE - 1:
        raise InputError(f"the integer {label!r} has no bound. Give it the tightest that you know")
    if low > high:
        raise InputError(f"no whole number lies within the bounds of {label!r}")
    return low, high, 2.0 if kind == "SPIN" else 1.0


def _row(
    name: Hashable, constraint: Any, numbers: dict[Hashable, int]
) -> tuple[list[tuple[int, float]], float, bool]:
    """(variable, weight) pairs, the most that they may add up to, and whether they must."""
    left = constraint.lhs
    if any(bias for _, _, bias in left.iter_quadratic()):
        raise InputError(
            f"the constraint {name!r} is quadratic, and only linear ones can become penalties. "
            "For a product of binary variables, bring in a variable with linear constraints"
        )
    if left.is_soft():
        raise InputError(
            f"the constraint {name!r} is soft. Add its cost to the objective, or drop its weight"
        )
    sign = -1.0 if constraint.sense.name == "Ge" else 1.0
    entries = sorted((numbers[label], sign * bias) for label, bias in left.iter_linear() if bias)
    return entries, sign * float(constraint.rhs - left.offset), constraint.sense.name == "Eq"
