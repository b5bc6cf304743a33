"""Builds the rows of `runs/` and `traces/` from what the annealer returns."""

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
from sweep.store.schema import PREFIXES, RUNS, TEXT, TRACES, parameter_values

_LONGEST_ERROR = 8000


def spread(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """For each restart of these cells: the index of its cell, and its number."""
    which = np.repeat(np.arange(len(cells)), [len(cell.restarts) for cell in cells])
    return which, np.concatenate([np.arange(c.restarts.start, c.restarts.stop) for c in cells])


def result_rows(
    problem: Problem, cells: Sequence[Cell], settings: Sequence[Resolved], seed: int, runs: Runs
) -> tuple[pa.Table, pa.Table]:
    """The runs and traces tables. A restart with a fault becomes a failed row without a trace."""
    which, restarts = spread(cells)
    faulty = np.zeros(len(which), bool)
    faulty[list(runs.faults)] = True
    results = dict(runs.columns)
    missing = {"hit_step": results["hit_step"] < 0, "gap": np.isnan(results["gap"])}
    columns = {
        "status": _coded(faulty, ["ok", "error"]),
        "stop_reason": _coded(results.pop("stop") - 1, list(STOP_REASONS[1:]), faulty),
        **{
            name: _array(values, faulty | missing.get(name, False))
            for name, values in results.items()
        },
    }
    if runs.faults:
        columns["error"] = pa.array([runs.faults.get(i) for i in range(len(which))], TEXT)
    facts = [_facts(problem, c) | _numbers(s) for c, s in zip(cells, settings, strict=True)]
    table = _table(facts, which, restarts, seed, columns)

    kept = ~faulty[runs.traces["index"]]
    points = {name: values[kept] for name, values in runs.traces.items()}
    owners = _array(points.pop("index"))
    traces = {name: table[name].chunk(0).take(owners) for name in TRACES.names[:3]}
    traces |= {name: _array(values, np.isnan(values)) for name, values in points.items()}
    return table, pa.table(traces, TRACES)


def failed_rows(
    problem: Problem, cells: Sequence[Cell], seed: int, status: str, error: str
) -> tuple[pa.Table, pa.Table]:
    outcome = {"status": status, "error": error[-_LONGEST_ERROR:].encode(errors="replace").decode()}
    facts = [_facts(problem, cell) | outcome for cell in cells]
    return _table(facts, *spread(cells), seed, {}), TRACES.empty_table()


def _facts(problem: Problem, cell: Cell) -> dict[str, Any]:
    """What is known about a cell's rows before anything runs."""
    setting = cell.setting
    identity = identify(setting)
    move, move_scale = setting.move_on(problem)
    uses_t_final = setting.schedule.uses_t_final
    facts = {
        "instance": cell.instance,
        "sense": problem.sense,
        "setting_id": identity.id,
        "setting": setting.label(),
        "setting_spec": identity.spec,
        "schedule": setting.schedule.kind,
        "t0_method": setting.t0.kind,
        "t_final_method": setting.t_final.kind if uses_t_final else None,
        "cool_every": setting.cool_every_on(problem),
        "move": move,
        "move_scale": move_scale,
        "acceptance": setting.acceptance.kind,
        "budget": setting.steps,
        "steps": setting.steps_on(problem),
        "target": problem.target,
        "trial": cell.trial,
        "phase": cell.phase,
    }
    for key in ("cycles", "stop_at_target", "patience", "max_seconds"):
        facts[key] = getattr(setting, key)
    for key in PREFIXES:
        if key != "t_final" or uses_t_final:
            facts |= parameter_values(key, getattr(setting, key))
    return facts


def _numbers(resolved: Resolved) -> dict[str, Any]:
    rate_name = resolved.setting.schedule.rate_name
    rate = {rate_name: resolved.cooling.rate} if rate_name else {}
    return {"t0": resolved.cooling.t0, "pilot_steps": resolved.pilot_steps, **rate}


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
        absent = np.array([value is None for value in values])
        if field.type == TEXT:
            texts = {text: code for code, text in enumerate(dict.fromkeys(filter(None, values)))}
            numbers = np.array([texts.get(value, 0) for value in values])
            columns[field.name] = _coded(numbers[which], list(texts), absent[which])
        else:
            numbers = np.array([value or 0 for value in values], field.type.to_pandas_dtype())
            columns[field.name] = _array(numbers[which], absent[which])
    return pa.table(columns, RUNS)


def _array(values: np.ndarray, absent: np.ndarray | None = None) -> pa.Array:
    return pa.array(values, mask=absent if absent is not None and absent.any() else None)


def _coded(codes: np.ndarray, texts: list[Any], absent: np.ndarray | None = None) -> pa.Array:
    indices = _array(codes.astype(np.int32), absent)
    return pa.DictionaryArray.from_arrays(indices, pa.array(texts, pa.string()), safe=False)
