"""`compare`, and the object that it returns."""

from __future__ import annotations

import csv
import io
import json
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console, RenderableType

from solvers.errors import InputError, unknown
from sweep.analysis.factors import FROM_COLUMNS, by_factor, factor_named
from sweep.analysis.metrics import Metric, choose_metric, metric_named
from sweep.analysis.ranking import Ranking, rank
from sweep.analysis.sample import Sample, read_sample
from sweep.analysis.statistics import partition
from sweep.results import Results, load
from sweep.text import for_spreadsheet
from sweep.verdict import tables, terminal, wording

if TYPE_CHECKING:
    import pandas as pd

    from sweep.verdict.recommendation import Recommendation

INSTANCES_SUMMARISED = 20
"""Further instances are compared on request."""

_LEADING_COLUMNS = ("setting_id", "setting", "steps", "mean", "ci_low", "ci_high", "verdict")


@dataclass(frozen=True, repr=False)
class Comparison:
    """Settings ranked within each budget, best first."""

    results: Results
    sample: Sample
    metric: Metric
    by: str | None
    rankings: list[Ranking]
    notes: list[str]
    metric_asked: str | None
    instance_asked: str | None

    @cached_property
    def recommendation(self) -> Recommendation | None:
        """A finished tuning's own verdict, where this comparison asks the same question."""
        if not self.sample.confirming or self.by or self.metric_asked or self.instance_asked:
            return None
        from sweep.verdict.tuning_record import read_record

        record = read_record(self.results.folder)
        return record.recommendation if record else None

    @cached_property
    def sentence(self) -> str:
        """What to use, or that the data cannot tell yet."""
        if self.recommendation:
            return self.recommendation.sentence
        return wording.sentence(self.sample, self.rankings, self.by)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per setting."""
        import pandas as pd

        return pd.DataFrame(self._all_records() or {name: [] for name in _LEADING_COLUMNS})

    @cached_property
    def by_instance(self) -> dict[str, list[Ranking]]:
        """The rankings on each of the first instances alone."""
        found = {}
        # Another metric than the whole sweep's would call its best setting worse on most.
        metric = {"gap": "gap", "rank": "best"}.get(self.metric.name)
        for rows in partition(self.sample.rows.instance)[:INSTANCES_SUMMARISED]:
            instance = self.sample.rows.instance[rows[0]]
            alone = self.sample.on(rows, instance)
            found[self.sample.instances[instance]] = (
                self.rankings
                if alone.rows is self.sample.rows
                else rank(alone, choose_metric(alone, self.metric_asked or metric))
            )
        return found

    def records(self, ranking: Ranking, limit: int | None = None) -> list[dict[str, Any]]:
        """Return the first rows of a ranking as plain values, with None for what is unknown."""
        columns = {name: column[:limit] for name, column in ranking.columns.items()}
        code = columns.pop("code")
        settings = self.sample.settings
        plain = {
            "setting_id": settings["setting_id"][code].tolist(),
            "setting": settings["setting"][code].tolist(),
            "steps": [ranking.steps] * len(code),
        }
        columns = {name: columns[name] for name in _LEADING_COLUMNS if name in columns} | columns
        if self.by:
            columns["settings"] = settings["settings"][code]
        if ranking.metric.kind == "effort":
            columns["mean_is_lower_bound"] = ranking.is_lower_bound[:limit]
        for name, column in columns.items():
            known = np.isfinite(column) if column.dtype == float else True
            plain[name] = np.where(known, column.astype(object), np.array(None)).tolist()
        return [dict(zip(plain, row, strict=True)) for row in zip(*plain.values(), strict=True)]

    def _all_records(self) -> list[dict[str, Any]]:
        return [record for ranking in self.rankings for record in self.records(ranking)]

    def to_json(self) -> str:
        leaders = [
            {"instance": name, "metric": ranking.metric.name}
            | self.records(ranking, 1)[0]
            | {"tied": ranking.count("tied"), "worse": ranking.count("worse")}
            for name, rankings in self.by_instance.items()
            for ranking in rankings
        ]
        content = {
            "metric": self.metric.name,
            "by": self.by,
            "sentence": self.sentence,
            "notes": self.notes,
            "failed": len(self.sample.failures),
            "settings": self._all_records(),
            "instances": leaders,
        }
        return json.dumps(content, allow_nan=False)

    def to_csv(self) -> str:
        records = self._all_records()
        names = dict.fromkeys([*_LEADING_COLUMNS, *(name for row in records for name in row)])
        output = io.StringIO()
        writer = csv.DictWriter(output, [*names, "metric"], lineterminator="\n")
        writer.writeheader()
        for record in records:
            inert = {name: for_spreadsheet(record[name]) for name in ("setting_id", "setting")}
            writer.writerow(record | inert | {"metric": self.metric.name})
        return output.getvalue()

    def to_markdown(self, limit: int | None = None) -> str:
        return tables.markdown(self, limit)

    def render(self, limit: int | None = None) -> RenderableType:
        """Return something for rich to print, with at most `limit` settings per budget."""
        return terminal.render(self, limit)

    def __rich__(self) -> RenderableType:
        return self.render(tables.USUAL_LIMIT)

    def _repr_markdown_(self) -> str:
        return self.to_markdown(tables.USUAL_LIMIT)

    def __repr__(self) -> str:
        output = io.StringIO()
        Console(file=output, width=100, color_system=None, force_jupyter=False).print(self)
        return output.getvalue().rstrip()


def compare(
    results: Results | str | os.PathLike[str],
    by: str | None = None,
    metric: str | None = None,
    instance: str | None = None,
) -> Comparison:
    """Rank a sweep's settings within each budget, and say which are worse than the best.

    Parameters
    ----------
    results
        A sweep, or its folder or URI.
    by
        A factor, such as ``"schedule"`` or ``"t0_method"``, whose levels are ranked instead.
    metric
        ``"best"``, ``"final"``, ``"gap"``, ``"rank"``, ``"success"``, ``"moves"``, ``"time"``
        or ``"seconds"``. By default, the one that suits the sweep.
    instance
        The name of the only instance to count.
    """
    results = load(results)
    by = factor_named(by) if by else None
    sample = read_sample(
        results,
        per_run=["final"] if metric and metric_named(metric).column == "final" else [],
        per_setting=[by] if by in FROM_COLUMNS else [],
    )
    if instance is not None:
        if instance not in sample.instances:
            raise InputError(unknown("instance", instance, sample.instances))
        code = sample.instances.index(instance)
        sample = sample.on(np.flatnonzero(sample.rows.instance == code), code)

    chosen = choose_metric(sample, metric)
    if chosen.name == "rank":
        sample = sample.with_ranks()
    factor_notes: list[str] = []
    if by and len(sample.rows):
        sample, factor_notes = by_factor(sample, by)
    rankings = rank(sample, chosen)
    status = results.status()
    notes = wording.notes(sample, rankings, status.planned - status.done - status.failed)
    return Comparison(results, sample, chosen, by, rankings, factor_notes + notes, metric, instance)
