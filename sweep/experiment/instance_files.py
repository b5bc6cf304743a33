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
from solvers.readers.kinds import lists_weights, marked_kind
from solvers.readers.packed import unpacked_name

_VAGUE_SUFFIXES = ("", ".txt", ".dat", ".coo", ".bqm")
_HOW_TO_SAY = "give `kind` in the spec or with --set kind=KIND"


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
    suffix = _suffix(path)
    by_ending = next((source.kind for source in SOURCES if suffix in source.suffixes), None)
    if by_ending and (is_telling(path) or suffix == ".dat" or not path.exists()):
        return by_ending
    if kind := marked_kind(path):
        return kind
    raise InputError(
        f"{path.name} is no spec (.toml), and neither its ending nor its header tells what kind "
        f"of instance it is. To choose one ({_kinds()}), {_HOW_TO_SAY}"
    )


def _kinds(but: str = "") -> str:
    return ", ".join(source.kind for source in SOURCES if source.suffixes and source.kind != but)


def is_telling(path: Path, beside: Any = None) -> bool:
    """Any kind of file may end in .txt, whereas an ending such as .tsp settles the kind.

    It does not if `beside`, a file whose kind was given, has the same ending.
    """
    suffix = _suffix(path)
    if suffix in _VAGUE_SUFFIXES or (beside and suffix == _suffix(Path(str(beside)))):
        return False
    is_known = any(suffix in kind.suffixes for kind in SOURCES)
    return is_known and not (suffix in (".csv", ".tsv") and lists_weights(path))


def _suffix(path: Path) -> str:
    return unpacked_name(path).suffix.lower()


def with_kind(table: dict[str, Any]) -> dict[str, Any]:
    """A table for one file takes its kind from the file's ending or header, unless it gives one."""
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
        raise InputError(
            f"{error}\nThe kind {source.kind!r} was a guess from the file's ending. If it is "
            f"another ({_kinds(but=source.kind)}), {_HOW_TO_SAY}"
        ) from None


def told_apart(sources: Sequence[Source]) -> list[Source]:
    """Put the folders, or else the columns, that differ into names that are alike."""
    alike = defaultdict(list)
    for place, source in enumerate(sources):
        name = source.name or source.default_name()
        if getattr(source, "file", None) and name.endswith(source.default_name()):
            alike[name].append(place)
    named = list(sources)
    for name, places in alike.items():
        group = [sources[place] for place in places]
        if len(group) == 1:
            continue
        folders = [Path(os.path.normpath(source.files()[0])).parent for source in group]
        columns = [getattr(s, "distance", None) or getattr(s, "weight", None) for s in group]
        for place, parts, column in zip(places, _differing_parts(folders), columns, strict=True):
            stem = sources[place].default_name()
            words = [*parts, stem, column] if column and len(set(columns)) > 1 else [*parts, stem]
            longer = name.removesuffix(stem) + "-".join(words)
            named[place] = sources[place].model_copy(update={"name": longer})
    return named


def _differing_parts(folders: list[Path]) -> list[tuple[str, ...]]:
    shared = len(Path(os.path.commonpath(folders)).parts)
    parts = [folder.parts[shared:] for folder in folders]
    while all(parts) and len({each[-1] for each in parts}) == 1:
        parts = [each[:-1] for each in parts]
    return parts
