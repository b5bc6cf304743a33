"""The keys of a sweep's settings as factors, whose levels can be ranked and drawn."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from solvers.errors import InputError, unknown
from sweep.analysis.ranking import Ranking
from sweep.analysis.sample import BUDGET_COLUMNS, Rows, Sample
from sweep.analysis.statistics import divide, partition

NOT_SET = "default"
_ANNEAL = "anneal"

# Format 1's columns stay names of factors, also where no setting has a value for them.
_COLUMNS = (
    *("t0_method", "t_final_method", "t0_acceptance", "t0_factor", "t_final_factor", "t_final"),
    *("alpha", "beta", "patience", "max_seconds", "stop_at_target", "cool_every", "move_scale"),
)
_NONE_IF_UNSET = ("t_final_method", "t0_acceptance", "t0_factor", "t_final_factor")
_METHODS = {"t0_method": "t0", "t_final_method": "t_final"}

Parameters = dict[str, Any]


def written(value: Any) -> str:
    """Write a value of a spec briefly, as in ``geometric(alpha=0.9)``."""
    if not isinstance(value, dict):
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    parameters = ", ".join(f"{key}={written(item)}" for key, item in value.items() if key != "kind")
    return f"{value.get('kind', '')}({parameters})" if parameters else value.get("kind", NOT_SET)


def _varies(key: str, everyone: Iterable[Parameters]) -> bool:
    return len({str(one[key]) for one in everyone if key in one}) > 1


def _key_named(name: str, everyone: list[Parameters]) -> str:
    """Find a key by its full name, with dots or underscores, or by its last part."""
    keys = sorted({key for one in everyone for key in one})
    name = _METHODS.get(name, name)
    whole = [key for key in keys if key.replace(".", "_") == name.replace(".", "_")]
    found = whole or [key for key in keys if key.endswith(f".{name}")]
    if len(found) > 1:
        found = [key for key in found if _varies(key, everyone)] or found
    if len(found) > 1:
        raise InputError(f"factor {name!r} may mean {' or '.join(found)}: give the whole name.")
    if not found and name.replace(".", "_").removeprefix("schedule_") not in _COLUMNS:
        raise InputError(
            unknown("factor", name, dict.fromkeys([*keys, *BUDGET_COLUMNS, *_METHODS]))
        )
    return found[0] if found else name


def is_budget(name: str) -> bool:
    return name == "budget" or name in BUDGET_COLUMNS


def _level(name: str, key: str, parameters: Parameters, spec: Parameters) -> str:
    value = parameters.get(key)
    if value is None:
        solver = parameters.get("solver", _ANNEAL)
        if solver != _ANNEAL or key.startswith("solver."):  # it has no such key, nor its default
            return f"none ({solver})"
        return "none" if name.replace(".", "_") in _NONE_IF_UNSET else NOT_SET
    if name in _METHODS:
        return value if isinstance(value, str) else "fixed"
    if key in _METHODS.values() and isinstance(spec.get(key), dict) and "kind" in spec[key]:
        return written(spec[key])
    return written(value)


def _contexts(
    key: str, levels: list[str], everyone: list[Parameters], given: set[str]
) -> list[str]:
    """Describe for each its other choices: those that the spec makes and every level has."""
    having: dict[str, set[str]] = {}
    for level, parameters in zip(levels, everyone, strict=True):
        for other in parameters:
            having.setdefault(other.partition(".")[0], set()).add(level)
    roots = {root for root in given if len(having.get(root, ())) == len(set(levels))}
    root = key.partition(".")[0]
    # Beside one parameter of a schedule, its others count; the schedule itself does not.
    siblings = {other for one in everyone for other in one if other.startswith(f"{root}.")} - {key}
    kept = {other for other in siblings if root != key and all(other in one for one in everyone)}
    roots -= {root, *BUDGET_COLUMNS}
    return [
        str(
            sorted((k, str(v)) for k, v in one.items() if k in kept or k.partition(".")[0] in roots)
        )
        for one in everyone
    ]


def _weights(
    contest: np.ndarray, level: np.ndarray, context: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Weigh settings so that every level meets the same mix of the other factors.

    Returns the weights, and whether that was possible on every instance and within every budget.
    """
    weights = np.ones(len(level))
    balanced, contexts = True, context.max() + 1
    for inside in partition(contest):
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


def _averaged(rows: Rows, weight: np.ndarray, instances: int) -> Rows:
    """Average the rows that have the same setting, instance and restart."""
    restarts = int(rows.restart.max(initial=0)) + 1
    keys = (rows.setting * instances + rows.instance) * restarts + rows.restart
    merged, position = np.unique(keys, return_inverse=True)
    values = {
        name: divide(
            np.bincount(position, np.nan_to_num(column * weight)),
            np.bincount(position, ~np.isnan(column) * weight),
        )
        for name, column in rows.values.items()
        if name not in ("t0", "t_final", "parameters")
    }
    values["failures"] = np.bincount(position, rows.values["failed"])
    cell, restart = np.divmod(merged, restarts)
    return Rows(cell // instances, cell % instances, restart, values)


class Levels(NamedTuple):
    """A sample whose settings are a factor's levels, and how fair that is to them."""

    sample: Sample
    balanced: bool
    left_out: int


def by_factor(sample: Sample, name: str, budgets: list[str]) -> Levels:
    """Turn each level of a factor into one entry. `budgets` names each setting's budget.

    A level scores the average of its settings. Scoring it by its best setting would favour the
    level that has the most, since the best of many equals looks better than the best of few.
    A setting may have another level on each instance, as a default move does.
    """
    runs, count = sample.runs, len(sample.instances)
    _, first, cell = np.unique(runs.setting * count + runs.instance, True, True)
    setting, instance = runs.setting[first], runs.instance[first]
    pairs = setting * len(sample.parameters) + runs.values["parameters"][first]
    pairs, variant = np.unique(pairs, return_inverse=True)
    owners, texts = np.divmod(pairs, len(sample.parameters))
    everyone = [json.loads(sample.parameters[text]) for text in texts]
    specs = [json.loads(text) for text in sample.settings["setting_spec"][owners]]
    if is_budget(name):
        key, levels = name, [budgets[owner] for owner in owners]
    else:
        key = _key_named(name, everyone)
        levels = [_level(name, key, *both) for both in zip(everyone, specs, strict=True)]
    names, level = np.unique(levels, return_inverse=True)
    contexts = _contexts(key, levels, everyone, {root for spec in specs for root in spec})
    context = np.unique(contexts, return_inverse=True)[1]
    budget = sample.settings["budget"][setting]
    weights, balanced = _weights(budget * count + instance, level[variant], context[variant])

    entries, entry = np.unique(budget * len(names) + level[variant], return_inverse=True)
    labels = names[entries % len(names)].astype(object)
    members = np.unique((entry * len(budgets) + setting)[weights > 0]) // len(budgets)
    kept = weights[cell] > 0
    rows = replace(runs, setting=entry[cell]).take(kept)
    settings = {
        "setting_id": labels,
        "setting": labels,
        "budget": entries // len(names),
        "settings": np.bincount(members, minlength=len(entries)),
    }
    merged = replace(sample, runs=_averaged(rows, weights[cell][kept], count), settings=settings)
    return Levels(merged, balanced, len(np.setdiff1d(setting, setting[weights > 0])))


def varying(sample: Sample, ranking: Ranking) -> dict[str, list[str]]:
    """Return for each key that varies the level of each row of a ranking, on its first instance."""
    runs = sample.runs
    if "parameters" not in runs.values:
        return {}
    here = np.flatnonzero(runs.instance == ranking.instances[0])
    text = np.zeros(len(sample.settings["budget"]), dtype=int)
    text[runs.setting[here]] = runs.values["parameters"][here]
    everyone = [json.loads(sample.parameters[one]) for one in text[ranking.columns["code"]]]
    return {
        key: [written(one.get(key, NOT_SET)) for one in everyone]
        for key in dict.fromkeys(key for one in everyone for key in one)
        if _varies(key, everyone) or _is_optional(key, everyone)
    }


def _is_optional(key: str, everyone: list[Parameters]) -> bool:
    """Say whether settings that are alike in all else have a key and lack it."""
    if all(key in one for one in everyone):
        return False
    seen = {(json.dumps(one | {key: None}, sort_keys=True), key in one) for one in everyone}
    return len({rest for rest, _ in seen}) < len(seen)
