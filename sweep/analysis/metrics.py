"""What settings can be ranked by."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from solvers.errors import InputError, unknown
from sweep.analysis.sample import Sample


@dataclass(frozen=True)
class Metric:
    """A quantity per run, and how runs add up.

    A "mean" is averaged, a "share" counts successes, and an "effort" is all that was spent up
    to a hit or a stop, divided by the hits.
    """

    name: str
    title: str
    column: str
    kind: Literal["mean", "share", "effort"] = "mean"
    needs_target: bool = False
    in_problem_units: bool = False


METRICS = {
    metric.name: metric
    for metric in (
        Metric("best", "mean best value", "best", in_problem_units=True),
        Metric("final", "mean final value", "final", in_problem_units=True),
        Metric("gap", "mean gap to the target", "gap", needs_target=True),
        Metric("rank", "mean share of runs that did better", "rank"),
        Metric("success", "share of runs that hit the target", "hit", "share", needs_target=True),
        Metric("moves", "expected moves to hit the target", "moves", "effort", needs_target=True),
        Metric("time", "expected seconds to hit the target", "time", "effort", needs_target=True),
        Metric("seconds", "mean seconds per run", "seconds"),
    )
}


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(unknown("metric", name, METRICS))
    return METRICS[name]


def choose_metric(sample: Sample, name: str | None) -> Metric:
    """Return the metric asked for if it fits the sample, or else the most telling one."""
    rows = sample.rows
    present = np.flatnonzero(np.bincount(rows.instance))
    untargeted = np.isnan(rows.values["gap"])
    if name is None:
        if not untargeted.any() and _mostly_hit(sample):
            return METRICS["moves"]
        comparable = (np.abs(sample.targets[present]) > 0).all()
        return METRICS["best" if len(present) < 2 else "gap" if comparable else "rank"]

    metric = metric_named(name)
    if metric.needs_target and untargeted.any():
        instance = sample.instances[rows.instance[untargeted.argmax()]]
        raise InputError(
            f"metric {name!r} needs a target, and instance {instance!r} has none. "
            "Give its [[problem]] a `target`, or compare by metric 'best' or 'rank'."
        )
    if metric.in_problem_units and len(set(sample.signs[present])) > 1:
        raise InputError(
            f"metric {name!r} cannot average instances that are minimised with ones that are "
            "maximised. Choose one instance, or compare by metric 'gap' or 'rank'."
        )
    return metric


def _mostly_hit(sample: Sample) -> bool:
    """Say whether most runs hit, and some within every budget: else effort ranks nothing there."""
    hit = sample.rows.values["hit"]
    if hit.sum() * 2 <= len(hit):
        return False
    budget = np.unique(sample.settings["budget"], return_inverse=True)[1][sample.rows.setting]
    return bool((np.bincount(budget, hit)[np.bincount(budget) > 0] > 0).all())
