"""Compare the levels of one factor, such as the schedule, in place of single settings."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from solvers.errors import InputError, unknown
from sweep.analysis.sample import Rows, Sample

ALL_BUDGETS = -1
"""The one group that holds every level when the budget itself is the factor."""

NOT_SET = "default"

FROM_COLUMNS = (
    "schedule",
    "t0_method",
    "t_final_method",
    "move",
    "move_scale",
    "acceptance",
    "cycles",
    "t0_acceptance",
    "t0_factor",
    "t_final_factor",
)
"""Factors whose column also names the default. The rest is read from what the user wrote,
because a derived alpha or an estimated T0 is an outcome, not a choice."""

_PLAIN_KEYS = (
    "t0",
    "t_final",
    "steps",
    "cool_every",
    "alpha",
    "beta",
    "patience",
    "max_seconds",
    "stop_at_target",
)
_ALIASES = {"budget": "steps", "schedule_alpha": "alpha", "schedule_beta": "beta"}


def factor_named(name: str) -> str:
    """Accept ``t0.acceptance`` as well as the column's name, ``t0_acceptance``."""
    if name == "instance":
        raise InputError("an instance is no factor: to rank on one, give --instance NAME.")
    name = name.replace(".", "_")
    return _ALIASES.get(name, name)


def written(value: Any) -> str:
    """Write a value of a spec briefly, as in ``geometric(alpha=0.9)``."""
    if not isinstance(value, dict):
        return str(value).removesuffix(".0")
    parameters = ", ".join(f"{key}={written(item)}" for key, item in value.items() if key != "kind")
    return f"{value.get('kind', '')}({parameters})" if parameters else value.get("kind", NOT_SET)


def _flat(spec: dict[str, Any]) -> dict[str, Any]:
    flat = dict(spec)
    for key, value in spec.items():
        if isinstance(value, dict):
            flat |= {factor_named(f"{key}_{name}"): value[name] for name in value if name != "kind"}
    return flat


def _own_keys(factor: str, keys: set[str]) -> set[str]:
    """Return the keys of a setting that change along with a factor."""
    if factor in ("alpha", "beta") or factor.startswith("schedule"):
        return {"schedule", "t_final"}  # Only some schedules have a t_final.
    if factor in keys or factor == "move_scale":
        return {factor}
    return {key for key in keys if factor.startswith(f"{key}_")}


def _levels(sample: Sample, specs: list[dict[str, Any]], factor: str) -> list[str]:
    if factor in FROM_COLUMNS:
        return [written(value or "none") for value in sample.settings[factor]]
    if factor == "steps":
        return [written(budget or NOT_SET) for budget in sample.settings["budget"].tolist()]
    flats = [_flat(spec) for spec in specs]
    known = dict.fromkeys([*FROM_COLUMNS, *_PLAIN_KEYS, *(key for flat in flats for key in flat)])
    if factor not in known:
        raise InputError(unknown("factor", factor, known))
    return [written(flat.get(factor, NOT_SET)) for flat in flats]


def _weights(group: np.ndarray, level: np.ndarray, context: np.ndarray) -> tuple[np.ndarray, bool]:
    """Weigh settings so that every level meets the same mix of the other factors.

    Returns the weights, and whether that was possible within every budget.
    """
    weights = np.ones(len(level))
    balanced = True
    for budget in np.unique(group):
        inside = np.flatnonzero(group == budget)
        contexts = context.max() + 1
        cells, cell, size = np.unique(
            level[inside] * contexts + context[inside], return_inverse=True, return_counts=True
        )
        levels_met = np.bincount(cells % contexts)[context[inside]]
        shared = levels_met == len(np.unique(level[inside]))
        if shared.any():
            weights[inside] = shared / size[cell]
        else:
            balanced = False
    return weights, balanced


def _averaged(rows: Rows, entry: np.ndarray, weights: np.ndarray, instances: int) -> Rows:
    """Average the settings of each level, restart by restart."""
    rows = rows.take(weights[rows.setting] > 0)
    restarts = int(rows.restart.max(initial=0)) + 1
    keys = (entry[rows.setting] * instances + rows.instance) * restarts + rows.restart
    merged, position = np.unique(keys, return_inverse=True)
    weight = weights[rows.setting]
    total = np.bincount(position, weight)
    values = {
        name: np.bincount(position, column * weight) / total
        for name, column in rows.values.items()
        if name not in ("t0", "t_final")
    }
    cell, restart = np.divmod(merged, restarts)
    return Rows(cell // instances, cell % instances, restart, values)


def by_factor(sample: Sample, factor: str) -> tuple[Sample, list[str]]:
    """Turn each level of a factor into one entry, and say what a reader should know about that.

    A level scores the average of its settings. Scoring it by its best setting would favour the
    level that has the most, since the best of many equals looks better than the best of few.
    """
    specs = [json.loads(text) for text in sample.settings["setting_spec"]]
    names, level = np.unique(_levels(sample, specs, factor), return_inverse=True)
    own = _own_keys(factor, {key for spec in specs for key in spec})
    others = [sorted((k, str(v)) for k, v in spec.items() if k not in own) for spec in specs]
    context = np.unique([str(other) for other in others], return_inverse=True)[1]
    budget = np.full(len(specs), ALL_BUDGETS) if factor == "steps" else sample.settings["budget"]
    weights, balanced = _weights(budget, level, context)

    pairs, entry = np.unique(np.column_stack([budget, level]), axis=0, return_inverse=True)
    labels = names[pairs[:, 1]].astype(object)
    failures = sample.failures
    levels = replace(
        sample,
        rows=_averaged(sample.rows, entry, weights, len(sample.instances)),
        failures=replace(failures, setting=entry[failures.setting]),
        settings={
            "setting_id": labels,
            "setting": labels,
            "budget": pairs[:, 0],
            "settings": np.bincount(entry, weights > 0).astype(int),
        },
    )
    notes = ["Each level scores the average of its settings; its best setting may do far better."]
    if not balanced:
        notes.append(
            f"The levels of {factor} were not run with the same other factors, "
            "so a difference may be due to those."
        )
    elif left_out := np.count_nonzero(weights == 0):
        notes.append(f"Settings left out, as other levels have no counterpart: {left_out:,}.")
    return levels, notes
