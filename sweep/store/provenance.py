"""What a folder's rows were computed from, and whether more may join them."""

import json
import platform
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from solvers.engine.fingerprint import content_digest, installed_digest
from solvers.errors import InputError
from solvers.problems.custom.source import CodeSource
from solvers.scores import ByFunction
from solvers.setting import KEY_VERSIONS, Setting
from sweep.experiment.functions import functions_in
from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.plain_values import plain
from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.inputs import portable_source, portable_spec
from sweep.store.ledger import read_ledger
from sweep.store.manifest import read_manifest
from sweep.store.parts import scan_part
from sweep.store.restart_set import succeeded

_PACKAGES = ("anneal-sweep", "numba", "numpy", "optuna", "pyarrow", "ray", "scipy")
_IDENTITY = {
    "algorithm": "this release anneals differently on {}",
    "hash": "the data, code or start of {} has changed",
    "score": "the score of {} has changed",
    "target": "the target of {} has changed",
    "tolerance": "the tolerance of {} has changed",
    "installed": "the installed code that {} uses has changed",
    "factory": "the code or data that builds {} from its params has changed",
}
# What an instance's entry means by leaving these out. Any other that it lacks is not known.
_UNSAID = {"algorithm": 1, "score": None}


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
    if stored["spec"]["seed"] != spec.seed:
        change = f"they have seed {stored['spec']['seed']}, and the spec has {spec.seed}"
    elif ("tuning" in stored) != tuning:
        change = f"they come from `sweep {'run' if tuning else 'tune'}`"
    elif (kept := stored["spec"].get("solutions", "best")) != spec.solutions:
        change = f'they have solutions = "{kept}", and the spec has "{spec.solutions}"'
    # Code whose every restart failed has left nothing to mix with, and may be mended.
    is_mendable = not tuning  # a search has steered by its failures
    change = (
        change
        or _changed_key(stored, spec)
        or _changed_instance(folder, stored, spec, instances, is_mendable)
        or _changed_function(folder, stored, spec, is_mendable)
    )
    if change:
        raise InputError(
            f"cannot add to the results in {folder.location}: {change}. Use another folder; "
            "this one can still be read"
        )
    return stored


def key_versions(manifest: dict[str, Any]) -> dict[str, int]:
    """What the keys that the folder's settings use meant when its rows were made."""
    if "key_versions" in manifest:
        return manifest["key_versions"]
    specs = [*manifest["earlier_specs"], manifest["spec"]]
    return {key: 1 for spec in specs for key in _versions_of(spec.get("settings", {}))}


def _versions_of(settings: dict[str, Any]) -> dict[str, int]:
    defaults = {key: Setting.model_fields[key].default for key in KEY_VERSIONS.keys() & settings}
    return {
        k: KEY_VERSIONS[k]
        for k in sorted(defaults)
        if settings[k] not in (defaults[k], [defaults[k]])
    }


def _changed_key(stored: dict[str, Any], spec: Spec) -> str | None:
    for key, version in _versions_of(spec.settings).items():
        if key_versions(stored).get(key, version) != version:
            return f"they come from a release that anneals differently under {key}"
    return None


def _changed_instance(
    folder: Folder,
    stored: dict[str, Any],
    spec: Spec,
    instances: Sequence[Instance],
    is_mendable: bool,
) -> str | None:
    altered: dict[str, str] = {}
    for instance in instances:
        if instance.name in stored["instances"]:
            now, then = _describe(instance, spec), _UNSAID | stored["instances"][instance.name]
            for key in (key for key in _IDENTITY if key in now and key in then):
                if now[key] != then[key]:
                    altered.setdefault(instance.name, _IDENTITY[key].format(instance.name))
    if altered and is_mendable:
        solved = {name for name, _ in read_ledger(folder).successes()}
        for name in altered.keys() - solved:
            del altered[name], stored["instances"][name]
    return next(iter(altered.values()), None)


def _changed_function(
    folder: Folder, stored: dict[str, Any], spec: Spec, is_mendable: bool
) -> str | None:
    for name, now in _functions(spec).items():
        then = stored.get("functions", {}).get(name, now)
        if now == then:
            continue
        if not is_mendable or _has_succeeded(folder, stored, json.dumps(then["object"])):
            what = "code" if now["hash"] != then["hash"] else "file"
            return f"the {what} of {name} has changed (under a new name, it could run beside them)"
        del stored["functions"][name]
    return None


def _has_succeeded(folder: Folder, manifest: dict[str, Any], reference: str) -> bool:
    for runs in scan_part(folder, manifest, "runs", ["setting_spec", "status"]):
        specs = runs["setting_spec"].filter(succeeded(runs)).unique().to_pylist()
        if any(reference in spec for spec in specs):
            return True
    return False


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
        now, then = _describe(instance, spec), known.get(instance.name, {})
        if not then or ("factory" in now and "factory" not in then):
            now["source"] = _store_source(folder, instance)
        known[instance.name] = then | now
    functions = (stored or {}).get("functions", {})
    for function in functions_in(spec.settings):
        for name, content in (
            function.stored_files().items() if function.name not in functions else ()
        ):
            folder.write(name, content)
    tables = portable_spec(
        spec, {instance: known[instance.name]["source"] for instance in instances}
    )
    earlier = [*stored["earlier_specs"], stored["spec"]] if stored else []
    manifest = {
        "format": layout.FORMAT_VERSION,
        "key_versions": (key_versions(stored) if stored else {}) | _versions_of(spec.settings),
        "functions": functions | _functions(spec),
        "spec": tables,
        "earlier_specs": [other for other in earlier if other != tables],
        "instances": known,
        "versions": stored["versions"] if stored else _versions(),
        **({} if tuning is None else {"tuning": (stored or {}).get("tuning", {}) | tuning}),
    }
    if manifest != stored:
        folder.write_json(layout.MANIFEST, manifest)
    return manifest


def _describe(instance: Instance, spec: Spec) -> dict[str, Any]:
    problem, source = instance.problem, instance.source
    keys = ("kind", "sense", "size", "target", "tolerance", "algorithm")
    facts = plain({key: getattr(problem, key) for key in keys})
    facts |= {"role": source.role, "hash": instance.digest, "score": None}
    facts["hit_score"] = None if problem.target is None else problem.sign * problem.hit_cost
    if isinstance(problem.judge, ByFunction):
        facts["score"] = problem.judge.function.digest
    if isinstance(source, CodeSource) and source.object is not None:
        facts["installed"] = installed_digest(
            [source.object, problem.runs_user_code and vars(problem)]
        )
        if "params" in spec.settings:
            files = [file.read_bytes() for file in source.origin.inputs]
            facts["factory"] = content_digest(files or source.object)
    return facts


def _functions(spec: Spec) -> dict[str, dict[str, str]]:
    return {f.name: {"object": f.reference, "hash": f.digest} for f in functions_in(spec.settings)}


def _store_source(folder: Folder, instance: Instance) -> dict[str, Any]:
    table, files = portable_source(instance)
    for name, file in files.items():
        folder.write(name, file.read_bytes())
    return table


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}
