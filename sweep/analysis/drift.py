"""What a setting may owe to the machine's speed, which drifts from one batch to the next.

That does not show in the scatter of the setting's restarts, so the tests must be told of it.
"""

from collections.abc import Mapping

import numpy as np

from sweep.analysis.elimination import Luck
from sweep.analysis.metrics import Metric
from sweep.analysis.statistics import Pairing, divide

DRIFT = 0.3
"""How far CPU time may be off for a whole setting, as a logarithm. A busy neighbour on the same
core does that."""
_UNSEEN_DRIFT = 0.1  # the usual drift, for an outside solver, whose moves nobody counts
STALLS = 0.7
"""What stalls may do to a whole group of lanes that the wall clock hurries, on the same scale."""
_CLEAR_SLOPE = 3  # standard errors


def _worth_of_moves(costs: np.ndarray, moves: np.ndarray, pairing: Pairing) -> np.ndarray:
    """Return what e times the moves add to the cost on each instance, which is at most 0.

    They are taken to gain a standard deviation. Far from convergence they gain many, and then the
    restarts of one setting show it: the ones that the clock gave more did better.
    """
    logs = np.log(moves.clip(1))
    more = np.nan_to_num(logs - pairing.known_means(logs).ravel()[pairing.cell])
    worse = costs - pairing.means(costs).ravel()[pairing.cell]
    scatter = pairing.sums(worse**2)
    spread = np.median(np.sqrt(divide(scatter, pairing.counts - 1, 0.0)), axis=0)
    reach, shared = (pairing.sums(more * other).sum(axis=0) for other in (more, worse))
    slope = divide(shared, reach, 0.0)
    freedom = (pairing.counts - 1).clip(0).sum(axis=0) - 1
    error = np.sqrt(divide((scatter.sum(axis=0) - slope * shared).clip(0), freedom.clip(0) * reach))
    return np.where(slope < -_CLEAR_SLOPE * error, np.minimum(slope, -spread), -spread)


def clock_luck(
    values: Mapping[str, np.ndarray], costs: np.ndarray, pairing: Pairing, metric: Metric
) -> Luck | None:
    """Return what of each setting's mean cost may be owed to the machine's speed at the time.

    That is its time per move, or under a clock its number of moves.
    """
    clocked = pairing.sums(values["clocked"]) > 0
    if not (metric.is_timed or clocked.any()):
        return None

    def mean_log(name: str) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(pairing.known_means(values[name]))

    moves, lanes = mean_log("steps_done"), mean_log("lanes")
    is_effort = metric.kind == "effort"  # then the costs are logarithms
    worth = 1.0 if is_effort else _worth_of_moves(costs, values["steps_done"], pairing)
    if metric.is_timed:
        # A clock sets a whole run's seconds. Only within a duration does a hit come by the pace.
        is_paced = (pairing.sums(values["hurried"]) == 0) & ~np.isnan(moves)
        per_move = ~clocked | (is_paced & (metric.column == "time"))
        suspect = mean_log("seconds") - np.where(per_move, moves, 0.0)
        most = np.full(pairing.shape, DRIFT)
    else:
        suspect = worth * moves
        most = np.where(np.isnan(moves), _UNSEEN_DRIFT, DRIFT) * clocked
    packing = np.nan_to_num(lanes)
    most += clocked * np.abs(packing - np.median(packing, axis=0))
    suspect[np.isinf(suspect)] = np.nan
    hurried = pairing.sums(values["hurried"] * (values["lanes"] > 1)) > 0
    groups = pairing.sums(np.nan_to_num(1 / values["lanes"])).clip(1)
    parts = (suspect, np.abs(worth) * most, np.abs(worth) * hurried * STALLS / np.sqrt(groups))
    return Luck(*(part.mean(axis=1) for part in parts))
