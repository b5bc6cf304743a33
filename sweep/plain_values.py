"""Values of any shape as JSON or TOML, which can be read without running anyone's code."""

import dataclasses
import enum
import json
from collections.abc import Collection, Mapping, Set
from functools import partial
from typing import Any

import numpy as np
import tomli_w

_ITEMS = "__items__"
_SCALARS = frozenset({bool, int, float, str, type(None)})


def plain(value: Any, keeps_keys: bool = False) -> Any:
    """Arrays, tuples and sets become lists; records and other objects become tables.

    Keys that are not text become their JSON, unless `keeps_keys`: then `with_keys` restores them.
    """
    within = partial(plain, keeps_keys=keeps_keys)
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biufU" else within(value.tolist())
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: within(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return within(value._asdict())
    if hasattr(value, "to_dict"):
        return within(value.to_dict())
    if isinstance(value, Mapping):
        pairs = [[plain(key), within(item)] for key, item in value.items()]
        if keeps_keys and not all(isinstance(key, str) for key, _ in pairs):
            return {_ITEMS: pairs}
        table = {key if isinstance(key, str) else json.dumps(key): item for key, item in pairs}
        return table if len(table) == len(pairs) else pairs
    if isinstance(value, Set):
        items = [within(item) for item in value]
        return sorted(items, key=lambda x: (0, x) if isinstance(x, int | float) else (1, repr(x)))
    if isinstance(value, Collection):
        return list(value) if _SCALARS.issuperset(map(type, value)) else list(map(within, value))
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    fields = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return within(fields) if fields else str(value)


def with_keys(value: Any) -> Any:
    """What `plain` made with `keeps_keys`, with its numbers and tuples as keys again."""
    if isinstance(value, list):
        return value if _SCALARS.issuperset(map(type, value)) else list(map(with_keys, value))
    if not isinstance(value, dict):
        return value
    pairs = value[_ITEMS] if value.keys() == {_ITEMS} else value.items()
    return {as_key(key): with_keys(item) for key, item in pairs}


def as_key(value: Any) -> Any:
    if isinstance(value, list | dict):
        return tuple(map(as_key, value.values() if isinstance(value, dict) else value))
    return value


def to_toml(tables: dict[str, Any]) -> str:
    def without_none(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_none(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [without_none(item) for item in value if item is not None]
        return value

    return tomli_w.dumps(without_none(tables))
