"""Paired multiple comparison with the best: how far behind each setting is, and if that shows."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sweep.analysis.statistics import ERROR_RATE, Estimate, Pairing, divide, estimate

MOST_REFERENCES = 20
DIFFERENCES_AT_ONCE = 400_000
ROUNDING = 1e-12
OUTLYING = 1e-5
_SLACK = 1e-6  # so that rounding leaves nothing of a lead that luck explains in full
CHANCE_ALLOWED = 3
"""Spreads count as unequal as far as they scatter more than this many times what chance gives."""
SKEW_MARGIN = 2
"""Small samples understate their skewness. All three are set by `benchmarks.analysis`."""
SPREAD_ERRORS = 2
MOST_PER_TEST = 0.44
"""Of the error rate. Between two settings, half each would leave no room for discrete costs."""


class Deficits(NamedTuple):
    """Each setting's mean cost above the leader's, and an interval for that above the true best.

    The intervals hold all at once, and a setting is worse exactly where `low` is above 0. They
    are NaN for the leader, and where a setting shares fewer than two restarts with it.
    """

    behind: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def worse(self) -> np.ndarray:
        return self.low > 0

    def worse_only_where(self, is_shown: np.ndarray) -> "Deficits":
        """Elsewhere, the intervals reach down to 0."""
        return self._replace(low=np.where(is_shown, self.low, np.minimum(self.low, 0.0)))


class Luck(NamedTuple):
    """The part of each mean that chance may have given to all of a setting's units alike.

    Two settings' difference in `suspect` is no evidence, up to the sum of their `most`. If there
    is any such difference, they did not share their luck, and their `unseen` is no evidence either.
    """

    suspect: np.ndarray
    most: np.ndarray
    unseen: np.ndarray


class Doubts(NamedTuple):
    """What the costs' own scatter does not show about each setting's mean."""

    least_variance: np.ndarray | float = 0.0
    added_variance: np.ndarray | float = 0.0
    luck: Luck | None = None
    tails: tuple[float, float] = (-np.inf, np.inf)
    """Limits to the skewness of a long tail that a setting may have and not yet have shown."""


class _Leads(NamedTuple):
    """How far each [reference, setting] is ahead of the setting."""

    lead: np.ndarray
    error: np.ndarray
    freedom: np.ndarray
    skewness: np.ndarray
    bias: np.ndarray

    def chances(self) -> np.ndarray:
        """Return one-sided p-values."""
        sure = self.lead - self.bias * (1 + _SLACK)
        # A difference that never varies has no t statistic; the sign test takes its place.
        chances = np.where((sure > 0) & (self.freedom > 0), 0.5 ** (self.freedom + 1), 1.0)
        tested = (self.error > 0) & (sure > 0)
        tail = (-self.skewness[tested]).clip(0)
        t = (sure[tested] / self.error[tested] - tail / 6).clip(0)
        t = 2 * t / (1 + np.sqrt(1 + 4 * tail * t / 3))  # undoes the term in `reach`
        chances[tested] = special.stdtr(self.freedom[tested], -t)
        return chances

    def reach(self, level: float, side: int) -> np.ndarray:
        """Return how far the truth may lie above the lead (side 1) or below it (side -1)."""
        t = -special.stdtrit(self.freedom, level)
        tail = (side * self.skewness).clip(0)
        return self.bias * (side < 0) + self.error * (t + tail * (2 * t**2 + 1) / 6)


def deficits(
    costs: np.ndarray,
    pairing: Pairing,
    order: np.ndarray | None = None,
    doubts: Doubts | None = None,
    error_rate: float = ERROR_RATE,
) -> Deficits:
    """Compare every setting with the leading ones, on the units that they share.

    The chance that any truly best setting is found worse is at most `error_rate`. Settings leave
    one at a time, the clearest loser first, each at that rate divided by the ordered pairs still
    in the race. So hopeless settings do not blunt the comparison of the good ones.

    `order` lists the settings from best to worst (by default by mean cost); a setting can lose
    only to one before it.
    """
    alone = estimate(costs, pairing)
    if order is None:
        order = np.argsort(alone.mean, kind="stable")
    leads = _leads(costs, pairing, order, alone, doubts or Doubts())
    table, everyone = leads.chances(), np.arange(len(order))
    chances = table.min(axis=0)

    racing = np.arange(len(order), 1, -1.0)
    levels = error_rate * np.append(1 / (racing * (racing - 1)), 1).clip(max=MOST_PER_TEST)
    passed = np.logical_and.accumulate(np.sort(chances)[:-1] <= levels[:-1])
    level = levels[np.count_nonzero(passed)]

    behind = np.nan_to_num(leads.lead[0], nan=0.0)
    clearest = _Leads(*(part[table.argmin(axis=0), everyone] for part in leads))
    first = _Leads(*(part[0] for part in leads))
    low = np.fmax(*(one.lead - one.reach(level, -1) for one in (first, clearest)))
    high = first.lead + first.reach(level, 1)
    return Deficits(behind, low, high).worse_only_where(chances <= level)


def _leads(
    costs: np.ndarray, pairing: Pairing, order: np.ndarray, alone: Estimate, doubts: Doubts
) -> _Leads:
    settings = len(order)
    leaders = order[: int(np.clip(DIFFERENCES_AT_ONCE // len(costs), 2, MOST_REFERENCES))]
    place = np.argsort(order)
    behind = place > np.arange(len(leaders))[:, None]
    found = estimate(*_differences(costs, pairing, place, len(leaders)))
    lead, variance, freedom = (
        np.where(behind, part.reshape(behind.shape), np.nan)
        for part in (found.mean, found.variance, found.freedom)
    )

    def of_pairs(own: np.ndarray | float) -> np.ndarray:
        each = np.broadcast_to(own, settings)
        return each + each[leaders, None]

    variance = np.maximum(variance, of_pairs(doubts.least_variance))
    variance += of_pairs(doubts.added_variance)
    varies = variance > (ROUNDING * lead) ** 2
    variance[varies], freedom[varies] = _moderated(variance[varies], freedom[varies], len(leaders))
    error = np.sqrt(np.where(varies, variance, 0.0))
    skewness = _skewness(costs, pairing, alone, leaders, doubts.tails)
    bias = np.zeros(lead.shape)
    if luck := doubts.luck:
        apart = luck.suspect - luck.suspect[leaders, None]
        bias = np.fmin(apart, of_pairs(luck.most)).clip(0) + (apart != 0) * of_pairs(luck.unseen)
    return _Leads(lead, error, freedom, skewness, bias)


def _skewness(
    costs: np.ndarray,
    pairing: Pairing,
    alone: Estimate,
    leaders: np.ndarray,
    tails: tuple[float, float],
) -> np.ndarray:
    """Return the skewness of each pair's mean difference, which is 0 where spreads are equal.

    An erratic setting that has not yet shown its bad runs looks best, and looks symmetric too.
    So the shape of the costs is taken from all settings, and only their spread from the pair.
    """
    varying = alone.variance > 0
    shape = np.clip(alone.skewness[varying].mean(), *tails) if varying.any() else 0.0
    if not shape:
        return np.zeros((len(leaders), len(varying)))
    distances = estimate(np.abs(costs - pairing.means(costs).ravel()[pairing.cell]), pairing)
    logs = np.log(distances.mean[varying])
    chance = np.mean(distances.variance[varying] / distances.mean[varying] ** 2)
    real = max(1 - CHANCE_ALLOWED * chance / logs.var(ddof=1), 0) if np.ptp(logs) else 0.0
    spreads = np.zeros(len(varying))
    spreads[varying] = np.exp(real * (logs - logs.max()))
    # The spread that would mislead is taken at the top of its own interval.
    ahead = spreads[leaders, None] * np.exp(np.sign(shape) * SPREAD_ERRORS * real * np.sqrt(chance))
    contrast = divide(spreads**3 - ahead**3, (spreads**2 + ahead**2) ** 1.5, 0.0)
    return SKEW_MARGIN * shape * contrast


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
