"""The logarithm that acceptance rules use."""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from solvers.engine.compiler import INLINED
from solvers.engine.vectors import Vector, convert, view

_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LN_2 = math.log(2.0)


def ln(x: float) -> float:
    """The natural logarithm. Of a vector of float32 it is a polynomial, good to 2e-5."""
    return math.log(x)


@overload(ln, jit_options=INLINED, strict=False)
def _compiled_ln(x: Any) -> Any:
    return _polynomial_ln if isinstance(x, Vector) else ln


def _polynomial_ln(x: Any) -> Any:
    # Split x into 2^exponent · (1 + f), with 1 + f between √½ and √2.
    bits = view(x, np.int32) - _ROOT_HALF_BITS
    exponent = convert(bits >> 23, np.float32)
    f = view((bits & 0x7FFFFF) + _ROOT_HALF_BITS, np.float32) - 1.0
    # A minimax fit to ln(1 + f).
    series = 0.99991889 + f * (-0.49923368 + f * (0.33734481 + f * (-0.27349722 + f * 0.17513072)))
    return exponent * _LN_2 + f * series
