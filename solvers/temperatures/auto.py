"""The default temperatures: where a quick trial anneal starts to order, and where it freezes."""

import numpy as np
from pydantic import Field

from solvers.components import Positive
from solvers.temperatures.classic import largest_change
from solvers.temperatures.method import METHODS, Method
from solvers.temperatures.pilot import Pilot

_LEVELS, _RATIO = 64, 0.75


@METHODS.add
class Auto(Method):
    """Finds the range of temperatures in which the cost really falls and freezes."""

    kind = "auto"
    formula = "factor times the temperature at which a pilot anneal climbs at a set rate"
    factor: Positive = Field(default=1.0, description="multiplies the estimate")

    def estimate(self, pilot: Pilot) -> float:
        return self.factor * _working_range(pilot)[0]

    def estimate_final(self, pilot: Pilot) -> float:
        return self.factor * _working_range(pilot)[1]


def _working_range(pilot: Pilot) -> tuple[float, float]:
    hottest = largest_change(pilot)

    def find() -> tuple[float, float]:
        moves = int(np.clip(10 * pilot.problem.size, 2000, 100_000))
        outcome = pilot.run(
            hottest, moves * _LEVELS, levels=_LEVELS, ratio=_RATIO, trace_points=_LEVELS
        )
        trace = outcome.traces[0, : outcome.restarts["trace_length"][0]]
        rates = np.diff(trace["climbs"]) / moves
        hot, cold = (
            hottest * _RATIO ** np.count_nonzero(rates > rate) for rate in pilot.problem.climb_rates
        )
        if pilot.problem.widest_range is not None:
            cold = min(cold, hot * 1e-7)
        return float(hot), float(min(cold, hot / 3))

    return pilot.remember("range", find)
