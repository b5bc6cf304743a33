"""Opens a results URI, and names it without its credentials."""

import re

import pyarrow as pa
import pyarrow.fs

#: A request to S3 that makes no headway for this long has failed.
REQUEST_SECONDS = 10.0
# The second form is a secret with a slash in it, which its owner forgot to escape.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^/]*@|[^/]*:.*@)")
_HARMLESS_OPTIONS = ("endpoint_override", "region", "scheme")


def is_uri(location: str) -> bool:
    return "://" in location


def without_secrets(location: str) -> str:
    """What may be shown or stored of a location."""
    if not is_uri(location):
        return location
    path, _, query = _CREDENTIALS.sub("", location).partition("?")
    kept = [pair for pair in query.split("&") if pair.partition("=")[0] in _HARMLESS_OPTIONS]
    return f"{path}?{'&'.join(kept)}" if kept else path


def open_uri(uri: str) -> tuple[pyarrow.fs.FileSystem, str]:
    """The file system and the path in it. A failure is an `OSError` that holds no secret."""
    try:
        files, root = pyarrow.fs.FileSystem.from_uri(uri)
    except (pa.ArrowException, OSError) as error:
        reason = str(error).replace(uri, without_secrets(uri))
        if "syntax error" in reason:  # the rest quotes a character, which may be a secret's
            reason = "it is not a valid URI. Percent-encode characters such as / and @ in a key"
        raise OSError(reason) from None
    if isinstance(files, pyarrow.fs.S3FileSystem):
        # A URI cannot set these, and Arrow's own retries take 100 s on a server that hangs.
        (options,) = files.__reduce__()[1]
        options |= {
            "retry_strategy": pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=1),
            "connect_timeout": REQUEST_SECONDS / 2,
            "request_timeout": REQUEST_SECONDS,
            "allow_delayed_open": True,  # one request for a file of up to 10 MB
        }
        files = pyarrow.fs.S3FileSystem(**options)
    return files, root
