"""Copies states of any shape."""

import copy
from typing import Any

import numpy as np

from solvers.engine.fingerprint import ATOMS

_IMMUTABLE = ATOMS | {np.int32, np.int64, np.float32, np.float64, np.bool_}
_all_immutable = _IMMUTABLE.issuperset


def duplicate(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """What `copy.deepcopy` returns, many times sooner for lists, dicts, sets and arrays."""
    kind = type(value)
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
        return copy.deepcopy(value, memo)
    memo[id(value)] = other
    return other
