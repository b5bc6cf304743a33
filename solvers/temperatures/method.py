"""What every T0 method has in common."""

import numbers
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from solvers.components import Component, Family, Positive, describe
from solvers.problems.base import Problem
from solvers.temperatures.pilot import Pilot


class Method(Component):
    """A way to choose a temperature."""

    #: Whether the temperature is a length in the problem's space and not a cost.
    sets_move_size: ClassVar[bool] = False

    def estimate(self, pilot: Pilot) -> float:
        """The temperature. May raise `FlatLandscapeError`."""
        raise NotImplementedError

    def estimate_final(self, pilot: Pilot) -> float:
        """The temperature when this method is named as `t_final`."""
        return self.estimate(pilot)

    def cost_method(self) -> "Method | None":
        """For a method that sets the size of moves: the method for the acceptance test."""
        return None

    def check(self, problem: Problem) -> None:
        """Raise `InputError` if this method makes no sense on the problem."""


METHODS = Family[Method]("T0 method")


@METHODS.add
class Fixed(Method):
    """A temperature in the problem's own units. A spec writes just the number."""

    kind = "fixed"
    formula = "T = value"
    value: Positive = Field(description="a temperature above 0")

    def estimate(self, pilot: Pilot) -> float:
        return self.value

    def spec(self) -> float:
        return self.value

    def __str__(self) -> str:
        return describe(self.value)


def parse_method(value: Any) -> Method:
    if isinstance(value, numbers.Real):
        return Fixed.parse({"value": value})
    return METHODS.parse(value)


AnyMethod = Annotated[Method, BeforeValidator(parse_method)]
