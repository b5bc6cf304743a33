"""The rows of the segment that is not sealed yet, as one small file for each save.

Parquet would spend 10 kB on each. An entry is compressed against the one before, which has the
same columns and mostly the same text, and so takes half a kB besides its numbers.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder

#: Rows, by the part that they belong to.
Tables = dict[str, pa.Table]
_ENTRY = re.compile(rf"{layout.PENDING}/part-(\d+)-\d+\.rows")
_WINDOW = 2**15  # what zlib can look back on
_READERS = 16


def _entries(number: int) -> layout.Series:
    return layout.Series(layout.PENDING, f"part-{number:05}", ".rows")


class Journal:
    def __init__(self, folder: Folder, number: int) -> None:
        self._folder, self._entries = folder, _entries(number)
        self._previous = b""
        self.length = 0

    def append(self, tables: Tables) -> None:
        content = _packed(tables)
        compressor = zlib.compressobj(zdict=self._previous)
        compressed = compressor.compress(content) + compressor.flush()
        self._folder.write(self._entries.name(self.length), compressed)
        self._previous, self.length = content[-_WINDOW:], self.length + 1


def journal_numbers(names: Iterable[str]) -> list[int]:
    return sorted({int(match[1]) for name in names if (match := _ENTRY.fullmatch(name))})


def read_journal(folder: Folder, number: int, names: Iterable[str]) -> Tables:
    """The entries up to the first that is gone or damaged. A rerun computes the others again."""
    entries, previous = _entries(number), b""
    pieces: dict[str, list[pa.Table]] = defaultdict(list)
    with ThreadPoolExecutor(1 if folder.is_local else _READERS) as readers:
        contents = list(readers.map(folder.read, map(entries.name, entries.among(names))))
    for compressed in contents:
        decompressor = zlib.decompressobj(zdict=previous)
        try:
            content = decompressor.decompress(compressed or b"")
            tables = _unpacked(content) if decompressor.eof else {}
        except (zlib.error, pa.ArrowException, OSError):
            break
        if not tables:
            break
        for part, table in tables.items():
            pieces[part].append(table)
        previous = content[-_WINDOW:]
    return {part: pa.concat_tables(tables) for part, tables in pieces.items()}


def delete_journal(folder: Folder, number: int) -> None:
    entries = _entries(number)
    for entry in entries.numbers(folder):
        folder.delete(entries.name(entry))


def _packed(tables: Tables) -> bytes:
    """One Arrow stream for each part. `runs` comes last, where the next entry can refer to it."""
    sink = pa.BufferOutputStream()
    for part in sorted(tables, key=lambda part: part == "runs"):
        table = tables[part].unify_dictionaries().combine_chunks()
        # On much data zstd is both quicker and better.
        options = pa.ipc.IpcWriteOptions(compression="zstd" if table.nbytes > 4 * _WINDOW else None)
        schema = table.schema.with_metadata({"part": part})
        with pa.ipc.new_stream(sink, schema, options=options) as stream:
            stream.write_table(table)
    return sink.getvalue().to_pybytes()


def _unpacked(content: bytes) -> Tables:
    source, tables = pa.BufferReader(content), {}
    while source.tell() < len(content):
        table = pa.ipc.open_stream(source).read_all()
        table.validate(full=True)
        tables[table.schema.metadata[b"part"].decode()] = table.replace_schema_metadata()
    return tables
