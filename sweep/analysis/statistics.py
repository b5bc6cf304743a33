"""Intervals and summaries, as functions of plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ERROR_RATE = 0.05
"""The chance that an interval misses, and that a sweep calls any best setting worse."""

UPPER_TAIL = 1 - ERROR_RATE / 2


def instances_needed(settings: int) -> int:
    """Return how many instances it takes to speak of others like them.

    From this many on, instances are the random draws. With fewer, even a setting that lost on
    every one would pass for tied, so restarts are the draws and the claim is narrower.
    """
    return max(5, 3 + (settings - 1).bit_length())


@dataclass(frozen=True)
class Pairing:
    """Where each value of a flat array belongs. All three arrays hold codes counted from 0.

    Values of one stratum and unit are paired across settings. Units are the random draws
    (restarts); strata are fixed and weigh equally (instances). Any value may be absent.
    """

    setting: np.ndarray
    stratum: np.ndarray
    unit: np.ndarray

    @classmethod
    def full(cls, settings: int, strata: int, units: int) -> "Pairing":
        """Return the pairing of ``values.ravel()`` for ``values[setting, stratum, unit]``."""
        return cls(*np.indices((settings, strata, units)).reshape(3, -1))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.setting.max()) + 1, int(self.stratum.max()) + 1

    @cached_property
    def cell(self) -> np.ndarray:
        return self.setting.astype(np.intp) * self.shape[1] + self.stratum

    @cached_property
    def counts(self) -> np.ndarray:
        return self.sums(None)

    def sums(self, values: np.ndarray | None) -> np.ndarray:
        """Add up the values of each [setting, stratum]."""
        return np.bincount(self.cell, values, self.shape[0] * self.shape[1]).reshape(self.shape)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Average the values of each [setting, stratum]; NaN where there are none."""
        return divide(self.sums(values), self.counts)

    def known_means(self, values: np.ndarray) -> np.ndarray:
        """As `means`, but skipping NaN."""
        means = self.means(values)
        if not np.isnan(means).any():
            return means
        return divide(self.sums(np.nan_to_num(values)), self.sums(~np.isnan(values)))

    @property
    def generalises(self) -> bool:
        return self.shape[1] >= instances_needed(self.shape[0])

    def over_instances(self, values: np.ndarray) -> tuple[np.ndarray, "Pairing"]:
        """Return the means of [setting, stratum], with the strata as the random units."""
        return self.known_means(values).ravel(), Pairing.full(self.shape[0], 1, self.shape[1])


class Estimate(NamedTuple):
    """Each setting's mean, with the variance, skewness and degrees of freedom of that mean."""

    mean: np.ndarray
    variance: np.ndarray
    skewness: np.ndarray
    freedom: np.ndarray


def divide(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> np.ndarray:
    """Divide where the denominator is positive."""
    top, bottom = np.broadcast_arrays(numerator, denominator)
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)


def row_means(table: np.ndarray) -> np.ndarray:
    """Average the last axis, skipping NaN."""
    return divide(np.nansum(table, axis=-1), np.count_nonzero(~np.isnan(table), axis=-1))


def estimate(values: np.ndarray, pairing: Pairing) -> Estimate:
    """Estimate each setting's mean over equally weighted strata. NaN values are absent."""
    present = ~np.isnan(values)
    complete = bool(present.all())
    counts = pairing.counts if complete else pairing.sums(present)
    means = divide(pairing.sums(values if complete else np.where(present, values, 0.0)), counts)
    residuals = values - means.ravel()[pairing.cell]
    if not complete:
        residuals[~present] = 0.0
    squares = residuals * residuals
    strata = np.count_nonzero(counts, axis=1).astype(float)
    parts = divide(pairing.sums(squares), counts * (counts - 1.0), 0.0)
    thirds = divide(
        pairing.sums(squares * residuals), counts * (counts - 1.0) * (counts - 2.0), 0.0
    )
    total = parts.sum(axis=1)
    # Satterthwaite's degrees of freedom.
    plain_freedom = counts.sum(axis=1) - strata
    shares = divide(parts, total[:, None], 0.0)
    freedom = divide(1.0, divide(shares**2, counts - 1.0, 0.0).sum(axis=1))
    return Estimate(
        mean=row_means(means),
        variance=np.where(plain_freedom > 0, divide(total, strata**2), np.nan),
        skewness=divide(thirds.sum(axis=1), total**1.5, 0.0),
        freedom=np.where(total > 0, freedom, plain_freedom),
    )


def margins(found: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Return how far the 95% interval reaches below and above the mean; NaN from one value.

    This is Student's interval, lengthened on the side of the long tail by the Cornish-Fisher
    expansion of the t statistic. The other side is not shortened: a sample that missed the tail
    also understates its own skewness.
    """
    t = special.stdtrit(found.freedom, UPPER_TAIL)
    z = special.ndtri(UPPER_TAIL)
    skew = np.abs(found.skewness)
    extra = skew * (2 * z**2 + 1) / 6 + skew**2 * 5 * z * (4 * z**2 - 1) / 72
    error = np.sqrt(found.variance)
    return error * (t + extra * (found.skewness < 0)), error * (t + extra * (found.skewness > 0))


def share_interval(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the exact (Clopper-Pearson) 95% interval of a success rate."""
    hits, misses = share * count, (1 - share) * count
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, 1 - UPPER_TAIL), 0.0)
    return low, np.where(misses > 0, special.betaincinv(hits + 1, misses, UPPER_TAIL), 1.0)


def percentile_ranks(costs: np.ndarray, instance: np.ndarray) -> np.ndarray:
    """Return for each cost the share of its instance's costs that are lower; ties count half.

    This puts instances on one scale, whatever the units, sign and offset of their costs.
    """
    ranks = np.empty(len(costs))
    for rows in partition(instance):
        _, position, ties = np.unique(costs[rows], return_inverse=True, return_counts=True)
        ranks[rows] = ((np.cumsum(ties) - ties / 2) / len(rows))[position]
    return ranks


def partition(codes: np.ndarray) -> list[np.ndarray]:
    """Return the positions of each code that occurs, in order of code."""
    if not len(codes):
        return []
    # NumPy sorts 16-bit integers in linear time.
    order = np.argsort(codes.astype(np.uint16) if codes.max() < 2**16 else codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def renumbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like `np.unique` with the inverse, without sorting where the values lie close together."""
    lowest = values.min()
    if values.max() - lowest > 4 * len(values):
        return np.unique(values, return_inverse=True)
    used = np.bincount(values - lowest) > 0
    return np.flatnonzero(used) + lowest, (np.cumsum(used) - 1)[values - lowest]


def time_to_solution(seconds: np.ndarray, success: np.ndarray) -> np.ndarray:
    """Return the time that repeated runs need to hit with 99% certainty; NaN without a hit."""
    with np.errstate(divide="ignore"):
        return seconds * np.maximum(1.0, divide(-np.log(0.01), -np.log1p(-success)))


def expected_best(costs: np.ndarray, draws: int) -> float:
    """Return the expected lowest of `draws` costs taken without replacement."""
    count = len(costs)
    worse = count - np.arange(1, count - draws + 2)
    log_weights = special.gammaln(worse + 1) - special.gammaln(worse - draws + 2)
    return float(np.sort(costs)[: len(worse)] @ special.softmax(log_weights))
