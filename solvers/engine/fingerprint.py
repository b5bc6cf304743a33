"""Digests of code and data, so that an edit never runs stale code or joins older results.

numba's own cache notices edits to one file only, and a kernel inlines code from many.
"""

import hashlib
import marshal
import random
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache, cached_property, reduce
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from solvers.engine.numba_internals import has_fixed_signatures

_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = {"numpy", "numba", "llvmlite", "scipy"}
_TOOLS = {"solvers", "sweep", "pandas", "pyarrow", "simanneal"}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))

ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None)})
GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)
_CODE = (FunctionType, type, ModuleType)


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.encode() if isinstance(part, str) else part)
        hasher.update(b"\0")
    return hasher.hexdigest()[:20]


@cache
def engine_digest() -> str:
    """Covers the loop, which every kernel contains."""
    return digest(*(file.read_bytes() for file in sorted(_PACKAGE.glob("engine/*.py"))))


def code_digest(subject: Any) -> str:
    """Covers a class or function, and every function and constant that it can reach."""
    return digest(*map(_label, reachable(subject, _may_be_inlined)))


def content_digest(subject: Any, folders: tuple[str, ...] = ()) -> str:
    """Covers an object's data and the user's code that it can reach, alike in every process.

    Paths count without the `folders` that they start with, so that a project can be moved.
    """

    def relative(value: Any) -> Any:
        if type(value) is str:
            return reduce(str.removeprefix, folders, value)
        has_text = type(value) in (list, tuple) and _is_flat(value) and str in map(type, value)
        return list(map(relative, value)) if has_text else value

    values = reachable(subject, is_own)
    return digest(*map(_label, map(relative, values) if folders else values))


def installed_digest(subject: Any) -> str:
    """Covers the source of the installed packages that `subject` uses, well-known ones aside.

    `content_digest` only names their code, but users install their own models and then edit them.
    """
    found = reachable(subject)
    names = {_home(code).partition(".")[0] for code in found if _is_installed(code)}
    files = []
    for name in sorted(names - _LIBRARIES - _TOOLS - sys.stdlib_module_names):
        scope = getattr(sys.modules.get(name), "__dict__", {})
        files += [f for root in scope.get("__path__", ()) for f in sorted(Path(root).rglob("*.py"))]
        files += [Path(scope["__file__"])] if scope.get("__file__") else []
    return digest(*(file.read_bytes() for file in files if file.is_file())) if files else ""


def _is_installed(code: Any) -> bool:
    return isinstance(code, _CODE) and not is_own(code)


@cache
def is_own_file(name: str) -> bool:
    """Whether this is a file of the user's, as opposed to one that is installed."""
    path = Path(name)
    homes = (_PACKAGE, _PACKAGE.with_name("sweep"), _STANDARD_LIBRARY)
    installed = {"site-packages", "dist-packages"} & set(path.parts) or name.startswith("<frozen")
    return not (installed or path.suffix in (".so", ".pyd") or any(map(path.is_relative_to, homes)))


def is_own(code: FunctionType | type | ModuleType) -> bool:
    """Whether a function, class or module is the user's."""
    if isinstance(code, FunctionType):
        return is_own_file(code.__code__.co_filename)
    if isinstance(code, type):
        if not code.__flags__ & (1 << 9):  # written in C
            return False
        home = sys.modules.get(code.__module__)
        return home is None or is_own(home)
    places = [vars(code).get("__file__"), *vars(code).get("__path__", ())]
    return code.__name__ == "__main__" or any(is_own_file(place) for place in places if place)


def _home(code: Any) -> str:
    return code.__name__ if isinstance(code, ModuleType) else code.__module__ or ""


def _may_be_inlined(code: Any) -> bool:
    package = _home(code).partition(".")[0]
    return is_own(code) or not (package in _LIBRARIES or package in sys.stdlib_module_names)


def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function mentions."""
    inner = [n for part in code.co_consts if isinstance(part, CodeType) for n in names_in(part)]
    return (*code.co_names, *inner)


def reachable(subject: Any, follows: Callable[[Any], bool] = is_own) -> Iterator[Any]:
    """`subject` and all that it refers to, in a repeatable order, looking into code that `follows`.

    Of a module, only what the referring code mentions counts. A second visit yields a number.
    """
    pending: list[tuple[Any, tuple[str, ...]]] = [(subject, ())]
    seen: dict[Any, tuple[int, Any]] = {}  # holds the values, so that no id is used again
    while pending:
        value, names = pending.pop()
        if _is_flat(value):
            yield value
            continue
        visit = (id(value), names if isinstance(value, ModuleType) else ())
        if visit in seen:
            yield seen[visit][0]
            continue
        if not isinstance(value, tuple | CodeType | np.dtype):  # equal ones may or may not be one
            seen[visit] = (len(seen), value)
        yield value
        if isinstance(value, FunctionType):
            names = names_in(value.__code__)
        if not isinstance(value, _CODE):
            parts = _data_parts(value)
        elif follows(value):
            parts = _code_parts(value, names)
        else:
            parts = [vars(value).get("__wrapped__")]
        pending.extend((part, names) for part in reversed(parts))


def _is_flat(value: Any) -> bool:
    kind = type(value)
    return kind in ATOMS or (kind in (list, tuple) and ATOMS.issuperset(map(type, value)))


def _code_parts(value: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(value, ModuleType):
        return [vars(value)[name] for name in names if name in vars(value)]
    if isinstance(value, type):
        members = sorted(vars(value).items())
        return [*value.__bases__, *(m for m in members if m[0][:2] != "__" or callable(m[1]))]
    return [
        value.__code__,
        value.__defaults__,
        value.__kwdefaults__,
        *(cell.cell_contents for cell in value.__closure__ or () if cell != CellType()),
        *(value.__globals__[name] for name in names if name in value.__globals__),
    ]


def _data_parts(value: Any) -> list[Any]:
    if isinstance(value, CodeType):
        return [value.co_names, value.co_varnames, value.co_consts]
    if isinstance(value, Dispatcher):
        return [value.py_func, *jit_arguments(value)]
    if isinstance(value, tuple) or type(value) is list:
        return [type(value), *value]
    if type(value) is dict:
        # A dict that was filled from a set of strings has another order in each process.
        keys = sorted(value) if set(map(type, value)) == {str} else list(value)
        return [keys, [value[key] for key in keys]]
    if isinstance(value, set | frozenset):
        return [in_order(value)]
    if isinstance(value, np.ndarray | np.generic):
        return [value.tolist()] if value.dtype.hasobject else []
    if isinstance(value, PurePath):
        return [str(value)]
    if isinstance(value, GENERATORS):  # every restart seeds them
        return []
    if isinstance(value, MethodType | BuiltinFunctionType):
        return [value.__name__, value.__self__, getattr(value, "__func__", None)]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if callable(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, classmethod):
        return [value.__func__]
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # a lock or an open file, say, which holds no data
        return []
    parts = [recipe] if isinstance(recipe, str) else recipe
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in parts)]


def jit_arguments(function: Dispatcher) -> tuple[list[Any] | None, dict[str, Any]]:
    """The signatures and options that `numba.jit` was given."""
    signatures = function.nopython_signatures if has_fixed_signatures(function) else None
    return signatures, {**function.targetoptions, "locals": dict(function.locals)}


def in_order(members: Any) -> list[Any]:
    """A set's members in an order that neither their addresses nor the hash seed decide."""
    return sorted(members, key=_sketch)


def _sketch(value: Any, depth: int = 3) -> str:
    if type(value) in ATOMS or isinstance(value, np.generic):
        return repr(value)
    parts: Any = value
    if not isinstance(value, tuple | frozenset):
        slots = [getattr(value, name, None) for name in getattr(value, "__slots__", ())]
        parts = [*slots, *getattr(value, "__dict__", {}).values()]
    inner = [_sketch(part, depth - 1) for part in parts] if depth else []
    return f"{type(value).__name__}{sorted(inner) if isinstance(value, frozenset) else inner}"


def _label(value: Any) -> str | bytes:
    """What `value` adds to a digest, beyond its parts."""
    if _is_flat(value):
        return marshal.dumps(value, 2)  # later versions record which strings are shared
    if isinstance(value, _CODE):
        return value.__name__ if is_own(value) else f"{_home(value)}.{value.__name__}"
    if isinstance(value, CodeType):
        return value.co_code + value.co_exceptiontable
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}".encode() + value.tobytes()
    return f"{type(value).__name__}{len(value) if isinstance(value, tuple | list) else ''}"
