"""The commands for sweeps that run elsewhere: submit, status, logs and cancel."""

from __future__ import annotations

import dataclasses
import json as jsonlib
import signal
import sys
import time
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Exit, Option

import sweep
from sweep.cli.run import Overrides, SpecArgument, parse_overrides
from sweep.cli.stored_rows import Json

if TYPE_CHECKING:
    from sweep.cluster.jobs import Job, JobState

Target = Annotated[str, Argument(metavar="DIR", help="A results folder or URI, or a job's id.")]
Address = Annotated[
    str | None,
    Option(metavar="URL", help="The head's dashboard.", show_default="where DIR was submitted"),
]


def submit(
    spec: SpecArgument,
    out: Annotated[
        str, Option("--out", "-o", metavar="URI", help="A URI, or an absolute path on the head.")
    ],
    address: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="The head's dashboard, such as http://HOST:8265.",
            show_default="RAY_API_SERVER_ADDRESS",
        ),
    ] = None,
    tune: Annotated[bool, Option("--tune", help="Tune, instead of running the grid.")] = False,
    wait: Annotated[bool, Option("--wait", help="Show the log until the job ends.")] = False,
    workers: Annotated[
        int | None, Option(metavar="N", help="The most CPUs to use.", show_default="all")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Start, resume or extend a sweep on a Ray cluster, and print its job's id."""
    changes = parse_overrides(overrides)
    job = sweep.submit(spec, out, address=address, tune=tune, workers=workers, overrides=changes)
    print(job.id, flush=True)
    if not wait:
        print(f"Submitted. `sweep status {job.id}` follows it; so does `logs`.", file=sys.stderr)
        return
    ending = _follow(job, sys.stderr)
    _show(_describe(ending), sys.stderr)
    if ending.state != "succeeded":
        raise Exit(2 if ending.exit_code == 2 else 1)


def status(target: Target, address: Address = None, json: Json = False) -> None:
    """Say how far a sweep has come, and how its job stands if it has one."""
    from sweep.text import duration

    standing = sweep.status(target, address)
    found, job = standing.progress, standing.job
    for note in standing.notes:
        _show(f"Notice: {note}", sys.stderr)
    if json:
        fields = dataclasses.asdict(found) if found else {}
        print(jsonlib.dumps(fields | ({"job": dataclasses.asdict(job)} if job else {})))
        return
    if found:
        given_up = f", {found.given_up:,} more given up" if found.given_up else ""
        _show(
            f"{found.state}: {found.done:,} of {found.planned:,} restarts done, {found.failed:,} "
            f"failed{given_up}; updated {duration(max(1, time.time() - found.updated))} ago"
        )
    if job:
        _show(_describe(job))


def logs(
    target: Target,
    address: Address = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the job ends.")] = False,
) -> None:
    """Print what a submitted sweep has printed."""
    if follow:
        _follow(sweep.find_job(target, address), sys.stdout)
        return
    for line in sweep.logs(target, address).splitlines():
        _show(line)


def cancel(target: Target, address: Address = None) -> None:
    """Stop a submitted sweep. Finished work stays, and submitting again resumes."""
    _show(_describe(sweep.cancel(target, address)))


def _follow(job: Job, stream: TextIO) -> JobState:
    try:
        return job.wait(lambda line: _show(line, stream))
    except KeyboardInterrupt:
        print(f"The job goes on; `sweep cancel {job.id}` stops it.", file=sys.stderr)
        raise Exit(128 + signal.SIGINT) from None


def _describe(job: JobState) -> str:
    reason = job.message.partition("\n")[0] if job.exit_code is None else "`sweep logs` says why"
    ending = f" ({reason})" if job.state == "failed" else ""
    return f"job {job.id} at {job.address}: {job.state}{ending}"


def _show(line: str, stream: TextIO | None = None) -> None:
    from sweep.text import printable

    print(printable(line), file=stream, flush=True)
