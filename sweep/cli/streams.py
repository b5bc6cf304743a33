"""Keeps a closed terminal, a closed pipe or a full disk from ending in a traceback."""

import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sweep.execution.signals import exit_code

_NO_READER = (errno.EPIPE, errno.EIO, errno.EBADF, errno.ECONNRESET)


class _OutputLost(BaseException):
    """No library catches this, as several do `BrokenPipeError`."""


class _Outlet(io.FileIO):
    """Drops all that is written after a fault."""

    fault: OSError | None = None
    is_essential = False

    def write(self, content: Any) -> int:
        if self.fault is None:
            try:
                return super().write(content)
            except OSError as error:
                self.fault = error
                if self.is_essential:
                    raise _OutputLost from None
        return len(content)


def _reopen(name: str) -> _Outlet:
    stream = getattr(sys, name)
    outlet = _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")
    is_prompt = bool(stream and (stream.line_buffering or stream.write_through))
    encoding = stream.encoding if stream else None
    buffer = io.BufferedWriter(outlet)
    setattr(sys, name, io.TextIOWrapper(buffer, encoding, "backslashreplace", None, is_prompt))
    return outlet


@contextmanager
def guarded_streams(works_unwatched: bool) -> Iterator[None]:
    """A command that `works_unwatched` goes on without its reader. Any other ends."""
    stdout, _ = _reopen("stdout"), _reopen("stderr")
    stdout.is_essential = not works_unwatched
    if works_unwatched:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    code: Any = 0
    try:
        yield
    except SystemExit as ending:
        code = ending.code
    except KeyboardInterrupt as interrupt:
        code = exit_code(interrupt)
    except _OutputLost:
        pass
    with suppress(_OutputLost):
        sys.stdout.flush()
    if stdout.fault and stdout.fault.errno not in _NO_READER:
        print(f"error: the output cannot be written: {stdout.fault.strerror}", file=sys.stderr)
        code = code or 2
    elif stdout.fault and not works_unwatched:
        code = 128 + signal.SIGPIPE
    sys.exit(code)
