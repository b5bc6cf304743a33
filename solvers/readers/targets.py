"""A table of best known values, one row per instance."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from os.path import realpath
from pathlib import Path
from typing import Literal

from solvers.errors import InputError
from solvers.readers.cells import NO_VALUE, cell_numbers
from solvers.readers.packed import unpacked_name
from solvers.readers.table import Row, cell_at, heading, open_table
from solvers.readers.text import Text, quote, read_text

Sense = Literal["min", "max"]
SENSES: dict[str, Sense | None] = {
    "": None,
    **dict.fromkeys(("min", "minimum", "minimise", "minimize"), "min"),
    **dict.fromkeys(("max", "maximum", "maximise", "maximize"), "max"),
}


@dataclass(frozen=True)
class Target:
    value: float
    sense: Sense | None


@dataclass(frozen=True)
class Entry:
    line: int
    file: Path  # as written
    target: Target | None


class Targets:
    """Targets by instance."""

    def __init__(self, path: Path, entries: Iterable[Entry]) -> None:
        self.path = path
        self._by_path: dict[str, list[Entry]] = defaultdict(list)
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._by_path[realpath(path.parent / entry.file)].append(entry)
            self._by_name[unpacked_name(entry.file).name.casefold()].append(entry)
            self._by_stem[unpacked_name(entry.file).stem.casefold()].append(entry)
        for same_file in self._by_path.values():
            self._agreed(same_file, same_file[0].file)

    def find(self, instance: Path | str) -> Target | None:
        """Match by path, else by file name, else by a name without its extension."""
        file = Path(instance)
        name, stem = unpacked_name(file).name.casefold(), unpacked_name(file).stem.casefold()
        # Two different extensions never match: x.qubo and x.sparse have opposite signs.
        matches = (
            self._by_path.get(realpath(file))
            or self._by_path.get(realpath(self.path.parent / file))
            or self._by_name.get(name)
            or self._by_name.get(stem)
            or self._by_stem.get(name)
        )
        return self._agreed(matches, file) if matches else None

    def _agreed(self, entries: list[Entry], file: Path) -> Target | None:
        first = entries[0]
        for other in entries:
            if other.target != first.target:
                raise InputError(
                    f"{self.path}, line {other.line}: this row and line {first.line} both match "
                    f"{quote(file.name)}, with different targets. Keep one, or give each its "
                    "instance's path relative to this table."
                )
        return first.target


def read_targets(path: Path | str) -> Targets:
    """Read a table with the columns `file`, `best_known` and, optionally, `sense`."""
    text = read_text(path)
    table = open_table(text, _is_header)
    if not (table.header and _is_header(table.header[1])):
        raise text.error("found no header with the columns 'file' and 'best_known'. Add one.")
    columns = [table.column(name) for name in ("file", "bestknown", "sense")]
    body = table.rows()
    if not body:
        raise table.error("the table has no rows. Add one for each instance.")
    table.check_width(body, [columns[1] or 0])
    files, values, senses = (_cells(body, column) for column in columns)
    known = {line: cell for line, cell in values.items() if cell.casefold() not in NO_VALUE}
    numbers = cell_numbers(text, list(known.values()), list(known), table.separator == ";")
    targets = {
        line: Target(float(value), _sense(text, senses[line], line))
        for line, value in zip(known, numbers, strict=True)
    }
    entries = (Entry(line, _file(text, files[line], line), targets.get(line)) for line in files)
    return Targets(text.path, entries)


def _is_header(cells: list[str]) -> bool:
    return {"file", "bestknown"} <= set(map(heading, cells))


def _cells(body: list[Row], column: int | None) -> dict[int, str]:
    return {line: "" if column is None else cell_at(cells, column) for line, cells in body}


def _file(text: Text, cell: str, line: int) -> Path:
    if not cell:
        raise text.error("the cell under 'file' is empty. Name the instance.", line)
    if "\ufffd" in cell:
        raise text.error(f"{quote(cell)} is not UTF-8. Save the table as UTF-8.", line)
    return Path(cell.replace("\\", "/"))


def _sense(text: Text, cell: str, line: int) -> Sense | None:
    if cell.casefold() not in SENSES:
        raise text.error(f"the sense is {quote(cell)}. Write 'min' or 'max'.", line)
    return SENSES[cell.casefold()]
