"""The best solution of each instance, kept in step with the rows."""

import logging
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweep.plain_values import plain
from sweep.store import layout
from sweep.store.copies import read_copies, write_copies
from sweep.store.folder import Folder
from sweep.store.parts import scan_part
from sweep.store.restart_set import KEYS, codes

SCORE = "score"
LEADER_COLUMNS = [*KEYS, "sense", SCORE]


class Best(NamedTuple):
    """A candidate for an instance's best solution."""

    instance: str
    sign: float
    best: float  # the score
    setting_id: str
    restart: int
    solution: Any

    @property
    def rank(self) -> tuple[float, str, int]:
        """Ties go by name, so the winner does not depend on what finished first."""
        return self.sign * self.best, self.setting_id, self.restart

    def record(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if key != "sign"}


class Leaders(dict[str, Best]):
    """The best of each instance so far."""

    def offer(self, best: Best) -> bool:
        is_better = best.instance not in self or best.rank < self[best.instance].rank
        if is_better:
            self[best.instance] = best
        return is_better

    def offer_rows(self, runs: pa.Table) -> None:
        """Rows hold no solution, so neither do their candidates."""
        runs = runs.select(LEADER_COLUMNS)
        runs = runs.filter(~np.isnan(runs[SCORE].to_numpy()))
        if not len(runs):
            return
        (instance, instances), (setting, settings), (sense, senses) = (
            codes(runs, name) for name in ("instance", "setting_id", "sense")
        )
        score, restart = runs[SCORE].to_numpy(), runs["restart"].to_numpy()
        sign = np.where(np.array(senses) == "max", -1.0, 1.0)[sense]
        lowest = np.full(len(instances), np.inf)
        np.minimum.at(lowest, instance, sign * score)
        tied = np.flatnonzero(sign * score == lowest[instance])
        tied = tied[np.lexsort((restart[tied], np.argsort(np.argsort(settings))[setting[tied]]))]
        for row in tied[np.unique(instance[tied], return_index=True)[1]]:
            name, key = instances[instance[row]], (settings[setting[row]], int(restart[row]))
            self.offer(Best(name, float(sign[row]), float(score[row]), *key, None))


def stored_best(folder: Folder, leader: Best) -> Best | None:
    """The instance's stored solution, unless the rows hold a better result.

    It is written just before its row, and so may be better than any of them.
    """
    for record in read_copies(folder, layout.best_name(leader.instance)):
        try:
            best = Best(sign=leader.sign, **record)
            if best.instance == leader.instance and best.rank[0] <= leader.rank[0]:
                return best
        except TypeError:
            continue
    return None


def write_best(folder: Folder, best: Best) -> None:
    record = best.record() | {"solution": plain(best.solution)}
    write_copies(folder, layout.best_name(best.instance), record, indent=None)


def read_bests(folder: Folder, manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """For each instance that has a result: instance, best, setting_id, restart, solution."""
    leaders, found = Leaders(), []
    for runs in scan_part(folder, manifest, "runs", LEADER_COLUMNS):
        leaders.offer_rows(runs)
    for leader in (leaders[name] for name in manifest["instances"] if name in leaders):
        if best := stored_best(folder, leader):
            found.append(best.record())
        else:
            logging.getLogger(__name__).warning(
                "The best of %a is %.15g, but %s has lost its solution. Run the sweep again to "
                "restore it",
                *(leader.instance, leader.best, folder.location),
            )
    return found
