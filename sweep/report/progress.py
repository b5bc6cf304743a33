"""How far a sweep or a tuning has come, in the words of a page."""

from dataclasses import dataclass

from sweep.results import Results
from sweep.store.status import Status
from sweep.text import counted
from sweep.verdict.tuning_record import read_record

_CONFIRMATION_SHARE = 0.15
"""The part of a tuning's bar that stands for the fresh restarts after its search."""


@dataclass(frozen=True)
class Progress:
    """`state` is running, finished, interrupted or failed. `share` is None if nobody knows it."""

    state: str
    share: float | None
    count: str
    failed: int
    noun: str

    @property
    def ending(self) -> str:
        """What a live page announces when the work stops."""
        how = {"interrupted": "was interrupted", "failed": "has failed"}.get(self.state)
        failures = f", and {counted(self.failed, 'restart')} failed" if self.failed else ""
        return f"The {self.noun} {how or 'has finished'}{failures}."


def _state(status: Status) -> str:
    """A sweep that ran to its end has finished, unless none of its restarts worked."""
    ran_through = status.done > 0 and status.done + status.failed >= status.planned
    return (
        "finished" if status.state == "failed" and status.failed and ran_through else status.state
    )


def _tuning_progress(results: Results, status: Status) -> Progress:
    """Count trials, since a tuning plans its restarts only a moment before it runs them."""
    record = read_record(results.folder)
    trials = len(record.trials) if record else 0
    asked = results.manifest["spec"].get("tune", {}).get("trials")
    planned = (record.planned_trials if record else None) or asked
    restarts, state = counted(status.done, "restart"), _state(status)
    if state == "finished" and not (record and record.recommendation):
        state = "failed"
    if state == "finished":
        share, count = 1.0, f"{counted(trials, 'trial')}, {restarts}"
    elif planned:
        share = min(trials / planned, 1) * (1 - _CONFIRMATION_SHARE)
        stage = ", confirming on fresh seeds" if trials >= planned else ""
        count = f"{trials:,} of {counted(planned, 'trial')}{stage}"
    else:
        share, count = None, f"{counted(trials, 'trial')} and {restarts} so far"
    return Progress(state, share, count, status.failed, "tuning")


def progress(results: Results) -> Progress:
    status = results.status()
    if "tuning" in results.manifest:
        return _tuning_progress(results, status)
    share = min((status.done + status.failed) / (status.planned or 1), 1)
    count = f"{status.done:,} of {counted(status.planned, 'restart')}"
    count += f", and {status.given_up:,} given up" * bool(status.given_up)
    return Progress(_state(status), share, count, status.failed, "sweep")
