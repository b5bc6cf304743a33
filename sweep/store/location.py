"""Reads a path or URI that a user gives, and names it without its credentials."""

import os
import re
import threading
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.fs

from solvers.errors import InputError

#: A request to remote storage that makes no headway for this long has failed.
REQUEST_SECONDS = 10.0
# The second form is a secret with a slash in it, which its owner forgot to escape.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^/]*@|[^/]*:.*@)")
# In these, what stands before the @ is a container or a user, and a host may have a port.
_PASSWORD = re.compile(r"^((?:abfss?|hdfs|viewfs)://[^/:@]*):(?:[^/]*@|(?!\d+/).*@)", re.I)
_NAMES_A_USER = re.compile(r"(abfss?|hdfs|viewfs)://", re.I)
_HALVED_URI = re.compile(r"(s3|gs|gcs|abfss?|hdfs|viewfs|file):/(?!/)", re.I)
_HARMLESS_OPTIONS = ("endpoint_override", "region", "scheme")


class StoreError(InputError):
    """The results cannot be read or written."""


class Location(NamedTuple):
    files: pyarrow.fs.FileSystem
    path: str  # in `files`; absolute on a local disk
    shown: str  # as the user wrote it, without secrets


def locate(given: str | os.PathLike[str]) -> Location:
    """Every folder or file that results or output go to is found here."""
    text = os.fspath(given)
    if not text or "\0" in text:
        raise StoreError(f"{text!r} is not a path")
    if halved := _HALVED_URI.match(text):
        raise StoreError(
            f"a URI begins with {halved[1]}://, with two slashes. In Python, give it as a string, "
            "since a Path drops one"
        )
    shown = without_secrets(text)
    if not is_uri(text):
        path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - keeps an unknown ~name
        return Location(pyarrow.fs.LocalFileSystem(), str(path), shown)
    try:
        files, root = pyarrow.fs.FileSystem.from_uri(text)
    except (pa.ArrowException, OSError) as error:
        reason = str(error).replace(text, shown)
        if "syntax error" in reason:  # the rest quotes a character, which may be a secret's
            reason = "it is not a valid URI. Percent-encode characters such as / and @ in a key"
        raise StoreError(f"{shown} cannot be opened: {reason}") from None
    files = _with_time_limits(files)
    if files.type_name not in ("local", "s3"):
        _knock(files, root, shown)
    return Location(files, root, shown)


def is_uri(location: str) -> bool:
    return "://" in location


def without_secrets(location: str) -> str:
    """What may be shown or stored of a location."""
    if not is_uri(location):
        return location
    if _NAMES_A_USER.match(location):
        location = _PASSWORD.sub(r"\1@", location)
    else:
        location = _CREDENTIALS.sub("", location)
    path, _, query = location.partition("?")
    kept = [pair for pair in query.split("&") if pair.partition("=")[0] in _HARMLESS_OPTIONS]
    return f"{path}?{'&'.join(kept)}" if kept else path


def _with_time_limits(files: pyarrow.fs.FileSystem) -> pyarrow.fs.FileSystem:
    """Arrow's own retries take 100 s on an S3 server that hangs, and 15 minutes on Google's."""
    if files.type_name == "s3":
        (options,) = files.__reduce__()[1]
        options |= {
            "retry_strategy": pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=1),
            "connect_timeout": REQUEST_SECONDS / 2,
            "request_timeout": REQUEST_SECONDS,
            "allow_delayed_open": True,  # one request for a file of up to 10 MB
        }
        return pyarrow.fs.S3FileSystem(**options)
    if files.type_name == "gcs":
        (options,) = files.__reduce__()[1]
        options["retry_time_limit"] = options["retry_time_limit"] or timedelta(seconds=1)
        return pyarrow.fs.GcsFileSystem(**options)
    return files


def _knock(files: pyarrow.fs.FileSystem, root: str, shown: str) -> None:
    """These clients cannot be told when to give up on a server that stays silent."""

    def ask() -> None:
        with suppress(OSError, pa.ArrowException):  # a fault is reported by the first real request
            files.get_file_info(root)

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(REQUEST_SECONDS)
    if asking.is_alive():
        raise StoreError(f"{shown} cannot be opened: no answer in {REQUEST_SECONDS:.0f} s")
