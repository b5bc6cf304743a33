"""Tells the files of a TSP apart: TSPLIB, points, a matrix of distances, or a list of legs."""

import re
from pathlib import Path
from typing import Any

from solvers.readers.cells import counts_rows
from solvers.readers.cities import Cities, Columns
from solvers.readers.pairs import headed_ends, share_names, text_columns
from solvers.readers.points import headed_axes, point_cities
from solvers.readers.roads import holds_distances, leg_cities, matrix_cities
from solvers.readers.squares import Square, read_square
from solvers.readers.table import Table, is_called, open_table
from solvers.readers.text import read_text
from solvers.readers.tsplib import is_tsplib, parse_tsplib


def read_cities(path: Path | str, **keys: Any) -> Cities:
    """Read whichever format the content is. `keys` are the fields of `Columns`."""
    text, columns = read_text(path), Columns(**keys)
    if is_tsplib(text):
        columns.allow(text, "a TSPLIB file")
        return parse_tsplib(text)
    if re.match(r'\s*(?:\{\s*"|\[\s*[\[{])', text.content):
        raise text.error("a TSP is not read from JSON. Save its points or its matrix as CSV.")

    def is_header(cells: list[str]) -> bool:
        if names := columns.headings():
            return any(is_called(cell, name) for name in names for cell in cells)
        return bool(headed_axes(cells, columns) or headed_ends(cells))

    table = open_table(text, is_header)
    has_axes = bool(table.header and headed_axes(table.header[1], columns))
    square = None if columns.headings() else _matrix(table, has_axes)
    if square:
        columns.allow(text, "a matrix of distances")
        return matrix_cities(text, square)
    if ends := _leg_ends(table, columns, has_axes):
        columns.allow(text, "a list of legs", "origin", "destination", "distance", "directed")
        return leg_cities(table, ends, columns)
    return point_cities(table, columns)


def _matrix(table: Table, has_axes: bool) -> Square | None:
    if has_axes and table.header and not set(table.cells(0)[:2]) <= set(table.header[1]):
        return None  # unless two of its places are called X and Y
    square = read_square(table)
    if square is None or not holds_distances(square):
        return None
    may_be_numbered_points = len(square.values) == 3 and counts_rows(table.cells(0))
    if may_be_numbered_points and not square.labels and (square.values != square.values.T).any():
        return None
    return square


def _leg_ends(table: Table, columns: Columns, has_axes: bool) -> tuple[int, int] | None:
    ends = headed_ends(table.header[1]) if table.header else None
    if columns.origin and columns.destination:
        return table.named("origin", columns.origin), table.named(
            "destination", columns.destination
        )
    if columns.origin or columns.destination:
        raise table.error("origin and destination go together. Give both.")
    if columns.x or columns.y or columns.latitude or columns.longitude:
        return None
    if ends:
        return ends if columns.distance or not has_axes or share_names(table, ends) else None
    words = text_columns(table)
    if len(words) > 1 and not has_axes and _are_ends(table, (words[0], words[1])):
        return words[0], words[1]
    return None


def _are_ends(table: Table, ends: tuple[int, int]) -> bool:
    """A long list may show only its first place's legs in the sample."""
    first, second = (table.cells(end) for end in ends)
    is_one_origin = len(set(first)) == 1 and len(set(second)) > 100
    return share_names(table, ends) or (is_one_origin and len(table.numeric_columns()) == 1)
