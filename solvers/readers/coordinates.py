"""Cities from a table of x and y."""

import re
from collections import Counter
from pathlib import Path
from statistics import median_high

import numpy as np

from solvers.readers import table
from solvers.readers.table import Row
from solvers.readers.text import SPREADSHEET_ERROR, Text, is_title, quote, read_text
from solvers.readers.tsplib import MAX_CITIES, Cities, parse_tsplib

AXIS = "(?:coord|coordinate|pos|position|location)?{}(?:coord|coordinate|pos|position|m|km|mm)?"
X, Y, Z = AXIS.format("x") + "|easting", AXIS.format("y") + "|northing", AXIS.format("z")
DEGREES = re.compile("(?:lat|latitude|lon|lng|long|longitude)(?:deg)?")
TOTAL = re.compile("(?:grand|sub)?totals?|sum|mean|average")
MARKED = re.compile(f"(?!{SPREADSHEET_ERROR})#")
TSPLIB_BODY = re.compile("EDGE_WEIGHT_TYPE|NODE_COORD_SECTION", re.IGNORECASE)
TSPLIB_START = re.compile(r"\s*(?:NAME|TYPE|COMMENT|DIMENSION) *:", re.IGNORECASE)


def read_cities(path: Path | str) -> Cities:
    """Read a TSPLIB file or a table of coordinates, whichever the content is."""
    text = read_text(path)
    is_tsplib = TSPLIB_BODY.search(text.content, 0, 100_000) or (
        text.path.suffix.lower() == ".tsp" and TSPLIB_START.match(text.content)
    )
    return parse_tsplib(text) if is_tsplib else _parse_table(text)


def read_coordinates(path: Path | str) -> Cities:
    return _parse_table(read_text(path))


def _parse_table(text: Text) -> Cities:
    if text.content.count("\n") > MAX_CITIES + table.SAMPLE_ROWS:
        raise text.error(f"past the limit of {MAX_CITIES:,} cities. Use fewer.", MAX_CITIES + 1)
    separator, sample = max(table.samples(text), key=lambda candidate: _fit(candidate[1]))
    rows = [row for row in table.rows(text, separator) if row[1] != ["EOF"]]
    header = _find_header(text, sample, separator)
    if header:
        body = _cities(text, [row for row in rows if row[0] > header[0] and row[1] != header[1]])
        columns = [table.find_column(text, header, axis) or 0 for axis in (X, Y)]
        _check_flat(text, header, body)
        most = table.width(header[1])
    else:
        body = _cities(text, _after_titles(text, rows))
        columns = _infer_columns(text, body)
        most = median_high(table.width(cells) for _, cells in body[: table.SAMPLE_ROWS])
    # A row may leave out a closing remark, but not a number: the wrong one may be missing.
    last_number = max(columns + _numeric_columns(body))
    table.check_width(text, body, most if separator == " " else min(last_number + 1, most), most)
    cells = [row[column] for _, row in body for column in columns]
    lines = [line for line, _ in body for _ in columns]
    # Beside 987, 1.234 may be the larger; where every number has a point, take it as decimal.
    points_may_group = separator == ";" and any("." not in cell for cell in cells)
    values = table.cell_numbers(text, cells, lines, points_may_group)
    return Cities("EXACT", values.reshape(-1, 2), None)


def _count_numbers(cells: list[str]) -> int:
    return sum(map(table.is_number, cells))


def _names_axes(cells: list[str]) -> bool:
    return all(any(re.fullmatch(axis, table.heading(cell)) for cell in cells) for axis in (X, Y))


def _fit(sample: list[Row]) -> tuple[bool, int, int]:
    """Rank a separator: it finds a header, gives many alike rows of numbers, leaves few scraps."""
    numeric = [cells for _, cells in sample if _count_numbers(cells) >= 2]
    alike = max(Counter(map(len, numeric)).values(), default=0)
    scraps = sum(bool(cell) and not table.is_number(cell) for cells in numeric for cell in cells)
    return bool(numeric) and any(_names_axes(cells) for _, cells in sample), alike, -scraps


def _find_header(text: Text, sample: list[Row], separator: str) -> Row | None:
    """Return the last row that names x and y before the numbers, since a title may do so too."""
    header = None
    for line, cells in sample:
        if separator == " " and cells[0] == "#":  # as numpy.savetxt writes a header
            cells = cells[1:]
        if _names_axes(cells):
            header = line, cells
        elif header and _count_numbers(cells) >= 2:
            break
    return header


def _after_titles(text: Text, rows: list[Row]) -> list[Row]:
    for index, (line, cells) in enumerate(rows):
        filled = [cell for cell in cells if cell]
        if filled == [str(len(rows) - index - 1)] or table.is_comment(cells):
            continue  # a leading count of the cities, or a remark
        shaped_like_city = len(cells) == len(rows[-1][1])
        if _count_numbers(cells) >= (1 if shaped_like_city else 2) or not is_title(filled):
            return rows[index:]
        if shaped_like_city:
            _check_other_headings(text, line, [table.heading(cell) for cell in cells])
    return []


def _check_other_headings(text: Text, line: int, headings: list[str]) -> None:
    if sum(bool(DEGREES.fullmatch(heading)) for heading in headings) >= 2:
        raise text.error(
            "latitude and longitude are not flat coordinates. Project them, use TSPLIB's GEO "
            "type, or name the columns x and y to treat them as flat.",
            line,
        )
    if "x" in headings or "y" in headings:
        raise text.error("the header names only one of the columns x and y. Add the other.", line)


def _cities(text: Text, rows: list[Row]) -> list[Row]:
    """Drop the comments, and refuse rows that only may be cities."""
    body = [row for row in rows if not table.is_comment(row[1])]
    if not body:
        raise text.error("found no cities. Give each one a row with x and y.", text.last_line())
    marked = [line for line, cells in body if MARKED.match(cells[0])]
    if 0 < len(marked) < len(body):
        raise text.error("this may be a city or a comment. Remove the # or the row.", marked[0])
    line, cells = body[-1]
    for cell in cells:
        if TOTAL.fullmatch(table.heading(cell)):
            raise text.error(f"{quote(cell)} looks like no city. Remove or rename the row.", line)
    return body


def _check_flat(text: Text, header: Row, body: list[Row]) -> None:
    z = table.find_column(text, header, Z)
    if z is not None and len({tuple(cells[z : z + 1]) for _, cells in body}) > 1:
        raise text.error("only two dimensions are supported. Remove the z column.", header[0])


def _numeric_columns(body: list[Row]) -> list[int]:
    sample = body[: table.SAMPLE_ROWS]
    counts = Counter(
        index for _, cells in sample for index, cell in enumerate(cells) if table.is_number(cell)
    )
    return sorted(index for index, count in counts.items() if 2 * count >= len(sample))


def _infer_columns(text: Text, body: list[Row]) -> list[int]:
    columns = _numeric_columns(body)
    if len(columns) == 3:
        table.check_width(text, body, columns[-1] + 1, max(len(cells) for _, cells in body))
        for column in (columns[0], columns[-1]):
            if _counts_rows([cells[column] for _, cells in body]):
                return [other for other in columns if other != column]
    if len(columns) != 2:
        raise text.error(
            f"cannot tell x and y from the {len(columns)} column(s) of numbers. "
            "Add a header row that names the columns x and y.",
            body[0][0],
        )
    return columns


def _counts_rows(cells: list[str]) -> bool:
    """Tell ids from coordinates: in some order, they are consecutive whole numbers."""
    if not all(re.fullmatch(r"[0-9]{1,15}(?:[.,]0*)?|\d\.\d+e\+0\d", cell) for cell in cells):
        return False
    ids = np.sort([float(cell.replace(",", ".")) for cell in cells])
    return bool((np.diff(ids) == 1).all())
