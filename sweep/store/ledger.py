"""Which restarts a folder holds."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sweep.store.folder import Folder
from sweep.store.parts import scan_part
from sweep.store.restart_set import KEYS, CellKey, RestartSet, spans, succeeded

KEY_COLUMNS = [*KEYS, "status"]


def stretches(runs: pa.Table) -> Iterator[tuple[CellKey, range, bool]]:
    """Each run of rows with one cell, consecutive restarts and one outcome (True for ok)."""
    is_ok = succeeded(runs)
    for key, restarts, rows in spans(runs, np.diff(is_ok)):
        yield key, restarts, bool(is_ok[rows.start])


class Ledger:
    """The state of a folder when it was opened."""

    def __init__(self) -> None:
        self.done, self.failed = RestartSet(), RestartSet()

    def record(self, runs: pa.Table) -> None:
        is_ok, keys = succeeded(runs), runs.select(KEYS)
        self.done.add(keys.filter(is_ok))
        self.failed.add(keys.filter(~is_ok))

    def successes(self) -> set[CellKey]:
        return self.done.cells()

    def missing(self, key: CellKey, wanted: range) -> list[range]:
        """The parts of `wanted` that have no successful row."""
        return self.done.missing(key, wanted)


def read_ledger(folder: Folder) -> Ledger:
    ledger = Ledger()
    # Every format has these columns, so the manifest is not needed.
    for runs in scan_part(folder, {}, "runs", KEY_COLUMNS):
        ledger.record(runs)
    return ledger
