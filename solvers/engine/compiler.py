"""Lets one source run compiled or as plain Python, and keeps compiled kernels on disk."""

import inspect
import threading
from collections.abc import Callable, Sequence
from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.typing import templates
from numba.extending import lower_builtin, overload, register_jitable

from solvers.engine.fingerprint import code_digest, is_own, jit_arguments, names_in
from solvers.engine.kernels import c_function, kernel  # noqa: F401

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
    if not _is_record(cls):
        raise TypeError(f"@compiled needs a typing.NamedTuple class, and {cls.__name__} is not one")
    cls.__compiled__ = True  # type: ignore[attr-defined]
    return cls


def is_compiled(value: Any) -> bool:
    """True if `value` is of a `@compiled` class and holds no plain Python object."""
    plain = (part for part in value if not isinstance(part, tuple)) if _marked(value) else None
    return (
        plain is not None
        and not any(hasattr(part, "__dict__") for part in plain)
        and all(is_compiled(part) for part in value if _marked(part))
    )


def _marked(value: Any) -> bool:
    return hasattr(type(value), "__compiled__")


@cache
def _method(cls: type, name: str) -> Any:
    method = getattr(cls, name)
    options = {**INLINED, **getattr(method, "jit_options", {})}
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(method)


def uncounted(method: F) -> F:
    """Compile a method, and all that it calls, without reference counts, which is much quicker.

    It can then neither make an array nor return one.
    """
    method.jit_options = {"_nrt": False}  # type: ignore[attr-defined]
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


def versioned(value: Any) -> Any:
    """Retype a compiled object as a class that is named after the digest of its code.

    Every version of a class is then a type of its own to numba, and one that a later process
    finds by name, even if the class itself lives in a script or a notebook.
    """
    if type(value) is tuple:
        return tuple(map(versioned, value))
    if not (_is_record(type(value)) and (_marked(value) or is_own(type(value)))):
        return value
    return _version_of(type(value))._make(map(versioned, value or _Filler()))


def type_key(value: Any) -> str:
    """Tells the numba types of versioned objects apart, far sooner than `numba.typeof`."""
    if isinstance(value, tuple):
        return f"{type(value).__name__}({','.join(map(type_key, value))})"
    if isinstance(value, np.ndarray):
        flags = value.flags
        kind = value.dtype if value.dtype.names else value.dtype.str
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return f"{kind}{value.ndim}{layout}{flags.writeable:d}{flags.aligned:d}"
    if isinstance(value, np.generic):
        return str(value.dtype) if value.dtype.names else value.dtype.str
    if type(value) is int and value >> 63 > 0:
        return "unsigned"
    return type(value).__name__


class _Filler(NamedTuple):
    """numba cannot call the methods of a tuple without fields."""

    unused: int = 0


def _is_record(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def _version_of(cls: Any) -> Any:
    if cls.__module__ == __name__:
        return cls
    own = is_own(cls)
    name = f"{cls.__name__}_{(code_digest if own else _unchanging_digest)(cls)}"
    with _VERSIONING:
        if name not in globals():
            bases = (cls,) if cls._fields else (_Filler, cls)
            version = type(name, bases, {"__module__": __name__, "__slots__": ()})
            globals()[name] = version
            made: dict[Any, Any] = {}
            for key, method in inspect.getmembers(cls, inspect.isfunction) if own else ():
                if is_own(method) and not key.startswith("__"):
                    setattr(version, key, _frozen(method, (), made).py_func)
    return globals()[name]


_unchanging_digest = cache(code_digest)
_VERSIONING = threading.RLock()


def frozen(function: Any) -> Any:
    """A snapshot of a user's function and its helpers as they are now, yet to be compiled.

    A helper that was compiled earlier still holds the globals of that time.
    """
    return _frozen(function, (), {})


def _frozen(value: Any, names: tuple[str, ...], made: dict[Any, Any]) -> Any:
    function = value.py_func if isinstance(value, Dispatcher) else value
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) is tuple:
        return tuple(_frozen(member, names, made) for member in value)
    if isinstance(value, tuple):
        return versioned(value)
    if not (isinstance(function, FunctionType | ModuleType | type) and is_own(function)):
        return value
    if isinstance(function, type):
        return _version_of(value) if _is_record(value) else value
    if isinstance(function, ModuleType):
        if (value, names) not in made:
            module = made[value, names] = ModuleType(value.__name__)
            used = vars(value).keys() & names
            vars(module).update({name: _frozen(vars(value)[name], names, made) for name in used})
        return made[value, names]
    if value not in made:
        _freeze_function(value, function, made)
    return made[value]


def _freeze_function(value: Any, function: FunctionType, made: dict[Any, Any]) -> None:
    # Loading a cached kernel imports its functions' modules, and only this one is always there.
    scope: dict[str, Any] = {"__name__": "__main__"}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    signatures, options = (
        (None, {"error_model": "numpy"}) if value is function else jit_arguments(value)
    )
    made[value] = numba.jit(**options)(copy)
    names = names_in(function.__code__)
    for name in function.__globals__.keys() & names:
        scope[name] = _frozen(function.__globals__[name], names, made)
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        cell.cell_contents = _frozen(original.cell_contents, names, made)
    if signatures:
        made[value] = numba.jit(signatures, **options)(copy)
