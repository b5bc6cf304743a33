"""Rewrites a spec to use copies of its files, for a results folder or for a job."""

import json
import os
from pathlib import Path
from typing import Any

from solvers.components import GIVEN_IN_PYTHON
from solvers.scores import ByFunction
from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.plain_values import plain
from sweep.store import layout


def portable_spec(spec: Spec, sources: dict[Instance, dict[str, Any]]) -> dict[str, Any]:
    """The spec's tables, with each instance's `portable_source` as its problems."""
    tables = {key: plain(getattr(spec, key)) for key in ("seed", "restarts", "traces")}
    tables["problem"] = [
        table | ({"role": "test"} if instance.source.role == "test" else {})
        for instance, table in sources.items()
    ]
    if spec.solutions != "best":
        tables["solutions"] = spec.solutions
    return tables | {k: plain(value) for k in ("settings", "tune") if (value := getattr(spec, k))}


def portable_source(instance: Instance) -> tuple[dict[str, Any], dict[str, Path]]:
    """A `[[problem]]` table that uses copies, and the file to copy under each name."""
    source, problem = instance.source, instance.problem
    files = source.files() + ([source.start] if isinstance(source.start, Path) else [])
    if isinstance(problem.judge, ByFunction):
        files += problem.judge.function.files
    common = os.path.commonpath([_tidy(file).parent for file in files]) if files else ""

    def copy_name(file: Path) -> str:
        relative = _tidy(file).relative_to(common).as_posix()
        return f"inputs/{layout.file_stem(instance.name)}/{relative}"

    table: dict[str, Any] = {"kind": source.kind, "name": instance.name}
    for key, value in vars(source).items():
        if key in ("name", "targets", "role") or value is type(source).model_fields[key].default:
            continue
        if isinstance(value, Path):
            value = copy_name(value)
        elif key in ("object", "score") and isinstance(value, str) and ".py:" in value:
            file_name, _, attribute = value.rpartition(":")
            value = f"{copy_name(Path(file_name))}:{attribute}"
        table[key] = _storable(value)
    if source.targets is not None:
        table["target"] = problem.target
        if "sense" in type(source).model_fields:
            table["sense"] = problem.sense
    return table, {copy_name(file): file for file in files}


def left_behind(table: dict[str, Any]) -> list[str]:
    """The keys whose values were Python objects, which a table cannot hold."""
    return [key for key, value in table.items() if str(value).endswith(GIVEN_IN_PYTHON)]


def _tidy(file: Path) -> Path:
    """Links are not followed: a module is imported by the name and place of its link."""
    return Path(os.path.normpath(file.absolute()))


def _storable(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except (TypeError, ValueError, AttributeError):
        return f"<{type(value).__name__}{GIVEN_IN_PYTHON}"
