"""Keeps a second writer out of a folder, without a dead writer blocking the next."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweep.store import layout, lease
from sweep.store.folder import Folder, StoreError


@contextmanager
def exclusive(folder: Folder) -> Iterator[None]:
    if not folder.is_local:
        with lease.leased(folder):
            yield
        return
    try:
        Path(folder.root).mkdir(parents=True, exist_ok=True)
        file = Path(folder.path(layout.LOCK)).open("ab")  # noqa: SIM115
    except OSError as error:
        raise StoreError(f"{folder.location} cannot be written to: {error.strerror}") from None
    with file:
        # A reader holds the lock for an instant, to see whether a writer is alive.
        if not any(_try_lock(file.fileno(), fcntl.LOCK_EX, wait) for wait in (0, 0.01, 0.1, 0.2)):
            raise lease.busy(folder)
        yield


def has_writer(folder: Folder) -> bool:
    if not folder.is_local:
        return lease.is_held(folder)
    try:
        with Path(folder.path(layout.LOCK)).open("rb") as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False


def _try_lock(descriptor: int, mode: int, wait: float = 0) -> bool:
    time.sleep(wait)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
