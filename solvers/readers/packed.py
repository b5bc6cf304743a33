"""The bytes of a file, unpacked if its ending says that it is compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from solvers.errors import InputError

MAX_UNPACKED_BYTES = 1_000_000_000
_HELD_UNCHECKED = 1 << 27
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError)


@contextmanager
def _only_member(file: IO[bytes]) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(file) as archive:
        # macOS adds a folder of its own to the archives that it makes.
        names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files instead of one")
        with archive.open(names[0]) as member:
            yield member


_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def unpacked_name(path: Path) -> Path:
    """The path without the ending of a compressed file."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return _unpacked(path, file) if path.suffix.lower() in _OPENERS else file.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from None


def _unpacked(path: Path, file: IO[bytes]) -> bytes:
    try:
        with _OPENERS[path.suffix.lower()](file) as stream:
            data = stream.read(min(_HELD_UNCHECKED, MAX_UNPACKED_BYTES))
            if not stream.read(1):
                return data
            stream.seek(MAX_UNPACKED_BYTES)  # unpacks without keeping anything
            if not stream.read(1):
                stream.seek(0)
                return stream.read()
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: it cannot be unpacked as a {path.suffix} file: {str(error)!r:.100}. "
            "Download it again, or unpack it yourself."
        ) from None
    raise InputError(
        f"{path}: unpacked, it is past the limit of {MAX_UNPACKED_BYTES:,} bytes for a compressed "
        "file. If it is meant to be so large, unpack it yourself."
    )
