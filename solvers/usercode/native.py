"""Compiles a function of a few numbers on its own, for kernels to call by its address.

So a new acceptance rule or adaptive schedule compiles no kernel, and a new value of one of its
parameters compiles nothing at all.
"""

import ctypes
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from solvers.engine.compiler import c_function, frozen
from solvers.engine.fingerprint import code_digest
from solvers.errors import OwnCodeError
from solvers.usercode.compile_errors import compile_errors_explained
from solvers.usercode.function import UserFunction

# C cannot pass an exception on, so a fault is noted in `data`: a flag, the value, and the inputs.
_SOURCE = """
def entry(data, {inputs}):
    try:
        value = float(function({arguments}))
    except Exception:
        value = nan
    if not {lowest} <= value <= {highest} and data[0] == 0:
        data[0], data[1], {noted} = 1.0, value, {inputs}
    return value
"""
_READERS = {bool: "data[{}] != 0", int: "int(data[{}])", float: "data[{}]"}


class NativeCall:
    """A function with its parameters filled in. It must outlive the kernel that calls it."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        inputs: Sequence[str],
        passed: Sequence[str],
        parameters: Mapping[str, Any],
        limits: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        """Kernels give all `inputs`, and the function gets those `passed`, such as "u" or "u=u"."""
        self._name, self._inputs = name, inputs
        numbers, arguments = [0.0] * (2 + len(inputs)), list(passed)
        for key, value in parameters.items():
            if not key.isidentifier():
                raise OwnCodeError(f"{name} cannot have a parameter called {key!r}")
            if type(value) in _READERS:
                arguments.append(f"{key}={_READERS[type(value)].format(len(numbers))}")
                numbers.append(value)
            else:
                arguments.append(f"{key}={tuple(value) if isinstance(value, list) else value!r}")
        source = _SOURCE.format(
            inputs=", ".join(inputs),
            arguments=", ".join(arguments),
            noted=", ".join(f"data[{2 + place}]" for place in range(len(inputs))),
            lowest=limits[0],
            highest=limits[1],
        )
        remedy = "It is compiled, so it may use only what numba supports, such as math and NumPy."
        with compile_errors_explained(name, remedy, OwnCodeError):
            self._entry = _compiled(function, source, len(inputs))
        self._numbers = np.array(numbers, np.float64)
        self.address: int = self._entry.address
        self.data: int = self._numbers.ctypes.data

    def __call__(self, *inputs: float) -> float:
        return self._entry.ctypes(ctypes.cast(self.data, ctypes.POINTER(ctypes.c_double)), *inputs)

    def check(self, wanted: str) -> None:
        """Raise if any call so far has raised, or has given a value outside the limits."""
        if self._numbers[0]:
            value, *inputs = self._numbers[1:]
            at = ", ".join(f"{n}={x:g}" for n, x in zip(self._inputs, inputs, strict=False))
            outcome = "raised an error or gave nan" if math.isnan(value) else f"gave {value:g}"
            raise OwnCodeError(f"{self._name} {outcome} at {at}, but it must give {wanted}")


@lru_cache(maxsize=256)
def _compiled(function: Any, source: str, inputs: int) -> Any:
    function = function.function if isinstance(function, UserFunction) else function
    snapshot = frozen(function)
    if not isinstance(snapshot, Dispatcher):
        if not inspect.isfunction(snapshot):
            raise OwnCodeError(
                f"a {type(function).__name__} cannot be compiled; give a plain function, and its "
                "arguments as the other keys of the table"
            )
        snapshot = numba.njit(error_model="numpy")(snapshot)
    scope = {"__name__": __name__, "function": snapshot, "nan": math.nan, "inf": math.inf}
    exec(source, scope)
    return c_function(scope["entry"], inputs, code_digest(function) + source)
