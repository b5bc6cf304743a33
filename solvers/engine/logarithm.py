"""The logarithm that acceptance rules use."""

import math

from numba.extending import register_jitable


@register_jitable
def ln(x: float) -> float:
    return math.log(x)
