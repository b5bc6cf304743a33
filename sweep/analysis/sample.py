"""A sweep's rows as plain arrays, which is all that a comparison reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from sweep.analysis.columns import alphabetical, codes, equals, numbers, texts_at
from sweep.analysis.outcomes import OUTCOME_COLUMNS, outcomes
from sweep.analysis.statistics import divide
from sweep.analysis.timing import priced, shared_timings

if TYPE_CHECKING:
    from sweep.results import Results

BUDGET_COLUMNS = {"steps": "budget", "sweeps": "sweeps", "duration": "duration"}
"""The keys that give a budget, and the column that holds each as it was asked for."""

_PER_SETTING = ("setting_id", "setting", "setting_spec")
_NUMBERS = ("seconds", "steps", "t0", "t_final")
_OTHERS = ("restart", "target", "phase", "size", "parameters")


class RunLength(NamedTuple):
    """A budget as it was asked for. The unit is a key of `BUDGET_COLUMNS`, "default" or "any"."""

    unit: str
    amount: float = 0.0

    def __str__(self) -> str:
        amount = f"{self.amount:.15g}"
        forms = {"steps": amount, "sweeps": f"{amount}-sweeps", "duration": f"{amount}s"}
        return forms.get(self.unit, self.unit)


DEFAULT_BUDGET, ANY_BUDGET = RunLength("default"), RunLength("any")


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
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        values = {name: column[chosen] for name, column in self.values.items()}
        return Rows(self.setting[chosen], self.instance[chosen], self.restart[chosen], values)


@dataclass(frozen=True)
class Sample:
    """Every restart, with the names behind its codes.

    `signs` turns an instance's values into costs to minimise. `settings` has one entry per
    setting under each key; when a factor is compared, its levels take the place of settings.
    A setting's "budget" indexes `budgets`, and a row's "parameters" indexes `parameters`.
    """

    runs: Rows
    instances: list[str]
    signs: np.ndarray
    sizes: np.ndarray
    targets: np.ndarray
    void_targets: dict[str, float]
    """Targets that the starts already beat, by instance. They are NaN in `targets`."""
    settings: dict[str, np.ndarray]
    budgets: list[RunLength]
    parameters: list[str]
    planned_restarts: int
    tuned: bool
    confirming: bool

    @cached_property
    def rows(self) -> Rows:
        """The restarts that ran to their end, feasible or not; of a level, under any setting."""
        return self.runs.take(self.runs.values["failed"] < 1)

    @cached_property
    def failures(self) -> Rows:
        return self.runs.take(self.runs.values["failed"] > 0)

    @cached_property
    def present(self) -> np.ndarray:
        """The instances that have results."""
        return np.flatnonzero(np.bincount(self.rows.instance))

    @cached_property
    def is_scored(self) -> bool:
        """Whether results are something else than the cost that was annealed."""
        return bool((self.rows.values["score"] != self.rows.values["best"]).any())

    def only(self, chosen: np.ndarray) -> Sample:
        return replace(self, runs=self.runs.take(chosen))

    def across_budgets(self) -> Sample:
        """Let all settings compete, whatever their budgets."""
        settings = self.settings | {"budget": np.zeros_like(self.settings["budget"])}
        return replace(self, settings=settings, budgets=[ANY_BUDGET])


def _budgets(table: pa.Table, rows: np.ndarray) -> tuple[np.ndarray, list[RunLength]]:
    """Return the code of each of these rows' budgets, and the budgets from small to large."""
    asked = np.nan_to_num([numbers(table, name)[rows] for name in BUDGET_COLUMNS.values()])
    unit = np.where(asked.any(axis=0), asked.argmax(axis=0) + 1, 0)
    pairs, code = np.unique(unit + 1j * asked.max(axis=0), return_inverse=True)
    units = [DEFAULT_BUDGET.unit, *BUDGET_COLUMNS]
    return code, [RunLength(units[int(pair.real)], float(pair.imag)) for pair in pairs]


def _beaten_by_starts(runs: Rows, instances: int) -> np.ndarray:
    """Say for each instance whether most anneals had hit its target before their first move."""
    moves = runs.values["moves"]
    at_once = np.bincount(runs.instance, (moves == 0) & (runs.values["hit"] > 0), instances)
    return 2 * at_once > np.bincount(runs.instance, ~np.isnan(moves), instances)


def _with_times(runs: Rows, budget: np.ndarray, parameters: list[str]) -> Rows:
    """Add the `time` up to a hit, and make the `seconds` of lanes their own."""
    values = runs.values
    budget = budget[runs.setting]
    seconds, is_priced = priced(values, runs.setting, runs.instance, budget, parameters)
    used = divide(values["moves"], values["steps_done"], 1.0)
    # An outside solver does not say when it hit, so beside one every run counts in full.
    outside = np.isnan(values["steps_done"]) & (values["failed"] == 0)
    if outside.any():
        used[np.isin(runs.instance, runs.instance[outside], kind="table")] = 1.0
    times = {"seconds": seconds, "time": seconds * used, "priced": is_priced}
    return replace(runs, values=values | times)


def read_sample(results: Results, per_run: Sequence[str] = ()) -> Sample:
    """Read a sweep once, with any further numbers. Of a tuning, only its confirmation counts."""
    per_run = (*_NUMBERS, *per_run)
    names = (*OUTCOME_COLUMNS, *per_run, *_PER_SETTING, *_OTHERS, *BUDGET_COLUMNS.values())
    table = results.read(list(dict.fromkeys(names)))
    confirming = equals(table, "phase", "confirm")
    fair = confirming if confirming.any() else np.ones(len(table), dtype=bool)
    setting, setting_rows = alphabetical(table, "setting_id", np.flatnonzero(fair))
    instance, instance_rows = alphabetical(table, "instance", np.flatnonzero(fair))
    instances = texts_at(table, "instance", instance_rows).tolist()

    values = {name: numbers(table, name) for name in per_run}
    described = results.manifest["instances"].items()
    values |= outcomes(table, {name: one.get("hit_score") for name, one in described})
    values["stopped"] = equals(table, "stop_reason", "target")
    if np.isnan(values["lanes"]).any():
        counted = shared_timings(values["seconds"], instance)
        values["lanes"] = np.where(np.isnan(values["lanes"]), counted, values["lanes"])
    values["parameters"], parameters = codes(table, "parameters")
    budget, budgets = _budgets(table, setting_rows)
    runs = Rows(setting, instance, table["restart"].to_numpy(), values).take(fair)

    targets = numbers(table, "target")[instance_rows]
    void = _beaten_by_starts(runs, len(instances))
    if void.any():
        values, blind = runs.values, void[runs.instance]
        values["gap"][blind], values["hit"][blind] = np.nan, 0.0
        values["moves"][blind] = values["steps_done"][blind]
    tuned = "tuning" in results.manifest
    return Sample(
        runs=_with_times(runs, budget, parameters),
        instances=instances,
        signs=np.where(texts_at(table, "sense", instance_rows) == "max", -1.0, 1.0),
        sizes=numbers(table, "size")[instance_rows],
        targets=np.where(void, np.nan, targets),
        void_targets={instances[code]: targets[code] for code in np.flatnonzero(void)},
        settings={name: texts_at(table, name, setting_rows) for name in _PER_SETTING}
        | {"budget": budget},
        budgets=budgets,
        parameters=parameters,
        planned_restarts=0 if tuned else results.manifest["spec"].get("restarts", 0),
        tuned=tuned,
        confirming=bool(confirming.any()),
    )
