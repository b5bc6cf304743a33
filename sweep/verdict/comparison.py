"""`compare`, and the object that it returns."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from solvers.errors import InputError, unknown
from sweep.analysis import metrics
from sweep.analysis.costs import with_costs
from sweep.analysis.factors import Levels, by_factor, is_budget, written
from sweep.analysis.metrics import Metric
from sweep.analysis.ranking import Ranking, rank
from sweep.analysis.sample import Sample, read_sample
from sweep.results import Results, load
from sweep.verdict import caveats, tables, wording
from sweep.verdict.formats import Tabulated, plain_records, to_csv

if TYPE_CHECKING:
    import pandas as pd

    from sweep.verdict.recommendation import Recommendation

INSTANCES_SUMMARISED = 20
"""Further instances are compared on request."""

_LEADING_COLUMNS = ("setting_id", "setting", "steps", "mean", "ci_low", "ci_high", "verdict")


@dataclass(frozen=True)
class Evidence:
    """One reading of a folder, which a comparison shares with those of its single instances."""

    results: Results
    sample: Sample
    by: str | None
    unfinished: int
    tuning: Recommendation | None
    _prepared: dict[Metric, Levels] = field(default_factory=dict)

    def prepared(self, metric: Metric) -> Levels:
        """Return the sample with its costs, and with the factor's levels if there is one."""
        if metric not in self._prepared:
            sample = self.sample
            is_plain = {budget.unit for budget in sample.budgets} == {self.by}
            budgets = [written(one.amount) if is_plain else str(one) for one in sample.budgets]
            named = [budgets[code] for code in sample.settings["budget"]]
            # A tuning for speed searches the budget too.
            is_searched = sample.tuned and metric.kind == "effort" and len(budgets) > 1
            if is_searched or (self.by and is_budget(self.by)):
                sample = sample.across_budgets()
            sample = with_costs(sample, metric)
            self._prepared[metric] = (
                by_factor(sample, self.by, named)
                if self.by and len(sample.runs)
                else Levels(sample, balanced=True, left_out=0)
            )
        return self._prepared[metric]

    @cached_property
    def usual_metric(self) -> Metric:
        if self.tuning is None:
            return metrics.usual_metric(self.sample)
        from sweep.verdict.final import judged_part

        judged, metric = judged_part(self.sample, self.tuning), self.tuning.metric
        is_plain = metric.kind == "effort" or len(judged.present) < 2
        return metric if is_plain else metrics.quality_metric(judged)


@dataclass(frozen=True, repr=False)
class Comparison(Tabulated):
    """Settings ranked within each budget and set of instances, best first."""

    evidence: Evidence
    metric_asked: str | None = None
    instance_asked: str | None = None

    @property
    def results(self) -> Results:
        return self.evidence.results

    @property
    def by(self) -> str | None:
        return self.evidence.by

    @property
    def unfinished(self) -> int:
        """The restarts that are planned and have no row yet."""
        return self.evidence.unfinished

    def narrowed(self, sample: Sample) -> Sample:
        if self.instance_asked is None:
            return sample
        return sample.only(sample.runs.instance == sample.instances.index(self.instance_asked))

    @cached_property
    def metric(self) -> Metric:
        sample = self.narrowed(self.evidence.sample)
        if self.metric_asked:
            metric = metrics.checked_metric(sample, self.metric_asked)
        elif (metric := self.evidence.usual_metric).name == "rank" and self.instance_asked:
            metric = metrics.METRICS["best"]
        return metric.named_for(metric.in_problem_units and sample.is_scored)

    @cached_property
    def sample(self) -> Sample:
        return self.narrowed(self.evidence.prepared(self.metric).sample)

    @cached_property
    def recommendation(self) -> Recommendation | None:
        """A finished tuning's own verdict, where this comparison asks the same question."""
        tuning = self.evidence.tuning
        if tuning is None or self.by or self.metric != self.evidence.usual_metric:
            return None
        judges = [result.instance for result in tuning.judges]
        return tuning if self.instance_asked is None or judges == [self.instance_asked] else None

    @cached_property
    def rankings(self) -> list[Ranking]:
        """Smallest budget first."""
        sample = self.sample
        if self.recommendation:
            from sweep.verdict.final import final_ranking, judged_part

            judged = judged_part(sample, self.recommendation)
            found = list(filter(None, [final_ranking(judged, self.metric, self.recommendation)]))
        else:
            found = rank(sample, self.metric, is_growing=self.unfinished > 0 or sample.tuned)
        shared = wording.shared_words(sample.settings["setting"])
        return [replace(ranking, shared=shared) for ranking in found]

    @cached_property
    def main(self) -> Ranking | None:
        """The ranking that the sentence is about: the broadest of the largest budget."""
        return max(reversed(self.rankings), key=lambda ranking: len(ranking) > 1, default=None)

    @cached_property
    def sentence(self) -> str:
        """What to use, or that the data cannot tell yet."""
        return wording.sentence(self)

    @cached_property
    def notes(self) -> list[str]:
        """What limits the verdicts."""
        return caveats.notes(self)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per setting of each ranking."""
        import pandas as pd

        return pd.DataFrame(self._all_records() or {name: [] for name in _LEADING_COLUMNS})

    def on(self, instance: str) -> Comparison:
        """Return the comparison on one instance alone."""
        if instance not in self.evidence.sample.instances:
            raise InputError(unknown("instance", instance, self.evidence.sample.instances))
        if instance == self.instance_asked or len(self.evidence.sample.instances) == 1:
            return self
        return Comparison(self.evidence, self.metric_asked, instance)

    @cached_property
    def by_instance(self) -> dict[str, list[Ranking]]:
        """The rankings on each of the first instances alone."""
        names = (self.sample.instances[code] for code in self.sample.present[:INSTANCES_SUMMARISED])
        return {name: self.on(name).rankings for name in names}

    def records(self, ranking: Ranking, limit: int | None = None) -> list[dict[str, Any]]:
        """Return the first rows of a ranking as plain values, with None for what is unknown."""
        columns = {name: column[:limit] for name, column in ranking.columns.items()}
        code, settings = columns.pop("code"), self.sample.settings
        shared: dict[str, Any] = {"steps": ranking.steps}
        if ranking.budget.unit in ("sweeps", "duration"):
            shared[ranking.budget.unit] = ranking.budget.amount
        if sum(other.budget == ranking.budget for other in self.rankings) > 1:
            shared["instances"] = " ".join(self.sample.instances[i] for i in ranking.instances)
        named = ("setting_id", "setting", "settings") if self.by else ("setting_id", "setting")
        columns |= {name: settings[name][code] for name in named}
        columns |= {name: np.full(len(code), value, object) for name, value in shared.items()}
        return plain_records({name: columns[name] for name in _LEADING_COLUMNS} | columns)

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
            "failed": len(self.narrowed(self.evidence.sample).failures),
            "behind_unit": self.main.behind_unit if self.main else None,
            "settings": self._all_records(),
            "instances": leaders,
        }
        return json.dumps(content, allow_nan=False)

    def to_csv(self) -> str:
        records = [record | {"metric": self.metric.name} for record in self._all_records()]
        return to_csv(records, _LEADING_COLUMNS)

    def text_tables(self, limit: int | None) -> list[tables.TextTable]:
        return tables.tables(self, limit)

    def shown_notes(self, limit: int | None) -> list[str]:
        return tables.notes(self, limit)


def _recommendation(results: Results, sample: Sample) -> Recommendation | None:
    if not (sample.tuned and sample.confirming):
        return None
    from sweep.verdict.tuning_record import read_record

    record = read_record(results.folder)
    return record.recommendation if record else None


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
        A key of the settings, such as ``"schedule"``, ``"alpha"``, ``"params.penalty"`` or
        ``"solver"``, whose levels are ranked instead.
    metric
        ``"best"``, ``"median"``, ``"final"``, ``"gap"``, ``"rank"``, ``"success"``, ``"moves"``,
        ``"time"`` or ``"seconds"``. By default, the one that suits the sweep.
    instance
        The name of the only instance to count.
    """
    if by == "instance":
        raise InputError("an instance is no factor: to rank on one, give --instance NAME.")
    results = load(results)
    extra = ["final"] if metric and metrics.metric_named(metric).column == "final" else []
    status = results.status()  # before the rows, so that a verdict is never final too soon
    sample = read_sample(results, extra + ["trial"] * ("tuning" in results.manifest))
    unfinished = max(status.planned - status.done - status.failed, 0)
    evidence = Evidence(results, sample, by or None, unfinished, _recommendation(results, sample))
    comparison = Comparison(evidence, metric)
    comparison = comparison if instance is None else comparison.on(instance)
    comparison.rankings  # noqa: B018 - a factor or metric that does not fit is refused at once
    return comparison
