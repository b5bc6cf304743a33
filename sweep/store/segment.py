"""One file of runs and one of their traces, held in memory while they change."""

import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.ledger import row_keys
from sweep.store.schema import RUNS, TRACES

MAX_RUNS, MAX_TRACE_POINTS = 100_000, 500_000


class Segment:
    def __init__(self, folder: Folder, number: int) -> None:
        """Load the segment, or begin it if it does not exist."""
        self.folder, self.number = folder, number
        runs = folder.read_table(layout.segment_name("runs", number))
        traces = folder.read_table(layout.segment_name("traces", number))
        self.runs = RUNS.empty_table() if runs is None else runs
        self.traces = TRACES.empty_table() if traces is None else traces
        self._runs_changed, self._traces_changed = runs is None, traces is None
        self._drop_orphans()

    def _drop_orphans(self) -> None:
        """Traces are written first, so a kill can leave some whose rows never followed."""
        if not len(self.traces):
            return
        starts = (self.traces["step"].to_numpy() == 0).nonzero()[0]
        statuses = self.runs["status"].to_pylist()
        ok = {key for key, s in zip(row_keys(self.runs), statuses, strict=True) if s == "ok"}
        # Traces are appended, so the orphans come last.
        for start, key in zip(starts, row_keys(self.traces.take(starts)), strict=True):
            if key not in ok:
                self.traces, self._traces_changed = self.traces.slice(0, start), True
                return

    @property
    def is_full(self) -> bool:
        return len(self.runs) >= MAX_RUNS or len(self.traces) >= MAX_TRACE_POINTS

    def append(self, runs: pa.Table, traces: pa.Table) -> None:
        self.runs, self._runs_changed = pa.concat_tables([self.runs, runs]), True
        if len(traces):
            self.traces, self._traces_changed = pa.concat_tables([self.traces, traces]), True

    def replace(self, runs: pa.Table, traces: pa.Table) -> None:
        """Put retried rows in the place of their failed tries."""
        retried = set(row_keys(runs))
        self.runs = self.runs.filter([key not in retried for key in row_keys(self.runs)])
        self.append(runs, traces)

    def save(self) -> None:
        if self._traces_changed:
            self.traces = self.traces.unify_dictionaries().combine_chunks()
            self.folder.write_table(layout.segment_name("traces", self.number), self.traces)
        if self._runs_changed:
            self.runs = self.runs.unify_dictionaries().combine_chunks()
            self.folder.write_table(layout.segment_name("runs", self.number), self.runs)
        self._runs_changed = self._traces_changed = False
