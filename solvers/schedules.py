"""Cooling schedules: the temperature of each level."""

import math
from typing import ClassVar, NamedTuple

from pydantic import Field

from solvers.components import Component, Family, Positive, Share


class Level(NamedTuple):
    """What a schedule may know when a level begins."""

    k: float
    previous: float  # the temperature so far
    progress: float  # share of the cycle that is done
    acceptance: float  # rate over the latest `window`; NaN where there is no new measurement
    window: float  # as a share of the cycle


class Schedule(Component):
    """A schedule. `temperature` is compiled, so it keeps to what numba supports."""

    rate_name: ClassVar[str | None] = None
    adaptive: ClassVar[bool] = False

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        raise NotImplementedError

    @staticmethod
    def rate_to_reach(t0: float, t_final: float, last_level: int) -> float:
        raise NotImplementedError

    @property
    def rate(self) -> float | None:
        return getattr(self, self.rate_name) if self.rate_name else None

    @property
    def uses_t_final(self) -> bool:
        return self.rate_name is not None and self.rate is None


SCHEDULES = Family[Schedule]("schedule")
_DERIVED = "left out, it is chosen to end at t_final"


@SCHEDULES.add
class Geometric(Schedule):
    """Each level is a fixed share of the one before."""

    kind = "geometric"
    formula = "T_k = T0·α^k"
    rate_name = "alpha"
    alpha: Share | None = Field(
        default=None, description=f"0 < alpha < 1, such as 0.95; {_DERIVED}"
    )

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        return t0 * math.pow(rate, level.k)

    @staticmethod
    def rate_to_reach(t0: float, t_final: float, last_level: int) -> float:
        return math.pow(t_final / t0, 1 / last_level)


@SCHEDULES.add
class Linear(Schedule):
    """Each level is a fixed amount colder, down to zero."""

    kind = "linear"
    formula = "T_k = max(T0 - k·α, 0)"
    rate_name = "alpha"
    alpha: Positive | None = Field(default=None, description=f"the drop per level; {_DERIVED}")

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        return max(t0 - level.k * rate, 0.0)

    @staticmethod
    def rate_to_reach(t0: float, t_final: float, last_level: int) -> float:
        return (t0 - t_final) / last_level


@SCHEDULES.add
class LundyMees(Schedule):
    """1/T grows by a fixed amount per level."""

    kind = "lundy-mees"
    formula = "T_k = T0/(1 + k·β·T0)"
    rate_name = "beta"
    beta: Positive | None = Field(
        default=None, description=f"the rise of 1/T per level; {_DERIVED}"
    )

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        return t0 / (1.0 + level.k * rate * t0)

    @staticmethod
    def rate_to_reach(t0: float, t_final: float, last_level: int) -> float:
        return (1 / t_final - 1 / t0) / last_level


@SCHEDULES.add
class Fast(Schedule):
    """Szu and Hartley's schedule for fast annealing."""

    kind = "fast"
    formula = "T_k = T0/(1 + k)"

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        return t0 / (1.0 + level.k)


@SCHEDULES.add
class Logarithmic(Schedule):
    """The very slow schedule of the convergence proofs."""

    kind = "logarithmic"
    formula = "T_k = T0·ln 2/ln(k + 2)"

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        return t0 * (math.log(2.0) / math.log(level.k + 2.0))


@SCHEDULES.add
class Constant(Schedule):
    """No cooling: plain Metropolis sampling."""

    kind = "constant"
    formula = "T_k = T0"

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        return t0


@SCHEDULES.add
class Lam(Schedule):
    """Raises or lowers T so that the acceptance rate follows L(s), s the share of moves made."""

    kind = "lam"
    formula = (
        "L(s) = 0.44 + 0.56·560^(-s/0.15) to s = 0.15, 0.44 to 0.65, "
        "then 0.44·440^(-(s - 0.65)/0.35)"
    )
    adaptive = True

    @staticmethod
    def temperature(t0: float, rate: float, level: Level) -> float:
        if math.isnan(level.acceptance):
            return level.previous
        s = level.progress + level.window / 2
        if s <= 0.15:
            wanted = 0.44 + 0.56 * 560.0 ** (-s / 0.15)
        elif s <= 0.65:
            wanted = 0.44
        else:
            wanted = 0.44 * 440.0 ** (-(s - 0.65) / 0.35)
        # On the arcsine scale the noise of a measured rate is the same at any rate.
        miss = 2.0 * (math.asin(math.sqrt(wanted)) - math.asin(math.sqrt(level.acceptance)))
        # Low rates answer weakly to T, and their target keeps falling: push harder there.
        push = min(1.0, 200.0 * level.window) * min(3.0, math.sqrt(0.44 / min(wanted, 0.44)))
        steered = level.previous * math.exp(push * miss)
        # A rate that no temperature gives (plateaus, forbidden moves) must not run T away.
        return min(max(steered, 1e-15 * t0), 1e3 * t0)
