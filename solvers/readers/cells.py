"""The numbers in a table's cells, in the spellings of several languages."""

import re

import numpy as np

from solvers.readers.text import LARGEST_NUMBER, NUMBER, Text, not_a_number, quote

NO_VALUE = ("", "-", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")
GAPS = dict.fromkeys(NO_VALUE, np.nan) | dict.fromkeys(("inf", "+inf", "infinity", "∞"), np.inf)
GROUPING_SPACE = re.compile(r"(?<=\d)[ '\u2019\u00a0\u202f](?=\d{3}(?!\d))")
SPELLINGS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for decimal, group in (".,", ",.")
}


def _plain(cell: str) -> str:
    is_plain = cell.isascii() and " " not in cell and "'" not in cell
    return cell if is_plain else GROUPING_SPACE.sub("", cell.replace("−", "-"))


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(_plain(cell)) for spelling in SPELLINGS.values())


def cell_numbers(text: Text, cells: list[str], lines: list[int], may_group: bool) -> np.ndarray:
    """Parse cells that share one way of writing numbers.

    Semicolons between cells hint at a language in which 1.234 is over a thousand. With
    `may_group`, such a number needs another that settles the question.
    """
    plain = cells
    if may_group or not all(map(NUMBER.fullmatch, cells)):
        plain = [_plain(cell) for cell in cells]
        decimal = _decimal_mark(text, plain, lines, may_group)
        group = "," if decimal == "." else "."
        plain = [cell.replace(group, "").replace(decimal, ".") for cell in plain]
    values = np.array(plain, dtype=np.float64)
    for index in np.flatnonzero(np.abs(values) >= LARGEST_NUMBER):
        raise text.error(not_a_number(cells[index]), lines[index])
    return values


def cell_distances(text: Text, cells: list[str], lines: list[int], separator: str) -> np.ndarray:
    """As `cell_numbers`, but a cell may be infinite, or NaN for one that gives no value."""
    values = np.array([GAPS.get(cell.casefold(), 0.0) for cell in cells])
    given = np.flatnonzero(values == 0).tolist()
    cells, lines = [cells[i] for i in given], [lines[i] for i in given]
    values[given] = cell_numbers(text, cells, lines, points_may_group(cells, separator))
    return values


def points_may_group(cells: list[str], separator: str) -> bool:
    """Beside 987, 1.234 may be the larger; where every number has a point, it is decimal."""
    return separator == ";" and any("." not in cell and cell != "0" for cell in cells)


def _decimal_mark(text: Text, cells: list[str], lines: list[int], may_group: bool) -> str:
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
            if "," in cell or (may_group and "." in cell):
                raise text.error(
                    f"{quote(cell)} may have a decimal mark or a thousands separator. {remedy}, "
                    "and separate the columns with commas.",
                    line,
                )
    return fitting[0]


def counts_rows(cells: list[str]) -> bool:
    """Tell ids from coordinates: in some order, they are consecutive whole numbers."""
    if not all(re.fullmatch(r"[0-9]{1,15}(?:[.,]0*)?|\d\.\d+e\+0\d", cell) for cell in cells):
        return False
    ids = np.sort([float(cell.replace(",", ".")) for cell in cells])
    return bool((np.diff(ids) == 1).all())
