"""Rank the settings of each budget, with an interval and a verdict for each."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from sweep.analysis.elimination import shown_worse
from sweep.analysis.metrics import Metric
from sweep.analysis.sample import Rows, Sample
from sweep.analysis.statistics import (
    UPPER_TAIL,
    Estimate,
    Pairing,
    divide,
    estimate,
    margins,
    partition,
    percentile_ranks,
    row_means,
    share_interval,
    time_to_solution,
)

_PLAIN_KEY = re.compile(r"(?<= )(?!t0=|steps=)\w+=[^ ,()]+(?= |$)")


def instances_needed(settings: int) -> int:
    """Return how many instances it takes to speak of others like them.

    From this many on, instances are the random draws. With fewer, even a setting that lost on
    every one would pass for tied, so restarts are the draws and the claim is narrower.
    """
    return max(5, 3 + (settings - 1).bit_length())


def _generalises(pairing: Pairing) -> bool:
    return pairing.shape[1] >= instances_needed(pairing.shape[0])


@dataclass(frozen=True)
class Ranking:
    """The settings of one budget, best first.

    `columns["code"]` indexes `Sample.settings`; `steps` is None where runs differ in length;
    `sign` is -1 where a higher mean is better; `shared` has the `key=value` in every label.
    """

    budget: int
    steps: int | None
    metric: Metric
    instances: list[int]
    generalises: bool
    relative_gaps: bool
    sign: float
    shared: list[str]
    columns: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.columns["code"])

    @property
    def in_percent(self) -> bool:
        """Whether the metric is a share. A gap from a target of 0 is a plain distance."""
        name = self.metric.name
        return name in ("rank", "success") or (name == "gap" and self.relative_gaps)

    @property
    def is_lower_bound(self) -> np.ndarray:
        """Which means are only bounds, for want of a hit."""
        if self.metric.kind != "effort":
            return np.zeros(len(self), dtype=bool)
        return self.columns["success"] == 0

    @cached_property
    def by_verdict(self) -> "Ranking":
        """The same with the tied before the worse. An erratic setting is tied at a worse mean."""
        order = np.argsort(self.columns["verdict"] == "worse", kind="stable")
        return replace(self, columns={name: column[order] for name, column in self.columns.items()})

    def count(self, verdict: str) -> int:
        return int(np.count_nonzero(self.columns["verdict"] == verdict))


class _Scores(NamedTuple):
    """The reported mean and interval, what to sort by, and the cost of each run to test."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    key: np.ndarray
    costs: np.ndarray


def rank(sample: Sample, metric: Metric) -> list[Ranking]:
    """Rank within each budget, smallest budget first."""
    budgets, position = np.unique(sample.settings["budget"], return_inverse=True)
    rankings = []
    for chosen in partition(position[sample.rows.setting]):
        rows = sample.rows.take(chosen)
        rankings.append(_ranking(sample, rows, int(budgets[position[rows.setting[0]]]), metric))
    return rankings


def _compact(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like `np.unique` with the inverse, without sorting where the values lie close together."""
    lowest = values.min()
    if values.max() - lowest > 4 * len(values):
        return np.unique(values, return_inverse=True)
    used = np.bincount(values - lowest) > 0
    return np.flatnonzero(used) + lowest, (np.cumsum(used) - 1)[values - lowest]


def _ranking(sample: Sample, rows: Rows, budget: int, metric: Metric) -> Ranking:
    code, setting = _compact(rows.setting)
    instances, stratum = _compact(rows.instance)
    pairing = Pairing(setting, stratum, _compact(rows.restart)[1])
    values = rows.values[metric.column]
    sign = sample.signs[instances[0]] if metric.in_problem_units else 1.0
    if metric.kind == "effort":
        scores = _effort(values, rows.values["hit"], pairing)
    elif metric.kind == "share":
        scores, sign = _share(values, pairing), -1.0
    else:
        scores = _mean(values, pairing, sign)

    order = np.argsort(scores.key, kind="stable")
    worse = _verdicts(scores.costs, pairing, order)
    columns = {"code": code, "mean": scores.mean, "ci_low": scores.low, "ci_high": scores.high}
    columns |= _counts(sample, code, instances, pairing) | _summaries(rows, pairing)

    # A setting that mostly failed or skipped an instance is not recommended over a complete one.
    doubtful = (columns["failed"] > columns["runs"]) | (pairing.counts == 0).any(axis=1)
    best = order[np.argmin((2 * worse + doubtful)[order])]
    order = np.concatenate([[best], order[order != best]])
    columns["verdict"] = np.where(worse, "worse", "tied")
    columns["verdict"][best] = "best"
    columns["effect"] = _effect_sizes(scores.costs, pairing, best)
    steps = rows.values["steps"]
    return Ranking(
        budget=budget,
        steps=round(steps[0]) if np.ptp(steps) < 0.5 else None,
        metric=metric,
        instances=instances.tolist(),
        sign=sign,
        shared=_shared(sample.settings["setting"]),
        generalises=_generalises(pairing),
        relative_gaps=not (sample.targets[instances] == 0).any(),
        columns={name: column[order] for name, column in columns.items()},
    )


def _shared(labels: np.ndarray) -> list[str]:
    found = _PLAIN_KEY.findall(labels[0])
    return [word for word in found if all(f" {word} " in f"{label} " for label in labels)]


def _balanced(cell_means: np.ndarray) -> np.ndarray:
    """Average over instances, so that skipping a hard instance is no advantage."""
    typical = row_means(cell_means.T)
    if not np.isnan(cell_means).any():
        return cell_means.mean(axis=1)
    return row_means(cell_means - typical) + typical.mean()


def _over_instances(cell_means: np.ndarray) -> tuple[np.ndarray, Pairing]:
    """Lay out the means of [setting, instance] with the instances as the random units."""
    setting, instance = np.nonzero(~np.isnan(cell_means))
    return cell_means[setting, instance], Pairing(setting, np.zeros_like(setting), instance)


def _estimate(values: np.ndarray, pairing: Pairing) -> Estimate:
    if _generalises(pairing):
        values, pairing = _over_instances(pairing.means(values))
    return estimate(values, pairing)


def _mean(values: np.ndarray, pairing: Pairing, sign: float) -> _Scores:
    mean = _balanced(pairing.means(values))
    below, above = margins(_estimate(values, pairing))
    # Gaps, ranks and times that were never negative get no negative bound.
    floor = 0.0 if min(values.min(), mean.min()) >= 0 else -np.inf
    return _Scores(mean, np.maximum(mean - below, floor), mean + above, sign * mean, sign * values)


def _share(hit: np.ndarray, pairing: Pairing) -> _Scores:
    share = np.clip(_balanced(pairing.means(hit)), 0, 1)
    low, high = share_interval(share, pairing.counts.sum(axis=1))
    if _generalises(pairing):
        below, above = margins(_estimate(hit, pairing))
        low, high = np.fmin(low, share - below).clip(0), np.fmax(high, share + above).clip(max=1)
    return _Scores(share, low, high, -share, -hit)


def _per_hit(spent: np.ndarray, hit: np.ndarray, pairing: Pairing) -> np.ndarray:
    return divide(row_means(pairing.means(spent)), row_means(pairing.means(hit)))


def _effort(spent: np.ndarray, hit: np.ndarray, pairing: Pairing) -> _Scores:
    """Score the expected running time. Without a hit, all that was spent is a lower bound."""
    total, hits = pairing.sums(spent).sum(axis=1), pairing.sums(hit).sum(axis=1)
    mean = np.where(hits > 0, _per_hit(spent, hit, pairing), total)
    # The delta method, on the logarithm of the ratio.
    typical = row_means(pairing.means(spent))[pairing.setting]
    residuals = divide(spent - mean[pairing.setting] * hit, typical, 0.0)
    found = _estimate(residuals, pairing)
    with np.errstate(over="ignore"):
        # Rare hits skew the residuals downwards, which the logarithm already makes up for.
        below, above = np.exp(margins(found._replace(skewness=found.skewness.clip(0))))
    low = np.where(hits > 0, mean / below, total / special.gammaincinv(1, UPPER_TAIL))
    high = np.where(hits > 0, mean * above, np.nan)
    key = np.where(hits > 0, mean, np.inf)
    # A miss costs what it spent plus a fresh start with the leader. That makes a setting's
    # mean cost exceed the leader's exactly when its expected running time does, hits or none.
    if not hits.any():
        return _Scores(mean, low, high, key, np.zeros_like(spent))
    return _Scores(mean, low, high, key, spent + (1 - hit) * key.min())


def _verdicts(costs: np.ndarray, pairing: Pairing, order: np.ndarray) -> np.ndarray:
    if not _generalises(pairing):
        return shown_worse(costs, pairing, order)
    # Ranks keep one instance with huge gaps from drowning the evidence of all the others.
    ranks = percentile_ranks(costs, pairing.stratum)
    seed_noise = np.nan_to_num(estimate(ranks, pairing).variance)
    return shown_worse(*_over_instances(pairing.means(ranks)), order, seed_noise)


def _effect_sizes(costs: np.ndarray, pairing: Pairing, best: int) -> np.ndarray:
    """Return how far each setting is behind the best, in standard deviations between restarts."""
    means = pairing.means(costs)
    squares = pairing.sums((costs - means.ravel()[pairing.cell]) ** 2)
    spread = np.sqrt(divide(squares + squares[best], pairing.counts + pairing.counts[best] - 2))
    lead = means - means[best]
    return row_means(np.where(lead == 0, 0.0, divide(lead, spread)))


def _counts(
    sample: Sample, code: np.ndarray, instances: np.ndarray, pairing: Pairing
) -> dict[str, np.ndarray]:
    failures = sample.failures.setting
    failed = np.bincount(failures, minlength=len(sample.settings["budget"]))[code]
    runs = pairing.counts.sum(axis=1)
    expected = max(runs.max(), sample.planned_restarts * len(instances))
    # A tuning gives unequal restarts on purpose.
    missing = (expected - runs - failed).clip(0) * (not sample.tuned)
    return {"runs": runs, "failed": failed, "missing": missing}


def _summaries(rows: Rows, pairing: Pairing) -> dict[str, np.ndarray]:
    """Describe each setting beyond the metric. What does not apply is left out."""
    values = rows.values

    def average(name: str) -> np.ndarray:
        return row_means(pairing.means(values[name]))

    columns = {"seconds": average("seconds")}
    if pairing.shape[1] == 1:
        columns |= {name: average(name) for name in ("best", "t0", "t_final") if name in values}
    if not np.isnan(values["gap"]).any():
        columns |= {"gap": average("gap"), "success": average("hit")}
        columns["expected_moves"] = _per_hit(values["moves"], values["hit"], pairing)
        columns["time_to_solution"] = time_to_solution(columns["seconds"], columns["success"])
    return columns
