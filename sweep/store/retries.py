"""Lets a retried restart take the place of its failed try, without changing a file.

At the first retry with another outcome, the failed rows of earlier commands leave `runs/`.
Those that still stand come back, in a new file, when the command ends.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.restart_set import KEYS, RestartSet, succeeded


class EarlierFailures:
    def __init__(self, folder: Folder, restarts: RestartSet, rows: list[pa.Table]) -> None:
        self._folder, self._restarts, self._rows = folder, restarts, rows
        self._numbers = layout.FAILED.numbers(folder)
        self._retried = RestartSet()
        self._are_withdrawn = False
        if layout.WITHDRAWN.numbers(folder):  # by a command that was killed
            self._withdraw()

    def make_room(self, runs: pa.Table) -> pa.Table:
        """Return the rows to write: all but those that have failed again in just the same way."""
        is_retry = self._restarts.holds(runs)
        if not is_retry.any():
            return runs
        is_repeat = is_retry & ~succeeded(runs)
        is_repeat[is_repeat] = [row in self._known for row in _tuples(runs.filter(is_repeat))]
        if (is_retry & ~is_repeat).any():
            self._withdraw()
            self._retried.add(runs.filter(is_retry & ~is_repeat))
        return runs.filter(~is_repeat)

    @cached_property
    def _known(self) -> set[tuple[Any, ...]]:
        return {row for table in self._rows for row in _tuples(table)}

    def _withdraw(self) -> None:
        if self._are_withdrawn:
            return
        for number in self._numbers:
            if content := self._folder.read(layout.FAILED.name(number)):
                self._folder.write(layout.WITHDRAWN.name(number), content)
        for number in self._numbers:
            self._folder.delete(layout.FAILED.name(number))
        self._are_withdrawn = True

    def to_return(self) -> list[pa.Table]:
        rows = self._rows if self._are_withdrawn else []
        return [table.filter(~self._retried.holds(table)) for table in rows]

    def forget(self) -> None:
        """Call this once the rows of `to_return` are sealed."""
        for number in layout.WITHDRAWN.numbers(self._folder) if self._are_withdrawn else ():
            self._folder.delete(layout.WITHDRAWN.name(number))


def _tuples(runs: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(runs[name].to_pylist() for name in [*KEYS, "status", "error"]), strict=True)
