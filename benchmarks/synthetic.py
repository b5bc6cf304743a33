"""Write a results folder from made-up costs, whose truth is known and which take no annealing."""

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.schema import RUNS, TRACES
from sweep.store.segment import MAX_RUNS

STEPS, CHECKPOINTS = 6400, 64
FAILED, ABSENT = np.inf, np.nan
"""Costs that stand for a restart that raised an error, and for one that has no row."""


def _text(codes: np.ndarray, names: Sequence[str]) -> pa.Array:
    return pa.array(names, pa.string()).take(codes).dictionary_encode()


def _table(schema: pa.Schema, columns: dict[str, Any]) -> pa.Table:
    """Make a table in which NaN and the columns left out are null."""
    rows = len(columns["restart"])
    arrays = [columns.get(field.name, pa.nulls(rows, field.type)) for field in schema]
    arrays = [a if isinstance(a, pa.Array) else pa.array(a, from_pandas=True) for a in arrays]
    return pa.table(arrays, schema.names).cast(schema)


def _traces(runs: pa.Table, traced: int) -> pa.Table:
    chosen = (runs["restart"].to_numpy() < traced) & ~np.isnan(runs["best"].to_numpy())
    owners = np.repeat(np.flatnonzero(chosen), CHECKPOINTS + 1)
    progress = np.tile(np.linspace(0, 1, CHECKPOINTS + 1), np.count_nonzero(chosen))
    heat = 0.001**progress - 0.001
    cost = runs["best"].to_numpy()[owners] * (1 + heat)
    columns = {name: runs[name].take(owners).combine_chunks() for name in TRACES.names[:3]}
    columns |= {"step": (progress * STEPS).round(), "temperature": heat, "cost": cost, "best": cost}
    return _table(TRACES, columns | {"acceptance_rate": heat / 3})


def _parameters(spec: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {"solver": "anneal", "schedule": "geometric", "t0": "auto"}
    for key, value in spec.items():
        parts = value if isinstance(value, dict) else {"kind": value}
        flat |= {key if name == "kind" else f"{key}.{name}": parts[name] for name in parts}
    return flat


def write_sweep(
    location: str | os.PathLike[str],
    costs: np.ndarray,
    *,
    specs: Sequence[dict[str, Any]] | None = None,
    instances: Sequence[str] | None = None,
    sense: str = "min",
    target: float | None = None,
    traced: int = 0,
    **per_run: np.ndarray,
) -> str:
    """Write `costs[setting, instance, restart]`, and any other columns that broadcast to it.

    Setting i has the id and the label "s{i}".
    """
    count, restarts = len(costs), costs.shape[2]
    specs = specs or [
        {"schedule": {"kind": "geometric", "alpha": (950 + i // 20) / 1000}, "t0": 1.0 + i % 20}
        for i in range(count)
    ]
    instances = instances or [f"i{i}" for i in range(costs.shape[1])]
    present = ~np.isnan(costs)
    setting, instance, restart = np.nonzero(present)
    failed = costs[present] == FAILED
    best = np.where(failed, np.nan, costs[present])
    aim = np.nan if target is None else target
    score = np.broadcast_to(per_run["score"], costs.shape)[present] if "score" in per_run else best
    gap = (score - aim) * (1 if sense == "min" else -1) / (abs(aim) or 1)
    schedules = [spec.get("schedule", "geometric") for spec in specs]
    steps = np.array([spec.get("steps", STEPS) for spec in specs])[setting]
    columns = {
        "instance": _text(instance, instances),
        "sense": _text(0 * instance, [sense]),
        **dict.fromkeys(("setting_id", "setting"), _text(setting, [f"s{i}" for i in range(count)])),
        "setting_spec": _text(setting, [json.dumps(spec) for spec in specs]),
        "schedule": _text(setting, [s if isinstance(s, str) else s["kind"] for s in schedules]),
        "t0_method": _text(0 * setting, ["fixed"]),
        "status": _text(failed.astype(int), ["ok", "error"]),
        "restart": restart,
        **dict.fromkeys(("budget", "steps", "steps_done"), steps),
        **dict.fromkeys(("best", "final", "score"), best),
        "parameters": _text(setting, [json.dumps(_parameters(spec)) for spec in specs]),
        "size": np.full(len(best), 10),
        "lanes": np.ones(len(best), int),
        "target": np.full(len(best), aim),
        "gap": gap,
        "hit_step": np.where(gap <= 0, steps // 2, np.nan),
        "seconds": steps * 1e-6,
    }
    columns |= {name: np.broadcast_to(one, costs.shape)[present] for name, one in per_run.items()}
    runs = _table(RUNS, columns | {"feasible": ~np.isnan(columns["score"])})

    folder = Folder(location)
    for number, start in enumerate(range(0, len(runs), MAX_RUNS)):
        segment = runs.slice(start, MAX_RUNS)
        folder.write_table(layout.segment_name("runs", number), segment)
        folder.write_table(layout.segment_name("traces", number), _traces(segment, traced))
    about = {"kind": "python", "sense": sense, "size": 10, "target": target, "hash": "0" * 16}
    manifest = {
        "format": layout.FORMAT_VERSION,
        "algorithm": 0,
        "spec": {"seed": 0, "restarts": restarts},
        "earlier_specs": [],
        "instances": dict.fromkeys(instances, about),
        "versions": {},
    }
    folder.write_json(layout.MANIFEST, manifest)
    counts = {"done": int((~failed).sum()), "failed": int(failed.sum()), "planned": costs.size}
    folder.write_json(layout.STATUS, {"state": "finished", "updated": 0.0} | counts)
    return folder.location


def write_scaling(
    location: str | os.PathLike[str],
    sizes: np.ndarray,
    hardness: Sequence[float],
    budgets: np.ndarray,
    instances: int = 10,
    seed: int = 0,
) -> str:
    """Write a sweep whose median time to solution at the best budget is proportional to `hardness`.

    Instances of a size scatter lognormally around it. The chance of a hit depends only on the
    budget over that, and is best used at a ratio of 1.
    """
    rng = np.random.default_rng(seed)
    own = np.repeat(hardness, instances) * rng.lognormal(0, 0.2, len(sizes) * instances)
    chance = 1 - np.exp(-np.minimum((ratio := budgets[:, None] / own) ** 2, np.sqrt(ratio)))
    missed = rng.random((*chance.shape, 100)) >= chance[..., None]
    specs = [{"steps": int(budget)} for budget in budgets]
    size = np.repeat(sizes, instances)[:, None]
    return write_sweep(location, missed * 1.0, specs=specs, target=0.0, size=size)
