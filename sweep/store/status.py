"""The progress note in a results folder."""

from dataclasses import dataclass


@dataclass
class Status:
    """How far the latest command on a folder has come."""

    state: str  # running, finished, interrupted or failed
    done: int  # successful restarts
    failed: int
    planned: int
    updated: float  # seconds since the epoch
