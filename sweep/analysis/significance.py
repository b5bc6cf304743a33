"""Fit the comparison with the best to a metric, and to the number of instances."""

from collections.abc import Callable, Mapping

import numpy as np

from sweep.analysis.costs import HITS_OF_A_BOUND, efforts
from sweep.analysis.drift import clock_luck
from sweep.analysis.elimination import Deficits, Doubts, Luck, deficits
from sweep.analysis.metrics import METRICS, Metric
from sweep.analysis.statistics import ERROR_RATE, UPPER_TAIL, Pairing, estimate, percentile_ranks

_NO_TAIL = (0.0, 0.0)
# Equal shares have equal spreads, and the logarithm of an effort makes up for rare hits.
_TAILS = {"share": _NO_TAIL, "effort": (0.0, np.inf)}


def tested(
    costs: np.ndarray,
    pairing: Pairing,
    order: np.ndarray,
    metric: Metric,
    hits: np.ndarray | None = None,
    luck: Luck | None = None,
) -> Deficits:
    """Test for instances like these if they are many, and otherwise on these alone."""
    if not pairing.generalises:
        return tested_here(costs, pairing, order, metric, hits, luck)
    seed_noise = np.nan_to_num(estimate(costs, pairing).variance)
    doubts = Doubts(least_variance=seed_noise, luck=luck, tails=_NO_TAIL)
    return deficits(*pairing.over_instances(costs), order, doubts)


def tested_here(
    costs: np.ndarray,
    pairing: Pairing,
    order: np.ndarray,
    metric: Metric,
    hits: np.ndarray | None = None,
    luck: Luck | None = None,
    error_rate: float = ERROR_RATE,
) -> Deficits:
    """Test with the restarts as the random draws. `hits` goes with the costs of `efforts`."""
    doubts = Doubts(luck=luck, tails=_TAILS.get(metric.kind, Doubts().tails))
    if hits is not None:
        counted, instances = np.where(hits > 0, hits, HITS_OF_A_BOUND), hits.shape[1]
        # Few hits make a logarithm's own error too large to see how few they are. Weighing in
        # the leader's hits makes up for that, the more the further out in the tail the test is.
        gain = (counted[order[0]] / counted).clip(1) ** (
            (0.4 - 0.3 / len(order)) * (instances == 1)
        )
        means = pairing.means(costs).ravel()[pairing.cell]
        costs = means + (costs - means) / np.sqrt(gain).ravel()[pairing.cell]
        unseen = ((hits == 0) & hits.any(axis=0)) / (counted * gain)
        doubts = doubts._replace(added_variance=unseen.mean(axis=1) / instances)
    return deficits(costs, pairing, order, doubts, error_rate)


def backed_by_ranks(
    found: Deficits,
    costs: np.ndarray,
    pairing: Pairing,
    order: np.ndarray,
    test: Callable[..., Deficits] = tested,
) -> Deficits:
    """Let a lead in the median count only if the runs' ranks show it too.

    Where results cluster, a median jumps between the clusters, which its jackknife does not see.
    """
    ranks = percentile_ranks(costs, pairing.stratum)
    is_backed = test(ranks, pairing, order, METRICS["rank"]).worse
    return found.worse_only_where(is_backed)


def beyond_the_clock(
    found: Deficits,
    values: Mapping[str, np.ndarray],
    spent: np.ndarray,
    pairing: Pairing,
    order: np.ndarray,
    metric: Metric,
    test: Callable[..., Deficits] = tested,
) -> Deficits:
    """Under a clock, let a lead in effort count only if it shows in the hits or in what was spent.

    A few more moves can multiply a small rate of hits, which only a test of that rate allows for.
    """
    if not values["clocked"].any():
        return found
    _, every, costs = efforts(spent, np.ones(len(spent)), pairing)
    luck = clock_luck(values, costs, pairing, metric)
    is_backed = test(costs, pairing, order, metric, every, luck).worse
    is_backed |= _hit_less(values, metric, pairing, order, test)
    return found.worse_only_where(is_backed)


def _hit_less(
    values: Mapping[str, np.ndarray],
    metric: Metric,
    pairing: Pairing,
    order: np.ndarray,
    test: Callable[..., Deficits] = tested,
) -> np.ndarray:
    costs, success = -1.0 * values[metric.counts], METRICS["success"]
    luck = clock_luck(values, costs, pairing, success)
    return test(costs, pairing, order, success, None, luck).worse


def as_shares(found: Deficits, pairing: Pairing) -> Deficits:
    """Keep the intervals within what shares can differ by, and never to a single point.

    Where all pairs of runs were alike, a few that were not drawn may still differ.
    """
    behind, low, high = found
    unseen = 1 - (1 - UPPER_TAIL) ** (1 / pairing.counts.sum(axis=1))
    is_point = high <= behind
    widened = np.where(found.worse, behind * (1 - unseen), np.minimum(behind - unseen, 0.0))
    low, high = np.where(is_point, [np.minimum(low, widened), behind + unseen], [low, high])
    return Deficits(behind, low.clip(-1, 1), high.clip(-1, 1))


def as_ratios(
    found: Deficits,
    values: Mapping[str, np.ndarray],
    pairing: Pairing,
    order: np.ndarray,
    metric: Metric,
) -> tuple[Deficits, np.ndarray]:
    """Undo the logarithm of efforts, and say which settings are worse.

    One that never hit has no ratio. It is worse if it is shown to hit less often than the
    leaders, or if any that did hit is worse: else the shortest budget would always be tied.
    """
    hits = pairing.sums(values[metric.counts])
    never, worse = hits.sum(axis=1) == 0, found.worse
    if never.all():
        return Deficits(*np.full((3, len(never)), np.nan)), ~never
    if never.any():
        rarer = _hit_less(values, metric, pairing, order)
        worse = worse | never & (rarer | worse[~never].any())
    # Instances that nobody solved count as no difference, and must not water down the ratio.
    with np.errstate(over="ignore"):
        ratios = np.exp(np.array(found) / hits.any(axis=0).mean())
    return Deficits(*np.where(never, np.nan, ratios)), worse
