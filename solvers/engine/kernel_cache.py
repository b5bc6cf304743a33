"""Keeps compiled kernels on disk. It is only a cache: whatever goes wrong, they are compiled anew.

numba's own raises where it cannot write or finds a damaged file, and its index of a function's
signatures can be mixed up by two processes that save at once.
"""

import hashlib
import os
import secrets
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache

from solvers.engine.fingerprint import digest
from solvers.engine.numba_internals import from_bytes, to_bytes

_CHECKSUM_BYTES = 32


def _folders(writing: bool) -> Iterator[Path]:
    """Where kernels may lie, the best place first."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "anneal-sweep")
    else:
        yield Path(__file__).with_name("__pycache__") / "kernels"
        with suppress(RuntimeError):  # an account without a home
            yield Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "anneal-sweep").expanduser()
    with suppress(OSError):
        shared = Path(tempfile.gettempdir(), f"anneal-sweep-kernels-{os.getuid()}")
        if writing:
            shared.mkdir(0o700, exist_ok=True)
        found = shared.lstat()
        # Loading a kernel runs it, so nobody else may have put it there.
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o22:
            yield shared


class KernelCache(NullCache):
    """One file for each signature of a kernel, whose `name` covers all the code in it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _file_name(self, signature: Any, context: Any) -> str:
        tools = (numba.__version__, sys.implementation.cache_tag, context.codegen().magic_tuple())
        return f"{self._name}-{digest(str(signature), repr(tools))}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context)
        for folder in _folders(writing=False):
            with suppress(Exception):
                stored = (folder / name).read_bytes()
                content = stored[_CHECKSUM_BYTES:]
                if hashlib.sha256(content).digest() == stored[:_CHECKSUM_BYTES]:
                    return from_bytes(content, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.lifted or result.library.has_dynamic_globals:  # it holds this process's addresses
            return
        name = self._file_name(signature, result.target_context)
        for folder in _folders(writing=True):
            with suppress(Exception):
                content = to_bytes(result)
                _replace(folder / name, hashlib.sha256(content).digest() + content)
                return


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
