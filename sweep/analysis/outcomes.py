"""What a stored row says of its restart, as both comparing and tuning understand it."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from sweep.analysis.columns import codes, equals, numbers

OUTCOME_COLUMNS = (
    *("instance", "sense", "status", "best", "score", "gap", "hit_step", "steps_done"),
    *("stop_reason", "max_seconds", "duration", "lanes"),
)


def outcomes(table: pa.Table, hit_scores: Mapping[str, float | None]) -> dict[str, np.ndarray]:
    """Return each restart's `score`, `gap`, `hit`, and the `moves` up to a hit or the end.

    `failed` and `feasible` are 0 or 1. A restart that failed or is infeasible has no score and no
    gap, and did not hit. `hit_scores` has each instance's worst score that is a hit.
    A clock decided the moves of those that are `clocked`, and cut short those that are `hurried`.
    """
    best, score, gap = (numbers(table, name) for name in ("best", "score", "gap"))
    failed = ~equals(table, "status", "ok") | np.isinf(best)
    feasible = ~failed & np.isfinite(score)
    hit_step, steps_done = numbers(table, "hit_step"), numbers(table, "steps_done")
    hit = feasible & ~np.isnan(hit_step)
    instance, names = codes(table, "instance")
    # An outside solver has no steps, so only its result shows a hit.
    if (outside := feasible & np.isnan(steps_done)).any():
        needed = np.array([hit_scores.get(name) for name in names], dtype=float)[instance]
        is_near = np.where(equals(table, "sense", "max"), score >= needed, score <= needed)
        hit |= outside & (is_near | (gap <= 0))
    hurried = equals(table, "stop_reason", "max_seconds")
    # A cap that no restart on an instance reached has changed nothing. An outside solver's may.
    may_bind = (np.bincount(instance, hurried) > 0)[instance] | np.isnan(steps_done)
    return {
        "clocked": (numbers(table, "max_seconds") > 0) & may_bind
        | (numbers(table, "duration") > 0),
        "hurried": hurried,
        "lanes": numbers(table, "lanes"),
        "score": np.where(feasible, score, np.nan),
        "gap": np.where(feasible, gap, np.nan),
        "hit": hit.astype(float),
        "moves": np.where(hit, hit_step, steps_done),
        "steps_done": steps_done,
        "best": best,
        "failed": failed.astype(float),
        "feasible": feasible.astype(float),
    }
