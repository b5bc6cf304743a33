"""Whole-file reads and atomic writes in a local folder or at a URI."""

import io
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from solvers.errors import InputError


class StoreError(InputError):
    """The results cannot be read or written."""


class Folder:
    """Names are relative to the folder, with `/` between their parts."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        text = os.fspath(location)
        if "://" in text:
            # Whatever is shown or stored leaves out a URI's credentials.
            self.location = re.sub(r"(?<=://)[^?]*@", "", text)
            try:
                self.files, self.root = pyarrow.fs.FileSystem.from_uri(text)
            except (pa.ArrowException, OSError) as error:
                reason = str(error).replace(text, self.location)
                raise StoreError(f"{self.location} cannot be opened: {reason}") from None
        else:
            self.location = text
            self.files = pyarrow.fs.LocalFileSystem()
            self.root = str(Path(text).expanduser().absolute())
        self.root = self.root.rstrip("/")
        self.is_local = isinstance(self.files, pyarrow.fs.LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def describe(self, name: str) -> str:
        return f"{self.location.partition('?')[0].rstrip('/')}/{name}"

    def names(self, subfolder: str, recursive: bool = False) -> list[str]:
        """The files in a subfolder, sorted; none if it does not exist."""
        where = self.path(subfolder).rstrip("/")
        selector = pyarrow.fs.FileSelector(where, allow_not_found=True, recursive=recursive)
        try:
            found = self.files.get_file_info(selector)
        except OSError as error:
            raise self._failure("listed", subfolder, error) from None
        return sorted(info.path[len(self.root) + 1 :] for info in found if info.is_file)

    def read(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""
        try:
            with self.files.open_input_file(self.path(name)) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._failure("read", name, error) from None

    def write(self, name: str, content: bytes) -> None:
        """Readers see the old file or the new one, never a part of either."""
        try:
            if self.is_local:
                _replace(Path(self.path(name)), content)
            else:
                with self.files.open_output_stream(self.path(name), compression=None) as file:
                    file.write(content)
        except OSError as error:
            raise self._failure("written", name, error) from None

    def delete(self, name: str) -> None:
        try:
            self.files.delete_file(self.path(name))
        except OSError as error:
            raise self._failure("deleted", name, error) from None

    def read_json(self, name: str) -> Any:
        content = self.read(name)
        try:
            return None if content is None else json.loads(content)
        except (ValueError, RecursionError) as error:
            raise StoreError(f"{self.describe(name)} is damaged: {error}") from None

    def write_json(self, name: str, value: Any, indent: int | None = 1) -> None:
        self.write(name, json.dumps(value, indent=indent).encode() + b"\n")

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table | None:
        """A Parquet file, with text as dictionaries; None if there is no such file."""
        content = self.read(name)
        if content is None:
            return None
        try:
            metadata = pq.read_metadata(pa.BufferReader(content))
            text = [c.name for c in metadata.schema if c.physical_type == "BYTE_ARRAY"]
            file = pq.ParquetFile(
                pa.BufferReader(content),
                metadata=metadata,
                read_dictionary=text,
                page_checksum_verification=True,
            )
            if not {"instance", "setting_id", "restart"} <= set(metadata.schema.names):
                raise pa.ArrowInvalid("it does not hold a sweep's columns")
            return file.read(columns)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise StoreError(
                f"{self.describe(name)} is damaged ({str(error).strip()}). Move it out of the "
                "folder; running the sweep again then restores what runs/ lacks"
            ) from None

    def write_table(self, name: str, table: pa.Table) -> None:
        text = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
        content = io.BytesIO()
        pq.write_table(
            table,
            content,
            compression="zstd",
            use_dictionary=text,
            store_schema=False,
            write_page_checksum=True,
        )
        self.write(name, content.getvalue())

    def _failure(self, verb: str, name: str, error: OSError) -> StoreError:
        reason = os.strerror(error.errno) if error.errno else str(error)
        return StoreError(f"{self.describe(name)} cannot be {verb}: {reason}")


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # pandas skips files by the leading dot, and DuckDB by the ending.
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
