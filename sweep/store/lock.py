"""Keeps a second writer out of a folder, without a dead writer blocking the next."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweep.store import layout
from sweep.store.folder import Folder, StoreError

#: A writer updates status.json every few seconds, so after this long it counts as dead.
SILENCE_SECONDS = 30.0


@contextmanager
def exclusive(folder: Folder) -> Iterator[None]:
    busy = StoreError(
        f"another sweep is writing to {folder.location}. Wait for it, or use another folder"
    )
    if not folder.is_local:
        status = folder.read_json(layout.STATUS)
        if status and status["state"] == "running" and has_writer(folder, status["updated"]):
            raise busy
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
            raise busy
        yield


def has_writer(folder: Folder, last_heard: float) -> bool:
    if not folder.is_local:
        return time.time() - last_heard < SILENCE_SECONDS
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
