"""What settings can be ranked and tuned by."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from solvers.errors import InputError, unknown
from sweep.analysis.sample import Sample
from sweep.analysis.statistics import divide, instances_needed

UNEVEN = 0.25
"""Instances weigh unevenly in a mean gap if their spreads vary by more than this share."""


@dataclass(frozen=True)
class Metric:
    """A quantity per run, and how runs add up.

    A "share" counts successes. An "effort" is all that was spent, divided by the runs that
    `counts` says achieved something; instances then add up by the geometric mean.
    """

    name: str
    title: str = field(compare=False)
    column: str
    kind: Literal["mean", "median", "share", "effort"] = "mean"
    counts: str = "hit"
    needs_target: bool = False
    in_problem_units: bool = False

    @property
    def is_timed(self) -> bool:
        return self.column in ("time", "seconds")

    def named_for(self, is_scored: bool) -> "Metric":
        return replace(self, title=self.title.replace("best value", "score")) if is_scored else self


METRICS = {
    metric.name: metric
    for metric in (
        Metric("best", "mean best value", "score", in_problem_units=True),
        Metric("median", "median best value", "score", "median", in_problem_units=True),
        Metric("final", "mean final value", "final", in_problem_units=True),
        Metric("gap", "mean gap to the target", "gap", needs_target=True),
        Metric("rank", "mean share of runs that did better", "score"),
        Metric("success", "share of runs that hit the target", "hit", "share", needs_target=True),
        Metric("moves", "expected moves to hit the target", "moves", "effort", needs_target=True),
        Metric("time", "expected seconds to hit the target", "time", "effort", needs_target=True),
        Metric("seconds", "mean seconds per run", "seconds", "effort", counts="feasible"),
    )
}
_OTHER_NAMES = {"mean": "best", "score": "best", "ert": "moves"}


def metric_named(name: str) -> Metric:
    name = _OTHER_NAMES.get(name, name)
    if name not in METRICS:
        raise InputError(unknown("metric", name, METRICS))
    return METRICS[name]


def checked_metric(sample: Sample, name: str) -> Metric:
    """Return the metric of this name, if it fits the sample."""
    metric, values = metric_named(name), sample.rows.values
    if metric.needs_target:
        check_targets(sample, f"metric {name!r}", ", or compare by metric 'best' or 'rank'")
    if metric.in_problem_units and len(set(sample.signs[sample.present])) > 1:
        raise InputError(
            f"metric {name!r} cannot average instances that are minimised with ones that are "
            "maximised. Choose one instance, or compare by metric 'gap' or 'rank'."
        )
    if metric.column in ("moves", "final") and np.isnan(values["steps_done"]).any():
        raise InputError(
            f"metric {name!r} is known only for anneals, and this sweep has an outside solver. "
            f"Compare by metric {'time' if metric.needs_target else 'best'!r}."
        )
    if metric.column == "final" and sample.is_scored:
        raise InputError(
            "metric 'final' is the annealed cost, and this sweep is judged by a score, which only "
            "the best solution of a restart has. Compare by metric 'best'."
        )
    return metric


def check_targets(sample: Sample, purpose: str, otherwise: str = "") -> None:
    for code in sample.present[np.isnan(sample.targets[sample.present])]:
        name = sample.instances[code]
        fault = "has none. Give its [[problem]] a `target`"
        if name in sample.void_targets:
            fault = (
                f"has one, {sample.void_targets[name]:.12g}, that the starts already beat. "
                "Check its `target` and `sense`"
            )
        raise InputError(f"{purpose} needs a target, and instance {name!r} {fault}{otherwise}.")


def usual_metric(sample: Sample) -> Metric:
    """Return the most telling metric that fits the sample."""
    values = sample.rows.values
    if not _mostly_hit(sample):
        return quality_metric(sample)
    by_the_clock = any(budget.unit == "duration" for budget in sample.budgets)
    return METRICS["time" if by_the_clock or np.isnan(values["moves"]).any() else "moves"]


def quality_metric(sample: Sample) -> Metric:
    """Return the plainest measure of the results in which no instance outvotes the others."""
    if len(sample.present) < 2:
        return METRICS["best"]
    comparable = (np.abs(sample.targets[sample.present]) > 0).all()
    return METRICS["gap" if comparable and not has_uneven_gaps(sample) else "rank"]


def has_uneven_gaps(sample: Sample) -> bool:
    """Say whether the instances are many, and the gaps spread far wider on some."""
    rows = sample.rows
    if len(sample.present) < instances_needed(2):
        return False
    gap, known = np.nan_to_num(rows.values["gap"]), rows.values["feasible"]
    count, total, squares = (np.bincount(rows.instance, one) for one in (known, gap, gap * gap))
    variances = divide(squares, count, 0.0) - divide(total, count, 0.0) ** 2
    spreads = np.sqrt(variances[sample.present].clip(0))
    return bool(spreads.std() > UNEVEN * spreads.mean())


def _mostly_hit(sample: Sample) -> bool:
    """Say whether most runs hit, and some on each instance within each budget.

    Elsewhere effort ranks nothing. Where some runs are infeasible, the score comes first.
    """
    rows = sample.rows
    hit = rows.values["hit"]
    if hit.sum() * 2 <= len(hit) or not rows.values["feasible"].all():
        return False
    contest = sample.settings["budget"][rows.setting] * len(sample.instances) + rows.instance
    return bool((np.bincount(contest, hit)[np.bincount(contest) > 0] > 0).all())
