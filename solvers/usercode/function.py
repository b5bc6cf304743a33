"""A function of the user's that a setting names, with what it takes to ship and to store it."""

import inspect
import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from solvers.components import GIVEN_IN_PYTHON
from solvers.engine.fingerprint import installed_digest
from solvers.errors import InputError
from solvers.usercode import loader
from solvers.usercode.arguments import signature_of
from solvers.usercode.pickler import CarriesCode


class _Code(CarriesCode):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.late_imports = function, loader.late_imports(function)


class UserFunction:
    """Two are equal if their names are, and all the code and data that they can reach."""

    name: str
    digest: str
    #: Its file, and the modules and data files that were loaded with it. None if given in Python.
    files: tuple[Path, ...] = ()
    _attribute = ""

    def __init__(self, reference: Any, folder: Path = Path()) -> None:
        """`reference` is a function, or "file.py:name" with a path that starts from `folder`."""
        if isinstance(reference, str):
            if reference.endswith(GIVEN_IN_PYTHON):
                raise InputError(f"{reference} is no file: pass that function itself")
            reference = loader.anchored(reference, folder)
            self._attribute = loader.split_reference(reference)[1]
        self._code, origin = loader.load(reference, _callable_code)
        self.files, code = origin.files, self._code
        code.source_folders = origin.folders
        # Not the whole file, which users go on adding functions to.
        reached = [code.function, [vars(module) for module in code.late_imports.values()]]
        self.digest = code.digest_of(reached) + installed_digest(code.function)
        named = self._attribute or loader.object_name(getattr(reference, "func", reference))
        self.name = re.sub(r"[^\w.]", "", named)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with self._code.imports_served():
            return self.function(*arguments, **keywords)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.name, self.digest, self.files, self._attribute, self._packed)

    @property
    def function(self) -> Callable[..., Any]:
        return self._code.function

    @cached_property
    def signature(self) -> inspect.Signature | None:
        return signature_of(self.function)

    @property
    def home(self) -> str:
        """Where a results folder keeps the copies of its files."""
        return f"inputs/code/{self.name}"

    @property
    def reference(self) -> "Reference":
        """What a stored spec calls it."""
        text = f"<{self.name}{GIVEN_IN_PYTHON}"
        if self.files:
            text = f"{self.home}/{self.files[0].name}:{self._attribute}"
        reference = Reference(text)
        reference.function = self
        return reference

    def stored_files(self) -> dict[str, bytes]:
        """Its files by their names in a results folder, or else its source, for the record."""
        if self.files:
            root = self.files[0].parent
            return {f"{self.home}/{f.relative_to(root)}": f.read_bytes() for f in self.files}
        try:
            source = inspect.getsource(getattr(self.function, "func", self.function))
        except (OSError, TypeError):
            return {}
        return {f"{self.home}/{self.name}.txt": source.encode()}

    def renamed(self, name: str) -> "UserFunction":
        other = object.__new__(UserFunction)
        vars(other).update(vars(self), name=name)
        return other

    @property
    def _key(self) -> tuple[str, str]:
        return self.name, self.digest

    @cached_property
    def _packed(self) -> bytes:
        return self._code.packed()


class Reference(str):
    """Text for a stored spec, which in this process still leads to the loaded function."""

    function: UserFunction


def as_user_function(value: Any, folder: Path = Path()) -> UserFunction:
    if isinstance(value, Reference):
        return value.function
    return value if isinstance(value, UserFunction) else UserFunction(value, folder)


def _callable_code(found: Any) -> _Code:
    if not callable(found):
        raise InputError(f"object must name a function, not a {type(found).__name__}")
    return _Code(found)


@lru_cache(maxsize=64)
def _received(
    name: str, digest: str, files: tuple[Path, ...], attribute: str, packed: bytes
) -> UserFunction:
    function = object.__new__(UserFunction)
    vars(function).update(name=name, digest=digest, files=files, _attribute=attribute)
    vars(function).update(_packed=packed, _code=_Code.unpacked(packed))
    return function
