"""Gives the rows of format 1 the columns that it lacks."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from sweep.store.restart_set import codes, succeeded
from sweep.store.schema import RUNS, TEXT

_ALWAYS = ("schedule", "cycles", "move", "move_scale", "acceptance", "stop_at_target")
_AS_WRITTEN = ("steps", "cool_every", "patience", "max_seconds")
_OF_METHODS = ("factor", "acceptance", "cells", "coverage", "accept")


def upgraded(runs: pa.Table, manifest: dict[str, Any]) -> pa.Table:
    if not len(runs):
        return RUNS.empty_table()
    (instance, names), (setting, ids) = codes(runs, "instance"), codes(runs, "setting_id")
    cells = instance.astype(np.int64) * len(ids) + setting
    _, firsts, cell = np.unique(cells, return_index=True, return_inverse=True)
    parameters = [json.dumps(_parameters(row)) for row in runs.take(firsts).to_pylist()]
    sizes = [manifest["instances"].get(name, {}).get("size") for name in names]
    is_ok = succeeded(runs)
    added = {
        "solver": pa.array(["anneal"], TEXT).take(np.zeros(len(runs), np.int32)),
        "size": pa.array(sizes, pa.int64()).take(instance),
        "score": runs["best"],
        "feasible": pa.array(is_ok, mask=~is_ok),
        "polish": pa.array(np.zeros(len(runs), bool)),
        "parameters": pa.array(parameters, TEXT).take(cell),
    }
    columns = dict(zip(runs.column_names, runs.columns, strict=True)) | added
    return pa.table([columns.get(f.name, pa.nulls(len(runs), f.type)) for f in RUNS], RUNS)


def _parameters(row: dict[str, Any]) -> dict[str, Any]:
    spec = json.loads(row["setting_spec"])
    found = {"solver": "anneal", "polish": False} | {key: row[key] for key in _ALWAYS}
    found |= {key: spec.get(key) for key in _AS_WRITTEN}
    if isinstance(schedule := spec.get("schedule"), dict):
        found |= {f"schedule.{key}": schedule.get(key) for key in ("alpha", "beta")}
    for key in ("t0", "t_final"):
        found[key] = spec[key] if row[f"{key}_method"] == "fixed" else row[f"{key}_method"]
        found |= {f"{key}.{name}": row.get(f"{key}_{name}") for name in _OF_METHODS}
    return {key: found[key] for key in sorted(found) if found[key] is not None}
