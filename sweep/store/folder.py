"""Whole-file reads and atomic writes in a local folder or at a URI."""

import io
import json
import logging
import os
import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from sweep.store.location import StoreError, locate

T = TypeVar("T")

#: How long a failing request to remote storage is repeated, unless a sweep depends on it.
BRIEF_PATIENCE = 3.0
_LONGEST_PAUSE = 2.0
_READS = 4
_TEMPORARY = re.compile(r"\.(.*)-[0-9a-f]{12}\.tmp")
_REFUSAL = re.compile(
    "ACCESS_DENIED|SIGNATURE_DOES_NOT_MATCH|INVALID_ACCESS_KEY_ID|NO_SUCH_BUCKET|PERMISSION_DENIED"
)


class DamageError(StoreError):
    """A file does not hold what it should."""


class Folder:
    """Names are relative to the folder, with `/` between their parts."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.files, self.root, self.location = locate(location)
        self.root = self.root.rstrip("/")
        self.is_local = isinstance(self.files, pyarrow.fs.LocalFileSystem)
        self.patience = BRIEF_PATIENCE
        #: Called before each attempt to change a file. It raises if this writer must stop.
        self.guard: Callable[[], None] = lambda: None

    def lose_patience(self) -> None:
        self.patience = BRIEF_PATIENCE

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def describe(self, name: str) -> str:
        return f"{self.location.partition('?')[0].rstrip('/')}/{name}"

    def names(self, subfolder: str, recursive: bool = False) -> list[str]:
        """The files in a subfolder, sorted; none if it does not exist."""
        return sorted(self.modified(subfolder, recursive))

    def modified(self, subfolder: str, recursive: bool = False) -> dict[str, float]:
        """When each file in a subfolder was last written, by the clock of the storage."""
        where = self.path(subfolder).rstrip("/")
        selector = pyarrow.fs.FileSelector(where, allow_not_found=True, recursive=recursive)
        found = self._attempt("listed", subfolder, lambda: self.files.get_file_info(selector))
        start = len(self.root) + 1
        return {info.path[start:]: (info.mtime_ns or 0) / 1e9 for info in found if info.is_file}

    def read(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

        def read() -> bytes | None:
            try:
                with self.files.open_input_file(self.path(name)) as file:
                    return file.read()
            except (FileNotFoundError, NotADirectoryError):
                return None

        return self._attempt("read", name, read)

    def write(self, name: str, content: bytes) -> None:
        """Readers see the old file or the new one, never a part of either."""

        def write() -> None:
            self.guard()
            if self.is_local:
                self._replace(Path(self.path(name)), content)
                return
            with self.files.open_output_stream(self.path(name), compression=None) as file:
                file.write(content)

        self._attempt("written", name, write)

    def _replace(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not beside the file: Polars refuses a folder of Parquet files that holds any other.
        temporary = Path(self.root, f".{path.parent.name[:20]}-{secrets.token_hex(6)}.tmp")
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self.guard()  # again, since a disk can take long
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        def delete() -> None:
            self.guard()
            with suppress(FileNotFoundError):
                self.files.delete_file(self.path(name))

        self._attempt("deleted", name, delete)

    def delete_if_empty(self, subfolder: str) -> None:
        if self.is_local:
            with suppress(OSError):
                Path(self.path(subfolder)).rmdir()

    def delete_unfinished(self, but_for: str) -> None:
        """Remove the temporary files of killed writers, except those bound for one subfolder."""
        for name in self.names("") if self.is_local else ():
            if (match := _TEMPORARY.fullmatch(name)) and match[1] != Path(but_for).name:
                self.delete(name)

    def _attempt(self, verb: str, name: str, request: Callable[[], T]) -> T:
        """Repeat a request to remote storage until it works, is refused, or patience ends."""
        started, pause, has_warned = time.monotonic(), 0.1, False
        while True:
            try:
                return request()
            except OSError as error:
                reason = os.strerror(error.errno) if error.errno else str(error)
            failure = f"{self.describe(name)} cannot be {verb}: {reason}"
            waited = time.monotonic() - started
            if self.is_local or waited >= self.patience or _REFUSAL.search(reason):
                raise StoreError(failure)
            if waited >= BRIEF_PATIENCE and not has_warned:
                has_warned = True
                logging.getLogger(__name__).warning(
                    "%s. Trying again for up to %.0f s", failure, self.patience
                )
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _parsed(self, name: str, parse: Callable[[bytes], T], advice: str = "") -> T | None:
        # Arrow asks for an object's size and then for its bytes, and gives a torn copy if the
        # object is replaced in between. So only a fault that repeats counts as damage.
        for _ in range(1 if self.is_local else _READS):
            content = self.read(name)
            try:
                return None if content is None else parse(content)
            except (pa.ArrowException, OSError, ValueError, RecursionError) as error:
                fault = " ".join(str(error).split())
        raise DamageError(f"{self.describe(name)} is damaged ({fault}){advice}")

    def read_json(self, name: str) -> Any:
        return self._parsed(name, json.loads)

    def write_json(self, name: str, value: Any, indent: int | None = 1) -> None:
        self.write(name, json.dumps(value, indent=indent).encode() + b"\n")

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table | None:
        """A Parquet file, with text as dictionaries; None if there is no such file.

        A file that lacks one of `columns` comes whole.
        """
        advice = ". Move it out of the folder and run the sweep again, which restores what it held"
        return self._parsed(name, lambda content: _parse_table(content, columns), advice)

    def require_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        if (table := self.read_table(name, columns)) is None:
            raise StoreError(f"{self.describe(name)} has vanished")
        return table

    def write_table(self, name: str, table: pa.Table) -> None:
        text = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
        content = io.BytesIO()
        with pq.ParquetWriter(
            content,
            table.schema,
            compression="zstd",
            use_dictionary=text,
            dictionary_pagesize_limit=2**30,  # one text may be a large model's labels
            store_schema=False,
            write_page_checksum=True,
        ) as writer:
            writer.write_table(table.unify_dictionaries().combine_chunks())
            writer.add_key_value_metadata(table.schema.metadata or {})
        self.write(name, content.getvalue())


def _parse_table(content: bytes, columns: Sequence[str] | None) -> pa.Table:
    metadata = pq.read_metadata(pa.BufferReader(content))
    text = [column.name for column in metadata.schema if column.logical_type.type == "STRING"]
    file = pq.ParquetFile(
        pa.BufferReader(content),
        metadata=metadata,
        read_dictionary=text,
        page_checksum_verification=True,
    )
    if not {"instance", "setting_id", "restart"} <= set(metadata.schema.names):
        raise pa.ArrowInvalid("it does not hold a sweep's columns")
    return file.read(columns if set(columns or ()) <= set(metadata.schema.names) else None)
