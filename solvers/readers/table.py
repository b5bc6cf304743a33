"""Tables as people and spreadsheets save them: rows of cells, and the numbers in those cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from solvers.errors import InputError
from solvers.readers.text import (
    LARGEST_NUMBER,
    NUMBER,
    SPREADSHEET_ERROR,
    Text,
    not_a_number,
    quote,
)

Row = tuple[int, list[str]]  # line number and cells
SEPARATORS = "\t;|, "  # on equal evidence, the earlier is the likelier
SAMPLE_ROWS = 200
GROUPING_SPACE = re.compile(r"(?<=\d)[ '\u2019\u00a0\u202f](?=\d{3}(?!\d))")
SPELLINGS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for decimal, group in (".,", ",.")
}


def rows(text: Text, separator: str) -> Iterator[Row]:
    """Yield the rows that are not empty."""
    lines = (line for chunk in text.chunks() for line in _lines(chunk, separator))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = text.first_line
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                if reader.line_num + text.first_line > line + 1:
                    _check_quotes(text, line, cells, separator)
                yield line, stripped
            line = text.first_line + reader.line_num
    except csv.Error:
        raise text.error("a cell is too long. Look for a quote that is not closed.", line) from None


def _lines(chunk: Text, separator: str) -> list[str]:
    lines = chunk.content.removesuffix("\n").split("\n")
    return [(" ".join(line.split()) if separator == " " else line) + "\n" for line in lines]


def _check_quotes(text: Text, line: int, cells: list[str], separator: str) -> None:
    """A cell may span lines, but a stray quote must not swallow the rows below it."""
    for cell in cells:
        for swallowed in cell.split("\n")[1:]:
            words = swallowed.split(separator)
            if len(words) > 1 and sum(map(is_number, words)) >= len(words) / 2:
                raise text.error("a quote is not closed on this line. Close or remove it.", line)


def samples(text: Text) -> Iterator[tuple[str, list[Row]]]:
    """Yield the first rows as each separator would cut them."""
    head = next(text.chunks())
    for separator in SEPARATORS:
        sample: list[Row] = []
        # A fault under the wrong separator means nothing; under the right one it recurs.
        with suppress(InputError):
            sample.extend(islice(rows(head, separator), SAMPLE_ROWS))
        yield separator, sample


def heading(cell: str) -> str:
    """Reduce a column's name to its letters and digits, without a unit in brackets."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[\W_]", "", cell.casefold())


def find_column(text: Text, header: Row, names: str) -> int | None:
    """Return the one column whose heading matches the pattern `names`."""
    line, cells = header
    found = [index for index, cell in enumerate(cells) if re.fullmatch(names, heading(cell))]
    if len(found) > 1:
        first, second = (quote(cells[index]) for index in found[:2])
        raise text.error(f"the columns {first} and {second} mean the same. Rename one.", line)
    return found[0] if found else None


def is_comment(cells: list[str]) -> bool:
    """A row such as ``#7,1,2`` is none: its first cell may be an id."""
    first = cells[0]
    if not first.startswith("#") or re.match(SPREADSHEET_ERROR, first):
        return False
    return first[1:2] in ("", " ") or not any(map(is_number, cells))


def width(cells: list[str]) -> int:
    """Count the cells up to the last that is filled."""
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def check_width(text: Text, body: Sequence[Row], least: int, most: int) -> None:
    """Refuse rows whose cells may have slid into other columns."""
    for line, cells in body:
        if len(cells) < least or (len(cells) > most and any(cells[most:])):
            raise text.error(
                f"expected {most} cells, but found {width(cells)}. Fill in what is missing, and "
                "put quotes around a cell that holds the separator.",
                line,
            )


def _plain(cell: str) -> str:
    is_plain = cell.isascii() and " " not in cell and "'" not in cell
    return cell if is_plain else GROUPING_SPACE.sub("", cell.replace("−", "-"))


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(_plain(cell)) for spelling in SPELLINGS.values())


def cell_numbers(
    text: Text, cells: list[str], lines: list[int], points_may_group: bool
) -> np.ndarray:
    """Parse cells that share one way of writing numbers.

    Semicolons between cells hint at a language in which 1.234 is over a thousand. With
    `points_may_group`, such a number needs another that settles the question.
    """
    plain = cells
    if points_may_group or not all(map(NUMBER.fullmatch, cells)):
        plain = [_plain(cell) for cell in cells]
        decimal = _decimal_mark(text, plain, lines, points_may_group)
        group = "," if decimal == "." else "."
        plain = [cell.replace(group, "").replace(decimal, ".") for cell in plain]
    values = np.array(plain, dtype=np.float64)
    for index in np.flatnonzero(np.abs(values) >= LARGEST_NUMBER):
        raise text.error(not_a_number(cells[index]), lines[index])
    return values


def _decimal_mark(text: Text, cells: list[str], lines: list[int], points_may_group: bool) -> str:
    misfits = {
        mark: next((i for i, cell in enumerate(cells) if not spelling.fullmatch(cell)), None)
        for mark, spelling in SPELLINGS.items()
    }
    fitting = [mark for mark, misfit in misfits.items() if misfit is None]
    remedy = "Write all numbers with a decimal point and no thousands separators"
    if not fitting:
        index = max(misfit or 0 for misfit in misfits.values())
        mixed = f"{quote(cells[index])} is written unlike the numbers before it. {remedy}."
        problem = mixed if is_number(cells[index]) else not_a_number(cells[index])
        raise text.error(problem, lines[index])
    if len(fitting) == 2:
        for cell, line in zip(cells, lines, strict=True):
            if "," in cell or (points_may_group and "." in cell):
                raise text.error(
                    f"{quote(cell)} may have a decimal mark or a thousands separator. {remedy}, "
                    "and separate the columns with commas.",
                    line,
                )
    return fitting[0]
