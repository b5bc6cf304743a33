"""The spec: what to run, from a TOML file, a dict, or just an instance file."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from solvers.components import Model, Seed, Whole, plain_name
from solvers.errors import InputError, unknown
from solvers.problems.base import SOURCES
from solvers.setting import Setting
from sweep.experiment.instance_files import guessed_kind, is_telling

MAX_RESTARTS = 1_000_000_000
_MAX_SPEC_BYTES = 100_000_000
# Users' own keys and values, which are never respelled or swept.
OPAQUE_KEYS = ("args", "bounds", "integrality", "log_scale", "object", "start")
_KEPT_KEYS = ("kind", "sense", "targets", "tolerance")
_TUNE_KEYS = ("trials", "sampler", "objective")

DEFAULT_SWEEP = {
    "restarts": 16,
    "settings": {
        "schedule": ["geometric", "linear", "lundy-mees"],
        "t0": [{"kind": "auto", "factor": [0.5, 1.0, 2.0]}, "johnson"],
    },
}


def _as_tables(problems: Any) -> list[Any]:
    return [_as_table(entry) for entry in _listed(problems)]


def _as_table(entry: Any) -> Mapping[str, Any]:
    if isinstance(entry, str | os.PathLike):
        return {"file": os.fspath(entry)}
    return entry if isinstance(entry, Mapping) else {"kind": "python", "object": entry}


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
    """Read a spec, and set each dotted key of `overrides` in it.

    The override `file` replaces the spec's instances with files from the working directory.
    """
    if not isinstance(source, Spec | Mapping | str | os.PathLike):
        raise InputError(
            f"it must be a file or a dict, not {type(source).__name__}. "
            'To sweep a problem of your own, pass {"problem": problem}'
        )
    tables = _respelled(dict(source)) if isinstance(source, Spec | Mapping) else _read(Path(source))
    if "problem" in tables:
        tables["problem"] = [dict(table) for table in _as_tables(tables["problem"])]
    changes = dict(overrides or {})
    if "file" in changes:
        tables["problem"] = _on_files(tables.get("problem", []), _respelled(changes.pop("file")))
    for key, value in changes.items():
        _override(tables, key, value)
    _check_places(tables)
    tables["folder"] = Path(tables.get("folder", "")).absolute()
    return Spec.parse(tables)


@contextmanager
def blaming(source: SpecLike) -> Iterator[None]:
    """Name the spec in any complaint about it."""
    try:
        yield
    except InputError as error:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "spec"
        raise InputError(f"{name}: {error}") from None


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise InputError("there is no such file")
    if path.suffix.lower() != ".toml":
        return _respelled({"problem": {"file": str(path)}, **DEFAULT_SWEEP})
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


def _on_files(problems: list[dict[str, Any]], files: Any) -> list[dict[str, Any]]:
    """Tables for other files. They keep what the spec says of files of their kind."""
    paths = [Path(str(file)).expanduser().absolute() for file in _listed(files)]
    kept = [{key: table[key] for key in _KEPT_KEYS if key in table} for table in problems]
    is_uniform = kept and all(table == kept[0] for table in kept) and "file" in problems[0]
    tables = []
    for path in paths:
        own = None if is_uniform and not is_telling(path) else guessed_kind(path)
        like = [table for table in kept if not own or plain_name(table.get("kind", own)) == own]
        if any(table != like[0] for table in like):
            raise InputError(
                f"its problems differ in sense or targets, so write a spec for {path.name}"
            )
        tables.append((like[0] if like else {}) | {"file": str(path)})
    return tables


def _listed(value: Any) -> list[Any]:
    return list(value) if type(value) in (list, tuple) else [value]


def _spelling(key: Any) -> str:
    return str(key).lower().replace("-", "_")


def _respelled(value: Any) -> Any:
    """A copy with keys in their usual spelling, and with lists for ranges and arrays."""
    if isinstance(value, Mapping):
        table = {}
        for written, item in value.items():
            key = _spelling(written)
            if key in table:
                raise InputError(f"the key {key} is given twice")
            table[key] = item if key in OPAQUE_KEYS else _respelled(item)
        return table
    if type(value) in (list, tuple, range):
        return [_respelled(item) for item in value]
    return value.tolist() if type(value).__module__ == "numpy" else value


def _homes() -> dict[str, str]:
    """The table in which each key belongs; "" for the top of the spec."""
    homes = {key: "problem" for source in SOURCES for key in source.model_fields}
    homes |= dict.fromkeys(Setting.model_fields, "settings")
    return homes | dict.fromkeys(Spec.model_fields, "")


def _check_places(tables: dict[str, Any]) -> None:
    """In TOML a key falls under the latest heading, so it easily lands in the wrong table."""
    places = {
        "": "at the top of the spec, before the first table",
        "problem": "under [[problem]]",
        "settings": "under [settings]",
    }
    homes = _homes()
    for place in places:
        for table in _listed(tables.get(place, {})) if place else [tables]:
            for key in table if isinstance(table, Mapping) else ():
                if homes.get(key, place) != place:
                    raise InputError(f"{key} belongs {places[homes[key]]}")


def _override(tables: dict[str, Any], key: str, value: Any) -> None:
    path: list[str] = []
    for part in key.strip().split("."):
        path.append(part if set(path) & set(OPAQUE_KEYS) else _spelling(part))
    value = value if set(path) & set(OPAQUE_KEYS) else _respelled(value)
    homes = _homes() | dict.fromkeys(_TUNE_KEYS, "tune")
    if path[0] in ("alpha", "beta"):
        raise InputError(f"{key} belongs to a schedule: set schedule.{key}")
    if path[0] not in homes:
        raise InputError(f"cannot set {unknown('key', path[0], homes)}")
    _assign(tables, [homes[path[0]], *path] if homes[path[0]] else path, value, key)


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
