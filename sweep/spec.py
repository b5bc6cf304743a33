"""The spec: what to run, from a TOML file, a dict, or just an instance file."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from solvers.components import Model, Seed, Whole
from solvers.errors import InputError
from solvers.problems.base import SOURCES
from solvers.setting import Setting

MAX_RESTARTS = 1_000_000_000
_MAX_SPEC_BYTES = 100_000_000
# Users' own keys and values, which are never respelled or swept.
OPAQUE_KEYS = ("args", "bounds", "object", "start")

DEFAULT_SWEEP = {
    "restarts": 16,
    "settings": {
        "schedule": ["geometric", "linear", "lundy-mees"],
        "t0": [{"kind": "auto", "factor": [0.5, 1.0, 2.0]}, "johnson"],
    },
}


def _as_tables(problems: Any) -> list[Any]:
    listed = problems if type(problems) in (list, tuple) else [problems]
    if any(isinstance(entry, str | os.PathLike) for entry in listed):
        return [_table_for_file(Path(entry)) for entry in listed]
    return [p if isinstance(p, Mapping) else {"kind": "python", "object": p} for p in listed]


class Spec(Model):
    """A sweep. `problem`, `settings` and `tune` hold the tables of the TOML file."""

    seed: Seed = Field(default=0, description="all randomness comes from this")
    restarts: Annotated[Whole, Field(ge=1, le=MAX_RESTARTS)] = Field(
        default=32, description="independent runs of each setting on each instance"
    )
    traces: Annotated[Whole, Field(ge=0, le=1000)] = Field(
        default=8, description="how many restarts of each setting keep a trace"
    )
    problem: Annotated[list[dict[str, Any]], BeforeValidator(_as_tables), Field(min_length=1)] = (
        Field(description="one [[problem]] table or more, each with a kind")
    )
    settings: dict[str, Any] = Field(default={}, description="a table; every list is an axis")
    tune: dict[str, Any] = Field(default={}, description="a table for `sweep tune`")
    folder: Path = Field(default=Path(), description="where relative paths start")


SpecLike = Spec | Mapping[str, Any] | str | os.PathLike[str]


def load_spec(source: SpecLike, overrides: Mapping[str, Any] | None = None) -> Spec:
    """Read a spec, and set each dotted key of `overrides` in it."""
    tables = _respelled(dict(source)) if isinstance(source, Spec | Mapping) else _read(Path(source))
    if "problem" in tables:
        tables["problem"] = [dict(table) for table in _as_tables(tables["problem"])]
    for key, value in (overrides or {}).items():
        _override(tables, key.strip().lower(), _respelled(value))
    tables["folder"] = Path(tables.get("folder", "")).absolute()
    return Spec.parse(tables)


def spec_name(source: SpecLike) -> str:
    """What error messages call this spec."""
    return "spec" if isinstance(source, Spec | Mapping) else os.fspath(source)


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise InputError("there is no such file")
    if path.suffix.lower() != ".toml":
        return _respelled({"problem": _table_for_file(path), **DEFAULT_SWEEP})
    try:
        if path.stat().st_size > _MAX_SPEC_BYTES:
            raise InputError(f"a spec may have at most {_MAX_SPEC_BYTES:,} bytes")
        tables = _respelled(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from None
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    return tables | {"folder": path.parent / str(tables.get("folder", ""))}


def _table_for_file(path: Path) -> dict[str, Any]:
    for source in SOURCES:
        if path.suffix.lower() in source.suffixes and not path.is_dir():
            return {"kind": source.kind, "file": str(path)}
    known = ", ".join(suffix for source in SOURCES for suffix in source.suffixes if suffix)
    raise InputError(
        f"{path.name} is neither a spec (.toml) nor an instance file with a known ending "
        f"({known}). Write a spec that gives its kind and file"
    )


def _respelled(value: Any) -> Any:
    """A copy with keys in their usual spelling, and with lists for ranges and arrays."""
    if isinstance(value, Mapping):
        table = {}
        for written, item in value.items():
            key = str(written).lower().replace("-", "_")
            if key in table:
                raise InputError(f"the key {key} is given twice")
            table[key] = item if key in OPAQUE_KEYS else _respelled(item)
        return table
    if type(value) in (list, tuple, range):
        return [_respelled(item) for item in value]
    return value.tolist() if type(value).__module__ == "numpy" else value


def _override(tables: dict[str, Any], key: str, value: Any) -> None:
    path = key.split(".")
    if path[0] in Setting.model_fields:
        path.insert(0, "settings")
    _assign(tables, path, value, key)


def _assign(node: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    if isinstance(node, list):
        if not path[0].isdecimal():
            return [_assign(item, path, value, key) for item in node]
        place = int(path[0])
        if place >= len(node):
            raise InputError(f"cannot set {key}: the list has {len(node)} entries, counted from 0")
        node[place] = _assign(node[place], path[1:], value, key)
        return node
    if not isinstance(node, dict):
        node = {} if node is None else {"kind": node}
    node[path[0]] = _assign(node.get(path[0]), path[1:], value, key)
    return node
