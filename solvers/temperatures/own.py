"""A temperature from a function of the user's."""

import math
import numbers
from functools import cached_property

import numpy as np

from solvers.errors import OwnCodeError
from solvers.temperatures.method import METHODS, Method
from solvers.temperatures.pilot import FlatLandscapeError, Pilot
from solvers.usercode.component import Own
from solvers.usercode.generators import Generators


class _NothingToSee(BaseException):
    """Passes through the user's function, and what would explain an `Exception` in it."""


class PilotSample:
    """What the function gets as `pilot`. Costs are negated where the problem is maximised."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        #: The instance's number of variables.
        self.size = pilot.problem.size

    @cached_property
    def deltas(self) -> np.ndarray:
        """The changes of cost along random walks, without the zeros. Positive is worse."""
        deltas = self._pilot.remember("deltas", lambda: self._pilot.walk()[1])
        if not len(deltas):
            raise _NothingToSee
        return deltas.copy()

    @cached_property
    def costs(self) -> np.ndarray:
        """The costs of random states. Lower is better."""
        return self._pilot.remember("costs", self._pilot.random_costs).copy()


@METHODS.add_own
class OwnMethod(Own, Method):
    inputs = ("pilot",)

    def estimate(self, pilot: Pilot) -> float:
        generators = Generators(self.function.function)
        try:
            with self.blamed(), generators.preserved():
                generators.seed(0)
                found = self.function(PilotSample(pilot), **self.keywords())
        except _NothingToSee:
            raise FlatLandscapeError from None
        found = found.item() if isinstance(found, np.ndarray) and found.size == 1 else found
        if not (isinstance(found, numbers.Real) and 0 < float(found) < math.inf):
            shown = f"{found:g}" if isinstance(found, float) else f"{found!r:.60}"
            raise OwnCodeError(f"{self} gave {shown}, but it must give a temperature above 0")
        return float(found)
