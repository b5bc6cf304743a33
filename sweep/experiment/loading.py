"""Says how far the loading of instances has come, once it has taken a while."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

FIRST_SECONDS, _LINE_SECONDS = 2.0, 5.0
_is_shown = ContextVar("is_shown", default=False)


@contextmanager
def show_loading(visible: bool = True) -> Iterator[None]:
    token = _is_shown.set(visible)
    try:
        yield
    finally:
        _is_shown.reset(token)


def counted_off(items: Sequence[T]) -> Iterator[T]:
    due = time.monotonic() + FIRST_SECONDS
    for number, item in enumerate(items, 1):
        if _is_shown.get() and time.monotonic() >= due:
            with suppress(OSError, ValueError):
                print(f"Loading instance {number:,} of {len(items):,}", file=sys.stderr)
            due = time.monotonic() + _LINE_SECONDS
        yield item
