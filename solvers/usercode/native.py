"""Compiles a function of a few numbers on its own, for kernels to call by its address.

So a new acceptance rule or adaptive schedule compiles no kernel, and a new value of one of its
parameters compiles nothing at all.
"""

import ctypes
import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from types import FunctionType
from typing import Any

import numba
import numpy as np

from solvers.engine.fingerprint import code_digest
from solvers.engine.kernels import c_function
from solvers.engine.versions import frozen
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
_NO_NUMBER = re.compile(r"it has no float\((.*)\)\n  <string>")
_READERS = {bool: "data[{}] != 0", int: "int(data[{}])", float: "data[{}]"}


class NativeCall:
    """A function with its parameters filled in. It must outlive the kernel that calls it."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        inputs: Sequence[str],
        placed: int,
        parameters: Mapping[str, Any],
        limits: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        """The function gets the first `placed` inputs by position, and any other that it names."""
        self._name, self._inputs = name, inputs
        plain = function.function if isinstance(function, UserFunction) else function
        if not inspect.isfunction(plain := getattr(plain, "py_func", plain)):
            raise OwnCodeError(
                f"{name} is compiled, so it must be a function, not a {type(plain).__name__}. "
                "Give its arguments as the other keys of a table with object"
            )
        listed = inspect.signature(plain, follow_wrapped=False).parameters
        if plain.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise OwnCodeError(
                f"{name} is compiled, so it must name each of its parameters: numba takes no "
                "*args or **kwargs, nor a decorator that passes them on"
            )
        # All go by position: numba mixes up keywords that skip a parameter with a default.
        numbers, arguments = [0.0] * (2 + len(inputs)), list(inputs[:placed])
        for key, parameter in list(listed.items())[placed:]:
            value = parameters.get(key, parameter.default)
            if key in inputs[placed:] and key not in parameters:
                arguments.append(key)
            elif type(value) in _READERS:
                arguments.append(_READERS[type(value)].format(len(numbers)))
                numbers.append(value)
            elif key in parameters:
                arguments.append(repr(tuple(value) if isinstance(value, list) else value))
            else:
                arguments.append(f"default_{key}")
        source = _SOURCE.format(
            inputs=", ".join(inputs),
            arguments=", ".join(arguments),
            noted=", ".join(f"data[{2 + place}]" for place in range(len(inputs))),
            lowest=limits[0],
            highest=limits[1],
        )
        remedy = "It is compiled, so it may use only what numba supports, such as math and NumPy."
        try:
            with compile_errors_explained(name, remedy, OwnCodeError):
                self._entry = _compiled(function, source, len(inputs))
        except OwnCodeError as error:
            if returned := _NO_NUMBER.search(str(error)):
                raise OwnCodeError(
                    f"{name} returns {returned[1]}, but it must return one number: for a schedule "
                    "the next temperature, and for a rule the largest change of cost to take"
                ) from None
            raise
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
    snapshot = getattr(snapshot, "py_func", snapshot)
    code = snapshot.__code__  # numba takes no keyword-only parameters
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    copy = FunctionType(code, snapshot.__globals__, None, None, snapshot.__closure__)
    listed = inspect.signature(
        getattr(function, "py_func", function), follow_wrapped=False
    ).parameters
    scope = {f"default_{key}": frozen(parameter.default) for key, parameter in listed.items()}
    scope |= {"__name__": __name__, "nan": math.nan, "inf": math.inf}
    scope["function"] = numba.njit(error_model="numpy")(copy)
    exec(source, scope)
    return c_function(scope["entry"], inputs, code_digest(function) + source)
