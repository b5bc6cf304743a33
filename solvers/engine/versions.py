"""Gives each version of some code a type of its own, so that an edit never runs a stale kernel."""

import inspect
import threading
from functools import cache
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from solvers.engine.compiler import is_marked, is_record
from solvers.engine.fingerprint import code_digest, is_own, jit_arguments, names_in


def versioned(value: Any) -> Any:
    """Retype a compiled object as a class that is named after the digest of its code.

    Every version of a class is then a type of its own to numba, and one that a later process
    finds by name, even if the class itself lives in a script or a notebook.
    """
    if not isinstance(value, tuple):
        return value
    if type(value) is tuple:
        return tuple(map(versioned, value))
    if not (is_record(type(value)) and (is_marked(value) or is_own(type(value)))):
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


def outline(value: Any) -> Any:
    """Equal outlines mean equal numba types, if both `has_one_version`. Far quicker than a key."""
    kind = type(value)
    if kind is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return kind, *map(outline, value)
    return kind if kind in (float, bool) else type_key(value)


def has_one_version(value: Any) -> bool:
    """Whether `versioned` will always give it the same classes, and leave its fields alone."""
    if not isinstance(value, tuple):
        return True
    is_changing = type(value) is not tuple and (is_own(type(value)) or not value)
    return not is_changing and all(map(has_one_version, value))


class _Filler(NamedTuple):
    """numba cannot call the methods of a tuple without fields."""

    unused: int = 0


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
        return _version_of(value) if is_record(value) else value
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
