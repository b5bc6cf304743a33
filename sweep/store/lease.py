"""The right to write to a folder. Object storage has no locks, and on a shared disk they may
fail or not reach other nodes, so none is used.

A writer keeps a claim file of its own fresh, and may begin once it has seen no other fresh claim
*after* writing its own. Of two that begin together, at least one therefore sees the other. Ages
come from the storage's clock, so the writers' clocks need not agree.
"""

import copy
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sweep.store.claimant import is_alive, new_claim
from sweep.store.folder import BRIEF_PATIENCE, Folder, StoreError

#: A claim that has not been renewed for this long is a dead writer's.
LEASE_SECONDS = 20.0
#: How long a writer waits for storage that has gone away.
WRITER_PATIENCE = 600.0
_LEASE = ".lease"
_CLAIMS, _OWNER = f"{_LEASE}/claims", f"{_LEASE}/owner"
# As shares of the lease. What is left after `_TRUSTED` lets a write that has begun arrive.
_RENEWAL, _TRUSTED = 0.1, 0.4


def is_held(folder: Folder) -> bool:
    return bool(_standing(folder, folder.modified(_CLAIMS), time.time()))


def _standing(folder: Folder, claims: dict[str, float], now: float) -> dict[str, float]:
    lives = {name: is_alive(folder, name) for name in claims}
    return {
        name: at
        for name, at in claims.items()
        if (now - at < LEASE_SECONDS if lives[name] is None else lives[name])
    }


class _Lease:
    def __init__(self, folder: Folder) -> None:
        self._folder = copy.copy(folder)  # without the guard, which is this lease
        self._id = new_claim(folder)
        self._claim = f"{_CLAIMS}/{self._id}"
        self._renewed = 0.0
        self._renewing = threading.Lock()
        self._is_lost = False

    def acquire(self) -> None:
        if not self._outwait_rivals():
            raise StoreError(
                f"another sweep is writing to {self._folder.location}. Wait for it, or use "
                "another folder"
            )
        self._folder.write(_OWNER, self._id.encode())
        self._folder.delete_unfinished(but_for=_CLAIMS)

    def _outwait_rivals(self) -> bool:
        """Lodge the claim. False if another writer shows life, by renewing its own."""
        first_seen: dict[str, float] = {}
        while True:
            started = time.time()
            self._folder.write(self._claim, b"")
            claims = self._folder.modified(_CLAIMS)
            now = claims.pop(self._claim, None)
            rivals = _standing(self._folder, claims, now) if now else {}
            if now is not None and not rivals:
                for name in claims:
                    self._folder.delete(name)
                self._renewed = started
                return True
            self._folder.delete(self._claim)
            if any(is_alive(self._folder, name) for name in rivals.keys() & first_seen.keys()):
                return False
            if any(first_seen.setdefault(name, at) != at for name, at in rivals.items()):
                return False
            # The jitter parts two writers that began together.
            time.sleep(_RENEWAL * LEASE_SECONDS * (0.25 + secrets.randbelow(100) / 200))

    @property
    def _age(self) -> float:
        # The wall clock, because the monotonic one stands still while a laptop sleeps.
        return abs(time.time() - self._renewed) / LEASE_SECONDS

    def _renew(self) -> None:
        started = time.time()
        self._folder.write(self._claim, b"")
        if self._age < 2 * _TRUSTED:
            self._renewed = started
            return
        # The claim may have run out, and another writer may have come, and even gone.
        lapsed = self._renewed
        try:
            is_alone = self._outwait_rivals()
            self._is_lost = not is_alone or self._folder.read(_OWNER) != self._id.encode()
        except BaseException:
            self._renewed = lapsed
            raise

    def guard(self) -> None:
        """Return only when no other writer can begin for some time."""
        with self._renewing:
            try:
                while not self._is_lost and self._age >= _TRUSTED:
                    self._renew()
            except StoreError as error:
                # To the write that asks, this is a fault like its own, to be waited out.
                raise OSError(str(error).partition(": ")[2]) from None
            if self._is_lost:
                raise StoreError(
                    f"another sweep took over {self._folder.location} while this one was out of "
                    "touch, so this one has stopped"
                )

    def keep_renewing(self, stop: threading.Event) -> None:
        while not stop.wait(_RENEWAL * LEASE_SECONDS):
            with self._renewing, suppress(StoreError):
                if self._is_lost or stop.is_set():
                    return
                self._renew()

    def release(self) -> None:
        self._folder.patience = BRIEF_PATIENCE if self._renewed else 0
        with self._renewing, suppress(StoreError):  # a claim that stays runs out by itself
            if not self._is_lost and self._age < _TRUSTED:
                self._folder.delete(_OWNER)
            self._folder.delete(self._claim)
        if self._renewed:
            self._folder.delete_if_empty(_CLAIMS)
            self._folder.delete_if_empty(_LEASE)


@contextmanager
def leased(folder: Folder) -> Iterator[None]:
    """Be the folder's one writer. Its writes wait out a fault, and fail if the lease is lost."""
    lease, stop, unguarded = _Lease(folder), threading.Event(), folder.guard
    if folder.is_local:
        try:
            Path(folder.path(_CLAIMS)).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"{folder.location} cannot be written to: {error.strerror}") from None
    try:
        lease.acquire()
        folder.guard, folder.patience = lease.guard, WRITER_PATIENCE
        threading.Thread(target=lease.keep_renewing, args=(stop,), daemon=True).start()
        yield
    finally:
        stop.set()
        folder.guard, folder.patience = unguarded, BRIEF_PATIENCE
        lease.release()
