"""A T0 from how far the state moves, for fast annealing.

The probabilities are those of Lee and Lee's appendix (2014). The rule that picks a temperature
from them is this project's own.
"""

from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from solvers.components import Share, Whole
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.temperatures.method import METHODS, AnyMethod, Method
from solvers.temperatures.pilot import Pilot


def escape_probabilities(temperature: float, cells: int, width: float = 1.0) -> np.ndarray:
    """q_i: the chance that a Cauchy step from the centre of cell i lands in another cell."""
    centres = (np.arange(cells) + 0.5) / cells
    reach = width / temperature
    in_range = (np.arctan(reach * centres) + np.arctan(reach * (1 - centres))) / np.pi
    return in_range - 2 / np.pi * np.arctan(reach / (2 * cells))


@lru_cache(maxsize=256)
def unit_temperature(cells: int, coverage: float | None) -> float:
    """The rule's temperature for a range of 1."""
    from scipy.optimize import brentq, minimize_scalar

    def mean_q(log_temperature: float) -> float:
        return float(escape_probabilities(np.exp(log_temperature), cells).mean())

    bounds = (-np.log(10.0 * cells), 1.0)
    peak = minimize_scalar(lambda t: -mean_q(t), bounds=bounds, options={"xatol": 1e-10}).x
    if coverage is None:
        return float(np.exp(peak))
    if coverage > mean_q(peak):
        raise InputError(
            f"coverage is {coverage}, but with {cells} cells the most that any temperature "
            f"reaches is {mean_q(peak):.6f}. Lower it, or use more cells"
        )
    # q is below 1/(πT), so the mean has fallen under the coverage by T = 1/coverage.
    return float(np.exp(brentq(lambda t: mean_q(t) - coverage, peak, -np.log(coverage))))


@METHODS.add
class StateVariation(Method):
    """The scale of Cauchy steps that best covers the range. Bounded continuous problems only."""

    kind = "state-variation"
    sets_move_size = True
    formula = (
        "the T that maximises mean q_i, "
        "q_i = [atan(R·b_i/T) + atan(R·(1 - b_i)/T) - 2·atan(R/(2N·T))]/π, b_i = (i - ½)/N"
    )
    cells: Annotated[Whole, Field(ge=2, le=1_000_000)] = Field(
        default=100, description="N, the cells that a range is cut into"
    )
    coverage: Share | None = Field(
        default=None, description="instead of the maximum, the larger T at which mean q is this"
    )
    accept: AnyMethod | None = Field(
        default=None,
        description="a T0 method that gives the acceptance test a temperature of its own",
    )

    @model_validator(mode="after")
    def _is_solvable(self) -> Self:
        if self.accept is not None and self.accept.sets_move_size:
            raise InputError("accept needs a method that looks at costs, such as johnson")
        if self.coverage is not None:
            unit_temperature(self.cells, self.coverage)
        return self

    def cost_method(self) -> Method | None:
        return self.accept

    def check(self, problem: Problem) -> None:
        if problem.widest_range is None:
            raise InputError("state-variation needs a continuous problem with bounds")

    def estimate(self, pilot: Pilot) -> float:
        return unit_temperature(self.cells, self.coverage) * (pilot.problem.widest_range or 0.0)
