"""Digests of code, which name compiled kernels so that an edit never runs stale code.

numba's own cache notices edits to one file only, and a kernel inlines code from many.
"""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = {"numpy", "numba", "llvmlite", "scipy", *sys.stdlib_module_names}


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:20]


@cache
def engine_digest() -> str:
    """Covers the loop and the components that every kernel contains."""
    files = [*sorted(_PACKAGE.glob("engine/*.py")), _PACKAGE / "schedules.py"]
    return digest(*(file.read_bytes() for file in [*files, _PACKAGE / "acceptance.py"]))


def code_digest(subject: Any) -> str:
    """Covers a class or function, and every function and constant that it can reach."""
    return digest(*_describe(subject, (), set()))


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str | bytes]:
    """`names` are those that the referring code uses: a module's other contents don't count."""
    value = getattr(value, "py_func", value) if callable(value) else value
    if isinstance(value, FunctionType | type | ModuleType):
        is_module = isinstance(value, ModuleType)
        home = value.__name__ if is_module else value.__module__ or ""
        yield f"{home}.{value.__name__}"
        visit = (id(value), names if is_module else ())
        if visit not in seen and home.partition(".")[0] not in _LIBRARIES:
            seen.add(visit)
            reach = _names(value.__code__) if isinstance(value, FunctionType) else names
            for part in _contents(value, reach):
                yield from _describe(part, reach, seen)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield repr((value.co_names, value.co_varnames))
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, tuple | list):
        yield f"{type(value).__name__}{len(value)}{getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}"
        yield value.tobytes()
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
        yield repr(value)
    else:
        yield f"{type(value).__name__} {getattr(value, '__name__', '')}"


def _contents(value: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(value, ModuleType):
        return [vars(value)[name] for name in names if name in vars(value)]
    if isinstance(value, type):
        members = sorted(vars(value).items())
        return [item for item in members if item[0] == "_fields" or not item[0].startswith("__")]
    return [
        value.__code__,
        value.__defaults__,
        [cell.cell_contents for cell in value.__closure__ or ()],
        [value.__globals__[name] for name in names if name in value.__globals__],
    ]


def _names(code: CodeType) -> tuple[str, ...]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    return (*code.co_names, *inner)
