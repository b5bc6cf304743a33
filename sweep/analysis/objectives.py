"""What makes a setting good on one instance, and how instances add up. Lower is better."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator
from scipy import special

from solvers.components import plain_name
from solvers.errors import InputError, unknown

#: One restart. The cost is to be minimised, and NaN if the restart failed; `spent` counts the
#: moves up to the first hit of the target, or to the end.
RUN = np.dtype([("cost", float), ("spent", float), ("hit", bool)])
#: Some restarts of one setting on one instance. `value` is NaN where they give none, and then
#: `mean_cost` says which came nearer. `spread` is the mean distance of the costs from that.
#: `failed` is a share, and NaN where nothing has run.
SUMMARY = np.dtype([("value", float), ("mean_cost", float), ("spread", float), ("failed", float)])
NOT_RUN = np.array((np.nan,) * 4, SUMMARY)

_FAILURE_PENALTY = 8.0  # times the usual difference between settings


def _mean(runs: np.ndarray) -> float:
    return float(runs["cost"].mean())


def _median(runs: np.ndarray) -> float:
    """Harrell and Davis's median, which has an interval even where most results are equal."""
    costs, half = np.sort(runs["cost"]), (len(runs) + 1) / 2
    weights = np.diff(special.betainc(half, half, np.linspace(0, 1, len(runs) + 1)))
    middle = costs[len(costs) // 2]
    return float(middle + (weights * (costs - middle)).sum())


def _log_running_time(runs: np.ndarray) -> float:
    """Without a hit this is only a bound, as if half a restart had hit."""
    return float(np.log(max(runs["spent"].sum(), 1.0) / max(runs["hit"].sum(), 0.5)))


class Objective(NamedTuple):
    title: str
    statistic: Callable[[np.ndarray], float]
    #: If so, the statistic is the logarithm of a number of moves, and needs no normalising.
    counts_moves: bool = False

    def is_known(self, runs: np.ndarray) -> bool:
        """Whether these successful restarts give the statistic a value."""
        return bool(runs["hit"].any() if self.counts_moves else len(runs))

    def summarise(self, runs: np.ndarray) -> tuple[float, ...]:
        good = successes(runs)
        mean = _mean(good) if len(good) else np.inf
        return (
            self.statistic(good) if self.is_known(good) else np.nan,
            mean,
            np.abs(good["cost"] - mean).sum() / max(len(good), 1),
            1 - len(good) / len(runs),
        )

    def scores(self, table: np.ndarray, reference: np.ndarray | slice = slice(None)) -> np.ndarray:
        """One score per row of the summaries `table[setting, instance]`.

        Each instance is centred and scaled by the `reference` rows, which ran on all of them, so
        neither the units nor the offset of its costs count. The mean over a row's instances is
        then put on the scale of the first instance.
        """
        values, has_run = table["value"].copy(), ~np.isnan(table["failed"])
        for instance in np.flatnonzero((np.isnan(values) & has_run).any(axis=0)):
            _put_last(values[:, instance], table["mean_cost"][:, instance])
        centres, scales = np.median(values[reference], axis=0), np.ones(values.shape[1])
        values = np.where(has_run, values - centres, 0)
        if not self.counts_moves:
            spreads = (np.abs(values) + table["spread"])[reference].mean(axis=0)
            widest = np.abs(values).max(axis=0)
            scales = np.where(spreads > 0, spreads, np.where(widest > 0, widest, 1))
        standard = values / scales + _FAILURE_PENALTY * np.nan_to_num(table["failed"])
        return centres[0] + scales[0] * standard.sum(axis=1) / has_run.sum(axis=1)


def successes(runs: np.ndarray) -> np.ndarray:
    return runs[~np.isnan(runs["cost"])]


def _put_last(values: np.ndarray, mean_costs: np.ndarray) -> None:
    """Give the settings that ran but have no value one behind all others, in order of cost."""
    known = values[~np.isnan(values)]
    worst, step = (known.max(), np.ptp(known) / 4 or 1.0) if len(known) else (0.0, 1.0)
    lacking = np.isnan(values) & ~np.isnan(mean_costs)
    places = np.searchsorted(np.sort(mean_costs[lacking]), mean_costs[lacking])
    values[lacking] = worst + step * (1 + places / lacking.sum())


OBJECTIVES = {
    "mean": Objective("mean result", _mean),
    "median": Objective("median result", _median),
    "ert": Objective("expected moves to hit the target", _log_running_time, counts_moves=True),
}


def _named(value: Any) -> str:
    name = plain_name(str(value))
    name = "ert" if name == "moves" else name
    if name not in OBJECTIVES:
        raise InputError(unknown("objective", value, OBJECTIVES))
    return name


ObjectiveName = Annotated[str, BeforeValidator(_named)]
