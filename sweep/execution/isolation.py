"""Runs users' code in a child process, so that a crash or a hang takes nothing else with it."""

import contextlib
import ctypes
import faulthandler
import gc
import math
import mmap
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
from functools import partial
from multiprocessing import Pipe
from typing import Any, NoReturn

import cloudpickle
import psutil

from solvers.engine.fingerprint import is_own_file
from solvers.engine.launch import headway
from solvers.engine.numba_internals import is_compiling, load_compiler
from solvers.problems.base import Executor
from sweep.execution.tracebacks import RestartError, as_restart_error

#: A call counts as hung once it has stood still for this much longer than its time limit.
GRACE_SECONDS = 4.0
_KEPT_DISASTERS = 1000
_TICK = 0.1
_DIE_WITH_PARENT = 1  # PR_SET_PDEATHSIG


class Child:
    """A fork of this process that runs functions on a problem, and is replaced when it dies."""

    def __init__(self) -> None:
        self._pid: int | None = None
        self._pulse = mmap.mmap(-1, 1)
        self._problem: Any = None
        self._is_watched = False
        # Every batch repeats a pilot that failed, and should not wait for its hangs again.
        self._disasters: dict[bytes, RestartError] = {}

    def executor(self, seconds: float | None) -> Executor:
        """Its calls raise `RestartError` for an exception, a crash, or standing still so long."""
        return partial(self._call, (seconds or math.inf) + GRACE_SECONDS)

    def close(self) -> None:
        if self._pid is not None:
            self._kill(signal.SIGKILL)
            self._exit_code(0)

    def _call(self, patience: float, function: Any, problem: Any, *arguments: Any) -> Any:
        request = cloudpickle.dumps((patience, function, arguments))
        is_new, self._problem = problem is not self._problem, problem
        if is_new:
            self._disasters.clear()
        elif request in self._disasters:
            raise self._disasters[request].with_traceback(None)
        if self._pid is None or self._exit_code(os.WNOHANG) is not None:
            self._fork()
            is_new = False
        try:
            answer = self._ask(request, cloudpickle.dumps(problem) if is_new else None, patience)
        except RestartError as error:
            if len(self._disasters) < _KEPT_DISASTERS:
                self._disasters[request] = error
            raise
        if isinstance(answer, RestartError):
            raise answer
        return answer

    def _ask(self, request: bytes, problem: bytes | None, patience: float) -> Any:
        try:
            self._pipe.send((request, problem))
            self._await_answer(patience)
            return self._pipe.recv()
        except (EOFError, OSError):
            raise self._crash(self._exit_code(0)) from None
        except BaseException:
            self.close()
            raise

    def _kill(self, number: int) -> None:
        """Also the commands that it runs, as an outside solver may."""
        with contextlib.suppress(psutil.Error):
            child = psutil.Process(self._pid)
            commands = child.children(recursive=True)
            child.send_signal(number)
            for command in commands:
                with contextlib.suppress(psutil.Error):
                    command.kill()

    def _await_answer(self, patience: float) -> None:
        silence = 0.0  # counted in ticks, so that a suspended machine is no hang
        while not self._pipe.poll(_TICK):
            if (code := self._exit_code(os.WNOHANG)) is not None:
                raise self._crash(code)
            silence = 0.0 if self._pulse[0] else silence + _TICK
            self._pulse[0] = 0
            if silence > patience and self._pid is not None:
                self._kill(signal.SIGABRT)  # makes it write its stack
                self._pipe.poll(1.0)
                what = f"stuck for {patience:g} s, well past its time limit, and killed"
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
        load_compiler()  # slow, so not left for every child to do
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
            gc.freeze()  # or one restart is charged for a walk over all of the worker's objects
            threading.Thread(target=self._beat, args=(threading.get_ident(),), daemon=True).start()
            while True:
                request, problem = self._pipe.recv()
                try:
                    self._problem = self._problem if problem is None else pickle.loads(problem)
                    patience, function, arguments = pickle.loads(request)
                    self._is_watched = patience < math.inf
                    answer = function(self._problem, *arguments)
                except BaseException as error:
                    answer = as_restart_error(error)
                self._is_watched = False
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
            if not self._is_watched:
                continue
            now = (_outermost_own_frame(worker), headway())
            if now != before or is_compiling():
                self._pulse[0] = 1
            before = now


_latest: dict[str, Child] = {}


def child_for(instance: str) -> Child:
    """A worker keeps the child of its latest instance, in which kernels stay loaded."""
    for other in _latest.keys() - {instance}:
        _latest.pop(other).close()
    return _latest.get(instance) or _latest.setdefault(instance, Child())


def _outermost_own_frame(thread: int) -> Any:
    found = None
    for frame, _ in traceback.walk_stack(sys._current_frames()[thread]):
        if frame.f_code.co_filename == __file__:
            break
        found = frame if is_own_file(frame.f_code.co_filename) else found
    return found


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
