"""Acceptance rules. Each is a threshold: a move is taken when its cost change is at most that."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from solvers.components import Component, Family
from solvers.engine.rule import Rule
from solvers.usercode.component import Own
from solvers.usercode.native import NativeCall

_INPUTS = ("temperature", "u")


class Acceptance(Component):
    """A rule. `threshold(temperature, u, **parameters)` is compiled; u is uniform on (0, 1)."""

    threshold: ClassVar[Callable[..., float]]
    #: Whether no threshold exceeds T/√u.
    is_bounded: ClassVar[bool] = True
    #: Whether thresholds are in proportion to T.
    is_linear: ClassVar[bool] = True

    @contextmanager
    def rule(self) -> Iterator[Rule]:
        """The rule for engines to use within the block."""
        with self._call() as call:
            yield Rule(False, self.is_bounded, self.is_linear, call.address, call.data)

    def try_out(self, hottest: float, coldest: float) -> None:
        """Raise `OwnCodeError` if the rule fails between these temperatures."""

    @contextmanager
    def _call(self) -> Iterator[NativeCall]:
        call = NativeCall(str(self), self.threshold, _INPUTS, len(_INPUTS), self.keywords())
        yield call
        call.check("the largest change of cost to take")


ACCEPTANCES = Family[Acceptance]("acceptance rule")


@ACCEPTANCES.add_own
class OwnAcceptance(Own, Acceptance):
    inputs = _INPUTS
    is_bounded = False
    is_linear = False

    @property
    def threshold(self) -> Callable[..., float]:  # type: ignore[override]
        return self.function

    def try_out(self, hottest: float, coldest: float) -> None:
        with self._call() as call:
            for temperature in (hottest, (hottest + coldest) / 2, coldest):
                for u in (1e-9, 0.01, 0.3, 0.5, 0.7, 0.99, 1 - 1e-9):
                    call(temperature, u)


@ACCEPTANCES.add
class Metropolis(Acceptance):
    """Takes an uphill move with probability exp(-Δ/T)."""

    kind = "metropolis"
    formula = "Δ ≤ -T·ln u"

    @contextmanager
    def rule(self) -> Iterator[Rule]:
        yield Rule()


@ACCEPTANCES.add
class Glauber(Acceptance):
    """Takes any move with probability 1/(1 + exp(Δ/T))."""

    kind = "glauber"
    formula = "Δ ≤ T·ln((1 - u)/u)"

    @staticmethod
    def threshold(temperature: float, u: float) -> float:
        return temperature * math.log((1.0 - u) / u)


@ACCEPTANCES.add
class Threshold(Acceptance):
    """Threshold accepting: no chance is involved."""

    kind = "threshold"
    formula = "Δ ≤ T"

    @staticmethod
    def threshold(temperature: float, u: float) -> float:
        return temperature


@ACCEPTANCES.add
class Greedy(Acceptance):
    """Hill climbing: never goes uphill."""

    kind = "greedy"
    formula = "Δ ≤ 0"

    @staticmethod
    def threshold(temperature: float, u: float) -> float:
        return 0.0
