"""What a stored row says of its restart, as both comparing and tuning understand it."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sweep.analysis.columns import codes, equals, numbers

OUTCOME_COLUMNS = (
    *("instance", "sense", "status", "target", "best", "score", "gap"),
    *("hit_step", "best_step", "steps_done"),
)
_ROUNDING = 1e-9


def outcomes(table: pa.Table, tolerances: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Return each restart's `score`, `gap`, `hit`, and the `moves` up to a hit or the end.

    `failed` and `feasible` are 0 or 1. A restart that failed or is infeasible has no score and no
    gap, and did not hit. `tolerances` has the largest gap that is a hit on each instance.
    """
    best, score, gap = (numbers(table, name) for name in ("best", "score", "gap"))
    failed = ~(equals(table, "status", "ok") & ~np.isinf(best))
    feasible = ~failed & np.isfinite(score)
    hit_step, steps_done = numbers(table, "hit_step"), numbers(table, "steps_done")
    hit = ~np.isnan(hit_step)
    # The annealer knows when its cost reached the target, which says nothing of another score.
    judged_here = feasible & ((score != best) | np.isnan(steps_done))
    if judged_here.any():
        position, names = codes(table, "instance")
        allowed = np.array([tolerances.get(name, 0.0) for name in names])
        target = numbers(table, "target")
        own = np.where(equals(table, "sense", "max"), target - score, score - target)
        own /= np.where(target == 0, 1.0, np.abs(target))
        own[(np.abs(own) <= _ROUNDING) & (target != 0)] = 0.0
        gap = np.where(judged_here, own, gap)
        hit = np.where(judged_here, own <= allowed[position], hit)
        hit_step = np.where(judged_here, numbers(table, "best_step"), hit_step)
    hit &= feasible
    return {
        "score": np.where(feasible, score, math.nan),
        "gap": np.where(feasible, gap, math.nan),
        "hit": hit.astype(float),
        "moves": np.where(hit, np.fmin(hit_step, steps_done), steps_done),
        "steps_done": steps_done,
        "best": best,
        "failed": failed.astype(float),
        "feasible": feasible.astype(float),
    }
