"""Each setting's own figures: its metric with an interval, and what else a table says of it."""

import numpy as np
from scipy import special

from sweep.analysis.costs import efforts, with_full_effort
from sweep.analysis.metrics import Metric
from sweep.analysis.sample import Rows
from sweep.analysis.statistics import (
    UPPER_TAIL,
    Estimate,
    Pairing,
    divide,
    estimate,
    margins,
    row_means,
    share_interval,
    time_to_solution,
)

Columns = dict[str, np.ndarray]


def _estimate(values: np.ndarray, pairing: Pairing) -> Estimate:
    if pairing.generalises:
        values, pairing = pairing.over_instances(values)
    return estimate(values, pairing)


def _geometric(cells: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return cells[:, 0] if cells.shape[1] == 1 else np.exp(np.log(cells).mean(axis=1))


def metric_columns(runs: Columns, pairing: Pairing, metric: Metric) -> tuple[Columns, np.ndarray]:
    """Return `mean`, `ci_low` and `ci_high`, and the metric on each [setting, instance]."""
    if metric.kind == "effort":
        return _effort(runs["cost"], runs[metric.counts], pairing)
    values = runs["value"]
    cells = pairing.known_means(values)
    # An average over the instances that went well would flatter a setting, so there is none.
    mean = cells.mean(axis=1)
    below, above = margins(_estimate(values, pairing))
    low, high = mean - below, mean + above
    if metric.kind == "share":
        exact = share_interval(mean, pairing.counts.sum(axis=1))
        wide = (np.fmin(exact[0], low).clip(0), np.fmax(exact[1], high).clip(max=1))
        low, high = wide if pairing.generalises else exact
    elif not (values < 0).any():  # Gaps and ranks that were never negative get no negative bound.
        low = low.clip(0)
    return {"mean": mean, "ci_low": low, "ci_high": high}, cells


def _effort(spent: np.ndarray, hit: np.ndarray, pairing: Pairing) -> tuple[Columns, np.ndarray]:
    found = efforts(spent, hit, pairing)
    mean, solved = _geometric(found.expected), found.hits.all(axis=1)
    logs = _estimate(found.costs, pairing)
    with np.errstate(over="ignore"):
        # Rare hits skew the costs downwards, which the logarithm already makes up for.
        below, above = np.exp(margins(logs._replace(skewness=logs.skewness.clip(0))))
    columns = {
        "mean": mean,
        "ci_low": np.where(solved, mean / below, mean / special.gammaincinv(1, UPPER_TAIL)),
        "ci_high": np.where(solved, mean * above, np.nan),
        "mean_is_lower_bound": ~solved,
    }
    return columns, np.where(found.hits > 0, found.expected, np.inf)


def whole_run(rows: Rows, pairing: Pairing, column: str) -> np.ndarray:
    """Return what a restart spends on each [setting, instance] if it is not lucky.

    Runs that stopped at the target would understate that, so they count only where all did.
    """
    values = rows.values
    spent = with_full_effort(values[column], pairing.stratum)
    stopped = values["stopped"] > 0
    if not stopped.any():
        return pairing.means(spent)
    longest = np.zeros(pairing.counts.size)
    np.maximum.at(longest, pairing.cell, spent)
    others = divide(pairing.sums(spent * ~stopped), pairing.sums(~stopped))
    return np.where(np.isnan(others), longest.reshape(pairing.shape), others)


def detail_columns(rows: Rows, pairing: Pairing, has_targets: bool) -> Columns:
    """Describe each setting beyond the metric. What does not apply is left out."""
    values = rows.values

    def average(name: str) -> np.ndarray:
        return pairing.known_means(values[name]).mean(axis=1)

    columns = {"seconds": row_means(pairing.known_means(values["seconds"]))}
    if (values["feasible"] + values["failed"] < 1 - 1e-9).any():  # a level has shares of both
        columns["feasible"] = average("feasible")
    if pairing.shape[1] == 1:
        columns["best"] = average("score")
        columns |= {name: average(name) for name in ("t0", "t_final") if name in values}
    if has_targets:
        shares = pairing.means(values["hit"])
        columns |= {"gap": average("gap"), "success": shares.mean(axis=1)}
        if pairing.shape[1] > 1:
            columns["unsolved"] = np.count_nonzero(shares == 0, axis=1)
        columns["expected_moves"] = _geometric(divide(pairing.known_means(values["moves"]), shares))
        needed = time_to_solution(whole_run(rows, pairing, "seconds"), shares)
        columns["time_to_solution"] = _geometric(needed)
    return columns
