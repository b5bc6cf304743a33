"""Reads the rows of a results folder, while they are being written too."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder, StoreError
from sweep.store.format1 import upgraded
from sweep.store.journal import Tables, journal_numbers, read_journal
from sweep.store.restart_set import KEYS, RestartSet
from sweep.store.schema import RUNS

_LOOKS = 8


class _Snapshot(NamedTuple):
    """All that a writer may move or delete, and the names of the sealed files, which it won't."""

    sealed: list[str]
    unsealed: list[Tables]
    failed: list[pa.Table]  # the latest first
    has_retries: bool


def scan_part(
    folder: Folder, manifest: dict[str, Any], part: str, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """Each row of `runs`, `traces` or `solutions` once, a file at a time."""
    needed = None if columns is None else list(dict.fromkeys([*columns, *KEYS]))
    for table in _tables(folder, part, needed):
        if part == "runs" and not is_current(table, needed):
            table = upgraded(table, manifest)
        yield table.select(columns or table.column_names).replace_schema_metadata()


def is_current(runs: pa.Table, columns: Sequence[str] | None = None) -> bool:
    """Whether the table has these columns, or all of today's format."""
    return set(columns or RUNS.names) <= set(runs.column_names)


def _tables(folder: Folder, part: str, columns: list[str] | None) -> Iterator[pa.Table]:
    looks = (_look(folder, part, columns) for _ in range(_LOOKS))
    snapshot = next(filter(None, looks), None)
    if snapshot is None:
        raise StoreError(f"{folder.location} changes faster than it can be read. Try again")
    seen = RestartSet()
    sealed = (folder.read_table(name, columns) for name in snapshot.sealed)
    for tables in (sealed, (unsealed.get(part) for unsealed in snapshot.unsealed)):
        for table in tables:
            if table is not None:
                if snapshot.has_retries:
                    seen.add(table)
                yield table
    # A failed row counts until its restart has been tried again.
    for table in snapshot.failed:
        if snapshot.has_retries:
            table = table.filter(~seen.holds(table))
            seen.add(table)
        yield table


def _look(folder: Folder, part: str, columns: list[str] | None) -> _Snapshot | None:
    """None if failed rows were moved meanwhile."""
    # The journal first: by the time that it is deleted, its sealed files can be listed.
    pending = folder.names(layout.PENDING)
    journals = {n: read_journal(folder, n, pending) for n in journal_numbers(pending)}
    in_runs = folder.names("runs")
    for number in layout.SEGMENTS["runs"].among(in_runs):
        journals.pop(number, None)
    series = layout.SEGMENTS[part]
    names = in_runs if part == "runs" else folder.names(part)
    sealed = [series.name(number) for number in series.among(names) if number not in journals]
    if part != "runs":
        return _Snapshot(sealed, list(journals.values()), [], False)

    withdrawn = layout.WITHDRAWN.among(pending)
    files = {n: layout.FAILED.name(n) for n in layout.FAILED.among(in_runs) if n not in journals}
    files |= {number: layout.WITHDRAWN.name(number) for number in withdrawn}
    failed = [folder.read_table(files[number], columns) for number in sorted(files, reverse=True)]
    if any(table is None for table in failed) or layout.WITHDRAWN.numbers(folder) != withdrawn:
        return None
    return _Snapshot(sealed, list(journals.values()), failed, bool(withdrawn))
