"""`scaling`, and the object that it returns."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from solvers.errors import InputError
from sweep.analysis import solution_times
from sweep.analysis.metrics import METRICS, Metric, check_targets, checked_metric, metric_named
from sweep.analysis.sample import BUDGET_COLUMNS, Sample
from sweep.analysis.solution_times import Row
from sweep.analysis.statistics import partition
from sweep.results import Results
from sweep.verdict import scaling_tables
from sweep.verdict.comparison import Comparison, compare
from sweep.verdict.formats import Tabulated, to_csv
from sweep.verdict.text_table import TextTable
from sweep.verdict.wording import without_budget

if TYPE_CHECKING:
    import pandas as pd

_NAMES = ("setting", "setting_id", "size", "budget", "unit")
_TIMES = ("tts", "ci_low", "ci_high")
_COLUMNS = {
    "budgets": (*_NAMES, "instance", "runs", "hits", *_TIMES),
    "instances": (*_NAMES, "instance", "runs", "hits", *_TIMES, "edge"),
    "curves": (*_NAMES, "instances", "unsolved", *_TIMES),
    "sizes": (*_NAMES, "instances", "unsolved", *_TIMES, "edge"),
    "fits": (
        *("setting", "unit", "model", "exponent", "ci_low", "ci_high"),
        *("prefactor", "residual", "sizes"),
    ),
}


@dataclass(frozen=True, repr=False)
class Scaling(Tabulated):
    """What it takes to hit the target with 99% certainty: `tts`, in CPU seconds or in moves.

    `setting` is a label without its budget. What was not solved has an infinite `tts`.
    """

    metric: Metric
    rows: dict[str, list[Row]]
    is_priced: bool
    unfinished: int
    kinds: list[str]
    """Of the instances. Only those of one kind have a law of growth."""

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows[name], columns=list(_COLUMNS[name]))

    @cached_property
    def budgets(self) -> pd.DataFrame:
        """One row per setting, instance and budget."""
        return self._frame("budgets")

    @cached_property
    def instances(self) -> pd.DataFrame:
        """The best budget for each setting and instance, and at which `edge` of the grid it is."""
        return self._frame("instances")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The median over the instances, for each setting, size and budget."""
        return self._frame("curves")

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """The best budget of each of the `curves`."""
        return self._frame("sizes")

    @cached_property
    def fits(self) -> pd.DataFrame:
        """For each setting, prefactor·size^exponent and prefactor·exp(exponent·size)."""
        return self._frame("fits")

    @cached_property
    def notes(self) -> list[str]:
        return scaling_tables.notes(self)

    @cached_property
    def sentence(self) -> str:
        return scaling_tables.sentence(self)

    def records(self, name: str) -> list[Row]:
        """Return one table's rows as plain values, with None for what is infinite."""
        return [{key: _plain(row[key]) for key in _COLUMNS[name]} for row in self.rows[name]]

    def to_json(self) -> str:
        content = {"metric": self.metric.name, "sentence": self.sentence, "notes": self.notes}
        return json.dumps(content | {name: self.records(name) for name in _COLUMNS})

    def to_csv(self) -> str:
        """Return `budgets`, from which the other tables follow."""
        return to_csv(self.records("budgets"), _COLUMNS["budgets"])

    def text_tables(self, limit: int | None) -> list[TextTable]:
        return scaling_tables.tables(self, limit)

    def shown_notes(self, limit: int | None) -> list[str]:
        return self.notes


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def families(sample: Sample) -> np.ndarray:
    """Give one code to the settings that differ only in the amount of their budget."""
    keys = []
    for text, budget in zip(
        sample.settings["setting_spec"], sample.settings["budget"], strict=True
    ):
        spec = {key: value for key, value in json.loads(text).items() if key not in BUDGET_COLUMNS}
        keys.append(json.dumps([spec, sample.budgets[budget].unit], sort_keys=True))
    return np.unique(keys, return_inverse=True)[1]


def _rows(sample: Sample, metric: Metric) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = defaultdict(list)
    if not len(sample.rows):
        return found
    cells = solution_times.cell_times(sample, "seconds" if metric.is_timed else "steps_done")
    settings, chance = sample.settings, np.random.default_rng(0)
    budget, size = settings["budget"][cells["code"]], sample.sizes[cells["instance"]].astype(int)

    for members in partition(families(sample)[cells["code"]]):
        members = members[np.argsort(budget[members], kind="stable")]
        family = {
            "setting": without_budget(settings["setting"][cells["code"][members[0]]]),
            "unit": sample.budgets[budget[members[0]]].unit,
        }

        def named(row: Row, size: int, family: Row = family) -> Row:
            amount = sample.budgets[settings["budget"][row["code"]]].amount or np.nan
            facts = {"setting_id": settings["setting_id"][row["code"]], "budget": amount}
            return row | family | facts | {"size": size}

        sizes, curves = np.unique(size[members]), []
        for one in sizes:
            chosen = members[size[members] == one]
            of_size = {name: column[chosen] for name, column in cells.items()}
            for rows in partition(of_size["instance"]):
                name = {"instance": sample.instances[of_size["instance"][rows[0]]]}
                points = [named({k: v[i] for k, v in of_size.items()}, one) | name for i in rows]
                best, edge = solution_times.best_of(of_size["tts"][rows])
                found["budgets"] += points
                found["instances"].append(points[best] | {"edge": edge})
            curves.append(solution_times.size_curve(of_size, budget[chosen], chance))
            found["curves"] += [named(point, one) for point in curves[-1].points]
            found["sizes"].append(named(curves[-1].best, one))
        found["fits"] += [family | fit for fit in solution_times.fits(sizes, curves)]
    return found


def _kinds(comparison: Comparison) -> list[str]:
    sample, described = comparison.sample, comparison.results.manifest["instances"]
    names = {sample.instances[code] for code in sample.present}
    return sorted({about["kind"] for name, about in described.items() if name in names})


def has_scaling(comparison: Comparison) -> bool:
    """Say whether a sweep has targets, some hits, and several budgets or sizes."""
    sample = comparison.narrowed(comparison.evidence.sample)
    if sample.tuned or np.isnan(sample.targets[sample.present]).any():
        return False
    is_varied = len(sample.budgets) > 1 or len(set(sample.sizes[sample.present])) > 1
    return is_varied and bool(sample.runs.values["hit"].any())


def scaling_of(comparison: Comparison, metric: str | None = None) -> Scaling:
    """Return the scaling of the rows that a comparison has read."""
    sample = comparison.narrowed(comparison.evidence.sample)
    if metric and metric_named(metric).name not in ("time", "moves"):
        raise InputError(f"time to solution is in metric 'time' or 'moves', not in {metric!r}.")
    check_targets(sample, "time to solution")
    chosen = checked_metric(sample, metric) if metric else METRICS["time"]
    is_priced = chosen.is_timed and bool(sample.runs.values["priced"].any())
    rows, kinds = _rows(sample, chosen), _kinds(comparison)
    if len(kinds) > 1:
        rows["fits"] = []
    return Scaling(chosen, rows, is_priced, comparison.unfinished, kinds)


def scaling(
    results: Results | str | os.PathLike[str],
    metric: str | None = None,
    instance: str | None = None,
) -> Scaling:
    """Give each setting's time to solution against budget and size, and fit how it grows.

    Parameters
    ----------
    results
        A sweep whose instances all have targets, or its folder or URI.
    metric
        ``"time"`` (the default) for CPU seconds, or ``"moves"``, which no machine changes.
    instance
        The name of the only instance to count.
    """
    return scaling_of(compare(results, instance=instance), metric)
