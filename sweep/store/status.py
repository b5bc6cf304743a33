"""The progress note in a results folder."""

from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import Any

from sweep.store import layout, lease
from sweep.store.folder import DamageError, Folder
from sweep.store.parts import scan_part
from sweep.store.restart_set import succeeded


@dataclass
class Status:
    """How far the latest command on a folder has come."""

    state: str  # running, finished, interrupted or failed
    done: int  # successful restarts
    failed: int
    planned: int
    updated: float  # seconds since the epoch
    given_up: int = 0  # no longer planned, because their settings did nothing but fail


def read_status(folder: Folder, manifest: dict[str, Any]) -> Status:
    status = _noted(folder) or _counted(folder, manifest)
    if status.state == "running" and not lease.is_held(folder):
        status = _noted(folder) or status  # the writer may have finished just now
        if status.state == "running":
            status.state = "interrupted"
    return status


def _noted(folder: Folder) -> Status | None:
    with suppress(TypeError, DamageError):
        status = Status(**folder.read_json(layout.STATUS))
        if all(isinstance(value, int | float) for value in astuple(status)[1:]):
            return status
    return None


def _counted(folder: Folder, manifest: dict[str, Any]) -> Status:
    """The rows do not say whether more were planned, so the sweep does not count as finished."""
    done = rows = 0
    for runs in scan_part(folder, manifest, "runs", ["status"]):
        done, rows = done + int(succeeded(runs).sum()), rows + len(runs)
    updated = max(folder.modified("runs").values(), default=0.0)
    return Status("running", done, rows - done, rows, updated)
