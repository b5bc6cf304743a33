"""Which restarts a folder holds, in memory that grows with settings and not with restarts."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder

CellKey = tuple[str, str]  # instance, setting_id
KEY_COLUMNS = ["instance", "setting_id", "restart", "status"]


def codes(table: pa.Table, name: str) -> tuple[np.ndarray, list[str]]:
    """A text column as numbers, and the text that each number stands for."""
    column = table[name].unify_dictionaries().combine_chunks()
    return column.indices.to_numpy(), column.dictionary.to_pylist()


def row_keys(table: pa.Table) -> list[tuple[str, str, int]]:
    return list(zip(*(table[name].to_pylist() for name in KEY_COLUMNS[:3]), strict=True))


def stretches(table: pa.Table) -> Iterator[tuple[CellKey, range, bool]]:
    """Each run of rows with one cell, consecutive restarts and one outcome (True for ok)."""
    if not len(table):
        return
    (instance, instances), (setting, settings), (status, statuses) = (
        codes(table, name) for name in ("instance", "setting_id", "status")
    )
    restart = table["restart"].to_numpy()
    breaks = np.diff(restart) != 1
    for column in (instance, setting, status):
        breaks |= np.diff(column) != 0
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(table)]
    for first, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        key = (instances[instance[first]], settings[setting[first]])
        start = int(restart[first])
        yield key, range(start, start + end - first), statuses[status[first]] == "ok"


class Ledger:
    """The state of a folder when it was opened."""

    def __init__(self) -> None:
        self._done: dict[CellKey, list[range]] = defaultdict(list)
        #: For each cell with failed rows, the segment that holds each failed restart.
        self.failed: dict[CellKey, dict[int, int]] = defaultdict(dict)

    def record(self, segment: int, table: pa.Table) -> None:
        for key, restarts, is_ok in stretches(table):
            if is_ok:
                self._done[key].append(restarts)
            else:
                self.failed[key].update(dict.fromkeys(restarts, segment))

    def successes(self) -> set[CellKey]:
        return set(self._done)

    def missing(self, key: CellKey, wanted: range) -> list[range]:
        """The parts of `wanted` that have no successful row."""
        gaps, reached = [], wanted.start
        for done in sorted(self._done.get(key, ()), key=lambda done: done.start):
            gaps.append(range(reached, min(done.start, wanted.stop)))
            reached = max(reached, done.stop)
        gaps.append(range(reached, wanted.stop))
        return [gap for gap in gaps if gap]


def read_ledger(folder: Folder) -> Ledger:
    ledger = Ledger()
    for number in layout.segment_numbers(folder, "runs"):
        ledger.record(number, folder.read_table(layout.segment_name("runs", number), KEY_COLUMNS))
    return ledger
