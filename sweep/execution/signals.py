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
        self.received: int | None = None
        self._held = False

    def install(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                signal.signal(number, self._handle)

    def _handle(self, number: int, frame: Any) -> None:
        if self.received is None:
            self.received = number
            if not self._held:
                self.check()

    def check(self) -> None:
        """Raise if a signal has come, even if other code caught what its handler raised."""
        if self.received is not None:
            raise KeyboardInterrupt if self.received == signal.SIGINT else Terminated

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put off a signal until the end of the block."""
        self._held = True
        try:
            yield
        finally:
            self._held = False
        self.check()


@contextmanager
def interrupts() -> Iterator[Interrupts]:
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    handler = Interrupts()
    handler.install()
    try:
        yield handler
    except KeyboardInterrupt:
        if handler.received == signal.SIGTERM:  # Ray's waits turn it into a plain interrupt
            raise Terminated from None
        raise
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, previous in before.items():
                signal.signal(number, signal.SIG_DFL if previous is None else previous)
