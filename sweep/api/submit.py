"""`submit`: hands a sweep to a Ray cluster."""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Mapping
from typing import Any

from solvers.errors import InputError
from sweep.cluster import addresses
from sweep.cluster.client import Cluster, ClusterError
from sweep.cluster.jobs import OUT_KEY, STOP_SECONDS, Job, JobState, jobs_writing_to
from sweep.cluster.package import Order, pack
from sweep.execution.release import release
from sweep.execution.session import check_workers
from sweep.experiment.instances import load_instances
from sweep.experiment.plan import Plan
from sweep.experiment.spec import SpecLike, blaming, load_spec
from sweep.store.location import is_uri, without_secrets

OLDEST_RAY = [2, 56]
_ENTRYPOINT = "exec python3 -m sweep.cli.job"
_START_SECONDS = 90.0
_UPLOAD_SECONDS = 600.0
_HAS_STARTED = re.compile(r"^Running on \d+ Ray worker", re.MULTILINE)
_REFUSAL = re.compile(r"^error: (.*)", re.MULTILINE | re.DOTALL)
_NOT_INSTALLED = re.compile(r"No module named '?sweep|python3: not found")


def submit(
    spec: SpecLike,
    out: str | os.PathLike[str],
    *,
    address: str | None = None,
    tune: bool = False,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    wait: bool = False,
) -> Job:
    """Run, resume or extend a sweep on a cluster, where it goes on without this process.

    Parameters
    ----------
    spec, overrides
        As for `run`. The files that the spec names travel with it.
    out
        A URI, or an absolute path on the head.
    address
        The head's dashboard, such as ``http://head:8265``; by default RAY_API_SERVER_ADDRESS.
    tune
        Whether to tune, instead of running the grid.
    workers
        The most CPUs to use at once; by default all.
    wait
        Whether to return at the job's end. Otherwise it returns once the job has opened `out`,
        so that a refusal is raised here.
    """
    out = os.fspath(out)
    _check_lasts(out)
    address = address or addresses.default_address()
    if not address:
        raise InputError("name the cluster with --address, such as http://HOST:8265")
    check_workers(workers, address)
    cluster, key = Cluster(address), addresses.folder_key(out)
    _check_ray_version(cluster)
    for other in jobs_writing_to(cluster, key):
        if not other.has_ended:
            raise ClusterError(
                f"another sweep is writing to {key}: job {other.id}. Wait for it, or cancel it"
            )
    with blaming(spec):
        loaded = load_spec(spec, overrides)
        instances = load_instances(loaded) if tune else Plan(loaded).instances
        archive = pack(loaded, instances, Order(release(), "tune" if tune else "run", out, workers))
    job = _launch(cluster, archive, key)
    _await_start(job)
    if wait:
        job.wait()
    return job


def _check_lasts(out: str) -> None:
    if out.startswith("mock:") or not (is_uri(out) or out.startswith("/")):
        raise InputError(
            f"--out {without_secrets(out)} would vanish with the job's temporary folder. Give a "
            "URI such as s3://bucket/name, or an absolute path on the head"
        )


def _check_ray_version(cluster: Cluster) -> None:
    """The job uses the cluster's Ray, so this machine's does not matter."""
    if [int(part) for part in re.findall(r"\d+", cluster.ray_version)[:2]] < OLDEST_RAY:
        raise ClusterError(
            f"version mismatch: the cluster at {cluster.address} runs Ray {cluster.ray_version}, "
            f"and anneal-sweep needs {'.'.join(map(str, OLDEST_RAY))} or newer"
        )


def _launch(cluster: Cluster, archive: bytes, key: str) -> Job:
    name = f"_ray_pkg_{hashlib.sha256(archive).hexdigest()[:40]}.zip"
    cluster.call("PUT", f"packages/gcs/{name}", _UPLOAD_SECONDS, data=archive)
    job = Job(cluster, f"sweep-{secrets.token_hex(6)}")
    for known_as in (key, job.id):
        addresses.remember(known_as, cluster.address)
    environment = {"RAY_JOB_STOP_WAIT_TIME_S": str(STOP_SECONDS), "COLUMNS": "120"}
    environment["PYTHONHASHSEED"] = "0"
    request = {
        "entrypoint": _ENTRYPOINT,
        "submission_id": job.id,
        "runtime_env": {"working_dir": f"gcs://{name}", "env_vars": environment},
        "metadata": {OUT_KEY: key},
    }
    cluster.call("POST", "jobs/", json=request)
    return job


def _await_start(job: Job) -> None:
    deadline = time.monotonic() + _START_SECONDS
    for state, log in job.watch():
        if _HAS_STARTED.search(log) or time.monotonic() > deadline:
            return
        if state.state == "failed":
            _raise_if_refused(state, log)


def _raise_if_refused(state: JobState, log: str) -> None:
    if _NOT_INSTALLED.search(log):
        raise ClusterError(
            f"the head at {state.address} cannot start the sweep. Install anneal-sweep {release()} "
            "on every node, and start Ray with that environment's `python3` first on PATH"
        )
    if refusal := _REFUSAL.search(log):
        raise ClusterError(f"on the cluster: {refusal[1].strip()}")
    if state.exit_code is None or "Traceback" in log:
        reason = (log if state.exit_code else state.message).strip().rpartition("\n")[2]
        raise ClusterError(f"job {state.id} could not start: {reason}. `sweep logs` shows more")
