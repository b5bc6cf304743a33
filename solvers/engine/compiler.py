"""Lets one source run compiled or as plain Python."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import types
from numba.core.typing import templates
from numba.extending import lower_builtin, overload, register_jitable

from solvers.engine.numba_internals import UNCOUNTED

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T", bound=type)

# In compiled code `int(x)` keeps an unsigned x unsigned, and a difference would wrap around.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

INLINED = {"forceinline": True, "error_model": "numpy"}


def inlined(function: F) -> F:
    """Make a plain function callable from compiled code as well."""
    return register_jitable(**INLINED)(function)


def switch(functions: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Return `call(code, *arguments)`, which calls `functions[code]` in either mode."""

    def call(code: int, *arguments: Any) -> Any:
        return functions[code](*arguments)

    def chain(place: int) -> Callable[..., Any]:
        this = inlined(functions[place])
        if place == len(functions) - 1:
            return inlined(lambda code, arguments: this(*arguments))
        rest = chain(place + 1)
        return inlined(
            lambda code, arguments: this(*arguments) if code == place else rest(code, arguments)
        )

    @overload(call, jit_options=INLINED)
    def _compiled_call(code, *arguments):  # type: ignore[no-untyped-def]
        first = chain(0)
        return lambda code, *arguments: first(code, arguments)

    return call


def compiled(cls: T) -> T:
    """Make the methods of a `NamedTuple` class callable from compiled code."""
    if not is_record(cls):
        raise TypeError(f"@compiled needs a typing.NamedTuple class, and {cls.__name__} is not one")
    cls.__compiled__ = True  # type: ignore[attr-defined]
    return cls


def is_compiled(value: Any) -> bool:
    """True if `value` is of a `@compiled` class and holds no plain Python object."""
    plain = (part for part in value if not isinstance(part, tuple)) if is_marked(value) else None
    return (
        plain is not None
        and not any(hasattr(part, "__dict__") for part in plain)
        and all(is_compiled(part) for part in value if is_marked(part))
    )


def is_marked(value: Any) -> bool:
    return hasattr(type(value), "__compiled__")


def is_record(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


@cache
def _method(cls: type, name: str) -> Any:
    method = getattr(cls, name)
    options = {**INLINED, **getattr(method, "jit_options", {})}
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(method)


def uncounted(method: F) -> F:
    """Compile a method, and all that it calls, without reference counts, which is much quicker.

    It can then neither make an array nor return one.
    """
    method.jit_options = UNCOUNTED  # type: ignore[attr-defined]
    return method


@cache
def _call_key(name: str) -> tuple[str, str]:
    """Teach numba to generate calls of the methods with this name."""
    key = (__name__, name)

    @lower_builtin(key, types.BaseNamedTuple, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        method = types.Dispatcher(_method(signature.args[0].instance_class, name))
        return context.get_function(method, signature)(builder, arguments)

    return key


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):
    """Resolves `walker.propose` and the like from the type of `walker`, at compile time."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        cls = owner.instance_class
        if not hasattr(cls, "__compiled__") or not inspect.isfunction(getattr(cls, name, None)):
            return None
        method = types.Dispatcher(_method(cls, name))

        class Bound(templates.AbstractTemplate):
            key = _call_key(name)

            def generic(self, arguments: Any, keywords: Any) -> Any:
                plain = [types.unliteral(argument) for argument in arguments]
                return method.get_call_type(self.context, (owner, *plain), keywords).as_method()

        return types.BoundFunction(Bound, owner)
