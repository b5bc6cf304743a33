"""Time to solution against budget and size, and how it grows, as papers on annealing report it.

For each size, the median over the instances is taken at each budget, and then the best budget.
Choosing a budget for each instance would reward luck, and could not be done in advance.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from sweep.analysis.sample import Sample
from sweep.analysis.statistics import UPPER_TAIL, Pairing, partition, time_to_solution
from sweep.analysis.summaries import whole_run

RESAMPLES = 1000
MODELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"power": np.log, "exponential": np.asarray}
"""What of the size the logarithm of the time is linear in."""

_ENDS = (1 - UPPER_TAIL, UPPER_TAIL)
_FAR = 1e9  # stands for the logarithm of an infinite time in a fit

Table = dict[str, np.ndarray]
Row = dict[str, Any]


def cell_times(sample: Sample, column: str) -> Table:
    """Return the time to solution of each setting on each instance that it ran on.

    Failed and infeasible restarts are misses. The interval is the Bayesian bootstrap's of the
    success rate, which unlike the plain one is no single point where all runs or none hit.
    """
    runs, count = sample.runs, len(sample.instances)
    cells, cell = np.unique(runs.setting * count + runs.instance, return_inverse=True)
    pairing = Pairing(cell, np.zeros_like(cell), runs.restart)
    spent = whole_run(runs, pairing, column)[:, 0]
    made, hits = pairing.counts[:, 0], pairing.sums(runs.values["hit"])[:, 0].astype(int)
    rates = (special.betaincinv(hits + 0.5, made - hits + 0.5, end) for end in _ENDS)
    high, low = (time_to_solution(spent, rate) for rate in rates)
    tts = np.where(hits > 0, time_to_solution(spent, hits / made), np.inf)
    return {
        "code": cells // count,
        "instance": cells % count,
        "runs": made,
        "hits": hits,
        "spent": spent,
        "tts": tts,
        "ci_low": np.minimum(low, tts),
        "ci_high": np.maximum(high, tts),
    }


def best_of(times: np.ndarray) -> tuple[int, str]:
    """Return the best of increasing budgets, and at which edge of them it lies, if any."""
    if np.isinf(times).all():
        return len(times) - 1, ""
    best = int(times.argmin())
    edges = {0: "smallest", len(times) - 1: "largest"} if len(times) > 1 else {0: "only"}
    return best, edges.get(best, "")


def _median(times: np.ndarray) -> np.ndarray:
    """The median of the last axis. It is infinite unless more than half were solved."""
    ordered, count = np.sort(times, axis=-1), times.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def _interval(value: float, resampled: np.ndarray) -> Row:
    low, high = np.quantile(resampled, _ENDS, method="inverted_cdf")
    return {"ci_low": min(low, value), "ci_high": max(high, value)}


class SizeCurve(NamedTuple):
    """The medians of one size at each budget, the best of them, and that best resampled."""

    points: list[Row]
    best: Row
    resampled: np.ndarray


def size_curve(cells: Table, budget: np.ndarray, chance: np.random.Generator) -> SizeCurve:
    """Resample the instances, alike at every budget, and then each one's success rate.

    A budget that has run on only some of the instances is left out.
    """
    groups = partition(budget)
    count = max(map(len, groups))
    drawn = chance.integers(count, size=(RESAMPLES, count))
    points, resampled = [], []
    for rows in (rows for rows in groups if len(rows) == count):
        rows = rows[np.argsort(cells["instance"][rows])]
        hits, made, spent = (cells[name][rows][drawn] for name in ("hits", "runs", "spent"))
        again = time_to_solution(spent, chance.beta(hits + 0.5, made - hits + 0.5))
        resampled.append(_median(np.where(hits > 0, again, np.inf)))
        tts = float(_median(cells["tts"][rows]))
        unsolved = int(np.count_nonzero(cells["hits"][rows] == 0))
        point = {"code": cells["code"][rows[0]], "instances": count, "unsolved": unsolved}
        points.append(point | {"tts": tts} | _interval(tts, resampled[-1]))
    best, edge = best_of(np.array([point["tts"] for point in points]))
    lowest = np.min(resampled, axis=0)
    chosen = points[best] | _interval(points[best]["tts"], lowest) | {"edge": edge}
    return SizeCurve(points, chosen, lowest)


def fits(sizes: np.ndarray, curves: list[SizeCurve]) -> Iterator[Row]:
    """Fit each model to the logarithms by least squares, over the sizes whose median is known."""
    times = np.array([curve.best["tts"] for curve in curves])
    known = np.isfinite(times) & (times > 0) & (sizes > 0)
    if known.sum() < 2:
        return
    logs = np.log(times[known])
    resampled = np.log(np.array([curve.resampled for curve in curves])[known]).clip(max=_FAR)
    for model, transform in MODELS.items():
        x = transform(sizes[known])
        weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
        slope = float(weights @ logs)
        offset = logs.mean() - slope * x.mean()
        slopes = weights @ resampled
        slopes = np.where(
            np.abs(slopes) * np.ptp(x) > _FAR**0.5, np.copysign(np.inf, slopes), slopes
        )
        residual = float(np.sqrt(np.mean((logs - offset - slope * x) ** 2)))
        facts = {"prefactor": float(np.exp(offset)), "residual": residual, "sizes": len(x)}
        yield {"model": model, "exponent": slope} | _interval(slope, slopes) | facts
