"""The seconds of restarts that ran side by side, for which a clock was read only once."""

import numpy as np

from sweep.analysis.columns import alike_in
from sweep.analysis.statistics import divide, partition, renumbered

_FEWEST_TIMED_ALONE = 8
_CHANGING_THE_CODE = ("acceptance", "move", "params", "polish")


def shared_timings(seconds: np.ndarray, instance: np.ndarray) -> np.ndarray:
    """Count the adjacent rows with the very same timing, for folders that store no `lanes`."""
    group = np.cumsum(np.diff(seconds, prepend=np.nan) != 0) - 1
    counts = np.bincount(group)[group]
    # Two restarts alone can take the same time by chance, but not most of an instance's.
    has_lanes = 2 * np.bincount(instance, counts > 1) > np.bincount(instance)
    return np.where(has_lanes[instance], counts, 1.0)


def priced(
    values: dict[str, np.ndarray],
    setting: np.ndarray,
    instance: np.ndarray,
    budget: np.ndarray,
    parameters: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Return each restart's seconds, and whether they are its moves times a common price.

    The stored share of a group's time tells how full the group was and how long its slowest lane
    ran. So such restarts all pay what a move cost in the fullest groups of their budget, and if
    there are any, in those that ran the same code.
    """
    seconds, lanes, moves = values["seconds"].copy(), values["lanes"], values["steps_done"]
    is_priced = np.zeros(len(seconds), dtype=bool)
    if not (lanes > 1).any():
        return seconds, is_priced
    annealed = np.flatnonzero(~np.isnan(moves + seconds))
    kernel = alike_in(parameters, _CHANGING_THE_CODE)[values["parameters"]]
    alike = renumbered(budget * (kernel.max() + 1) + kernel)[1]
    for part in partition(instance[annealed]):
        rows = annealed[part]
        if lanes[rows].max() == 1:
            continue
        fullest = rows[lanes[rows] == lanes[rows].max()]
        timing = alike[fullest] + 1j * seconds[fullest]
        group = np.unique(timing, return_inverse=True)[1]
        longest = np.ones(len(fullest))
        np.maximum.at(longest, group, moves[fullest])
        paid = seconds[fullest], longest[group]
        # A setting whose many restarts never shared a timing runs other code, at its own speed.
        packed, count = np.bincount(setting[rows], lanes[rows] > 1), np.bincount(setting[rows])
        rows = rows[((packed > 0) | (count < _FEWEST_TIMED_ALONE))[setting[rows]]]
        price = np.full(len(rows), paid[0].sum() / paid[1].sum())
        for sort in (budget, alike):
            spent, done = (
                np.bincount(sort[fullest], one, sort[annealed[part]].max() + 1) for one in paid
            )
            price = np.where(done[sort[rows]] > 0, divide(spent, done)[sort[rows]], price)
        seconds[rows], is_priced[rows] = moves[rows] * price, True
    return seconds, is_priced
