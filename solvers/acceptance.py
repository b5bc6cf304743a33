"""Acceptance rules. Each is a threshold: a move is taken when its cost change is at most that."""

from solvers.components import Component, Family
from solvers.engine.compiler import switch
from solvers.engine.logarithm import ln


class Acceptance(Component):
    """A rule. `threshold` is compiled, gets `u` uniform on (0, 1), and is at most T/√u."""

    @staticmethod
    def threshold(temperature: float, u: float) -> float:
        raise NotImplementedError


ACCEPTANCES = Family[Acceptance]("acceptance rule")


@ACCEPTANCES.add
class Metropolis(Acceptance):
    """Takes an uphill move with probability exp(-Δ/T)."""

    kind = "metropolis"
    formula = "Δ ≤ -T·ln u"

    @staticmethod
    def threshold(temperature: float, u: float) -> float:
        return -temperature * ln(u)


@ACCEPTANCES.add
class Glauber(Acceptance):
    """Takes any move with probability 1/(1 + exp(Δ/T))."""

    kind = "glauber"
    formula = "Δ ≤ T·ln((1 - u)/u)"

    @staticmethod
    def threshold(temperature: float, u: float) -> float:
        return temperature * ln((1.0 - u) / u)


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
        return u - u


threshold = switch([rule.threshold for rule in ACCEPTANCES])
