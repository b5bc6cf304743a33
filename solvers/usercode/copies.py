"""Copies states of any shape."""

import copy
import copyreg
from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache
from typing import Any

import numpy as np

from solvers.engine.fingerprint import ATOMS

_IMMUTABLE = ATOMS | {np.int32, np.int64, np.float32, np.float64, np.bool_}
_all_immutable = _IMMUTABLE.issuperset
# A class that has any of these of its own is left to `copy.deepcopy`.
_HOOKS = ("__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__slots__")


def duplicate(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """What `copy.deepcopy` returns, many times sooner. What cannot change is shared."""
    kind: Any = type(value)
    if kind in _IMMUTABLE:
        return value
    if memo is None:
        memo = {}
    elif id(value) in memo:
        return memo[id(value)]
    other: Any
    if kind is list or kind is set or kind is tuple:
        if _all_immutable(map(type, value)):
            other = kind(value)
        elif kind is list:
            other = memo[id(value)] = []
            other += [duplicate(item, memo) for item in value]
        else:
            other = kind([duplicate(item, memo) for item in value])
    elif kind is dict and _all_immutable(map(type, value)):
        other = memo[id(value)] = value.copy()
        if not _all_immutable(map(type, value.values())):
            for key, item in value.items():
                other[key] = duplicate(item, memo)
    elif kind is np.ndarray and not value.dtype.hasobject:
        other = value.copy("K")
    else:
        return _copier(kind)(value, memo)
    memo[id(value)] = other
    return other


@lru_cache(maxsize=256)
def _copier(kind: Any) -> Callable[[Any, dict[int, Any]], Any]:
    """The quickest way to copy an instance of a user's class."""
    if hasattr(kind, "__deepcopy__"):
        return copy.deepcopy
    if "__dataclass_params__" in vars(kind) and kind.__dataclass_params__.frozen:
        return _sharing([field.name for field in fields(kind)])
    if issubclass(kind, tuple) and hasattr(kind, "_fields") and not kind.__dictoffset__:
        return _sharing(kind._fields)
    is_ordinary = kind.__dictoffset__ and all(
        getattr(kind, hook, None) is getattr(object, hook, None) for hook in _HOOKS
    )
    return _copy_attributes if is_ordinary and kind not in copyreg.dispatch_table else copy.deepcopy


def _sharing(names: list[str]) -> Callable[[Any, dict[int, Any]], Any]:
    def share_or_copy(record: Any, memo: dict[int, Any]) -> Any:
        attributes = getattr(record, "__dict__", None)
        parts = attributes.values() if attributes else [getattr(record, n, record) for n in names]
        return record if _all_immutable(map(type, parts)) else copy.deepcopy(record, memo)

    return share_or_copy


def _copy_attributes(value: Any, memo: dict[int, Any]) -> Any:
    other = memo[id(value)] = object.__new__(type(value))
    attributes = other.__dict__
    for name, item in value.__dict__.items():
        attributes[name] = item if type(item) in _IMMUTABLE else duplicate(item, memo)
    return other
