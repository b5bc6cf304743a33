"""Builds the rows of a results folder from what a solver returns."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from solvers.engine.records import STOP_REASONS
from solvers.engine.rng import restart_seeds
from solvers.problems.base import Problem
from solvers.resolved import Resolved
from solvers.restarts import Runs
from sweep.execution.work import Cell
from sweep.experiment.plan import identify
from sweep.store.restart_set import KEYS
from sweep.store.schema import FLAG, REAL, RUNS, SOLUTIONS, TEXT, TRACES, WHOLE, column_of

_LONGEST_ERROR = 8000


def spread(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """For each restart of these cells: the index of its cell, and its number."""
    which = np.repeat(np.arange(len(cells)), [len(cell.restarts) for cell in cells])
    return which, np.concatenate([np.arange(c.restarts.start, c.restarts.stop) for c in cells])


def result_tables(
    problem: Problem,
    cells: Sequence[Cell],
    settings: Sequence[Resolved | None],
    seed: int,
    runs: Runs,
    solutions: dict[int, tuple[str, bytes]],
) -> dict[str, pa.Table]:
    """The tables by part. A restart with a fault becomes a failed row without a trace."""
    which, restarts = spread(cells)
    faulty = np.zeros(len(which), bool)
    faulty[list(runs.faults)] = True
    results = runs.columns | {"feasible": ~np.isnan(runs.columns["score"])}
    columns = {"status": _coded(faulty, ["ok", "error"])}
    if "stop" in results:
        columns["stop_reason"] = _coded(results.pop("stop") - 1, list(STOP_REASONS[1:]), faulty)
    for name, values in results.items():
        columns[name] = _array(
            values, faulty | (values < 0 if name == "hit_step" else np.isnan(values))
        )
    if cells[0].setting.duration and "steps_done" in columns:
        columns["steps"] = columns["steps_done"]
    if runs.faults:
        columns["error"] = pa.array([runs.faults.get(i) for i in range(len(which))], TEXT)
    facts = [_facts(problem, c) | _numbers(s) for c, s in zip(cells, settings, strict=True)]
    tables = {"runs": _table(facts, which, restarts, seed, columns)}

    def keys_of(owners: Any) -> dict[str, pa.Array]:
        return {name: tables["runs"][name].chunk(0).take(_array(owners)) for name in KEYS}

    if runs.traces:
        kept = ~faulty[runs.traces["index"]]
        points = {name: values[kept] for name, values in runs.traces.items()}
        traces = keys_of(points.pop("index"))
        traces |= {name: _array(values, np.isnan(values)) for name, values in points.items()}
        tables["traces"] = pa.table(traces, TRACES)
    if solutions:
        encodings, contents = zip(*solutions.values(), strict=True)
        stored = {"encoding": _texts(encodings, np.arange(len(encodings))), "solution": contents}
        tables["solutions"] = pa.table(keys_of(np.array(list(solutions))) | stored, SOLUTIONS)
    return tables


def failed_rows(
    problem: Problem, cells: Sequence[Cell], seed: int, status: str, error: str
) -> pa.Table:
    outcome = {"status": status, "error": error[-_LONGEST_ERROR:].encode(errors="replace").decode()}
    facts = [_facts(problem, cell) | outcome for cell in cells]
    return _table(facts, *spread(cells), seed, {})


def _facts(problem: Problem, cell: Cell) -> dict[str, Any]:
    """What is known about a cell's rows before anything runs."""
    setting = cell.setting
    identity, parameters = identify(setting), setting.parameters(problem)
    facts = {
        column: value
        for name, value in parameters.items()
        if (column := column_of(name)) and _fits(value, RUNS.field(column).type)
    }
    facts |= {
        f"{key}_method": getattr(setting, key).kind
        for key in ("t0", "t_final")
        if setting.uses(key)
    }
    counts_levels = setting.uses("cool_every") and (setting.cool_every or not setting.duration)
    return facts | {
        "instance": cell.instance,
        "sense": problem.sense,
        "size": problem.size,
        "target": problem.target,
        "setting_id": identity.id,
        "setting": setting.label(),
        "setting_spec": identity.spec,
        "parameters": json.dumps(parameters, sort_keys=True),
        "cool_every": setting.cool_every_on(problem) if counts_levels else None,
        "steps": setting.steps_on(problem),
        "trial": cell.trial,
        "phase": cell.phase,
    }


def _fits(value: Any, kind: pa.DataType) -> bool:
    """A parameter of the user's may have a column's name, and another type."""
    return type(value) in {TEXT: (str,), FLAG: (bool,), WHOLE: (int,), REAL: (int, float)}[kind]


def _numbers(resolved: Resolved | None) -> dict[str, Any]:
    if resolved is None:
        return {}
    derived = resolved.setting.schedule.derived(resolved.ramp)
    numbers = {column_of(f"schedule.{name}") or "": value for name, value in derived.items()}
    return numbers | {"t0": resolved.cooling.t0, "pilot_steps": resolved.pilot_steps}


def _table(
    facts: list[dict[str, Any]],
    which: np.ndarray,
    restarts: np.ndarray,
    seed: int,
    columns: dict[str, pa.Array],
) -> pa.Table:
    columns = columns | {"restart": _array(restarts), "seed": _array(restart_seeds(seed, restarts))}
    for field in RUNS:
        if field.name in columns:
            continue
        values = [cell.get(field.name) for cell in facts]
        if field.type == TEXT:
            columns[field.name] = _texts(values, which)
        else:
            absent = np.array([value is None for value in values])
            numbers = np.array([value or 0 for value in values], field.type.to_pandas_dtype())
            columns[field.name] = _array(numbers[which], absent[which])
    return pa.table(columns, RUNS)


def _texts(values: Sequence[str | None], which: np.ndarray) -> pa.Array:
    texts = {text: code for code, text in enumerate(dict.fromkeys(filter(None, values)))}
    numbers = np.array([texts.get(value or "", -1) for value in values])[which]
    return _coded(np.maximum(numbers, 0), list(texts), numbers < 0)


def _array(values: np.ndarray, absent: np.ndarray | None = None) -> pa.Array:
    return pa.array(values, mask=absent if absent is not None and absent.any() else None)


def _coded(codes: np.ndarray, texts: list[Any], absent: np.ndarray | None = None) -> pa.Array:
    indices = _array(codes.astype(np.int32), absent)
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()), safe=False)
