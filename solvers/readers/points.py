"""Cities from a table of x and y, or of latitude and longitude."""

import re
from contextlib import suppress

import numpy as np

from solvers.readers.cells import cell_numbers, counts_rows, is_number, points_may_group
from solvers.readers.cities import MAX_CITIES, Cities, Columns, distinct_names, misplaced_degrees
from solvers.readers.table import (
    SAMPLE_ROWS,
    Row,
    Table,
    cell_at,
    heading,
    is_called,
    is_total,
    width,
)
from solvers.readers.text import SPREADSHEET_ERROR, quote

_AXIS = (
    "(?:coord|coordinate|pos|position|location|point)?{}(?:coord|coordinate|pos|position|m|km|mm)?"
)
_FLAT = {"x": _AXIS.format("x") + "|easting", "y": _AXIS.format("y") + "|northing"}
_Z = _AXIS.format("z")
_ANGLE = "(?:stop|geo|gps|dec|decimal)?(?:{})(?:deg|dd)?"
_ANGLES = {
    "latitude": _ANGLE.format("lat|latt?itud(?:e|ine)?|breite|breitengrad"),
    "longitude": _ANGLE.format("lon|lng|long|longitud(?:e|ine)?|l(?:ä|ae)nge(?:ngrad)?"),
}
_LABELS = (".*name", "label|city|town|place|stop|site|address|location|customer", "(?:.*id|code)?")
_IN_DEGREES = re.compile(r"°|(?<![a-z])deg(?:rees?)?(?![a-z])", re.IGNORECASE)
_MARKED = re.compile(f"(?!{SPREADSHEET_ERROR})#")


def axis_columns(cells: list[str], key: str, columns: Columns) -> list[int]:
    """The cells of a header that stand for x, y, latitude or longitude."""
    if (name := getattr(columns, key)) is not None:
        return [index for index, cell in enumerate(cells) if is_called(cell, name)]
    if key in _FLAT:
        return [i for i, cell in enumerate(cells[:1000]) if re.fullmatch(_FLAT[key], heading(cell))]
    return [index for index, cell in enumerate(cells[:1000]) if _is_angle(cell, _ANGLES[key])]


def _is_angle(cell: str, pattern: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).casefold())
    in_radians = {"rad", "radian", "radians"} & set(words)
    return not in_radians and any(re.fullmatch(pattern, word) for word in words)


def headed_axes(cells: list[str], columns: Columns) -> tuple[str, str] | None:
    """The keys of the pair of axes that a header has. Named ones go first, then flat ones."""
    pairs = [("x", "y"), ("latitude", "longitude")]
    named = [pair for pair in pairs if any(getattr(columns, key) for key in pair)]
    for pair in named or pairs:
        if all(axis_columns(cells, key, columns) for key in pair):
            return pair
    return None


def degree_columns(cells: list[str]) -> list[int] | None:
    """Latitude and longitude: headed so, or as y and x in degrees."""
    for keys in (_ANGLES, "yx"):
        found = [column for key in keys for column in axis_columns(cells, key, Columns())[:1]]
        if len(set(found)) == 2 and (
            keys != "yx" or all(_IN_DEGREES.search(cells[i]) for i in found)
        ):
            return found
    return None


def point_cities(table: Table, columns: Columns) -> Cities:
    text = table.text
    if text.content.count("\n") > MAX_CITIES + SAMPLE_ROWS:
        raise text.error(f"past the limit of {MAX_CITIES:,} cities. Use fewer.", MAX_CITIES + 1)
    body = _city_rows(table)
    keys, axes = _axes(table, body, columns)
    columns.allow(text, f"a table of {' and '.join(keys)}", *keys, "label")
    # Every number must be there: the wrong one may be missing.
    table.check_width(body, axes + table.numeric_columns())
    cells = [cell_at(row, column) for _, row in body for column in axes]
    lines = [line for line, _ in body for _ in axes]
    is_flat = keys == ("x", "y")
    if not is_flat:  # degrees have no thousands
        cells = [cell.replace(",", ".") for cell in cells]
    may_group = is_flat and points_may_group(cells, table.separator)
    points = cell_numbers(text, cells, lines, may_group).reshape(-1, 2)
    if is_flat:
        _check_flat(table, body)
        if not (columns.x or columns.y):
            _ask_about_degrees(table, points, axes)
    elif fault := misplaced_degrees(points):
        raise text.error(fault[1], lines[2 * fault[0]])
    else:
        _check_whole_angles(table, axes)
    names = _names(table, body, axes, columns)
    if is_flat and names and all(name == str(row) for row, name in enumerate(names, 1)):
        names = None  # numbered as in TSPLIB, whose tours also come back counted from 0
    return Cities("EXACT" if is_flat else "GLOBE", points, None, names)


def _city_rows(table: Table) -> list[Row]:
    """Refuse rows that only may be cities."""
    text, body = table.text, table.rows()
    if body and not table.header and body[0][1][: width(body[0][1])] == [str(len(body) - 1)]:
        body = body[1:]  # a count of the cities
    if not body:
        raise text.error("found no cities. Give each one a row with x and y.", text.last_line())
    marked = [line for line, cells in body if _MARKED.match(cells[0])]
    if 0 < len(marked) < len(body):
        raise text.error("this may be a city or a comment. Remove the # or the row.", marked[0])
    line, cells = body[-1]
    for cell in cells:
        if is_total(cell):
            raise text.error(f"{quote(cell)} looks like no city. Remove or rename the row.", line)
    return body


def _axes(table: Table, body: list[Row], columns: Columns) -> tuple[tuple[str, str], list[int]]:
    named = {
        key: table.named(key, name) for key in _FLAT | _ANGLES if (name := getattr(columns, key))
    }
    if not table.header:
        return ("x", "y"), _unheaded_axes(table, body)
    cells = table.header[1]
    keys = headed_axes(cells, columns)
    if keys is None:
        raise table.error(
            f"cannot tell what the columns {table.listed(range(len(cells)))} hold. Name two of "
            "them with the keys x and y, or latitude and longitude; for a list of legs, use "
            "origin, destination and distance. If this line is a title, start it with '# '."
        )
    axes = []
    for key in keys:
        found = [named[key]] if key in named else axis_columns(cells, key, columns)
        found = [column for column in found if column in table.numeric_columns()] or found
        if len(found) > 1:
            raise table.error(
                f"the columns {table.listed(found)} may each be the {key}. Name the one that holds "
                f"all of it with the key `{key}`."
            )
        axes += found
    if axes[0] == axes[1]:
        raise table.error(f"{table.listed(axes)} holds both coordinates. Give each its own column.")
    if keys == ("x", "y") and not named and (angles := _as_angles(table, cells, axes)):
        return ("latitude", "longitude"), angles
    return keys, axes


def _as_angles(table: Table, cells: list[str], axes: list[int]) -> list[int] | None:
    """The columns of latitude and longitude, where x and y are those or copies of them."""
    angles = degree_columns(cells)
    if angles and set(angles) != set(axes):
        with suppress(ValueError):
            flat, degrees = (
                np.sort([[float(c.replace(",", ".")) for c in table.cells(i)] for i in pair], 0)
                for pair in (axes, angles)
            )
            return angles if np.allclose(flat, degrees, atol=0.01) else None
        return None
    return angles


def _unheaded_axes(table: Table, body: list[Row]) -> list[int]:
    columns = table.numeric_columns()
    if len(columns) == 3:
        table.check_width(body, columns)
        for column in (columns[0], columns[-1]):
            if counts_rows([cell_at(cells, column) for _, cells in body]):
                return [other for other in columns if other != column]
    if len(columns) != 2:
        raise table.text.error(
            f"cannot tell x and y from the {len(columns)} column(s) of numbers. Add a header row "
            "that names x and y, lat and lon, or from, to and distance. A matrix of distances "
            "must be square, with 0 on its diagonal.",
            body[0][0],
        )
    return columns


def _check_flat(table: Table, body: list[Row]) -> None:
    z = table.column(_Z)
    if z is not None and len({cell_at(cells, z) for _, cells in body}) > 1:
        raise table.error("only two dimensions are supported. Remove the z column.")


def _ask_about_degrees(table: Table, points: np.ndarray, axes: list[int]) -> None:
    """Degrees have many decimals, and lie in a patch away from 0, as made-up points seldom do."""
    sizes = np.abs(points)
    is_patch = (sizes.min(axis=0) > np.maximum(np.ptp(sizes, axis=0), 1)).any()
    fits = sizes.max() <= 180 and sizes.max(axis=0).min() <= 90
    if not (is_patch and fits and len(points) > 2 and (points != points.round(2)).mean() >= 0.5):
        return
    question = (
        "these coordinates may be degrees or flat. If they are degrees, add the header lat,lon or "
        "lon,lat. If they are flat, add the header x,y and set x = 'x' and y = 'y'."
    )
    if table.header:
        x, y = (table.listed([axis]) for axis in axes)
        north, east = (x, y) if sizes[:, 1].max() > 90 else (y, x)
        question = (
            f"{x} and {y} may be degrees or flat. For degrees, name the columns as in latitude = "
            f"{north} and longitude = {east}. For flat distances, set x = {x} and y = {y}."
        )
    # How likely random points are to crowd so. A handful of them may well.
    if (np.ptp(sizes, axis=0) / sizes.max(axis=0).clip(1e-9)).prod() ** (len(points) - 1) < 1e-3:
        raise table.error(question)
    table.text.warn(f"{question} Until then they are read as flat.")


def _check_whole_angles(table: Table, axes: list[int]) -> None:
    """Refuse degrees whose sign or minutes stand in the next column."""
    headings = {column: heading(cell) for column, cell in table.headings()}
    for axis, sides in zip(axes, ("NS", "EW"), strict=True):
        has_sides = {cell.upper() for cell in table.cells(axis + 1)} == set(sides)
        is_whole = all(cell.lstrip("-").isdecimal() for cell in table.cells(axis))
        if has_sides or (is_whole and re.fullmatch("min(?:utes?)?", headings.get(axis + 1, ""))):
            raise table.error(
                f"the column after {table.listed([axis])} seems to hold a part of that angle. "
                "Write decimal degrees, negative in the south and west, and remove the column."
            )


def _names(table: Table, body: list[Row], axes: list[int], columns: Columns) -> list[str] | None:
    """From the likeliest column that tells all rows apart, or else from a column of names."""

    def cells_of(column: int) -> list[str]:
        return [cell_at(cells, column) for _, cells in body]

    if columns.label is not None:
        return distinct_names(table.text, cells_of(table.named("label", columns.label)))
    others = [column for column in range(table.width()) if column not in axes]
    headings = {i: heading(cell_at(table.header[1], i)) for i in others} if table.header else {}
    headed = [i for label in _LABELS for i, name in headings.items() if re.fullmatch(label, name)]
    worded = [column for column in others if not all(map(is_number, table.cells(column)))]
    for column in headed + worded:
        cells = cells_of(column)
        if all(cells) and len(set(cells)) == len(cells):
            return distinct_names(table.text, cells)
    called = [i for i in headed if re.fullmatch("name|label", headings[i]) and any(cells_of(i))]
    return distinct_names(table.text, cells_of(called[0])) if called else None
