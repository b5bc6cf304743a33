"""A sweep's rows as plain arrays, which is all that a comparison reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sweep.analysis.statistics import percentile_ranks

if TYPE_CHECKING:
    from sweep.results import Results

DEFAULT_BUDGET = 0
"""Stands for the default number of steps, which differs between instances."""

_PER_SETTING = ("setting_id", "setting", "setting_spec", "schedule", "t0_method")
_NUMBERS = ("best", "gap", "seconds", "steps", "steps_done", "t0", "t_final")
_OTHERS = ("instance", "sense", "restart", "status", "phase", "budget", "target", "hit_step")


@dataclass(frozen=True)
class Rows:
    """Restarts. `setting` and `instance` are positions in the lists of their `Sample`."""

    setting: np.ndarray
    instance: np.ndarray
    restart: np.ndarray
    values: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.setting)

    def take(self, chosen: np.ndarray) -> Rows:
        """Keep the rows that a mask or increasing positions choose."""
        if len(chosen) == len(self) and (chosen.dtype != bool or chosen.all()):
            return self
        values = {name: column[chosen] for name, column in self.values.items()}
        return Rows(self.setting[chosen], self.instance[chosen], self.restart[chosen], values)


@dataclass(frozen=True)
class Sample:
    """The restarts that succeeded and those that failed, with the names behind their codes.

    `signs` turns an instance's values into costs to minimise. `settings` has one entry per
    setting under each key; when a factor is compared, its levels take the place of settings.
    """

    rows: Rows
    failures: Rows
    instances: list[str]
    signs: np.ndarray
    targets: np.ndarray
    settings: dict[str, np.ndarray]
    planned_restarts: int
    tuned: bool
    confirming: bool

    def on(self, rows: np.ndarray, instance: int) -> Sample:
        """Narrow the sample to one instance, given the positions of its rows."""
        failures = self.failures.take(self.failures.instance == instance)
        return replace(self, rows=self.rows.take(rows), failures=failures)

    def with_ranks(self) -> Sample:
        """Add each run's percentile on its instance."""
        if "rank" in self.rows.values:
            return self
        values, instance = self.rows.values, self.rows.instance
        # Runs within the tolerance of the target are equally good, however many digits they add.
        on_target = (values["hit"] > 0) & (values["gap"] >= 0)
        costs = np.where(on_target, self.targets[instance], values["best"]) * self.signs[instance]
        values = values | {"rank": percentile_ranks(costs, instance)}
        return replace(self, rows=replace(self.rows, values=values))


def numbers(table: pa.Table, name: str) -> np.ndarray:
    """Return a column as floats, with NaN for null."""
    return np.asarray(table[name].to_numpy(), dtype=float)


def codes(table: pa.Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Return a text column that has no nulls as positions in a list of its values."""
    column = table[name].combine_chunks()
    return column.indices.to_numpy(), column.dictionary.to_pylist()


def _equals(table: pa.Table, name: str, text: str) -> np.ndarray:
    column = table[name].combine_chunks()
    values = column.dictionary.to_pylist()
    if text not in values:
        return np.zeros(len(column), dtype=bool)
    return column.indices.to_numpy(zero_copy_only=False) == values.index(text)


def _in_order(table: pa.Table, name: str, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number a column's values alphabetically, so that the order of rows changes no result.

    Returns the code of each row, and one kept row for each code.
    """
    position, values = codes(table, name)
    example = np.full(len(values), -1)
    example[position[kept]] = kept
    used = sorted(np.flatnonzero(example >= 0), key=values.__getitem__)
    renumbered = np.zeros(len(values), dtype=np.intp)
    renumbered[used] = np.arange(len(used))
    return renumbered[position], example[used]


def _at(table: pa.Table, name: str, rows: np.ndarray) -> np.ndarray:
    """Return a column's values at some rows as Python objects, with None for null."""
    column = table[name].combine_chunks()
    if pa.types.is_dictionary(column.type):
        values = np.array([*column.dictionary.to_pylist(), None], dtype=object)
        position = column.indices.to_numpy(zero_copy_only=False)[rows]
        return values[np.nan_to_num(position, nan=-1).astype(np.intp)]
    chosen = column.to_numpy(zero_copy_only=False)[rows].tolist()
    return np.array([None if value != value else value for value in chosen], dtype=object)


def read_sample(
    results: Results, per_run: Sequence[str] = (), per_setting: Sequence[str] = ()
) -> Sample:
    """Read a sweep once, with any further columns. Of a tuning, only its confirmation counts."""
    per_run, per_setting = (*_NUMBERS, *per_run), (*_PER_SETTING, *per_setting)
    table = results.read(list(dict.fromkeys((*per_run, *per_setting, *_OTHERS))))
    confirming = _equals(table, "phase", "confirm")
    fair = confirming if confirming.any() else np.ones(len(table), dtype=bool)
    setting, setting_rows = _in_order(table, "setting_id", np.flatnonzero(fair))
    instance, instance_rows = _in_order(table, "instance", np.flatnonzero(fair))

    values = {name: numbers(table, name) for name in per_run}
    hit_step, steps_done = numbers(table, "hit_step"), values["steps_done"]
    values["hit"] = (~np.isnan(hit_step)).astype(float)
    values["moves"] = np.fmin(hit_step, steps_done)
    values["time"] = values["seconds"] * values["moves"] / np.maximum(steps_done, 1)
    rows = Rows(setting, instance, table["restart"].to_numpy(), values)
    succeeded = _equals(table, "status", "ok") & np.isfinite(values["best"])

    settings = {name: _at(table, name, setting_rows) for name in per_setting}
    budgets = np.nan_to_num(numbers(table, "budget")[setting_rows], nan=DEFAULT_BUDGET)
    tuned = "tuning" in results.manifest
    return Sample(
        rows=rows.take(fair & succeeded),
        failures=replace(rows, values={}).take(fair & ~succeeded),
        instances=_at(table, "instance", instance_rows).tolist(),
        signs=np.where(_at(table, "sense", instance_rows) == "max", -1.0, 1.0),
        targets=numbers(table, "target")[instance_rows],
        settings=settings | {"budget": budgets.astype(np.int64)},
        planned_restarts=0 if tuned else results.manifest["spec"].get("restarts", 0),
        tuned=tuned,
        confirming=bool(confirming.any()),
    )
