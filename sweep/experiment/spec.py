"""The spec: what to run, from a TOML file, a dict, or just an instance file."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from solvers.components import Model, Seed, Whole, own_table, plain_name
from solvers.errors import InputError
from solvers.problems.base import SOURCES
from solvers.setting import Setting, check_keys
from sweep.experiment.functions import with_functions_loaded
from sweep.experiment.instance_files import guessed_kind, is_telling

MAX_RESTARTS = 1_000_000_000
_MAX_SPEC_BYTES = 100_000_000
# Users' own keys and values, which are never respelled or swept.
OPAQUE_KEYS = ("args", "bounds", "integrality", "log_scale", "object", "score", "start")
# What a spec says of one instance alone. Its other keys hold for files that replace its own.
_PARTICULAR_KEYS = ("file", "name", "role", "start", "target")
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
    solutions: Literal["best", "all"] = Field(
        default="best", description="keep the best solution of each instance, or every restart's"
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
        files, kind = _respelled(changes.pop("file")), changes.get("kind")
        tables["problem"] = _on_files(tables.get("problem", []), files, kind)
    for key, value in changes.items():
        _override(tables, key, value)
    _check_places(tables)
    tables["folder"] = Path(tables.get("folder", "")).absolute()
    if isinstance(tables.get("settings"), Mapping):
        tables["settings"] = with_functions_loaded(tables["settings"], tables["folder"])
    return Spec.parse(tables)


def blaming(source: SpecLike) -> AbstractContextManager[None]:
    """Name the spec in any complaint about it."""
    return blaming_part(os.fspath(source) if isinstance(source, str | os.PathLike) else "spec")


@contextmanager
def blaming_part(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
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


def _on_files(problems: list[dict[str, Any]], files: Any, kind: Any) -> list[dict[str, Any]]:
    """Tables for other files. They keep what the spec says of files of their kind."""
    paths = [Path(str(file)).expanduser().absolute() for file in _listed(files)]
    kept = [_of_its_kind(table) for table in problems]
    is_uniform = kept and all(table == kept[0] for table in kept) and "file" in problems[0]
    tables = []
    for path in paths:
        own = None if is_uniform and not is_telling(path) else kind or guessed_kind(path)
        like = [table for table in kept if not own or plain_name(table.get("kind", own)) == own]
        if any(table != like[0] for table in like):
            raise InputError(
                f"its problems differ in sense or targets, so write a spec for {path.name}"
            )
        tables.append((like[0] if like else {}) | {"file": str(path)})
    return tables


def _of_its_kind(table: dict[str, Any]) -> dict[str, Any]:
    if "file" not in table:
        return {key: table[key] for key in ("kind", "targets", "tolerance") if key in table}
    return {key: value for key, value in table.items() if key not in _PARTICULAR_KEYS}


def _listed(value: Any) -> list[Any]:
    return list(value) if type(value) in (list, tuple) else [value]


def _spelling(key: Any) -> str:
    return str(key).lower().replace("-", "_")


def _respelled(value: Any, is_own: bool = False) -> Any:
    """A copy with our keys in their usual spelling, and with lists for ranges and arrays."""
    if isinstance(value, Mapping):
        table = {}
        for written, item in value.items():
            key = written if is_own or _is_argument(value, written) else _spelling(written)
            if key in table:
                raise InputError(f"the key {key} is given twice")
            is_opaque = key in OPAQUE_KEYS and not is_own and not _is_argument(value, key)
            inner_is_own = is_own or key == "params" or _is_argument(value, key)
            table[key] = item if is_opaque else _respelled(item, inner_is_own)
        return table
    if type(value) in (list, tuple, range):
        return [_respelled(item, is_own) for item in value]
    is_numbers = type(value).__module__ == "numpy" and not callable(value)
    return value.tolist() if is_numbers else value


def _is_argument(table: Mapping[Any, Any], key: Any) -> bool:
    """Whether `key` is an argument of a user's function. A `[[problem]]` has an object as well."""
    keys = {_spelling(written): value for written, value in table.items()}
    if "object" not in keys or "problem" in keys or _spelling(key) == "object":
        return False
    kinds = [plain_name(kind) for kind in _listed(keys.get("kind")) if isinstance(kind, str)]
    return SOURCES.members.keys().isdisjoint(kinds)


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
    first, *rest = key.strip().split(".")
    homes = _homes() | {"kind": "problem"} | dict.fromkeys(_TUNE_KEYS, "tune")
    first = _spelling(first)
    if first not in homes:
        try:
            check_keys([first], others=homes)
        except InputError as error:
            raise InputError(f"cannot set {key}: {error}") from None
    _assign(tables, [homes[first], first, *rest] if homes[first] else [first, *rest], value, key)


def _assign(node: Any, path: list[str], value: Any, key: str, is_own: bool = False) -> Any:
    if not path:
        return _respelled(value, is_own)
    if isinstance(node, list):
        if not path[0].isdecimal():
            return [_assign(item, path, value, key, is_own) for item in node]
        place = int(path[0])
        if place >= len(node):
            raise InputError(f"cannot set {key}: the list has {len(node)} entries, counted from 0")
        node[place] = _assign(node[place], path[1:], value, key, is_own)
        return node
    if not isinstance(node, dict):
        node = {} if node is None else own_table(node) or {"kind": node}
    is_own = is_own or _is_argument(node, path[0])
    name = path[0] if is_own else _spelling(path[0])
    if name in OPAQUE_KEYS and not is_own and len(path) == 1:
        node[name] = value
    else:
        is_own = is_own or name == "params" or name in OPAQUE_KEYS
        node[name] = _assign(node.get(name), path[1:], value, key, is_own)
    return node
