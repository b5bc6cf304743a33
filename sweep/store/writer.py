"""The one writer of a results folder. A thread saves what has arrived every few seconds."""

import dataclasses
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.store import layout, lease, provenance
from sweep.store.bests import Best, Leaders, write_best
from sweep.store.folder import Folder, StoreError
from sweep.store.journal import Tables
from sweep.store.recovery import recover
from sweep.store.retries import EarlierFailures
from sweep.store.segment import MAX_BYTES, Segment, size_in_bytes
from sweep.store.status import Status

SAVE_SECONDS = 2.0
#: Each seal waits as long as the command has run, up to this.
_LONGEST_SEAL_SECONDS = 3600.0


class Store:
    def __init__(self, folder: Folder, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        self.status = Status("running", 0, 0, 0, 0.0)
        self._noted: Status | None = None
        holdings = recover(folder, manifest)
        self.ledger, self.losses, self._leaders = holdings.ledger, holdings.losses, holdings.leaders
        self._earlier = EarlierFailures(folder, self.ledger.failed, holdings.failed_rows)
        self._open = Segment(folder, holdings.next_number)
        self._opened = self._sealed = time.monotonic()
        self._inbox: queue.SimpleQueue[tuple[Tables, Best | None]] = queue.SimpleQueue()
        self._waiting_bytes = 0
        self._saving = threading.Lock()
        self._failure: BaseException | None = None

    def add(self, tables: Tables, best: Best | None) -> None:
        """Hand over finished rows. Waits only when the disk has fallen far behind."""
        self._inbox.put((tables, best))
        self._waiting_bytes += size_in_bytes(tables)
        if self._waiting_bytes > 2 * MAX_BYTES:
            self.save()
        self.check()

    def restore(self, tables: Tables, best: Best | None) -> None:
        """Hand over the outcome of running some of `losses` again."""
        tables, best = self.losses.made_good(tables, best)
        if best:
            write_best(self.folder, best)
        self.add(tables, None)

    def check(self) -> None:
        """Raise the error, if any, that saving has met."""
        if self._failure is not None:
            raise self._failure

    def save(self, is_last: bool = False) -> None:
        """Write everything that was added."""
        with self._saving:
            self.check()
            try:
                self._save(is_last)
            except StoreError as error:
                advice = "What was saved is intact; mend this and run the same command again"
                self._failure = StoreError(f"{error}. {advice}")
                raise self._failure from None
            except Exception as error:
                self._failure = error
                raise

    def _save(self, is_last: bool) -> None:
        status = dataclasses.replace(self.status)
        self._waiting_bytes = 0
        deliveries = [self._inbox.get() for _ in range(self._inbox.qsize())]
        # Solutions go first, so that no row is ever better than the stored solution.
        self._save_bests([best for _, best in deliveries if best])
        for tables, _ in deliveries:
            if "runs" in tables:
                tables["runs"] = self._earlier.make_room(tables["runs"])
            if self._open.is_full:
                self._seal()
            self._open.append(tables)
        for runs in self._earlier.to_return() if is_last else ():
            self._open.append({"runs": runs})
        if is_last or self._open.is_full or self._is_due():
            self._seal()
        self._open.keep_safe()
        if is_last:
            self._earlier.forget()
            self.folder.delete_if_empty(layout.PENDING)
        if status != self._noted:
            note = dataclasses.asdict(status) | {"updated": time.time()}
            self.folder.write_json(layout.STATUS, note)
            self._noted = status

    def _is_due(self) -> bool:
        pause = min(self._sealed - self._opened, _LONGEST_SEAL_SECONDS)
        return time.monotonic() - self._sealed > pause

    def _seal(self) -> None:
        if not self._open.is_empty:
            self._open.seal()
            self._open, self._sealed = Segment(self.folder, self._open.number + 1), time.monotonic()

    def _save_bests(self, candidates: list[Best]) -> None:
        arrived = Leaders()
        for best in candidates:
            arrived.offer(best)
        for best in arrived.values():
            if self._leaders.offer(best._replace(solution=None)):
                write_best(self.folder, best)

    def keep_saving(self, stop: threading.Event) -> None:
        while not stop.wait(SAVE_SECONDS):
            try:
                self.save()
            except Exception:
                return  # `check` raises it in the main thread


@contextmanager
def open_store(
    folder: Folder, spec: Spec, instances: Sequence[Instance], tuning: dict[str, Any] | None = None
) -> Iterator[Store]:
    """Lease, check and prepare a folder. However the block ends, what was added is saved.

    `tuning` marks a tuned folder, and is merged into the manifest's table of that name.
    """
    with lease.leased(folder):
        stored = provenance.check_compatible(folder, spec, instances, tuning is not None)
        store = Store(folder, provenance.update(folder, stored, spec, instances, tuning))
        stop = threading.Event()
        state = "failed"
        try:
            threading.Thread(target=store.keep_saving, args=(stop,), daemon=True).start()
            yield store
            state = "failed" if store.status.failed else "finished"
        except KeyboardInterrupt:
            state = "interrupted"
            folder.lose_patience()
            raise
        finally:
            stop.set()
            store.status.state = state
            store.save(is_last=True)
