"""Keeps twice the small files that the rows cannot replace: the manifest and the best solutions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sweep.store import layout
from sweep.store.folder import DamageError, Folder


def _names(name: str) -> tuple[str, str]:
    return name, f"{layout.SPARE}/{name}"


def read_copies(folder: Folder, name: str) -> Iterator[Any]:
    """What the file holds, and then its spare, leaving out one that is missing or not JSON."""
    for copy in _names(name):
        with suppress(DamageError):
            if (value := folder.read_json(copy)) is not None:
                yield value


def write_copies(folder: Folder, name: str, value: Any, indent: int | None = 1) -> None:
    for copy in _names(name):
        folder.write_json(copy, value, indent)


def mend_copies(folder: Folder, name: str, value: Any, indent: int | None = 1) -> None:
    if list(read_copies(folder, name)) != [value, value]:
        write_copies(folder, name, value, indent)


def delete_copies(folder: Folder, name: str) -> None:
    for copy in _names(name):
        folder.delete(copy)
