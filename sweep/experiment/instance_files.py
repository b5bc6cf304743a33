"""Instance files: which ones a pattern means, their kind where none is given, and their names."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from solvers.errors import InputError
from solvers.problems.base import SOURCES, Source

_VAGUE_SUFFIXES = ("", ".txt", ".dat")


def absolute(path: Any, folder: Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r:.60} is not a path; write it in quotes")
    return folder / Path(path).expanduser()


def matching_files(pattern: Any, folder: Path) -> list[Path]:
    path = absolute(pattern, folder)
    if path.exists() or not glob.has_magic(os.fspath(pattern)):
        return [path]
    relative = str(Path(pattern).expanduser())
    found = sorted(glob.glob(relative, root_dir=folder, recursive=True))  # noqa: PTH207
    if not found:
        raise InputError(f"no file matches {path}")
    return [folder / name for name in found]


def guessed_kind(path: Path) -> str:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the instance files in it, as in {path}/*.tsp")
    for source in SOURCES:
        if _suffix(path) in source.suffixes:
            return source.kind
    known = ", ".join(suffix for source in SOURCES for suffix in source.suffixes if suffix)
    raise InputError(
        f"{path.name} is neither a spec (.toml) nor an instance file with a known ending "
        f"({known}). Give its kind, as with --set kind=tsp"
    )


def is_telling(path: Path) -> bool:
    """Any kind of file may end in .txt, whereas an ending such as .tsp settles the kind."""
    suffix = _suffix(path)
    return suffix not in _VAGUE_SUFFIXES and any(suffix in kind.suffixes for kind in SOURCES)


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def with_kind(table: dict[str, Any]) -> dict[str, Any]:
    """A table for one file takes its kind from the file's ending, unless it gives one."""
    if "kind" in table or "file" not in table:
        return table
    return {"kind": guessed_kind(table["file"])} | table


@contextmanager
def admitting_guess(table: Mapping[str, Any], source: Source) -> Iterator[None]:
    """Where a file does not fit a kind that was only guessed, the guess may be the fault."""
    try:
        yield
    except InputError as error:
        file = source.files()[0] if "kind" not in table else None
        if file is None or not file.is_file() or not str(error).startswith(str(file)):
            raise
        others = ", ".join(
            other.kind for other in SOURCES if other.suffixes and other.kind != source.kind
        )
        raise InputError(
            f"{file.name} was taken for kind {source.kind!r} from its name alone, and does not "
            f"fit. If it is another kind ({others}), give `kind` in the spec or with "
            f"--set kind=KIND. Otherwise: {error}"
        ) from None


def told_apart(sources: Sequence[Source]) -> list[Source]:
    """Put the folders that differ into the names of files that are called alike."""
    alike = defaultdict(list)
    for place, source in enumerate(sources):
        name = source.name or source.default_name()
        if getattr(source, "file", None) and name.endswith(source.default_name()):
            alike[name].append(place)
    named = list(sources)
    for name, places in alike.items():
        folders = [Path(os.path.normpath(sources[place].files()[0])).parent for place in places]
        if len(places) > 1 and len(set(folders)) == len(places):
            for place, parts in zip(places, _differing_parts(folders), strict=True):
                stem = sources[place].default_name()
                longer = name.removesuffix(stem) + "-".join([*parts, stem])
                named[place] = sources[place].model_copy(update={"name": longer})
    return named


def _differing_parts(folders: list[Path]) -> list[tuple[str, ...]]:
    shared = len(Path(os.path.commonpath(folders)).parts)
    parts = [folder.parts[shared:] for folder in folders]
    while all(parts) and len({each[-1] for each in parts}) == 1:
        parts = [each[:-1] for each in parts]
    return parts
