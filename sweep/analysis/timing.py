"""What the stored timings can and cannot say about a setting.

A clock is read once for a whole group of lanes, and a machine's speed drifts from one batch to
the next. Neither shows in the scatter of a setting's restarts, so both are dealt with here.
"""

import numpy as np

from sweep.analysis.columns import alike_in
from sweep.analysis.elimination import Luck
from sweep.analysis.statistics import Pairing, divide, partition, renumbered

DRIFT = 0.3
"""How far CPU time may be off for a whole setting, as a logarithm. A busy neighbour on the same
core does that."""
_UNSEEN_DRIFT = 0.1  # the usual drift, for an outside solver, whose moves nobody counts
STALLS = 0.7
"""What stalls may do to a whole group of lanes that the wall clock hurries, on the same scale."""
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


def clock_luck(
    values: dict[str, np.ndarray], pairing: Pairing, is_timed: bool, worth: np.ndarray | float
) -> Luck | None:
    """Return what of each setting's cost may be owed to the machine's speed at the time.

    That is its time per move, or under a clock its number of moves. `worth` is what e times as
    many moves add to the cost on each instance.
    """
    clocked = pairing.sums(values["clocked"]) > 0
    if not (is_timed or clocked.any()):
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        seconds, moves, lanes = (
            np.log(pairing.known_means(values[name])) for name in ("seconds", "steps_done", "lanes")
        )
    if is_timed:
        suspect = np.where(clocked, seconds, seconds - moves)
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
