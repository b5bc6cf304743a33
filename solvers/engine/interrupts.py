"""Keeps Python's signal handlers from raising where that would crash or be lost.

numba runs Python code to compile a kernel, and to convert its arguments and results. It does not
expect that code to raise, as the handler for Ctrl-C does. So a signal that comes there is put off.
"""

import _signal  # `signal` wraps it in enums, at ten times the cost
import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

Handler = Callable[[int, FrameType | None], Any]

_NAMES = ("INT", "TERM", "HUP", "QUIT", "ALRM", "VTALRM", "PROF", "XCPU", "USR1", "USR2")
_NUMBERS = [int(getattr(signal, f"SIG{name}")) for name in _NAMES]
_FRAGILE_MODULES = ("numba.", "llvmlite.", "namedtuple_")
_RETRY_SECONDS = 0.01
_waiting: dict[int, Handler] = {}


class SignalGuard:
    """Within the block, handlers run only where they can safely raise. Blocks may be nested."""

    def __enter__(self) -> None:
        self._installed: list[tuple[int, _Careful]] = []
        if _is_main_thread():
            for number in _NUMBERS:
                handler = _signal.getsignal(number)
                if callable(handler) and not isinstance(handler, _Careful):
                    self._installed.append((number, careful := _Careful(handler)))
                    _signal.signal(number, careful)

    def __exit__(self, *error: object) -> None:
        for number, careful in reversed(self._installed):
            if _signal.getsignal(number) is careful:
                _signal.signal(number, careful.handler)
        deliver_signals()


def deliver_signals() -> None:
    """Run the handlers of the signals that were put off."""
    if _waiting and _is_main_thread():
        for number in list(_waiting):
            if handler := _waiting.pop(number, None):
                handler(number, sys._getframe())


class _Careful:
    def __init__(self, handler: Handler) -> None:
        self.handler = handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not _is_fragile(frame):
            self.handler(number, frame)
        elif number not in _waiting:
            _waiting[number] = self.handler
            _thread.start_new_thread(_send_again, (number, threading.get_ident()))


def _send_again(number: int, thread: int) -> None:
    """For a kernel that goes on to spend its time in a user's function."""
    time.sleep(_RETRY_SECONDS)
    if _waiting.pop(number, None):
        signal.pthread_kill(thread, number)


def _is_fragile(frame: FrameType | None) -> bool:
    if _module_of(frame).startswith(f"{__package__}."):
        return True
    while frame is not None:
        if _module_of(frame).startswith(_FRAGILE_MODULES) or frame.f_code.co_name == "__del__":
            return True
        frame = frame.f_back
    return False


def _module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else ""


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident
