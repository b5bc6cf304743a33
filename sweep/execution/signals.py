"""Makes Ctrl-C and SIGTERM end a sweep tidily, at whatever moment they come."""

import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

STOPPING = (signal.SIGINT, signal.SIGTERM)
# An exception is lost in these, or leaves a library half set up.
_FRAGILE = ("<frozen importlib", "llvmlite")
_RETRY_SECONDS, _FRAGILE_SECONDS = 0.02, 5.0


class Terminated(KeyboardInterrupt):
    """The process got SIGTERM."""


class Interrupts:
    """Raises for the first signal only, so that a second cannot cut short the saving."""

    def __init__(self) -> None:
        self.received: int | None = None
        #: Called as soon as the signal comes, even while it is held.
        self.on_signal: Callable[[], None] = lambda: None
        self._came = 0.0
        self.is_held = self._has_raised = False
        self._retry: threading.Timer | None = None

    def handle(self, number: int, frame: FrameType | None) -> None:
        if self.received is None:
            self.received, self._came = number, time.monotonic()
            self.on_signal()
        if self.is_held or self._has_raised:
            return
        if _is_fragile(frame) and time.monotonic() - self._came < _FRAGILE_SECONDS:
            self.raise_soon()
        else:
            self.check()

    def raise_soon(self) -> None:
        self.cancel_retry()
        self._has_raised = False
        target = (threading.main_thread().ident, self.received)
        self._retry = threading.Timer(_RETRY_SECONDS, signal.pthread_kill, target)
        self._retry.start()

    def cancel_retry(self) -> None:
        if self._retry is not None:
            self._retry.cancel()
            self._retry.join()

    def check(self) -> None:
        """Raise if a signal has come, even if other code caught what its handler raised."""
        if self.received is not None:
            self._has_raised = True
            raise KeyboardInterrupt if self.received == signal.SIGINT else Terminated

    def held(self) -> AbstractContextManager[None]:
        """Put off a signal until the end of the block, or a `check` or `allowed` within it."""
        return self._holding(True)

    def allowed(self) -> AbstractContextManager[None]:
        """For a long wait that can be cut short anywhere."""
        return self._holding(False)

    @contextmanager
    def _holding(self, is_held: bool) -> Iterator[None]:
        before = self.is_held
        try:
            self.is_held = is_held
            if not is_held:
                self.check()
            yield
        finally:
            self.is_held = before
        if not before:
            self.check()


def _is_fragile(frame: FrameType | None) -> bool:
    files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame)) if frame else ()
    return any(mark in file for file in files for mark in _FRAGILE)


@contextmanager
def interrupts() -> Iterator[Interrupts]:
    """Within the block, a stopping signal raises `KeyboardInterrupt` or `Terminated`."""
    handler = getattr(signal.getsignal(signal.SIGINT), "__self__", None)
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or isinstance(handler, Interrupts):
        yield handler if is_main and handler else Interrupts()
        return
    handler = Interrupts()
    with _installed(handler):
        try:
            yield handler
        except Exception:
            handler.check()  # some libraries turn the interrupt into an error of their own
            raise
    handler.check()


def exit_code(interrupt: KeyboardInterrupt) -> int:
    return 128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT)


@contextmanager
def _installed(handler: Interrupts) -> Iterator[None]:
    def on_unraisable(report: Any) -> None:
        if handler.received and isinstance(report.exc_value, KeyboardInterrupt):
            handler.raise_soon()
        else:
            report_unraisable(report)

    is_hangup_fatal = signal.getsignal(signal.SIGHUP) == signal.SIG_DFL
    numbers = (*STOPPING, *[signal.SIGHUP] * is_hangup_fatal)
    before = {number: signal.getsignal(number) for number in numbers}
    report_unraisable = sys.unraisablehook
    try:
        sys.unraisablehook = on_unraisable
        for number in numbers:
            signal.signal(number, handler.handle)
        yield
    finally:
        handler.is_held = True
        handler.cancel_retry()
        sys.unraisablehook = report_unraisable
        for number, previous in before.items():
            signal.signal(number, signal.SIG_DFL if previous is None else previous)
