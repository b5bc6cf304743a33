"""Paired multiple comparison with the best: which settings are shown to be worse."""

import numpy as np
from scipy import special

from sweep.analysis.statistics import ERROR_RATE, Pairing, divide, estimate

MOST_REFERENCES = 20
DIFFERENCES_AT_ONCE = 400_000
ROUNDING = 1e-12
OUTLYING = 1e-5


def shown_worse(
    costs: np.ndarray,
    pairing: Pairing,
    order: np.ndarray | None = None,
    noise: np.ndarray | None = None,
) -> np.ndarray:
    """Say for each setting whether the costs show that it is not the best.

    The chance that any truly best setting is marked is at most `ERROR_RATE`. Settings leave one
    at a time, the clearest loser first, each at that rate divided by the ordered pairs still in
    the race. So hopeless settings do not blunt the comparison of the good ones.

    `order` lists the settings from best to worst (by default by mean cost); a setting can lose
    only to one before it. `noise` is a floor under the variance of each setting's mean.
    """
    if order is None:
        order = np.argsort(estimate(costs, pairing).mean, kind="stable")
    chances = _chances(costs, pairing, order, noise)
    clearest = np.argsort(chances, kind="stable")[:-1]
    racing = np.arange(len(order), 1, -1.0)
    passed = chances[clearest] <= ERROR_RATE / (racing * (racing - 1))
    worse = np.zeros(len(order), dtype=bool)
    worse[clearest] = np.logical_and.accumulate(passed)
    return worse


def _chances(
    costs: np.ndarray, pairing: Pairing, order: np.ndarray, noise: np.ndarray | None
) -> np.ndarray:
    """Return each setting's smallest one-sided p-value against the leading settings."""
    settings = len(order)
    leaders = order[: int(np.clip(DIFFERENCES_AT_ONCE // len(costs), 2, MOST_REFERENCES))]
    place = np.argsort(order)
    behind = place > np.arange(len(leaders))[:, None]
    differences, pairs = _differences(costs, pairing, place, len(leaders))
    found = estimate(differences, pairs)
    lead, variance, freedom = (
        part.reshape(len(leaders), settings)[behind]
        for part in (found.mean, found.variance, found.freedom)
    )
    if noise is not None:
        variance = np.maximum(variance, (noise + noise[leaders, None])[behind])

    varies = variance > (ROUNDING * lead) ** 2
    variance[varies], freedom[varies] = _moderated(variance[varies], freedom[varies], len(leaders))
    # A difference that never varies has no t statistic; the sign test takes its place.
    chances = np.where((lead > 0) & (freedom > 0), 0.5 ** (freedom + 1), 1.0)
    chances[varies] = special.stdtr(freedom[varies], -lead[varies] / np.sqrt(variance[varies]))
    table = np.ones(behind.shape)
    table[behind] = chances
    return table.min(axis=0)


def _differences(
    costs: np.ndarray, pairing: Pairing, place: np.ndarray, leaders: int
) -> tuple[np.ndarray, Pairing]:
    """Subtract each leader's cost on the same unit. The "settings" returned are the pairs."""
    slot = pairing.stratum * (int(pairing.unit.max()) + 1) + pairing.unit
    leading = np.flatnonzero(place[pairing.setting] < leaders)
    references = np.full((leaders, int(slot.max()) + 1), np.nan)
    references[place[pairing.setting[leading]], slot[leading]] = costs[leading]
    differences = costs - references[:, slot]
    differences[np.abs(differences) <= ROUNDING * np.abs(costs)] = 0.0
    pair = np.arange(leaders)[:, None] * len(place) + pairing.setting
    return differences.ravel(), Pairing(
        pair.ravel(), np.tile(pairing.stratum, leaders), np.tile(pairing.unit, leaders)
    )


def _moderated(
    variance: np.ndarray, freedom: np.ndarray, leaders: int
) -> tuple[np.ndarray, np.ndarray]:
    """Let pairs share their variances as far as these differ only by chance (empirical Bayes).

    Similar variances are pooled, which buys degrees of freedom; dissimilar ones stay apart.
    """
    if len(variance) < 2:
        return variance, freedom
    half = freedom / 2
    logs = np.log(variance) - special.digamma(half) + np.log(half)
    chance_spread = special.polygamma(1, half)
    real_spread = max(float(logs.var(ddof=1) - chance_spread.mean()), 0.0)
    own = real_spread / (real_spread + chance_spread)
    # Two steady settings among many erratic ones are no part of that crowd.
    own[special.chdtr(freedom, freedom * variance / np.exp(logs.mean())) < OUTLYING] = 1.0
    shared = np.exp(own * np.log(variance) + (1 - own) * logs.mean())
    # Never below the pair's own: on skewed costs a high mean comes with a high variance.
    return np.maximum(shared, variance), divide(freedom, own + (1 - own) * 2 / leaders)
