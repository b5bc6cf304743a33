"""The rows since the last seal. Sealing writes them as Parquet files, which never change."""

import base64
import zlib
from collections import defaultdict

import numpy as np
import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.journal import Journal, Tables, delete_journal
from sweep.store.restart_set import RestartSet, succeeded
from sweep.store.schema import RUNS

MAX_RUNS, MAX_BYTES = 100_000, 64 * 2**20
#: Our commands read every entry of the journal.
MAX_ENTRIES = 500


class Segment:
    def __init__(self, folder: Folder, number: int) -> None:
        self.folder, self.number = folder, number
        self._journal = Journal(folder, number)
        self._held: list[Tables] = []
        self._journaled = self._runs = self._bytes = 0

    @property
    def is_empty(self) -> bool:
        return not self._held

    @property
    def is_full(self) -> bool:
        is_large = self._runs >= MAX_RUNS or self._bytes >= MAX_BYTES
        return is_large or self._journal.length >= MAX_ENTRIES

    def append(self, tables: Tables) -> None:
        if tables := {part: table for part, table in tables.items() if len(table)}:
            self._held.append(tables)
            self._runs += len(tables.get("runs", ()))
            self._bytes += size_in_bytes(tables)

    def keep_safe(self) -> None:
        if fresh := self._held[self._journaled :]:
            self._journal.append(_joined(fresh))
            self._journaled = len(self._held)

    def seal(self) -> None:
        tables = _joined(self._held)
        runs = tables.pop("runs", RUNS.empty_table())
        for part, table in tables.items():
            self.folder.write_table(layout.segment_name(part, self.number), table)
        if not (is_ok := succeeded(runs)).all():
            self.folder.write_table(layout.FAILED.name(self.number), runs.filter(~is_ok))
            runs = runs.filter(is_ok)
        marks = {part: RestartSet(table).holds(runs) for part, table in tables.items()}
        self.folder.write_table(layout.segment_name("runs", self.number), marked(runs, marks))
        delete_journal(self.folder, self.number)


def size_in_bytes(tables: Tables) -> int:
    return sum(table.get_total_buffer_size() for table in tables.values())


def _joined(deliveries: list[Tables]) -> Tables:
    pieces = defaultdict(list)
    for tables in deliveries:
        for part, table in tables.items():
            pieces[part].append(table)
    return {part: pa.concat_tables(tables) for part, tables in pieces.items()}


def marked(runs: pa.Table, marks: dict[str, np.ndarray]) -> pa.Table:
    """Note in the file which rows each companion part has, so that a loss can be made good."""
    notes = {part: zlib.compress(np.packbits(mark).tobytes()) for part, mark in marks.items()}
    metadata = {part: base64.b64encode(note) for part, note in notes.items()}
    return runs.replace_schema_metadata(metadata | {"format": str(layout.FORMAT_VERSION).encode()})


def marks_of(runs: pa.Table, part: str) -> np.ndarray:
    note = (runs.schema.metadata or {}).get(part.encode(), b"")
    try:
        bits = zlib.decompressobj().decompress(base64.b64decode(note), len(runs) // 8 + 1)
    except (ValueError, zlib.error):
        bits = b""
    return np.unpackbits(np.frombuffer(bits + b"\0", np.uint8), count=len(runs)).astype(bool)
