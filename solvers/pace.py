"""Times a problem's moves, for budgets that are given in seconds."""

import math

import numpy as np

from solvers.engine.stopwatch import times
from solvers.temperatures.pilot import Pilot

_SHARE, _SHORTEST_SECONDS, _LONGEST_SECONDS = 0.003, 0.002, 0.05
_MOST_MOVES = 1 << 30
_COLD, _HOT = 1e-300, 1e300


def moves_within(pilot: Pilot, seconds: float, by_wall_clock: bool, ample: float = math.inf) -> int:
    """About how many moves fit, from runs that are lengthened until two in a row can be timed.

    It ends sooner once `ample` moves are seen to fit.
    """
    enough = min(max(_SHARE * seconds, _SHORTEST_SECONDS), _LONGEST_SECONDS)
    steps, was_timed = 1, False
    while True:
        before = times()
        restart = pilot.run(_COLD, steps).restarts[0]
        took = times().since(before).wall if by_wall_clock else float(restart["seconds"])
        moves = max(1, int(steps * seconds / max(took, 1e-9)))
        if (was_timed and took >= enough) or steps >= _MOST_MOVES or moves >= ample:
            return moves
        was_timed = took >= enough
        steps *= 2 if was_timed else 4


def rough_range(pilot: Pilot, moves: int) -> tuple[float, float] | None:
    """A first and a last temperature from one short walk, where moves are too slow for a pilot."""
    costs = pilot.run(_HOT, moves, trace_points=moves).traces["cost"][0]
    changes = np.abs(np.diff(costs[np.isfinite(costs)]))
    if not changes.any():
        return None
    usual = float(np.median(changes[changes > 0]))
    return usual / 4, usual / 200  # so few moves leave no time for heat
