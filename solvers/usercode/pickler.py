"""Pickles a problem together with the user's code, for workers that cannot import it."""

import dataclasses
import enum
import functools
import io
import marshal
import pickle
import random
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, Self

import cloudpickle
import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

from solvers.engine.fingerprint import ATOMS, content_digest, in_order, is_own, jit_arguments
from solvers.errors import InputError

_REGISTRY = threading.RLock()  # a variant holds its original, which is packed within it
_CACHED_FUNCTION = type(functools.cache(len))
_IMPORT_STATE = ("__builtins__", "__loader__", "__spec__", "__warningregistry__")


class CarriesCode:
    """Makes every pickle of an object hold the user's code that it needs."""

    #: The user's modules that the code imports only when it is called.
    late_imports: Mapping[str, ModuleType] = MappingProxyType({})
    #: Of the files that the code was loaded from.
    source_digest = ""
    source_folders: tuple[str, ...] = ()

    def digest_of(self, code: Any) -> str:
        return content_digest(code, self.source_folders) + self.source_digest

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).unpacked, (self.packed(),)

    def packed(self) -> bytes:
        return _pack(vars(self))

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        instance = object.__new__(cls)
        vars(instance).update(_Unpacker(io.BytesIO(packed)).load())
        return instance

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def as_received(self) -> Self:
        """The copy that a worker would get, which shares nothing with the user's objects."""
        return self.unpacked(self.packed())

    @contextmanager
    def imports_served(self) -> Iterator[None]:
        hidden = {name: sys.modules[name] for name in self.late_imports if name in sys.modules}
        sys.modules.update(self.late_imports)
        try:
            yield
        finally:
            for name in self.late_imports:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)


def _pack(contents: Any) -> bytes:
    stream = io.BytesIO()
    with _REGISTRY:
        registered = cloudpickle.list_registry_pickle_by_value()
        carried = {
            module
            for name, module in sys.modules.copy().items()
            if type(module) is ModuleType and module.__name__ == name and name not in registered
            if is_own(module) or name == "simanneal.anneal"  # which workers need not have
        }
        for module in carried:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Packer(stream).dump(contents)
        except (TypeError, AttributeError, RuntimeError, pickle.PicklingError) as error:
            raise InputError(
                f"your code cannot be sent to workers: {error}. Keep open files, locks and "
                "connections out of its attributes and of the globals that it uses"
            ) from None
        finally:
            for module in carried:
                cloudpickle.unregister_pickle_by_value(module)
    return stream.getvalue()


def global_generators() -> tuple[Any, Any]:
    """The objects behind the functions of `random` and `numpy.random`."""
    return random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]


def _global_generator(place: int) -> Any:
    return global_generators()[place]


class _Packer(cloudpickle.Pickler):
    """Rebuilds everything afresh: cloudpickle and numba would reuse what they saw earlier."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self._sets: list[Any] = []

    def persistent_id(self, value: Any) -> Any:
        """A set's order follows this process's hash seed, and would shape its copy's."""
        if type(value) in (set, frozenset) and _is_seeded(value):
            self._sets.append(value)  # so that no id is used again
            return id(value), type(value), in_order(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name from tracebacks
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, Dispatcher) and is_own(value.py_func):
            return _jit, (value.py_func, *jit_arguments(value))
        if isinstance(value, _CACHED_FUNCTION) and _is_own_function(value.__wrapped__):
            return _cache, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):
            return type(value), (value.func,), {"attrname": value.attrname}
        if isinstance(value, ModuleType) and is_own(value):
            contents = {key: part for key, part in vars(value).items() if key not in _IMPORT_STATE}
            return ModuleType, (value.__name__,), contents
        if isinstance(value, random.Random | np.random.RandomState):
            if value in global_generators():
                return _global_generator, (global_generators().index(value),)
            return NotImplemented
        recipe = super().reducer_override(value)
        if isinstance(value, type) and recipe is not NotImplemented and len(recipe) > 2:
            # Without its tracking id, a class cannot overwrite the one that it is a copy of.
            return recipe[0], (*recipe[1][:-2], None, recipe[1][-1]), *recipe[2:]
        return recipe


class _Unpacker(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self._sets: dict[int, Any] = {}

    def persistent_load(self, stored: Any) -> Any:
        identity, kind, members = stored
        return self._sets.setdefault(identity, kind(members))


def _is_seeded(members: Any) -> bool:
    return not {int, float}.issuperset(map(type, members)) and all(map(_is_value, members))


def _is_value(item: Any) -> bool:
    """Whether it hashes by content, and cannot lead back to a set that holds it."""
    if isinstance(item, tuple | frozenset):
        return all(map(_is_value, item))
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return all(_is_value(getattr(item, field.name)) for field in dataclasses.fields(item))
    return type(item) in ATOMS or isinstance(item, enum.Enum | np.generic)


def _is_own_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_own(value)


def _jit(function: FunctionType, signatures: Any, options: dict[str, Any]) -> Any:
    return numba.jit(signatures, **options)(function)


def _cache(function: FunctionType, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
