"""A sweep's job on a cluster."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from sweep.cluster.client import Cluster, ClusterError

#: The key in a job's metadata that names its results folder.
OUT_KEY = "anneal_sweep_out"
#: How long a cancelled job has to save its rows.
STOP_SECONDS = 30
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_POLL_SECONDS = 0.5
_LOG_BYTES_PER_SECOND = 100_000  # Ray sends the whole log each time


@dataclass(frozen=True)
class JobState:
    id: str
    address: str
    out: str
    state: str  # pending, running, succeeded, failed or cancelled
    exit_code: int | None
    message: str  # Ray's, on why the job waits or has failed

    @classmethod
    def from_details(cls, details: dict[str, Any], address: str) -> "JobState":
        return cls(
            details["submission_id"],
            address,
            (details.get("metadata") or {}).get(OUT_KEY, ""),
            details["status"].lower().replace("stopped", "cancelled"),
            details.get("driver_exit_code"),
            details.get("message") or "",
        )

    @property
    def has_ended(self) -> bool:
        return self.state not in ("pending", "running")


class Job:
    """A handle on a submitted sweep. Dropping it does not stop the sweep."""

    def __init__(self, cluster: Cluster, id: str) -> None:
        self._cluster, self.id, self.address = cluster, id, cluster.address

    def __repr__(self) -> str:
        return f"<Job {self.id} at {self.address}>"

    def _call(self, method: str, suffix: str = "") -> dict[str, Any]:
        answer = self._cluster.call(method, f"jobs/{quote(self.id, safe='')}{suffix}")
        if answer is None:
            raise ClusterError(
                f"the cluster at {self.address} has no job {self.id}. A head that is restarted "
                "forgets its jobs; submitting again resumes the sweep"
            )
        return answer

    def state(self) -> JobState:
        return JobState.from_details(self._call("GET"), self.address)

    def logs(self) -> str:
        return _COLOUR.sub("", self._call("GET", "/logs")["logs"])

    def watch(self) -> Iterator[tuple[JobState, str]]:
        """The state and the whole log, again and again until the job has ended."""
        while True:
            state, log = self.state(), self.logs()
            yield state, log
            if state.has_ended:
                return
            time.sleep(max(_POLL_SECONDS, len(log) / _LOG_BYTES_PER_SECOND))

    def wait(self, on_line: Callable[[str], None] = lambda line: None) -> JobState:
        """Wait for the end, and pass each line of the log to `on_line` as it appears."""
        shown = 0
        for state, log in self.watch():
            end = len(log) if state.has_ended else log.rfind("\n") + 1
            for line in log[shown:end].splitlines():
                on_line(line)
            shown = max(shown, end)
        return state

    def cancel(self) -> JobState:
        """Stop the job, and wait until it has saved its finished rows."""
        deadline = time.monotonic() + 2 * STOP_SECONDS
        self._call("POST", "/stop")
        while not (state := self.state()).has_ended and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return state


def jobs_writing_to(cluster: Cluster, out: str) -> list[JobState]:
    """The cluster's jobs for a folder. The last is the one that runs, or else the latest."""
    listed = cluster.call("GET", "jobs/") or []
    ours = [job for job in listed if (job.get("metadata") or {}).get(OUT_KEY) == out]
    ours = [job for job in ours if job.get("submission_id")]
    ours.sort(key=lambda job: job.get("start_time") or 0)
    states = [JobState.from_details(job, cluster.address) for job in ours]
    return sorted(states, key=lambda state: not state.has_ended)
