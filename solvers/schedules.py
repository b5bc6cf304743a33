"""Cooling schedules: the temperature of each level."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from solvers.components import Component, Family, Number, Positive, Share, describe
from solvers.engine.fingerprint import digest
from solvers.errors import OwnCodeError
from solvers.usercode.component import Own
from solvers.usercode.native import NativeCall

_ENDS = ("progress", "t0", "t_final")
_FEEDBACK = ("temperature", "acceptance_rate", "window")
_LEVELS_TRIED = 2048


class Ramp(NamedTuple):
    """What a schedule is fitted to: its ends, and the levels 0 to `last` of one cycle."""

    t0: float
    t_final: float
    last: int
    share: float  # of the cycle's moves that one level makes

    @property
    def drops(self) -> int:
        return max(1, self.last)


class Schedule(Component):
    """A schedule gives `levels`, or else is adaptive and has a function `react`.

    `react(progress, t0, t_final, temperature, acceptance_rate, window, **parameters)` is compiled.
    It gives the next temperature, from the present one and the share of moves that were taken over
    the latest `window`. Both `progress` and `window` are shares of the cycle.
    """

    react: ClassVar[Callable[..., float] | None] = None
    #: The first temperature, of a schedule that ignores `t0`.
    own_t0: ClassVar[float | None] = None

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        """The temperatures of these levels."""
        return np.full(len(k), ramp.t0)

    def derived(self, ramp: Ramp) -> dict[str, float]:
        """The parameters that were left out, as they are chosen to end at `t_final`."""
        return {}

    @property
    def uses_t_final(self) -> bool:
        return bool(self.derived(Ramp(2.0, 1.0, 1, 0.5)))

    def default_cool_every(self, cycle_steps: int) -> int:
        return max(1, cycle_steps // 100)

    def try_out(self, ramp: Ramp) -> None:
        """Raise `OwnCodeError` if the schedule fails on this ramp."""

    @contextmanager
    def reaction(self) -> Iterator[NativeCall | None]:
        """`react` for the loop to call within the block."""
        if self.react is None:
            yield None
            return
        limits = (0.0, sys.float_info.max)
        call = NativeCall(str(self), self.react, _ENDS + _FEEDBACK, 3, self.keywords(), limits)
        yield call
        call.check("a finite temperature of 0 or more")


SCHEDULES = Family[Schedule]("schedule")


@SCHEDULES.add_own
class OwnSchedule(Own, Schedule):
    """It is adaptive if its function has a parameter `acceptance_rate`."""

    inputs = _ENDS
    optional_inputs = _FEEDBACK

    @property
    def wanted_inputs(self) -> list[str]:
        wanted = super().wanted_inputs
        return wanted if "acceptance_rate" in wanted else []

    @property
    def react(self) -> Callable[..., float] | None:  # type: ignore[override]
        return self.function if self.wanted_inputs else None

    @property
    def uses_t_final(self) -> bool:
        return True

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        if self.react is not None:
            return super().levels(k, ramp)
        progress = k / ramp.drops
        hint = "progress is an array, so use NumPy: np.cos for math.cos, and np.where for if"
        with self.blamed(hint), np.errstate(all="ignore"):
            given = np.asarray(self.function(progress.copy(), *ramp[:2], **self.keywords()))
        if given.dtype.kind not in "iuf" or given.shape not in ((), k.shape):
            raise OwnCodeError(
                f"{self} must return a temperature for each of the {len(k):,} values of progress, "
                f"not {given.tolist()!r:.60}"
            )
        temperatures = np.broadcast_to(given, k.shape)
        # A formula that ends at 0 may round to just below it.
        for i in np.flatnonzero(~((temperatures >= -1e-12 * ramp.t0) & (temperatures < math.inf))):
            raise OwnCodeError(
                f"{self} gave the temperature {temperatures[i]:g} at progress={progress[i]:g}, "
                f"t0={ramp.t0:g}, t_final={ramp.t_final:g}, but it must be finite and not negative"
            )
        return np.maximum(temperatures, 0.0)

    def try_out(self, ramp: Ramp) -> None:
        with self.reaction() as call:
            if call is not None:
                for progress in (0.01, 0.5, 0.99):
                    for rate in (0.0, 0.4, 1.0):
                        call(progress, ramp.t0, ramp.t_final, ramp.t0, rate, 0.01)
                return
        k = np.linspace(0, ramp.last, min(ramp.last + 1, _LEVELS_TRIED)).round()
        whole, half = self.levels(k, ramp), len(k) // 2
        if not np.allclose(self.levels(k[half:], ramp), whole[half:], rtol=1e-9, atol=0):
            raise OwnCodeError(
                f"{self} must work out each temperature from its own value of progress, without "
                "chance or the length of the array: long runs ask for a part at a time"
            )


_DERIVED = "left out, it is chosen to end at t_final"


@SCHEDULES.add
class Geometric(Schedule):
    """Each level is a fixed share of the one before."""

    kind = "geometric"
    formula = "T_k = T0·α^k"
    alpha: Share | None = Field(
        default=None, description=f"0 < alpha < 1, such as 0.95; {_DERIVED}"
    )

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        # `power` rounds differently from one processor to the next.
        return ramp.t0 * np.float_power(self.alpha or self.derived(ramp)["alpha"], k)

    def derived(self, ramp: Ramp) -> dict[str, float]:
        return {} if self.alpha else {"alpha": math.pow(ramp.t_final / ramp.t0, 1 / ramp.drops)}


@SCHEDULES.add
class Linear(Schedule):
    """Each level is a fixed amount colder, down to zero."""

    kind = "linear"
    formula = "T_k = max(T0 - k·α, 0)"
    alpha: Positive | None = Field(default=None, description=f"the drop per level; {_DERIVED}")

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        return np.maximum(ramp.t0 - k * (self.alpha or self.derived(ramp)["alpha"]), 0.0)

    def derived(self, ramp: Ramp) -> dict[str, float]:
        return {} if self.alpha else {"alpha": (ramp.t0 - ramp.t_final) / ramp.drops}


@SCHEDULES.add
class LundyMees(Schedule):
    """1/T grows by a fixed amount per level."""

    kind = "lundy-mees"
    formula = "T_k = T0/(1 + k·β·T0)"
    beta: Positive | None = Field(
        default=None, description=f"the rise of 1/T per level; {_DERIVED}"
    )

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        return ramp.t0 / (1.0 + k * (self.beta or self.derived(ramp)["beta"]) * ramp.t0)

    def derived(self, ramp: Ramp) -> dict[str, float]:
        return {} if self.beta else {"beta": (1 / ramp.t_final - 1 / ramp.t0) / ramp.drops}


@SCHEDULES.add
class Fast(Schedule):
    """Szu and Hartley's schedule for fast annealing."""

    kind = "fast"
    formula = "T_k = T0/(1 + k)"

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        return ramp.t0 / (1.0 + k)


@SCHEDULES.add
class Logarithmic(Schedule):
    """The very slow schedule of the convergence proofs."""

    kind = "logarithmic"
    formula = "T_k = T0·ln 2/ln(k + 2)"

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        return ramp.t0 * (math.log(2.0) / np.log(k + 2.0))


@SCHEDULES.add
class Constant(Schedule):
    """No cooling: plain Metropolis sampling."""

    kind = "constant"
    formula = "T_k = T0"


@SCHEDULES.add
class Table(Schedule):
    """Holds each of its temperatures for an equal share of the cycle."""

    kind = "table"
    formula = "T = temperatures[i] during the i-th share"
    temperatures: Annotated[
        tuple[Annotated[Number, Field(ge=0)], ...], Field(min_length=1, max_length=1_000_000)
    ] = Field(description="a list, in the cost's units; it is one value, not an axis")

    @property
    def own_t0(self) -> float:  # type: ignore[override]
        return self.temperatures[0]

    def levels(self, k: np.ndarray, ramp: Ramp) -> np.ndarray:
        count = len(self.temperatures)
        places = np.minimum((k + 0.5) * ramp.share * count, count - 1).astype(np.intp)
        return np.array(self.temperatures)[places]

    def default_cool_every(self, cycle_steps: int) -> int:
        moves, rest = divmod(cycle_steps, len(self.temperatures))
        return super().default_cool_every(moves) if rest else moves

    def __str__(self) -> str:
        values = self.temperatures
        if len(values) <= 5:
            return f"table({describe(values)[1:-1]})"
        return f"table({values[0]:.4g} to {values[-1]:.4g}, {digest(repr(values))[:4]})"


@SCHEDULES.add
class Lam(Schedule):
    """Raises or lowers T so that the acceptance rate follows L(s), s the share of moves made."""

    kind = "lam"
    formula = (
        "L(s) = 0.44 + 0.56·560^(-s/0.15) to s = 0.15, 0.44 to 0.65, "
        "then 0.44·440^(-(s - 0.65)/0.35)"
    )

    @staticmethod
    def react(
        progress: float,
        t0: float,
        t_final: float,
        temperature: float,
        acceptance_rate: float,
        window: float,
    ) -> float:
        s = progress + window / 2
        if s <= 0.15:
            wanted = 0.44 + 0.56 * 560.0 ** (-s / 0.15)
        elif s <= 0.65:
            wanted = 0.44
        else:
            wanted = 0.44 * 440.0 ** (-(s - 0.65) / 0.35)
        # On the arcsine scale the noise of a measured rate is the same at any rate.
        miss = 2.0 * (math.asin(math.sqrt(wanted)) - math.asin(math.sqrt(acceptance_rate)))
        # Low rates answer weakly to T, and their target keeps falling: push harder there.
        push = min(1.0, 200.0 * window) * min(3.0, math.sqrt(0.44 / min(wanted, 0.44)))
        steered = temperature * math.exp(push * miss)
        # A rate that no temperature gives (plateaus, forbidden moves) must not run T away.
        return min(max(steered, 1e-15 * t0), 1e3 * t0)
