"""What a folder's rows were computed from, and whether more may join them."""

import platform
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from solvers.errors import InputError
from solvers.restarts import ALGORITHM_VERSION
from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.plain_values import plain
from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.inputs import portable_source, portable_spec
from sweep.store.ledger import read_ledger
from sweep.store.manifest import read_manifest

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
    altered: dict[str, str] = {}
    for instance in instances:
        now, then = _describe(instance), stored["instances"].get(instance.name)
        for key, what in _IDENTITY.items():
            if then is not None and now[key] != then[key]:
                altered.setdefault(instance.name, f"the {what} of {instance.name} has changed")
    if altered and not tuning and not change:
        # Code whose every restart failed has left nothing to mix with, and may be mended.
        succeeded = {name for name, _ in read_ledger(folder).successes()}
        for name in altered.keys() - succeeded:
            del altered[name], stored["instances"][name]
    change = change or next(iter(altered.values()), None)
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
    tables = portable_spec(
        spec, {instance: known[instance.name]["source"] for instance in instances}
    )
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


def _store_source(folder: Folder, instance: Instance) -> dict[str, Any]:
    table, files = portable_source(instance)
    for name, file in files.items():
        folder.write(name, file.read_bytes())
    return table


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}
