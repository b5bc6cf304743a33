"""The temperatures between which a spin model is worth annealing, read from a few local minima.

Shares of all moves, which serve for other problems, hide a few heavy spins and many weak ones.
A spin's *rise* is what it costs to flip it in a minimum. The constants are fitted to generated
models; benchmarks/awkward.py and benchmarks/defaults.py judge them on others.
"""

import math
from typing import NamedTuple

import numpy as np

from solvers.problems.spins.couplings import Couplings
from solvers.problems.spins.quench import Minima, local_minima

_WORK = 400_000  # spins and weights in all quenches together, where that leaves a choice
_BRIEF_SWEEPS = 16
_GRADES = 8  # of rises and of temperatures, in a factor of two
# A rise of this share of a spin's weights is rounding, and one of that share a near tie.
_ROUNDING, _NEAR_TIE = 1e-14, 0.02


class _Spins(NamedTuple):
    """What makes up the cost of a flip in a random state, for each spin."""

    biases: np.ndarray  # the size of its mean
    strengths: np.ndarray  # its standard deviation
    pulls: np.ndarray  # the most that the couplings can add
    owners: np.ndarray  # for each weight, its spin


def working_range(couplings: Couplings) -> tuple[float, float] | None:
    """(hot, cold), or None if no flip changes the cost."""
    couplings = couplings.as_type(np.dtype(np.int64))
    spins = _spins_of(couplings)
    scales = spins.biases + spins.strengths
    if not scales.any():
        return None
    count = min(max(_WORK // (len(scales) + len(spins.owners)), 4), 32)
    quenched = local_minima(couplings, count, np.empty(0))
    # Bit k of a spin's pattern is set if it differs between the first quench and the k-th.
    patterns = (1 << np.arange(count)) @ (quenched.bits ^ quenched.bits[0])
    usual = float(np.median(quenched.mean_rises[scales > 0]) or np.median(scales[scales > 0]))
    hot = _unlocking(couplings, spins, quenched, patterns, usual)

    count = max(2, count // 4)
    levels = np.geomspace(max(hot, usual / 2), usual / 8, _BRIEF_SWEEPS)
    annealed = local_minima(couplings, count, levels)
    hot = max(hot, _melting(spins, quenched, annealed, usual))
    luck = np.sort(annealed.costs)[(count + 2) // 4]  # what separates one restart from another
    rises = np.concatenate([quenched.rises[:count], annealed.rises])
    cold = min(_freezing(rises, scales, patterns == 0, luck, hot), hot / 1.5)
    cold /= np.clip((hot / cold / 20) ** 0.1, 1, 2.5)  # a wide range hurries past its last scale
    return float(hot * couplings.unit), float(cold * couplings.unit)


def _spins_of(couplings: Couplings) -> _Spins:
    size, halves = len(couplings.linear), couplings.weights / 2
    owners = couplings.owners
    sums, squares, pulls = (np.bincount(owners, x, size) for x in (halves, halves**2, abs(halves)))
    return _Spins(np.abs(couplings.linear + sums), np.sqrt(squares), pulls, owners)


def _unlocking(
    couplings: Couplings, spins: _Spins, quenched: Minima, patterns: np.ndarray, usual: float
) -> float:
    """The temperature that frees the heaviest term which the quenches did not all settle alike."""
    rises, owners, others = quenched.mean_rises, spins.owners, couplings.neighbours
    is_open = patterns[owners] != patterns[others]
    ends = np.minimum(rises[owners[is_open]], rises[others[is_open]])
    pairs = np.minimum(np.abs(couplings.weights[is_open]) / 2, ends)
    barriers = np.concatenate([pairs, np.minimum(spins.biases, rises)[patterns != 0] / 2])
    # A few very heavy terms need no heat either if all their outcomes cost about the same.
    highest = barriers[barriers < 300 * max(usual, quenched.costs.max())].max(initial=0)
    margin = min(4, (highest / usual) ** 0.15)  # it costs little where the range is wide
    return margin * highest / 2


def _melting(spins: _Spins, quenched: Minima, annealed: Minima, usual: float) -> float:
    """The temperature above which the bulk of the spins move freely."""
    coupled = spins.strengths > 0
    biases, strengths, pulls = (values[coupled] for values in spins[:3])
    rises = annealed.mean_rises[coupled]
    if not rises.any():
        return usual / 3
    squares = np.minimum(rises, 6 * usual) ** 2  # hubs count, but not without limit
    # What a spin's own bias adds to its rise need not be melted.
    typical = math.sqrt(np.minimum(squares, np.maximum(squares - biases**2, strengths**2)).mean())
    # Constraints, whose pulls on a spin cancel, keep a model moving when it is cold.
    typical *= np.clip(usual / np.median(strengths), 0.5, 1)
    # So do free flips. But a model that can please nearly every coupling has an order to find.
    frustration = np.clip((0.85 - np.minimum(rises / pulls, 1).mean()) / 0.15, 0, 1)
    for minima in (quenched, annealed):
        typical *= max(0.5, (minima.rises[:, coupled] != 0).mean()) ** (1.5 * frustration)
    return 0.38 * typical


def _freezing(
    rises: np.ndarray, scales: np.ndarray, is_settled: np.ndarray, luck: float, hot: float
) -> float:
    """The highest temperature at which too few spins are stirred out of a minimum to matter."""
    count, size = rises.shape
    is_rise = rises > _ROUNDING * scales
    rises, spins = rises[is_rise], is_rise.nonzero()[1]
    if not len(rises):
        return hot / 10
    least = min(rises.min(), hot)
    grades = (_GRADES * np.log2(rises / least) + 0.5).astype(np.int64)
    is_firm = rises > _NEAR_TIE * scales[spins]
    tallies = np.array([np.bincount(grades, w) for w in (None, is_firm, is_settled[spins], rises)])
    tallies = tallies[:, tallies[0] > 0] / count
    heights = tallies[3] / tallies[0]

    temperatures = hot * 2.0 ** (-np.arange(_GRADES * math.log2(16 * hot / least)) / _GRADES)
    chances = 1 / (1 + np.exp(np.minimum(heights[:, None] / temperatures, 50)))
    stirred, firm, settled, excess = tallies @ chances
    # So few are all back in place now and then, and the best state is kept.
    few = min(1.0, size / 200)
    is_calm = (firm <= 0.012 * size) & (settled <= few) & (excess <= 0.15 * luck) | (stirred <= few)
    # Where a little more cooling ends most of what is left, it is worth its time.
    is_steep = firm[1:] < firm[:-1] * 2 ** (-3.5 / _GRADES)
    is_enough = is_calm[:-1] & ~(is_steep & (firm[:-1] > 0.01 * math.sqrt(size)))
    return float(temperatures[np.append(is_enough, True).argmax()])
