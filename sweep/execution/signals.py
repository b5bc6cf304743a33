"""Makes SIGTERM end a sweep as tidily as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Terminated(KeyboardInterrupt):
    """The process got SIGTERM."""


class Interrupts:
    """Raises on the first signal only, so that a second cannot cut short the saving."""

    def __init__(self) -> None:
        self._raised = False
        self._held = False
        self._pending: int | None = None

    def install(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                signal.signal(number, self._handle)

    def _handle(self, number: int, frame: Any) -> None:
        if self._held:
            self._pending = number
        elif not self._raised:
            self._raised = True
            raise KeyboardInterrupt if number == signal.SIGINT else Terminated

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put off a signal until the end of the block."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
        if self._pending is not None:
            self._handle(self._pending, None)


@contextmanager
def interrupts() -> Iterator[Interrupts]:
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    handler = Interrupts()
    handler.install()
    try:
        yield handler
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, previous in before.items():
                signal.signal(number, signal.SIG_DFL if previous is None else previous)
