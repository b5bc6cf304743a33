"""The one writer of a results folder. A thread saves what has arrived every few seconds."""

import dataclasses
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.plain_values import plain
from sweep.store import layout, lock, provenance
from sweep.store.folder import BRIEF_PATIENCE, Folder, StoreError
from sweep.store.ledger import Ledger, read_ledger, row_keys
from sweep.store.segment import MAX_RUNS, Segment
from sweep.store.status import Status

SAVE_SECONDS = 2.0


class Best(NamedTuple):
    """A candidate for an instance's best solution."""

    instance: str
    sign: float
    best: float
    setting_id: str
    restart: int
    solution: Any

    @property
    def rank(self) -> tuple[float, str, int]:
        """Ties go by name, so the winner does not depend on what finished first."""
        return self.sign * self.best, self.setting_id, self.restart


class _Delivery(NamedTuple):
    runs: pa.Table
    traces: pa.Table
    best: Best | None


class Store:
    def __init__(self, folder: Folder, ledger: Ledger, contents: dict[str, Any]) -> None:
        self.folder, self.ledger, self.manifest = folder, ledger, contents
        self.status = Status("running", 0, 0, 0, time.time())
        numbers = layout.segment_numbers(folder, "runs")
        for number in set(layout.segment_numbers(folder, "traces")) - set(numbers):
            folder.delete(layout.segment_name("traces", number))
        self._open = Segment(folder, max(numbers, default=0))
        self._open.save()
        self._ranks: dict[str, tuple[float, str, int]] = {}
        self._inbox: queue.SimpleQueue[_Delivery] = queue.SimpleQueue()
        self._waiting_rows = 0
        self._saving = threading.Lock()
        self._failure: BaseException | None = None

    def add(self, runs: pa.Table, traces: pa.Table, best: Best | None) -> None:
        """Hand over finished rows. Waits only when the disk has fallen far behind."""
        self._inbox.put(_Delivery(runs, traces, best))
        self._waiting_rows += len(runs)
        if self._waiting_rows > 2 * MAX_RUNS:
            self.save()
        self.check()

    def check(self) -> None:
        """Raise the error, if any, that saving has met."""
        if self._failure is not None:
            raise self._failure

    def save(self) -> None:
        """Write everything that was added."""
        with self._saving:
            self.check()
            try:
                self._save()
            except StoreError as error:
                advice = "What was saved is intact; mend this and run the same command again"
                self._failure = StoreError(f"{error}. {advice}")
                raise self._failure from None
            except Exception as error:
                self._failure = error
                raise

    def _save(self) -> None:
        status = dataclasses.replace(self.status, updated=time.time())
        self._waiting_rows = 0
        deliveries = [self._inbox.get() for _ in range(self._inbox.qsize())]
        # Solutions go first, so that no row is ever better than the stored solution.
        self._save_bests([delivery.best for delivery in deliveries if delivery.best])
        retried: dict[int, list[tuple[pa.Table, pa.Table]]] = defaultdict(list)
        for runs, traces, _ in deliveries:
            for number, *tables in self._by_segment(runs, traces):
                if number >= 0:
                    retried[number].append((tables[0], tables[1]))
                    continue
                if self._open.is_full:
                    self._open.save()
                    self._open = Segment(self.folder, self._open.number + 1)
                self._open.append(*tables)
        for number, parts in retried.items():
            segment = self._open if number == self._open.number else Segment(self.folder, number)
            segment.replace(*map(pa.concat_tables, zip(*parts, strict=True)))
            segment.save()
        self._open.save()
        self.folder.write_json(layout.STATUS, dataclasses.asdict(status))

    def _by_segment(self, runs: pa.Table, traces: pa.Table) -> Iterator[tuple[int, Any, Any]]:
        """Split rows by the segment that holds their failed try; -1 for those that have none."""
        failed = self.ledger.failed
        if not failed:
            yield -1, runs, traces
            return
        of_runs, of_traces = (
            np.array([failed.get(key[:2], {}).get(key[2], -1) for key in row_keys(table)], int)
            for table in (runs, traces)
        )
        for number in np.unique(of_runs).tolist():
            yield number, runs.filter(of_runs == number), traces.filter(of_traces == number)

    def _save_bests(self, candidates: list[Best]) -> None:
        leaders = {best.instance: best for best in sorted(candidates, key=_rank, reverse=True)}
        for name, best in leaders.items():
            if name not in self._ranks and (old := self.folder.read_json(layout.best_name(name))):
                self._ranks[name] = Best(sign=best.sign, **old).rank
            if name not in self._ranks or best.rank < self._ranks[name]:
                record = best._asdict() | {"solution": plain(best.solution)}
                del record["sign"]
                self.folder.write_json(layout.best_name(name), record, indent=None)
                self._ranks[name] = best.rank

    def keep_saving(self, stop: threading.Event) -> None:
        while not stop.wait(SAVE_SECONDS):
            try:
                self.save()
            except Exception:
                return  # `check` raises it in the main thread


def _rank(best: Best) -> tuple[float, str, int]:
    return best.rank


@contextmanager
def open_store(
    folder: Folder, spec: Spec, instances: Sequence[Instance], tuning: dict[str, Any] | None = None
) -> Iterator[Store]:
    """Lock, check and prepare a folder. However the block ends, what was added is saved.

    `tuning` marks a tuned folder, and is merged into the manifest's table of that name.
    """
    with lock.exclusive(folder):
        stored = provenance.check_compatible(folder, spec, instances, tuning is not None)
        ledger = read_ledger(folder)
        store = Store(folder, ledger, provenance.update(folder, stored, spec, instances, tuning))
        stop = threading.Event()
        saver = threading.Thread(target=store.keep_saving, args=(stop,), daemon=True)
        saver.start()
        state = "failed"
        try:
            yield store
            state = "failed" if store.status.failed else "finished"
        except KeyboardInterrupt:
            state, folder.patience = "interrupted", BRIEF_PATIENCE
            raise
        finally:
            stop.set()
            store.status.state = state
            store.save()
