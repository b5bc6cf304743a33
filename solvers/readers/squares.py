"""Square tables of numbers, with or without labels along the top and the side."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from solvers.readers.cells import GAPS, cell_distances, counts_rows, is_number
from solvers.readers.scanner import WORTH_SCANNING, scan
from solvers.readers.table import Table, cell_at, rows, width
from solvers.readers.text import Text, has_huge, quote

MAX_ROWS = 20_000
_LabelledRow = tuple[list[str], np.ndarray]  # its label, if the table has a side, and its numbers


@dataclass(frozen=True)
class Square:
    values: np.ndarray  # NaN for a cell without a value
    labels: list[str] | None
    lines: list[int]
    is_certain: bool  # the top and the side have the same labels

    def mirrored(self) -> np.ndarray | None:
        """The whole of a symmetric table of which only one triangle is filled in."""
        values = self.values
        if not (np.isnan(values[0, -1]) or np.isnan(values[-1, 0])):
            return None
        empty = np.isnan(values)
        if np.triu(~empty, 1).any() == np.tril(~empty, -1).any():
            return None
        return np.where(empty, values.T, values)


def read_square(table: Table) -> Square | None:
    """None if the table has another shape."""
    if len(table.sample) < 2:
        return None
    top = table.header[1] if table.header else None
    sample = [cells for _, cells in table.sample]
    skipped = int(width(sample[0]) == 1 and sample[0][0].isdecimal() and sample[0][0] != "0")
    sample = sample[skipped:]  # a line with the size
    if not top and _is_top(table, sample):
        top, sample, skipped = sample[0], sample[1:], skipped + 1
    side = [cells[0] for cells in sample]
    if not top and table.title and side[0] in table.title[1] and side[-1] in table.title[1]:
        top = table.title[1]
    if top and top[0] in side and not _is_value(top[0]):
        top = ["", *top]  # without a corner, as R writes it
    top = top and top[: width(top)]

    is_certain = bool(top) and len(side) > 1 and _mostly_among(side, (top or [])[1:])
    has_side = is_certain or not any(map(_is_value, side)) or bool(top and not top[0])
    if not is_certain and not all(map(_is_value, sample[0][has_side : has_side + 32])):
        return None
    is_triangle = len(sample) > 2 and width(sample[0]) < width(sample[1]) < width(sample[2])
    widest = len(top) if top else MAX_ROWS if is_triangle else max(map(width, sample))
    if not is_certain and not _has_few_lines(table.text, widest + table.sample[0][0]):
        return None

    lines, ids = _lines(table)[skipped:], []
    if not top and lines:
        widest = max(width(_cells(table, line)) for line in (lines[0], lines[-1]))
        if len(lines) == widest + 1 and sample[0][:widest] == list(map(str, range(widest))):
            top, lines = sample[0][:widest], lines[1:]  # as pandas numbers the columns
        elif widest > 3 and len(lines) == widest + 1 and not has_side:
            top, ids, lines = sample[0][:widest], sample[0][:widest], lines[1:]
        elif widest > 4 and len(lines) == widest - 1 and not has_side:
            has_side, ids = True, side
        if len(set(ids)) < len(ids) or not all(map(str.isdecimal, ids)):
            return None
    if len(lines) + has_side != widest:
        if not is_certain:
            return None
        raise table.error(
            f"this matrix has {len(lines):,} rows, but its top names {widest - 1:,} columns. "
            "Give each a row and a column."
        )
    if len(lines) > MAX_ROWS:
        raise table.error(f"a square table is past the limit of {MAX_ROWS:,} rows. Use fewer.")
    side, values = _read_rows(table, lines, has_side)
    if is_certain and top and side != top[1:]:
        values = values[:, _column_order(table, top[1:], side, lines)]
    if ((top and side and not is_certain) or ids) and np.nan_to_num(values.diagonal()).any():
        return None  # without the same labels, only zeros there show the columns' order
    if ids and not counts_rows(ids):
        table.text.warn(f"the first {'column' if side else 'row'} is taken for labels.")
    if top and side and not is_certain and all(map(is_number, side)):
        side = top[1:]
    return Square(values, side or top, [line.first_line for line in lines], is_certain)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.casefold() in GAPS


def _is_top(table: Table, sample: list[list[str]]) -> bool:
    """Labels that are numbers look like data, but for the corner and their second showing."""
    side = [cells[0] for cells in sample[1:]]
    if side and not sample[0][0] and not any(map(_is_value, side)):
        return True
    if len(side) < 2 or is_number(corner := sample[0][0]) or not _mostly_among(side, sample[0][1:]):
        return False
    if cell_at(sample[1], 1) != corner or not all(map(is_number, side)) or counts_rows(side):
        return True
    if not corner:
        raise table.error(
            "this row may hold labels or distances. Write a word in the corner if they are "
            "labels, or else 0 on the diagonal."
        )
    return False


def _mostly_among(side: list[str], top: list[str]) -> bool:
    return 2 * len((set(side) & set(top)) - {""}) > len(side)


def _has_few_lines(text: Text, rows: int) -> bool:
    """Spares a long list the cutting into lines. Blank lines and comments may pad a square."""
    return text.head().content.count("\n") <= 4 * rows + 1000


def _lines(table: Table) -> list[Text]:
    body, blank = table.body(), " \t\u00a0\x1a" + table.separator + '"'
    found: list[Text] = []
    is_open = False  # a quoted label goes on in the next line
    for number, line in enumerate(body.content.split("\n"), body.first_line):
        if is_open and found[-1].content.count("\n") < 8:
            found[-1] = Text(body.path, f"{found[-1].content}\n{line}", found[-1].first_line)
        elif line.strip(blank) and not re.match(r"\s*(?:[#%](?:\s|$)|EOF\s*$)", line):
            found.append(Text(body.path, line, number))
        is_open = '"' in line and bool(found) and found[-1].content.count('"') % 2 == 1
    return found


def _cells(table: Table, line: Text) -> list[str]:
    return next(rows(line, table.separator), (0, [""]))[1]


def _read_rows(table: Table, lines: list[Text], has_side: bool) -> tuple[list[str], np.ndarray]:
    size = len(lines)
    if sum(len(line.content) for line in lines) < size * (size - 1) // 2:
        raise table.error(f"{size:,} rows need more numbers than there are. Fill in the rest.")
    values, side, lengths = np.empty((size, size)), [], []
    is_large = len(table.text.content) > WORTH_SCANNING
    found = (
        _large_rows(table, lines, has_side) if is_large else _parsed(table, lines, has_side, size)
    )
    for place, (label, row) in enumerate(found):
        values[place, : len(row)], values[place, len(row) :] = row, np.nan
        side += label
        lengths.append(len(row))
    if any(length > place + 1 for place, length in enumerate(lengths)):  # no lower triangle
        for line, length in zip(lines, lengths, strict=True):
            separator = table.separator
            if length < size and (
                separator == " " or line.content.count(separator) + 1 < size + has_side
            ):
                raise line.error(f"expected {size} numbers, but found {length}. Fill in the rest.")
    return side, values


def _large_rows(table: Table, lines: list[Text], has_side: bool) -> Iterator[_LabelledRow]:
    # The full rules, on one row, show whether a comma is a decimal mark throughout.
    probe = max(lines[0], lines[-1], key=lambda line: len(line.content))
    has_commas = (
        table.separator != "," and "," in probe.content[probe.content.find(table.separator) :]
    )
    quick = _scanned(table, probe, has_side, has_commas)
    full = _parsed(table, [probe], has_side, len(lines))[0][1]
    is_plain = quick is not None and np.array_equal(quick[1], full, equal_nan=True)
    for line in lines:
        found = _scanned(table, line, has_side, has_commas) if is_plain else None
        fits = found and len(found[1]) <= len(lines)
        yield found if found and fits else _parsed(table, [line], has_side, len(lines))[0]


def _parsed(table: Table, lines: list[Text], has_side: bool, size: int) -> list[_LabelledRow]:
    side, cells, numbers, ends = [], [], [], []
    for line in lines:
        row = _cells(table, line)
        side.append(row[:has_side])
        row = row[has_side : width(row)]
        if len(row) > size:
            raise line.error(
                f"expected {size} numbers, but found {len(row)}. Remove the surplus, and put "
                "quotes around a cell that holds the separator."
            )
        cells += row
        numbers += [line.first_line] * len(row)
        ends.append(len(cells))
    values = cell_distances(table.text, cells, numbers, table.separator)
    return list(zip(side, np.split(values, ends[:-1]), strict=True))


def _scanned(table: Table, line: Text, has_side: bool, has_commas: bool) -> _LabelledRow | None:
    separator, content, side = table.separator, line.content, []
    if has_side:
        cut = re.escape(separator) if separator != " " else r"\s"
        label = re.match(rf' *(?:"(?:[^"]|"")*" *|[^"{cut}]*){cut}', content)
        if not label:
            return None
        side, content = _cells(table, line.part(0, label.end()))[:1], content[label.end() :]
    if has_commas:
        content = "?" if "." in content else content.replace(",", ".")
    found = scan(content.rstrip(separator), separator)
    if found is None or has_huge(found[0]):
        return None
    return side, found[0]


def _column_order(table: Table, top: list[str], side: list[str], lines: list[Text]) -> list[int]:
    columns = {label: column for column, label in enumerate(top)}
    order = []
    for label, line in zip(side, lines, strict=True):
        if label not in columns:
            raise line.error(
                f"the row {quote(label)} has no column of its own. Use the same labels along the "
                "top and the side."
            )
        order.append(columns.pop(label))
    return order
