"""Tables with a row for each pair: the legs between places, or the edges of a graph."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from solvers.readers.cells import cell_distances, is_number
from solvers.readers.pair_scanner import scan_pairs
from solvers.readers.scanner import WORTH_SCANNING
from solvers.readers.table import Table, cell_at, heading
from solvers.readers.text import has_huge, quote

_THING = (
    "(?:city|town|place|stop|station|airport|site|address(?:es)?|zip|postcode|location|point|node"
    "|vertex|spin|variable|var|index)?"
)
_END = f"{_THING}(?:{{}}){_THING}(?:id|name|no|label|code)?"
_ENDS = [
    tuple(_END.format(word) for word in words)
    for words in (
        ("from", "to"),
        ("origins?|orig|source|src|start|input", "destinations?|dest|dst|target|sink|end"),
        ("i", "j"),
        ("u", "v"),
        ("row", "col|column"),
        ("tail", "head"),
        ("first|id1|n1|v1|(?<=.)[1a]", "second|id2|n2|v2|(?<=.)[2b]"),
    )
]
_NO_AMOUNT = ".*(?:id|index|lat|latitude|lon|lng|longitude)|no|nr|"
_WITH_UNIT = re.compile(r"\d[\d.,]* ?(?:k?m|mi|miles?|ft|s|secs?|mins?|h|hours?)\b")
_ID = re.compile(r"[0-9]+(?:\.0)?")  # pandas may save one as a float
_TIME = re.compile(r"\d+[:/-]\d")


@dataclass(frozen=True)
class Pairs:
    names: list[str]
    ends: np.ndarray  # [row, 2]: places in `names`
    values: np.ndarray  # NaN for a cell without a value, and 1 if there is no such column
    lines: Sequence[int]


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
    has_name = any(name and not (is_number(name) or _TIME.match(name)) for name in shared)
    return has_name and 2 * len(differing) > len(first)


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
        if any(is_number(cell) or _WITH_UNIT.match(cell) for cell in table.cells(column))
        and not (cells and re.fullmatch(_NO_AMOUNT, heading(cells[column])))
    ]


def read_pairs(table: Table, ends: tuple[int, int], amount: int | None) -> Pairs:
    pairs = _scanned(table, ends, amount) or _parsed(table, ends, amount)
    if all(map(_ID.fullmatch, pairs.names)):
        ids = [name.removesuffix(".0") for name in pairs.names]
        names = sorted(set(ids), key=lambda name: (len(name), name))
        places = {name: place for place, name in enumerate(names)}
        renumbered = np.array([places[name] for name in ids], np.int32)
        return replace(pairs, names=names, ends=renumbered[pairs.ends])
    _check_spellings(table, pairs.names)
    return pairs


def _scanned(table: Table, ends: tuple[int, int], amount: int | None) -> Pairs | None:
    if len(table.text.content) <= WORTH_SCANNING or not table.sample or table.separator == ";":
        return None  # semicolons leave it open what a point means
    line = table.sample[0][0]
    pieces = table.text.pieces(table.text.start_of(line))
    found = scan_pairs(pieces, table.separator, table.width(), ends, amount)
    if found is None or has_huge(found[2]):
        return None
    if amount is None and table.header and table.header[1][ends[0]] in found[0]:
        return None  # the header may be repeated
    return Pairs(*found, range(line, line + len(found[1])))


def _parsed(table: Table, ends: tuple[int, int], amount: int | None) -> Pairs:
    body = table.rows()
    table.check_width(body, [*ends, amount or 0])
    lines = [line for line, _ in body]
    cells = [cell_at(row, end) for _, row in body for end in ends]
    if "" in cells:
        raise table.text.error("a name is missing. Fill it in.", lines[cells.index("") // 2])
    places = {name: place for place, name in enumerate(dict.fromkeys(cells))}
    pairs = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells)).reshape(-1, 2)
    if amount is None:
        return Pairs(list(places), pairs, np.ones(len(body)), lines)
    amounts = cell_distances(
        table.text, [cell_at(row, amount) for _, row in body], lines, table.separator
    )
    return Pairs(list(places), pairs, amounts, lines)


def _check_spellings(table: Table, names: list[str]) -> None:
    joined = "\0".join(names) + "\0"
    plain = unicodedata.normalize("NFKC", joined).casefold().replace(".\0", "\0")
    if plain == joined:
        return
    first: dict[str, str] = {}
    for key, name in zip(plain.split("\0"), names, strict=False):
        if first.setdefault(key, name) != name:
            alike = f"{quote(first[key])} and {quote(name)}"
            table.text.warn(f"{alike} count as two names. If they are one, spell them alike.")
            return
