"""Runs one function on several cores at once, this thread's among them."""

import mmap
import os
import pickle
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from traceback import format_tb
from typing import IO, Any, NoReturn, TypeVar

import cloudpickle
import numpy as np

from solvers.engine.records import CALLED_OFF
from solvers.errors import InputError

T = TypeVar("T")


class Board:
    """What workers tell one another. Threads and forked processes all see the same memory."""

    def __init__(self, workers: int) -> None:
        numbers = np.frombuffer(mmap.mmap(-1, 8 * (2 * workers + 1)), np.float64)
        self._reason, self.costs, self.steps = np.split(numbers, [1, 1 + workers])
        self.costs[:] = np.inf
        self._owner = os.getpid()

    def stop(self, reason: int) -> None:
        self._reason[0] = self._reason[0] or reason

    @property
    def reason(self) -> int:
        """Why all should stop, or 0."""
        is_orphan = self._owner not in (os.getpid(), os.getppid())
        return CALLED_OFF if is_orphan else int(self._reason[0])


def on_all(work: Callable[[int], T], count: int, board: Board, forks: bool) -> list[T]:
    """`work(i)` for each i below `count`. A failure stops the others, and is raised."""

    def watched(index: int) -> T:
        try:
            return work(index)
        except BaseException:
            board.stop(CALLED_OFF)
            raise

    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(count))
        stack.push(lambda failure, *_: board.stop(CALLED_OFF) if failure else None)
        tasks = [partial(watched, index) for index in range(1, count)]
        others = [_fork(task, stack) if forks else threads.submit(task).result for task in tasks]
        return [work(0), *(result() for result in others)]


def _fork(work: Callable[[], T], stack: ExitStack) -> Callable[[], T]:
    """Start `work` in a copy of this process, which `stack` ends. Returns what waits for it."""
    reading, writing = os.pipe()
    pipe = stack.enter_context(os.fdopen(reading, "rb"))
    _flush()
    with os.fdopen(writing, "wb") as theirs:
        pid = os.fork()
        if pid == 0:
            pipe.close()
            _serve(work, theirs)
        stack.callback(_end, pid)

    def result() -> T:
        try:
            value, error = pickle.load(pipe)
        except EOFError:
            raise InputError("a worker's process died in the problem's code") from None
        if error is not None:
            raise error
        return value

    return result


def _serve(work: Callable[[], Any], pipe: IO[bytes]) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent says when to stop
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = work(), None
        except BaseException as error:
            error.add_note(
                "In a worker's process:\n" + "".join(format_tb(error.__traceback__)[-3:])
            )
            outcome = None, error
        try:
            content = _dumps(outcome)
            if outcome[1] is not None:
                pickle.loads(content)  # an error with an `__init__` of its own may not come back
        except Exception as error:
            what = repr(outcome[1]) if outcome[1] else "a solution"
            message = f"{what} cannot be sent between processes ({error}); give workers=1"
            content = pickle.dumps((None, InputError(message)))
        _flush()
        pipe.write(content)
        pipe.flush()
    finally:
        os._exit(0)


def _dumps(value: Any) -> bytes:
    """Classes go by name where they can, since a copy of one would be another class."""
    try:
        return pickle.dumps(value)
    except (pickle.PicklingError, AttributeError):
        return cloudpickle.dumps(value)


def _end(pid: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
