"""Names a claim after its process, so that on its own machine its end is noticed at once."""

import hashlib
import os
import secrets
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from sweep.store.folder import Folder


def new_claim(folder: Folder) -> str:
    pid = os.getpid()
    return f"{_machine()}-{pid}-{_birth(pid)}-{_place(folder)}-{secrets.token_hex(4)}"


def is_alive(folder: Folder, claim: str) -> bool | None:
    """None if only the claim's age can tell."""
    try:
        machine, pid, birth, place, _ = claim.rpartition("/")[2].split("-")
        if machine != _machine():
            return None
        if _birth(int(pid)) != birth:
            return False
    except (ValueError, OverflowError, OSError, psutil.Error):
        return None
    # A claim may have been copied with its folder.
    return True if folder.is_local and place == _place(folder) else None


def _birth(pid: int) -> str | None:
    """Tells a process from a later one with its number. None if it has ended."""
    if Path("/proc/self/stat").exists():  # psutil's figure moves when the clock is set
        try:
            state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except FileNotFoundError:
            if psutil.pid_exists(pid):  # another user's, and hidden
                raise
            return None
        return None if state == b"Z" else fields[18].decode()
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return str(int(process.create_time()))
    return None


@cache
def _machine() -> str:
    """The same wherever process numbers mean the same: each container has its own."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return _hashed(f"{boot}{Path('/proc/self/ns/pid').readlink()}{socket.gethostname()}")
    except OSError:
        return _hashed(f"{psutil.boot_time()}{socket.gethostname()}")


def _place(folder: Folder) -> str:
    return _hashed(os.path.realpath(folder.root))


def _hashed(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
