"""`status`, `logs` and `cancel`, which find a sweep's job from its folder or its id."""

import os
import re
from dataclasses import dataclass

from solvers.errors import InputError
from sweep.cluster import addresses
from sweep.cluster.client import Cluster, ClusterError
from sweep.cluster.jobs import Job, JobState, jobs_writing_to
from sweep.results import load
from sweep.store.status import Status

Target = str | os.PathLike[str]
_JOB_ID = re.compile(r"sweep-[0-9a-f]{12}")


@dataclass(frozen=True)
class Standing:
    """How a sweep stands. `notes` say why a part is missing."""

    progress: Status | None  # None where the folder cannot be read from here
    job: JobState | None
    notes: list[str]


def _key(target: Target) -> str:
    text = os.fspath(target)
    return text if _JOB_ID.fullmatch(text) else addresses.folder_key(text)


def find_job(target: Target, address: str | None = None) -> Job:
    """The job with this id, or the latest one for this results folder.

    By default `address` is where it was submitted from this account, or RAY_API_SERVER_ADDRESS.
    """
    key = _key(target)
    address = address or addresses.recall(key) or addresses.default_address()
    if not address:
        raise InputError(f"{key} was not submitted from here; name its cluster with --address")
    cluster = Cluster(address)
    if _JOB_ID.fullmatch(key):
        return Job(cluster, key)
    if jobs := jobs_writing_to(cluster, key):
        return Job(cluster, jobs[-1].id)
    raise _NoJobError(
        f"the cluster at {cluster.address} has no job for {key}. A head that is restarted forgets "
        "its jobs; submitting again resumes the sweep"
    )


class _NoJobError(ClusterError):
    pass


def logs(target: Target, address: str | None = None) -> str:
    """What a submitted sweep has printed so far."""
    return find_job(target, address).logs()


def cancel(target: Target, address: str | None = None) -> JobState:
    """Stop a submitted sweep. Its finished rows stay, and submitting again resumes."""
    return find_job(target, address).cancel()


def status(target: Target, address: str | None = None) -> Standing:
    """How far a sweep has come, and the state of its job where there is one."""
    key, job, notes = _key(target), None, []
    is_job = bool(_JOB_ID.fullmatch(key))
    if is_job or address or addresses.recall(key):
        try:
            job = find_job(target, address).state()
        except ClusterError as error:
            if is_job or (address and not isinstance(error, _NoJobError)):
                raise
            notes.append(str(error))
    try:
        return Standing(load(job.out if job and is_job else target).status(), job, notes)
    except InputError as error:
        if job is None:
            raise InputError("; ".join([str(error), *notes])) from None
        note = f"`sweep logs` shows the progress, which cannot be read from here: {error}"
        return Standing(None, job, [note])
