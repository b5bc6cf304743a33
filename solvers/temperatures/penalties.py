"""Widens `auto`'s range where a user's costs have several scales, as penalties give them.

Climb rates count every move alike, so they miss a few heavy moves among many light ones, and light
ones that are possible only once the heavy terms are satisfied.
"""

import numpy as np

from solvers.engine.chain import NOISE
from solvers.temperatures.pilot import Pilot

_QUENCHES, _LEVELS = 4, 16
#: Changes of cost that lie this far apart, with none between, are on different scales.
_GAP = 300


def hot_enough(
    pilot: Pilot, hot: float, changes: np.ndarray, annealed_cost: float, moves: int
) -> float:
    """More than `hot` if runs from there are left with heavy terms that they cannot mend."""
    heaviest = float(changes.max())
    if heaviest < 8 * hot or heaviest < min(12 * np.median(changes), 1000 * hot):
        return hot
    if changes.min() < hot / 30 and not ((hot / 30 < changes) & (changes < hot * 30)).any():
        return heaviest / 4  # between two scales, heat does nothing for either
    late, last = _quenched(pilot, hot, hot, moves)
    if not np.isfinite([*late, annealed_cost]).all():
        return hot
    spread = float(np.ptp([*last, annealed_cost]))
    # Runs that are still on their way down need time, and no heat.
    if spread <= 10 * np.median(late - last):
        return hot
    warm = max(hot, min(heaviest / 4, 4 * spread)) if spread > heaviest / 1000 else hot
    # A heavy term, such as a slack's top bit, may guard a small gain. Only a try can tell.
    top = heaviest / 16
    is_better = top > 4 * warm and _quenched(pilot, top, hot, moves)[1].mean() < last.mean()
    return top if is_better else warm


def _quenched(pilot: Pilot, top: float, hot: float, moves: int) -> tuple[np.ndarray, np.ndarray]:
    """The best costs of short runs from `top` to far below `hot`: late in them, and at the end."""
    ratio = 0.75 * (hot / top) ** (1 / (_LEVELS - 1))
    runs = pilot.run(
        top, moves * _LEVELS, restarts=_QUENCHES, levels=_LEVELS, ratio=ratio, trace_points=4
    )
    return runs.traces["best"][:, -2], runs.restarts["best"]


def cold_enough(cold: float, changes: np.ndarray, costs: np.ndarray) -> float:
    """Less than `cold` if the walk's `changes` or the descent's `costs` show a lighter scale."""
    costs = costs[np.isfinite(costs)]
    rounding = NOISE * max(changes.max(), np.abs(costs).max(initial=0))

    # Prices on top of whole multiples of a penalty show as changes that almost coincide.
    gaps = np.diff(np.sort(changes))
    gaps = gaps[gaps > rounding]
    if len(gaps) >= 8 and np.median(gaps) * _GAP < min(cold * 10, gaps.mean()):
        cold = min(cold, float(np.median(gaps)))

    steps = np.abs(np.diff(costs))
    seen = np.sort(np.concatenate([steps[steps > rounding], changes]))
    for below in np.flatnonzero(seen[1:] > _GAP * seen[:-1])[:1]:
        if below >= 2:
            cold = min(cold, float(np.median(seen[: below + 1])) / 10)
    return cold
