"""Progress on stderr: a bar on a terminal, one changing line in a notebook, or else lines."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TextIO, cast

import numpy as np
import pyarrow as pa
from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from sweep.store.bests import Best
from sweep.text import duration, number, printable

_LINE_SECONDS, _NOTEBOOK_SECONDS = 5.0, 0.5
_UNREDIRECTED: dict[str, Any] = {"redirect_stdout": False, "redirect_stderr": False}


class Progress:
    """Counts what is done and left. With no console it shows nothing, and warns as Python does."""

    def __init__(self, console: Console | None, has_bar: bool = False) -> None:
        self._console, self._has_bar = console, has_bar
        self._planned = self._done = self._failed = self._earlier = 0
        self._moves_planned = self._moves_done = 0
        self._foreseen = self._moves_foreseen = 0
        self._best: Best | None = None
        self._warned: set[str] = set()
        self._started = self._last_line = time.monotonic()
        self._printed: tuple[int, int] | None = None
        self._notebook_line: Any = None

    @property
    def moves_left(self) -> int:
        return max(0, self._moves_planned - self._moves_done) + self._moves_foreseen

    def expect(self, restarts: int, moves: int, done: int) -> None:
        self._planned += restarts + done
        self._earlier += done
        self._done += done
        self._moves_planned += moves

    def foresee(self, restarts: int, moves: int) -> None:
        """Replace the estimate of the work that is still to be planned."""
        self._planned += restarts - self._foreseen
        self._foreseen, self._moves_foreseen = restarts, moves

    def advance(self, runs: pa.Table, moves: int, failed: int, best: Best | None) -> None:
        """`moves` are counted as for `expect`, whatever a clock or a stop made of them."""
        if not self._moves_done:  # starting Ray and compiling say nothing about the pace
            annealing = float(np.nansum(runs["seconds"].to_numpy()))
            self._started = max(self._started, time.monotonic() - annealing - 1e-3)
        self._done += len(runs)
        self._failed += failed
        self._moves_done += moves
        if best and not (
            self._best and self._best.instance == best.instance and self._best.rank < best.rank
        ):
            self._best = best._replace(solution=None)
        pause = _NOTEBOOK_SECONDS if self._console and self._console.is_jupyter else _LINE_SECONDS
        if not self._has_bar and time.monotonic() - self._last_line >= pause:
            self.print_line()

    def announce(self, message: str) -> None:
        if self._console:
            self._console.print(Text(printable(message)), soft_wrap=True)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            if self._console:
                self.announce(f"Notice: {message}")
            else:
                warnings.warn(message, stacklevel=2)

    def print_line(self) -> None:
        self._last_line = time.monotonic()
        if not (self._console and self._planned) or self._printed == (self._done, self._planned):
            return
        self._printed = self._done, self._planned
        if self._console.is_jupyter:
            from IPython.display import display

            line = {"text/plain": self._summary()}
            if self._notebook_line is None:
                self._notebook_line = display(line, raw=True, display_id=True)
            else:
                self._notebook_line.update(line, raw=True)
        else:
            self._console.print(Text(self._summary()), soft_wrap=True)

    def _summary(self) -> str:
        parts = [f"{self._done:,}/{self._planned:,} restarts"]
        if self._failed:
            parts.append(f"{self._failed:,} failed")
        elapsed = time.monotonic() - self._started
        if self._moves_done:
            parts.append(f"{number((self._done - self._earlier) / elapsed)}/s")
            if self._done < self._planned:
                parts.append(f"{duration(elapsed * self.moves_left / self._moves_done)} left")
        elif self._done < self._planned and elapsed > 2:
            parts.append("starting (a first run compiles)")
        if self._best:
            parts.append(f"best {self._best.best:.10g} on {printable(self._best.instance)}")
        return ", ".join(parts)

    def __rich__(self) -> RenderableType:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self._planned or None, self._done, width=20), Text(self._summary()))
        return row


class _Stderr:
    """A sweep goes on when its progress can no longer be shown."""

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(text)
            sys.stderr.flush()

    def flush(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


def _console() -> Console:
    return Console(file=cast(TextIO, _Stderr()))


def spinner(visible: bool, message: str) -> AbstractContextManager[Any]:
    """A message that a terminal shows only while the block runs."""
    console = _console()
    return (
        Live(Spinner("dots", message), console=console, transient=True, **_UNREDIRECTED)
        if visible and console.is_terminal
        else nullcontext()
    )


@contextmanager
def show_progress(visible: bool) -> Iterator[Progress]:
    console = _console() if visible else None
    has_bar = console is not None and console.is_terminal
    progress = Progress(console, has_bar)
    if has_bar:
        with Live(progress, console=console, **_UNREDIRECTED):
            yield progress
    else:
        yield progress
        progress.print_line()
