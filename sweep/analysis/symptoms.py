"""The signs of mis-set temperatures in a trace.

Costs are measured as a height above the best that the run reached in the end, and held against
the run's own peak and the spread between restarts. So no rule depends on units or on a target.
"""

from typing import NamedTuple

import numpy as np

from sweep.analysis.statistics import divide, row_means
from sweep.analysis.traces import Traces

HOT_SHARE = 0.2
FROZEN_SHARE = 0.6
FEWEST_CHECKPOINTS = 8
LAST_CHECKPOINTS = 4
NEGLIGIBLE = 1e-6
"""A share of the peak height below which costs count as equal."""


class Symptoms(NamedTuple):
    """One value for each cell of the traces."""

    too_hot: np.ndarray
    too_cold: np.ndarray
    never_froze: np.ndarray
    froze_early: np.ndarray
    wasted_hot: np.ndarray
    wasted_frozen: np.ndarray


def _highest(table: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(table, axis=1, initial=0.0)


def _spread(traces: Traces, ends: np.ndarray, descent: np.ndarray) -> np.ndarray:
    """Return how far apart the restarts end, or a guess where they are too few to tell."""
    deviations = ends - traces.per_run(traces.average(ends))
    return np.where(traces.runs >= 3, np.sqrt(traces.average(deviations**2)), 0.002 * descent)


def _wasted_hot(
    traces: Traces, moves: np.ndarray, height: np.ndarray, settled: np.ndarray
) -> np.ndarray:
    """Return the share of moves made while most were accepted and the cost stayed high."""
    rate = traces.average(traces.curves["acceptance_rate"])
    # Moves along plateaus are accepted at any temperature, so count from the frozen rate.
    plateau = np.where(settled, np.fmin.reduce(rate, axis=1), 0.0)[:, None]
    rate = divide(rate - plateau, 1 - plateau)
    level = divide(height, _highest(height)[:, None])
    # The second form catches rules such as Glauber's, which never accept more than half.
    hot = ((rate > 0.5) & (level > 0.05)) | ((rate > 0.35) & (level > 0.5))
    made = np.add.reduceat(np.nan_to_num(moves), traces.starts)
    return divide((made * hot).sum(axis=1), made.sum(axis=1), 0.0)


def symptoms(traces: Traces, signs: np.ndarray, budgets: np.ndarray) -> Symptoms:
    """Diagnose each cell, given the sign that makes its values costs, and its steps."""
    step = traces.curves["step"]
    cost, best = (traces.curves[name] * traces.per_run(signs)[:, None] for name in ("cost", "best"))
    cost[~np.isfinite(cost)] = best[~np.isfinite(best)] = np.nan
    ends = np.fmin.reduce(best, axis=1)
    height = traces.average(cost - ends[:, None])
    wander = traces.average(cost - best)
    peak = _highest(height[:, 1:])
    spread = _spread(traces, ends, _highest(height))
    progress = divide(traces.average(step), budgets[:, None])
    long_enough = np.count_nonzero(~np.isnan(height), axis=1) > FEWEST_CHECKPOINTS

    # How a run ended says nothing if it was stopped, or if every restart found the same value.
    completed = traces.average(_highest(step) >= traces.per_run(budgets)) > 0.5
    doubtful = completed & long_enough & (spread > NEGLIGIBLE * peak)
    ending = progress > 1 - (LAST_CHECKPOINTS - 0.5) / max(step.shape[1] - 1, 1)
    late_height = row_means(np.where(ending, height, np.nan))
    change = np.diff(cost, prepend=np.nan)
    # A run that froze in a worse basin than it once saw is high too, but no longer moves.
    moving = row_means(np.where(ending, traces.average(np.abs(change)), np.nan)) > 0.1 * late_height
    climbing = _highest(wander * ending) > 0
    unsettled = moving & climbing & (late_height > np.maximum(spread, 0.03 * peak))

    last_descent = _highest(progress * (height > 3 * spread[:, None]))
    quenched = (_highest(wander) < 0.25 * spread) & (last_descent < 0.25)
    # A warm start that was over before the first checkpoint looks the same, but froze early.
    temperature = traces.average(traces.curves["temperature"])
    t0 = temperature[:, 0]
    plunged = (t0 > 1.5 * _highest(temperature[:, 1:2])) & (t0 > 0.01 * spread)
    too_cold = doubtful & quenched & ~plunged

    tolerance = traces.per_run(0.1 * NEGLIGIBLE * peak)[:, None]
    stirring = (change > tolerance) | ((cost - best > tolerance) & (change < -tolerance))
    last_stir = divide(traces.average(_highest(step * stirring)), budgets)
    wasted_frozen = np.where(completed, 1 - np.maximum(last_stir, last_descent), 0.0)

    wasted_hot = _wasted_hot(traces, np.diff(step, prepend=0), height, completed & ~unsettled)
    return Symptoms(
        too_hot=long_enough & (wasted_hot >= HOT_SHARE),
        too_cold=too_cold,
        never_froze=doubtful & unsettled,
        froze_early=doubtful & ~too_cold & (wasted_frozen >= FROZEN_SHARE),
        wasted_hot=wasted_hot,
        wasted_frozen=wasted_frozen,
    )
