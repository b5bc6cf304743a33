"""Runs users' code in a child process, so that a crash or a hang takes nothing else with it."""

import contextlib
import ctypes
import faulthandler
import math
import mmap
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any, NoReturn

from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from solvers.engine.fingerprint import is_own_file
from solvers.errors import InputError

_TICK = 0.1
_DIE_WITH_PARENT = 1  # PR_SET_PDEATHSIG


class RestartError(Exception):
    """A failure in another process, with the status that its row gets."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message


def as_restart_error(error: BaseException) -> RestartError:
    if isinstance(error, RestartError):
        return error
    is_explained = isinstance(error, InputError)
    text = str(error) if is_explained else "".join(traceback.format_exception(error))
    return RestartError("error", text)


class Child:
    """A fork of this process that answers requests with `serve`, and is replaced when it dies.

    `progress(request)` is watched in the child: it changes as long as compiled code gets on.
    """

    def __init__(self, serve: Callable[[Any], Any], progress: Callable[[Any], Any]) -> None:
        self._serve, self._progress = serve, progress
        self._pid: int | None = None
        self._pulse = mmap.mmap(-1, 1)
        self._request: Any = None

    def call(self, request: Any, patience: float = math.inf) -> Any:
        """Raises `RestartError` for an exception, a crash, or a hang of `patience` seconds."""
        if self._pid is None or self._exit_code(os.WNOHANG) is not None:
            self._fork()
        try:
            self._pipe.send((request, patience < math.inf))
            self._await_answer(patience)
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise self._crash(self._exit_code(0)) from None
        except BaseException:
            self.close()
            raise
        if isinstance(answer, RestartError):
            raise answer
        return answer

    def close(self) -> None:
        if self._pid is not None:
            os.kill(self._pid, signal.SIGKILL)
            self._exit_code(0)

    def _await_answer(self, patience: float) -> None:
        silence = 0.0  # counted in ticks, so that a suspended machine is no hang
        while not self._pipe.poll(_TICK):
            if (code := self._exit_code(os.WNOHANG)) is not None:
                raise self._crash(code)
            silence = 0.0 if self._pulse[0] else silence + _TICK
            self._pulse[0] = 0
            if silence > patience and self._pid is not None:
                os.kill(self._pid, signal.SIGABRT)  # makes it write its stack
                self._pipe.poll(1.0)
                what = f"stuck for {patience:g} s, well past max_seconds, and killed"
                raise RestartError("timeout", self._with_stack(what))

    def _exit_code(self, flags: int) -> int | None:
        pid, status = os.waitpid(self._pid, flags) if self._pid else (0, 0)
        if not pid:
            return None
        self._pid = None
        return os.waitstatus_to_exitcode(status)

    def _crash(self, code: int | None) -> RestartError:
        what = f"the process exited with code {code}"
        if code and code < 0:
            what = f"the process was killed by signal {-code} ({signal.strsignal(-code)})"
        return RestartError("crashed", self._with_stack(what))

    def _with_stack(self, what: str) -> str:
        """Lays out faulthandler's dump as a traceback, without the frames from before the fork."""
        self._dump.seek(0)
        lines = self._dump.read().decode(errors="replace").splitlines()
        frames = [line for line in lines if line.startswith("  File")]
        ours = next((i for i, line in enumerate(frames) if __file__ in line), len(frames))
        heading = ["Traceback (most recent call last):"] if frames else []
        return "\n".join([*heading, *reversed(frames[:ours]), what])

    def _fork(self) -> None:
        cpu_target.target_context.refresh()  # slow, so not left for every child to do
        self._pipe, theirs = Pipe()
        self._dump = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        _flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._pipe.close()
            self._pipe = theirs
            self._live()
        theirs.close()

    def _live(self) -> NoReturn:
        try:
            self._detach()
            threading.Thread(target=self._beat, args=(threading.get_ident(),), daemon=True).start()
            while True:
                request, is_watched = self._pipe.recv()
                self._request = request if is_watched else None
                try:
                    answer = self._serve(request)
                except BaseException as error:
                    answer = as_restart_error(error)
                self._request = None
                _flush()
                self._pipe.send(answer)
        finally:
            os._exit(1)

    def _detach(self) -> None:
        """Drop the signal handlers of the worker, which would speak to Ray in its name."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_DIE_WITH_PARENT, signal.SIGKILL)
        faulthandler.disable()
        for name in ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGTERM"):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        faulthandler.enable(self._dump, all_threads=False)

    def _beat(self, worker: int) -> None:
        """Show a pulse while calls of the user's code return, moves are made, or numba compiles."""
        before = None
        while True:
            time.sleep(_TICK)
            if (request := self._request) is None:
                continue
            now = (_outermost_own_frame(worker), self._progress(request))
            if now != before or _is_compiling():
                self._pulse[0] = 1
            before = now


def _outermost_own_frame(thread: int) -> Any:
    found = None
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        if frame.f_code.co_filename == __file__:
            break
        found = frame if is_own_file(frame.f_code.co_filename) else found
    return found


def _is_compiling() -> bool:
    lock = global_compiler_lock._lock
    if not lock.acquire(blocking=False):
        return True
    lock.release()
    return False


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
