"""Loads `model.py:name` afresh, with the modules beside it, and leaves no trace of them."""

import dis
import importlib
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, TypeVar

from solvers.engine.fingerprint import digest, is_own, is_own_file, reachable
from solvers.errors import InputError, unknown
from solvers.usercode.generators import Generators

T = TypeVar("T")

_LOADING = threading.RLock()
_opened: list[set[str]] = []  # one set for each load that is under way


class Origin(NamedTuple):
    """The files that an object was made from."""

    files: tuple[Path, ...] = ()  # code, and the data files beside it that it read
    digest: str = ""  # of the code

    @property
    def inputs(self) -> list[Path]:
        """Its files without libraries' caches, which are read on some runs only."""
        return [
            file
            for file in self.files
            if file.suffix not in (".nbi", ".nbc")
            and not any(part[0] == "." for part in file.relative_to(self.files[0].parent).parts)
        ]

    @property
    def folders(self) -> tuple[str, ...]:
        """The spellings of the folder that the code lies in."""
        spellings = {
            str(folder)
            for file in self.files[:1]
            for folder in (file.parent, file.parent.resolve(), _store_of(file))
        }
        return tuple(sorted(spellings, key=len, reverse=True))


def _store_of(file: Path) -> Path:
    """Where the files beside this one really lie, if they are links into a subfolder.

    Kubernetes mounts a ConfigMap like that, with another subfolder in each pod.
    """
    real = file.resolve().parent
    return real if real.is_relative_to(file.parent.resolve()) else file.parent


def _as_linked(found: Path, beside: Path) -> Path:
    store = _store_of(beside)
    link = beside.parent / found.relative_to(store) if found.is_relative_to(store) else found
    return link if link.is_file() and link.resolve() == found.resolve() else found


def anchored(reference: str, folder: Path) -> str:
    """A "file.py:name" whose relative path starts from `folder`."""
    file, colon, name = reference.rpartition(":")
    return f"{folder / Path(file).expanduser()}{colon}{name}" if file.endswith(".py") else reference


def split_reference(reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not (file.endswith(".py") and re.fullmatch(r"\w+(\.\w+)*", name)):
        raise InputError(f'object is {reference!r}, but it must look like "model.py:make"')
    return _absolute(file), name


def _absolute(file: str) -> Path:
    return Path(os.path.abspath(file))  # noqa: PTH100 (drops "..", but keeps links)


def object_name(reference: Any) -> str:
    """A name for the instance that `reference` gives."""
    if isinstance(reference, str):
        path, name = split_reference(reference)
        return path.stem if name in ("make", "cost", "problem") else f"{path.stem}-{name}"
    return str(getattr(reference, "__name__", type(reference).__name__)).strip("<>")


class Call(NamedTuple):
    positional: tuple[Any, ...]
    named: dict[str, Any]


def split_arguments(arguments: Any) -> Call:
    """A spec's `args` as positional and keyword arguments."""
    if isinstance(arguments, Call):
        return arguments
    if isinstance(arguments, Mapping):
        return Call((), dict(arguments))
    return Call(tuple(arguments) if isinstance(arguments, list | tuple) else (arguments,), {})


def load(reference: Any, build: Callable[[Any], T]) -> tuple[T, Origin]:
    """`build` of the object that `reference` names or is, with the global generators seeded."""
    generators = Generators(None)
    with _LOADING, generators.preserved(), _interrupts_kept(), _explained(reference):
        generators.seed(0)
        if not isinstance(reference, str):
            return build(reference), Origin()
        path, name = split_reference(reference)
        if not path.is_file():
            raise InputError(f"object: there is no file {path}")
        with _imports_from(path.parent) as opened:
            built = build(_attribute(_execute(path), name, path))
        found = {_as_linked(_absolute(file), path) for file in opened}
    near = sorted(f for f in found if f.is_relative_to(path.parent) and f != path and f.is_file())
    files = (path, *(f for f in near if is_own_file(str(f)) and "__pycache__" not in f.parts))
    return built, Origin(files, digest(*(f.read_bytes() for f in files if f.suffix == ".py")))


def late_imports(subject: Any) -> dict[str, ModuleType]:
    """The user's modules that functions of `subject` import only when they are called."""
    modules: dict[str, ModuleType] = {}
    pending = [subject]
    while pending:
        for name in _imported_names(pending.pop()):
            package = name.partition(".")[0]
            if package in modules or not _is_own_package(package):
                continue
            importlib.import_module(name)
            found = {n: m for n, m in sys.modules.copy().items() if n.partition(".")[0] == package}
            modules |= found
            pending.append([v for m in found.values() for k, v in vars(m).items() if k[:2] != "__"])
    return modules


def _imported_names(subject: Any) -> Iterator[str]:
    for code in reachable(subject):
        if isinstance(code, CodeType) and dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
            steps = dis.get_instructions(code)
            yield from (s.argval for s in steps if s.opname == "IMPORT_NAME" and s.argval)


def _is_own_package(name: str) -> bool:
    if name in sys.modules:
        return name != "__main__" and is_own(sys.modules[name])
    spec = PathFinder.find_spec(name)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(is_own_file(place) for place in places if place)


def _execute(path: Path) -> ModuleType:
    name = path.stem
    if name in sys.modules or name in sys.stdlib_module_names or name == "sweep":
        name += "_"
    loader = _SourceOnly(name, str(path))
    module = module_from_spec(spec_from_file_location(name, path, loader=loader))  # type: ignore[arg-type]
    sys.modules[name] = module
    loader.exec_module(module)
    return module


def _attribute(module: ModuleType, name: str, path: Path) -> Any:
    value: Any = module
    for part in name.split("."):
        if not hasattr(value, part):
            public = [key for key in dir(value) if not key.startswith("_")]
            raise InputError(f"{path}: {unknown('name', part, public)}")
        value = getattr(value, part)
    return value


class _SourceOnly(SourceFileLoader):
    """Ignores .pyc files, which miss an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec is None or not spec.origin or not is_own_file(spec.origin):
            return None
        spec.loader = cls(name, spec.origin) if spec.origin.endswith(".py") else spec.loader
        return spec


@contextmanager
def _imports_from(folder: Path) -> Iterator[set[str]]:
    """Let imports find `folder` first, and yield the files that are read meanwhile."""

    def take_modules() -> dict[str, ModuleType]:
        names = [name for name in sys.modules.copy() if _is_in(folder, name)]
        return {name: sys.modules.pop(name) for name in names}

    _watch_files()
    importlib.invalidate_caches()
    earlier = take_modules()
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _SourceOnly)
    _opened.append(set())
    try:
        yield _opened[-1]
    finally:
        _opened.pop()
        sys.meta_path.remove(_SourceOnly)
        take_modules()
        sys.path.remove(str(folder))
        sys.modules.update(earlier)


def _is_in(folder: Path, name: str) -> bool:
    """Whether the imported module `name` is the user's, and is in `folder` or would hide one."""
    module = sys.modules.get(name)
    if name == "__main__" or type(module) is not ModuleType or not is_own(module):
        return False
    twin = folder / name.partition(".")[0]
    is_inside = Path(vars(module).get("__file__") or "/").is_relative_to(folder)
    return is_inside or twin.with_suffix(".py").is_file() or twin.is_dir()


@cache
def _watch_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _opened and event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_RDWR):
                _opened[-1].add(os.fsdecode(path))

    sys.addaudithook(note)


@contextmanager
def _interrupts_kept() -> Iterator[None]:
    """simanneal's constructor takes over Ctrl-C, and fails at that outside the main thread."""
    install = signal.signal

    def install_others(number: Any, handler: Any) -> Any:
        return signal.getsignal(number) if number == signal.SIGINT else install(number, handler)

    signal.signal = install_others  # type: ignore[assignment]
    try:
        yield
    finally:
        signal.signal = install


@contextmanager
def _explained(reference: Any) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        name = reference if isinstance(reference, str) else object_name(reference)
        raise InputError(f"cannot load {name}: {describe_error(error)}") from error


def describe_error(error: BaseException) -> str:
    """An exception and the user's line that it came from."""
    message = f"{type(error).__name__}: {error}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_own_file(f.filename)]
    if not frames:
        return message
    return f"{message}\n  {frames[-1].filename}, line {frames[-1].lineno}: {frames[-1].line}"
