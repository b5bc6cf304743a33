"""Turn restarts into costs whose mean is a metric, so that one test serves every metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from sweep.analysis.metrics import Metric
from sweep.analysis.sample import Sample
from sweep.analysis.statistics import Pairing, divide, partition, percentile_ranks

USABLE_SHARE = 0.5
"""A setting is not recommended if fewer of its restarts give a feasible result."""

HITS_OF_A_BOUND = 0.5
"""Runs that never hit are judged as if they had made so many hits."""


def _largest(values: np.ndarray, contest: np.ndarray) -> np.ndarray:
    largest = np.full(contest.max(initial=0) + 1, np.nan)
    np.fmax.at(largest, contest, values)
    return largest[contest]


def with_losses(costs: np.ndarray, contest: np.ndarray) -> np.ndarray:
    """Give each NaN, a failed or infeasible restart, a cost beyond all others of its contest.

    It lies as far above the worst as that is above the best. So a setting that loses over half
    its restarts is behind every one that loses none, however lucky the rest were.
    """
    lost = np.isnan(costs)
    if not lost.any():
        return costs
    worst, best = _largest(costs, contest), -_largest(-costs, contest)
    margin = np.where(worst > best, worst - best, np.where(worst == 0, 1.0, np.abs(worst)))
    return np.where(lost, np.nan_to_num(worst + margin), costs)


def with_full_effort(spent: np.ndarray, contest: np.ndarray) -> np.ndarray:
    """Charge each NaN, a failed restart, the most that any of its contest spent."""
    lost = np.isnan(spent)
    return np.where(lost, np.nan_to_num(_largest(spent, contest)), spent) if lost.any() else spent


def _median_weights(count: int) -> np.ndarray:
    return np.diff(special.betainc((count + 1) / 2, (count + 1) / 2, np.linspace(0, 1, count + 1)))


def median(costs: np.ndarray) -> float:
    """Harrell and Davis's median, which has an interval even where most results are equal."""
    middle = np.sort(costs)[len(costs) // 2]
    return float(middle + _median_weights(len(costs)) @ (np.sort(costs) - middle))


def median_parts(costs: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """Return jackknife values: each cell's mean is its median, and they vary as draws would."""
    parts, known = costs.copy(), np.flatnonzero(~np.isnan(costs))
    for chosen in partition(cell[known]):
        rows = known[chosen][np.argsort(costs[known[chosen]])]
        if len(rows) > 1:
            changes = np.cumsum(
                np.append(0.0, _median_weights(len(rows) - 1) * np.diff(costs[rows]))
            )
            parts[rows] = median(costs[rows]) + (len(rows) - 1) * (changes - changes.mean())
    return parts


class Efforts(NamedTuple):
    """Expected running times. All but `costs` are tables of [setting, instance]."""

    expected: np.ndarray
    """Without a hit, all that was spent; but among several instances, what it is ranked by."""
    hits: np.ndarray
    costs: np.ndarray
    """One per run. A cell's mean is its logarithm, and they vary as that does (delta method)."""


def efforts(spent: np.ndarray, hit: np.ndarray, pairing: Pairing) -> Efforts:
    """A setting that never hit an instance costs at least as much there as any that did."""
    total, hits = pairing.sums(spent), pairing.sums(hit)
    total = np.where(total > 0, total, total[total > 0].min(initial=1.0))
    logs = np.log(total / np.where(hits > 0, hits, HITS_OF_A_BOUND))
    slowest = np.where(hits > 0, logs, -np.inf).max(axis=0)
    logs = np.where(hits > 0, logs, np.maximum(logs, slowest + 1e-6))
    influence = sum(
        sign * (divide(one, pairing.means(one).ravel()[pairing.cell], 1.0) - 1)
        for sign, one in ((1, spent), (-1, hit))
    )
    # An instance that nobody solved says nothing about who is faster.
    costs = (logs.ravel()[pairing.cell] + influence) * (hits.sum(axis=0) > 0)[pairing.stratum]
    is_judged = (hits.sum(axis=0) > 0) & (hits.shape[1] > 1)
    unsolved = np.where(is_judged, np.exp(logs), total)
    return Efforts(np.where(hits > 0, divide(total, hits), unsolved), hits, costs)


def with_costs(sample: Sample, metric: Metric) -> Sample:
    """Add each run's `value` under the metric, which is NaN if it has none, and its `cost`.

    Only a whole cell has a median or an expected running time, so a ranking takes those from here.
    """
    runs, signs = sample.runs, sample.signs[sample.runs.instance]
    values = runs.values
    contest = sample.settings["budget"][runs.setting] * len(sample.instances) + runs.instance
    value = values[metric.column]
    if metric.kind == "effort":
        cost = with_full_effort(value, contest)
    elif metric.kind == "share":
        cost = -value
    elif metric.name == "rank":
        # Runs within the tolerance of the target are equally good, however many digits they add.
        on_target = (values["hit"] > 0) & (values["gap"] >= 0)
        value = np.where(on_target, sample.targets[runs.instance], value)
        value = cost = percentile_ranks(with_losses(signs * value, contest), contest)
    else:
        value = np.where(values["feasible"] > 0, value, np.nan)
        cost = with_losses(signs * value if metric.in_problem_units else value, contest)
    return replace(sample, runs=replace(runs, values=values | {"value": value, "cost": cost}))
