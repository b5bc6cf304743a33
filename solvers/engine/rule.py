"""An acceptance rule as engines get it. One kernel serves every rule, the user's too."""

import math
from typing import NamedTuple

from solvers.engine.compiler import inlined
from solvers.engine.intrinsics import call_native


class Rule(NamedTuple):
    #: Calling out would slow the default rule down, so engines hold its formula themselves.
    is_metropolis: bool = True
    #: Whether no threshold exceeds T/√u, which settles most moves without working one out.
    is_bounded: bool = True
    #: Whether threshold(T, u) = T·threshold(1, u), so that one table serves all temperatures.
    is_linear: bool = True
    address: int = 0  # for `call_native`
    data: int = 0


@inlined
def threshold(rule: Rule, temperature: float, u: float) -> float:
    """The largest change of cost to take, for `u` uniform on (0, 1). Compiled code only."""
    if rule.is_metropolis:
        return -temperature * math.log(u)
    return call_native(rule.address, rule.data, (temperature, u))
