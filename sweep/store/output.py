"""A single file that the user asked for, such as a report or a trace."""

import json
import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

from sweep.plain_values import plain
from sweep.store import layout
from sweep.store.folder import Folder
from sweep.store.location import StoreError, is_uri


class OutputFile:
    """A path or URI, read as a results folder's is. For several files, use a `Folder`.

    Make it before the work, so that a bad name is refused at once. With `suffixes`, such as
    `[".html"]`, a name that ends in another is refused; one with no suffix is let be.
    """

    def __init__(self, location: str | os.PathLike[str], suffixes: Collection[str] = ()) -> None:
        self._parent = Folder(location)
        #: The only form to print, since it holds no secret.
        self.location = self._parent.location
        whole = PurePosixPath(self._parent.root)
        self.suffix = whole.suffix.lower()
        if suffixes and self.suffix and self.suffix not in suffixes:
            raise StoreError(
                f"{self.location} ends in {self.suffix}, but the file would not be of that kind. "
                f"End its name in {' or '.join(suffixes)}"
            )
        self._name, self._parent.root = whole.name, str(whole.parent).rstrip("/")
        self._parent.location = self.location.partition("?")[0].rstrip("/").rpartition("/")[0]

    def write(self, content: bytes) -> Path | str:
        """Return the path of a local file, or the URI without its secrets."""
        if not self._parent.is_local:
            self._parent.write(self._name, content)
            return self.location
        path = Path(self._parent.path(self._name))
        try:  # in place, so that a link, a pipe or /dev/stdout stays what it is
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise StoreError(f"{self.location} cannot be written: {error.strerror}") from None
        is_as_given = not is_uri(self.location) and not self.location.startswith("~")
        return Path(self.location) if is_as_given else path


def export_solution(
    folder: Folder, name: str, problem: Any, solution: Any, cost: float
) -> Path | str:
    """Write it in the problem's own file format, or as JSON. Returns what `OutputFile` does."""
    native = None if problem is None else problem.solution_file(name, solution, cost)
    suffix, text = native or (".json", json.dumps(plain(solution)) + "\n")
    folder.write(file := layout.file_stem(name) + suffix, text.encode())
    is_path = folder.is_local and not is_uri(folder.location)
    return Path(folder.describe(file)) if is_path else folder.describe(file)
