"""The manifest: what a folder's rows were computed from, and whether more may join them."""

import json
import os
import platform
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from solvers.errors import InputError
from solvers.running import ALGORITHM_VERSION
from sweep.instances import Instance
from sweep.results import read_manifest
from sweep.solutions import plain
from sweep.spec import Spec
from sweep.store import layout
from sweep.store.folder import Folder

_PACKAGES = ("anneal-sweep", "numba", "numpy", "optuna", "pyarrow", "ray", "scipy")
_IDENTITY = {"hash": "data, code or start", "target": "target", "tolerance": "tolerance"}


def check_compatible(
    folder: Folder, spec: Spec, instances: Sequence[Instance], tuning: bool
) -> dict[str, Any] | None:
    """Return the folder's manifest, if any, after making sure that new rows would fit the old."""
    stored = read_manifest(folder)
    if stored is None:
        if folder.names("runs"):
            raise InputError(
                f"{folder.location} has files in runs/ but no {layout.MANIFEST}, so there is no "
                "telling what they came from. Use another folder"
            )
        return None
    change = None
    if stored["algorithm"] != ALGORITHM_VERSION:
        change = "they come from a release that anneals differently"
    elif stored["spec"]["seed"] != spec.seed:
        change = f"they have seed {stored['spec']['seed']}, and the spec has {spec.seed}"
    elif ("tuning" in stored) != tuning:
        change = f"they come from `sweep {'run' if tuning else 'tune'}`"
    for instance in instances:
        now, then = _describe(instance), stored["instances"].get(instance.name)
        for key, what in _IDENTITY.items():
            if then is not None and now[key] != then[key]:
                change = change or f"the {what} of {instance.name} has changed"
    if change:
        raise InputError(
            f"cannot add to the results in {folder.location}: {change}. Use another folder; "
            "this one can still be read"
        )
    return stored


def update(
    folder: Folder,
    stored: dict[str, Any] | None,
    spec: Spec,
    instances: Sequence[Instance],
    tuning: dict[str, Any] | None,
) -> dict[str, Any]:
    """Copy the inputs of new instances, and write the manifest if it has changed."""
    known = dict(stored["instances"]) if stored else {}
    for instance in instances:
        source = known.get(instance.name, {}).get("source") or _store_source(folder, instance)
        known[instance.name] = _describe(instance) | {"source": source}
    tables = {key: plain(getattr(spec, key)) for key in ("seed", "restarts", "traces")}
    tables["problem"] = [_with_role(known[instance.name]) for instance in instances]
    tables |= {key: plain(value) for key in ("settings", "tune") if (value := getattr(spec, key))}
    earlier = [*stored["earlier_specs"], stored["spec"]] if stored else []
    manifest = {
        "format": layout.FORMAT_VERSION,
        "algorithm": ALGORITHM_VERSION,
        "spec": tables,
        "earlier_specs": [other for other in earlier if other != tables],
        "instances": known,
        "versions": stored["versions"] if stored else _versions(),
        **({} if tuning is None else {"tuning": (stored or {}).get("tuning", {}) | tuning}),
    }
    if manifest != stored:
        folder.write_json(layout.MANIFEST, manifest)
    return manifest


def _describe(instance: Instance) -> dict[str, Any]:
    problem = instance.problem
    facts = {key: getattr(problem, key) for key in ("kind", "sense", "size", "target", "tolerance")}
    return plain(facts) | {"role": instance.source.role, "hash": instance.digest}


def _with_role(entry: dict[str, Any]) -> dict[str, Any]:
    return entry["source"] | ({"role": "test"} if entry["role"] == "test" else {})


def _store_source(folder: Folder, instance: Instance) -> dict[str, Any]:
    """Copy the instance's files, and return a `[[problem]]` table that uses the copies."""
    source, problem = instance.source, instance.problem
    files = [file.resolve() for file in source.files()]
    if isinstance(source.start, Path):
        files.append(source.start.resolve())
    common = Path(os.path.commonpath([file.parent for file in files])) if files else Path()

    def copy_name(file: Path) -> str:
        relative = file.resolve().relative_to(common).as_posix()
        return f"inputs/{layout.file_stem(instance.name)}/{relative}"

    for file in files:
        folder.write(copy_name(file), file.read_bytes())
    table = {"kind": source.kind, "name": instance.name}
    for key, value in vars(source).items():
        if key in ("name", "targets", "role") or value is type(source).model_fields[key].default:
            continue
        if isinstance(value, Path):
            value = copy_name(value)
        elif key == "object" and isinstance(value, str) and ".py:" in value:
            file_name, _, attribute = value.rpartition(":")
            value = f"{copy_name(Path(file_name))}:{attribute}"
        table[key] = _storable(value)
    if source.targets is not None:
        table["target"] = problem.target
        if "sense" in type(source).model_fields:
            table["sense"] = problem.sense
    return table


def _storable(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist()))
    except (TypeError, ValueError, AttributeError):
        return f"<{type(value).__name__} given in Python>"


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}
