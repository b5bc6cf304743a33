"""Rank the settings of a contest, with a verdict for each and the interval that it rests on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sweep.analysis.contests import contests
from sweep.analysis.costs import USABLE_SHARE, efforts, median_parts
from sweep.analysis.drift import clock_luck
from sweep.analysis.metrics import Metric
from sweep.analysis.sample import Rows, RunLength, Sample
from sweep.analysis.significance import (
    as_ratios,
    as_shares,
    backed_by_ranks,
    beyond_the_clock,
    tested,
)
from sweep.analysis.statistics import Pairing, divide, renumbered
from sweep.analysis.summaries import Columns, detail_columns, metric_columns


@dataclass(frozen=True)
class Ranking:
    """Settings that ran on the same instances with the same budget, best first.

    `columns["code"]` indexes `Sample.settings`; `steps` is None where runs differ in length;
    `sign` is -1 where a higher mean is better.
    `cells` is what a performance profile compares on each [setting, instance]: lower is better.
    """

    budget: RunLength
    steps: int | None
    metric: Metric
    instances: list[int]
    generalises: bool
    relative_gaps: bool
    sign: float
    columns: Columns
    cells: np.ndarray
    behind_unit: Literal["metric", "ratio", "sigma"]
    is_final: bool = False
    """Whether it is a tuning's, whose first two rows are the final and the rest lost a playoff."""
    shared: tuple[str, ...] = ()
    """The `key=value` that every label has, for whoever writes the labels to fill in."""

    def __len__(self) -> int:
        return len(self.columns["code"])

    @property
    def level(self) -> float:
        """The value of `behind` for a setting that is as good as the leader."""
        return float(self.behind_unit == "ratio")

    @property
    def in_percent(self) -> bool:
        """Whether the metric is a share. A gap from a target of 0 is a plain distance."""
        name = self.metric.name
        return name in ("rank", "success") or (name == "gap" and self.relative_gaps)

    @property
    def is_lower_bound(self) -> np.ndarray:
        """Which means are only bounds, for want of a hit on some instance."""
        return self.columns.get("mean_is_lower_bound", np.zeros(len(self), dtype=bool))

    @cached_property
    def by_verdict(self) -> "Ranking":
        """The same with the tied before the worse. An erratic setting is tied at a worse mean."""
        is_last = self.columns["verdict"] == "worse"
        is_last[: 2 * self.is_final] = False
        return self.take(np.argsort(is_last, kind="stable"))

    def take(self, places: np.ndarray) -> "Ranking":
        columns = {name: column[places] for name, column in self.columns.items()}
        return replace(self, columns=columns, cells=self.cells[places])

    def count(self, verdict: str) -> int:
        return int(np.count_nonzero(self.columns["verdict"] == verdict))


def rank(sample: Sample, metric: Metric, is_growing: bool = False) -> list[Ranking]:
    """Rank each contest of a sample that has costs, smallest budget first."""
    return [rank_contest(sample, rows, metric) for rows in contests(sample, is_growing)]


def rank_contest(sample: Sample, rows: Rows, metric: Metric, leader: int | None = None) -> Ranking:
    """Rank rows in which every setting met every instance. `leader` is a code to put first."""
    (code, setting), (instances, stratum) = renumbered(rows.setting), renumbered(rows.instance)
    pairing = Pairing(setting, stratum, renumbered(rows.restart)[1])
    budget = sample.budgets[sample.settings["budget"][code[0]]]
    values, targets = rows.values, sample.targets[instances]

    if metric.kind == "median":
        parts = {name: median_parts(values[name], pairing.cell) for name in ("value", "cost")}
        values = values | parts
    own, cells = metric_columns(values, pairing, metric)
    costs, hits = values["cost"], None
    if metric.kind == "effort":
        _, hits, costs = efforts(costs, values[metric.counts], pairing)
    means = pairing.means(costs)
    spreads = np.sqrt(
        divide(pairing.sums((costs - means.ravel()[pairing.cell]) ** 2), pairing.counts - 1, 0.0)
    )
    usable = pairing.means(values["feasible"]).mean(axis=1)
    nearness = pairing.known_means(values["gap"]).mean(axis=1)  # decides where nobody hit
    order = np.lexsort((nearness, -usable, means.mean(axis=1), code != leader))
    best = order[0]

    luck = clock_luck(values, costs, pairing, metric)
    found = tested(costs, pairing, order, metric, hits, luck)
    if metric.kind == "median":
        found = backed_by_ranks(found, rows.values["cost"], pairing, order)
    # On the restarts that it shares with the leader, an unfinished setting can be ahead.
    found, worse = found._replace(behind=found.behind.clip(0)), found.worse
    if hits is not None:
        found = beyond_the_clock(found, values, values["cost"], pairing, order, metric)
        found, worse = as_ratios(found, values, pairing, order, metric)
    elif metric.kind == "share":
        found = as_shares(found, pairing)
    verdict = np.where(worse, "worse", "tied")
    if usable[best]:
        verdict[best] = "best"
    lead = (means - means[best]).mean(axis=1).clip(0)
    # Without any result there is no distance, only the cost that stands in for a loss.
    *distances, lead = np.where((usable == 0) & np.isnan(own["mean"]), np.nan, [*found, lead])
    pooled = np.sqrt((spreads**2 + spreads[best] ** 2) / 2).mean(axis=1)

    columns = {"code": code, "verdict": verdict} | own
    columns |= dict(zip(("behind", "behind_low", "behind_high"), distances, strict=True))
    columns["effect"] = np.where(lead == 0, 0.0, divide(lead, pooled))
    columns |= _counts(sample, rows, pairing) | {"usable": usable}
    columns |= detail_columns(rows, pairing, has_targets=not np.isnan(targets).any())
    if metric.kind in ("mean", "median"):
        cells = sample.signs[instances] * pairing.known_means(values["score"])
        cells[~(pairing.means(values["feasible"]) >= USABLE_SHARE)] = np.inf
    elif metric.kind == "share":
        cells = divide(1.0, cells, np.inf)
    steps = values["steps"][~np.isnan(values["steps"])]
    sign = sample.signs[instances[0]] if metric.in_problem_units else 1.0
    return Ranking(
        budget=budget,
        steps=_common(steps) if budget.unit != "duration" else None,
        metric=metric,
        instances=instances.tolist(),
        generalises=pairing.generalises,
        relative_gaps=not (targets == 0).any(),
        sign=-1.0 if metric.kind == "share" else sign,
        columns=columns,
        cells=cells,
        behind_unit="metric" if hits is None else "ratio",
    ).take(order)


def _common(steps: np.ndarray) -> int | None:
    return round(steps[0]) if len(steps) and np.ptp(steps) < 0.5 else None


def _counts(sample: Sample, rows: Rows, pairing: Pairing) -> Columns:
    failed = pairing.sums(rows.values.get("failures", rows.values["failed"])).sum(axis=1)
    runs = pairing.sums(rows.values["failed"] < 1).sum(axis=1)
    made = pairing.counts.sum(axis=1)
    expected = max(made.max(), sample.planned_restarts * pairing.shape[1])
    # A tuning gives unequal restarts on purpose.
    missing = (expected - made) * (not sample.tuned)
    return {"runs": runs.astype(int), "failed": failed.astype(int), "missing": missing}
