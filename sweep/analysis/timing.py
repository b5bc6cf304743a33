"""What the stored timings can and cannot say about a setting.

A clock is read once for a whole group of lanes, and a machine's speed drifts from one batch to
the next. Neither shows in the scatter of a setting's restarts, so both are dealt with here.
"""

import numpy as np

from sweep.analysis.statistics import Pairing, divide, partition

DRIFT = 0.1
"""How far CPU time may be off for a whole setting, as a logarithm."""
_FEWEST_TIMED_ALONE = 8


def shared_timings(seconds: np.ndarray) -> np.ndarray:
    """Count the adjacent rows with the very same timing, for folders that store no `lanes`."""
    group = np.cumsum(np.diff(seconds, prepend=np.nan) != 0) - 1
    return np.bincount(group)[group].astype(float)


def priced(
    values: dict[str, np.ndarray], setting: np.ndarray, instance: np.ndarray, budget: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each restart's seconds, and whether they are its moves times a common price.

    The stored share of a group's time tells how full the group was and how long its slowest lane
    ran. So such restarts all pay what a move cost in the fullest groups of their budget.
    """
    seconds, lanes, moves = values["seconds"].copy(), values["lanes"], values["steps_done"]
    is_priced = np.zeros(len(seconds), dtype=bool)
    if not (lanes > 1).any():
        return seconds, is_priced
    annealed = np.flatnonzero(~np.isnan(moves + seconds))
    for part in partition(instance[annealed]):
        rows = annealed[part]
        if lanes[rows].max() == 1:
            continue
        fullest = rows[lanes[rows] == lanes[rows].max()]
        timing = budget[fullest] + 1j * seconds[fullest]
        group = np.unique(timing, return_inverse=True)[1]
        longest = np.ones(len(fullest))
        np.maximum.at(longest, group, moves[fullest])
        spent, done = (
            np.bincount(budget[fullest], one, budget.max() + 1)
            for one in (seconds[fullest], longest[group])
        )
        price = divide(spent, done, spent.sum() / done.sum())
        # A setting whose many restarts never shared a timing runs other code, at its own speed.
        packed, count = np.bincount(setting[rows], lanes[rows] > 1), np.bincount(setting[rows])
        rows = rows[((packed > 0) | (count < _FEWEST_TIMED_ALONE))[setting[rows]]]
        seconds[rows], is_priced[rows] = moves[rows] * price[budget[rows]], True
    return seconds, is_priced


def moves_by_luck(values: dict[str, np.ndarray], pairing: Pairing) -> np.ndarray:
    """Return for [setting, instance] the logarithm of the moves that a clock may have added or cut.

    That is how far a setting's moves are from the usual, as far as drift and packing explain it.
    """
    clocked = pairing.sums(values["clocked"]) > 0
    if not clocked.any():
        return np.zeros(pairing.shape)
    logs = (np.log(pairing.means(values[name]).clip(1)) for name in ("steps_done", "lanes"))
    moves, lanes = (np.abs(one - np.ma.median(np.ma.masked_invalid(one), 0).data) for one in logs)
    return clocked * np.fmin(moves, 2 * DRIFT + np.nan_to_num(lanes))
