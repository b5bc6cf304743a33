"""Tables with a row for each pair: the legs between places, or the edges of a graph."""

import re
from dataclasses import dataclass

import numpy as np

from solvers.readers.cells import cell_distances, is_number
from solvers.readers.table import Table, cell_at, heading

_THING = "(?:city|town|place|stop|site|location|point|node|vertex|spin|variable|var|index)?"
_END = f"{_THING}(?:{{}}){_THING}(?:id|name|no|label|code)?"
_ENDS = [
    tuple(_END.format(word) for word in words)
    for words in (
        ("from", "to"),
        ("origin|orig|source|src|start", "destination|dest|dst|target|sink|end"),
        ("i", "j"),
        ("u", "v"),
        ("row", "col|column"),
        ("head", "tail"),
        ("first|id1|n1|v1|(?<=.)[1a]", "second|id2|n2|v2|(?<=.)[2b]"),
    )
]
_NO_AMOUNT = ".*(?:id|index|lat|latitude|lon|lng|longitude)|no|nr|"


@dataclass(frozen=True)
class Pairs:
    names: list[str]
    ends: np.ndarray  # [row, 2]: places in `names`
    values: np.ndarray  # NaN for a cell without a value, and 1 if there is no such column
    lines: list[int]


def headed_ends(cells: list[str]) -> tuple[int, int] | None:
    """The two columns that a header calls from and to, or the like."""
    if any(is_number(cell) or cell == "inf" for cell in cells[:64]):
        return None
    headings = [heading(cell) for cell in cells[:64]]
    for patterns in _ENDS:
        first, second = (
            next((i for i, name in enumerate(headings) if re.fullmatch(pattern, name)), None)
            for pattern in patterns
        )
        if first is not None and second is not None:
            return first, second
    return None


def share_names(table: Table, ends: tuple[int, int]) -> bool:
    """Whether two columns of text name the same things, as in no list of points."""
    first, second = (table.cells(end) for end in ends)
    differing = [(a, b) for a, b in zip(first, second, strict=True) if a != b]
    shared = {a for a, _ in differing} & {b for _, b in differing}
    return any(name and not is_number(name) for name in shared) and 2 * len(differing) > len(first)


def text_columns(table: Table) -> list[int]:
    numeric = table.numeric_columns()
    return [i for i in range(table.width()) if i not in numeric and any(table.cells(i))]


def amount_columns(table: Table, ends: tuple[int, int]) -> list[int]:
    """The columns that may hold a pair's value."""
    cells = table.header[1] if table.header else None
    others = [column for column in range(min(table.width(), 64)) if column not in ends]
    return [
        column
        for column in others
        if any(map(is_number, table.cells(column)))
        and not (cells and re.fullmatch(_NO_AMOUNT, heading(cells[column])))
    ]


def read_pairs(table: Table, ends: tuple[int, int], amount: int | None) -> Pairs:
    body = table.rows()
    table.check_width(body, [*ends, amount or 0])
    lines = [line for line, _ in body]
    cells = [cell_at(row, end) for _, row in body for end in ends]
    if "" in cells:
        raise table.text.error("a name is missing. Fill it in.", lines[cells.index("") // 2])
    names = list(dict.fromkeys(cells))
    if all(name.isascii() and name.isdecimal() for name in names):
        names.sort(key=lambda name: (len(name), name))
    places = {name: place for place, name in enumerate(names)}
    pairs = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells)).reshape(-1, 2)
    if amount is None:
        return Pairs(names, pairs, np.ones(len(body)), lines)
    amounts = [cell_at(row, amount) for _, row in body]
    return Pairs(names, pairs, cell_distances(table.text, amounts, lines, table.separator), lines)
