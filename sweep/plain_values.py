"""Values of any shape as JSON or TOML, which can be read without running anyone's code."""

import dataclasses
import enum
import json
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np
import tomli_w


def plain(value: Any) -> Any:
    """Arrays, tuples and sets become lists; records and other objects become tables."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biufU" else plain(value.tolist())
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if isinstance(value, Mapping):
        pairs = [(plain(key), plain(item)) for key, item in value.items()]
        table = {key if isinstance(key, str) else json.dumps(key): item for key, item in pairs}
        return table if len(table) == len(pairs) else [list(pair) for pair in pairs]
    if isinstance(value, Set):
        items = [plain(item) for item in value]
        return sorted(items, key=lambda x: (0, x) if isinstance(x, int | float) else (1, repr(x)))
    if isinstance(value, Collection):
        return [plain(item) for item in value]
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    fields = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return plain(fields) if fields else str(value)


def to_toml(tables: dict[str, Any]) -> str:
    def without_none(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_none(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [without_none(item) for item in value if item is not None]
        return value

    return tomli_w.dumps(without_none(tables))
