"""The metrics that a tuning can minimise, on a trial's few restarts and across instances."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from solvers.components import plain_name
from solvers.errors import InputError, unknown
from sweep.analysis.costs import HITS_OF_A_BOUND, median
from sweep.analysis.metrics import Metric, metric_named

#: The outcomes that tell what a restart may owe to the machine's speed.
CLOCK_FIELDS = {"steps_done": float, "lanes": float, "clocked": bool, "hurried": bool}
#: One restart. The cost is to be minimised, and NaN if the restart failed or is infeasible;
#: `spent` counts the moves up to the first hit of the target, or to the end.
RUN = np.dtype(
    [("cost", float), ("spent", float), ("hit", bool), ("infeasible", bool), *CLOCK_FIELDS.items()]
)
#: Some restarts of one setting on one instance. `value` is NaN where they give none, and then
#: `mean_cost` says which came nearer. `spread` is the mean distance of the costs from that.
#: `failed` is the share that failed or is infeasible, and NaN where nothing has run.
SUMMARY = np.dtype([("value", float), ("mean_cost", float), ("spread", float), ("failed", float)])
NOT_RUN = np.array((np.nan,) * 4, SUMMARY)

_FAILURE_PENALTY = 8.0  # times the usual difference between settings


def _mean(runs: np.ndarray) -> float:
    return float(runs["cost"].mean())


def _median(runs: np.ndarray) -> float:
    return median(runs["cost"])


def _log_running_time(runs: np.ndarray) -> float:
    """Without a hit this is only a bound, as if half a restart had hit."""
    return float(np.log(max(runs["spent"].sum(), 1.0) / max(runs["hit"].sum(), HITS_OF_A_BOUND)))


class Objective(NamedTuple):
    """A metric, with its statistic for the few restarts of one trial on one instance."""

    metric: Metric
    statistic: Callable[[np.ndarray], float]

    @property
    def title(self) -> str:
        return self.metric.title

    @property
    def counts_moves(self) -> bool:
        """If so, the statistic is the logarithm of a number of moves, and needs no normalising."""
        return self.metric.kind == "effort"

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
    "mean": Objective(metric_named("mean"), _mean),
    "median": Objective(metric_named("median"), _median),
    "ert": Objective(metric_named("ert"), _log_running_time),
}


def _named(value: Any) -> str:
    """Accept the names that `compare` has for the same metric."""
    name = plain_name(str(value))
    for stored, objective in OBJECTIVES.items():
        if name in (stored, objective.metric.name):
            return stored
    raise InputError(unknown("objective", value, OBJECTIVES))


ObjectiveName = Annotated[str, BeforeValidator(_named)]
