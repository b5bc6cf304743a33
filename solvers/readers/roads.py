"""Cities from the distances between them: a matrix, or a list of legs."""

import re

import numpy as np

from solvers.readers.cities import (
    MAX_EXPLICIT_CITIES,
    Cities,
    Columns,
    distinct_names,
    has_empty_triangle,
)
from solvers.readers.pairs import Pairs, amount_columns, headed_ends, read_pairs
from solvers.readers.squares import Square
from solvers.readers.table import Table, is_total
from solvers.readers.text import Text, quote

_NEGATIVE = "a distance is negative. Write inf for a missing road."
_LENGTH = re.compile("dist|length|km|mile|met(?:er|re)|cost|time|duration", re.IGNORECASE)


def holds_distances(square: Square) -> bool:
    """Every place is equally far from itself, which is no accident in a list of points."""
    diagonal = np.nan_to_num(square.values.diagonal())
    return square.is_certain or (len(diagonal) > 2 and bool((diagonal == diagonal[0]).all()))


def matrix_cities(text: Text, square: Square) -> Cities:
    for row in np.flatnonzero(np.fmin.reduce(square.values, axis=1) < 0)[:1]:
        raise text.error(_NEGATIVE, square.lines[row])
    if square.labels and is_total(last := square.labels[-1]):
        raise text.error(f"{quote(last)} looks like no city. Remove its row and column.")
    mirrored = square.mirrored()
    matrix = square.values if mirrored is None else mirrored
    np.fill_diagonal(matrix, 0.0)
    if has_empty_triangle(matrix):
        raise text.error(
            "one triangle of this matrix is all zeros. If the distances hold both ways, leave "
            "those cells empty; if they really are 0, use TSPLIB's ATSP format.",
            square.lines[0],
        )
    if (empty := np.isnan(matrix)).any():
        _note_missing(text, int(empty.sum()), square.lines[empty.any(axis=1).argmax()])
        matrix[empty] = np.inf
    _note_false_zeros(text, matrix, square.lines)
    counted = np.arange(len(matrix))
    if not square.labels and len(matrix) > 3 and (counted == [matrix[0], matrix[:, 0]]).all():
        text.warn(
            "the first row and column, 0, 1, 2 and so on, are read as distances. If they are "
            "labels, empty the corner."
        )
    names = distinct_names(text, square.labels) if square.labels else None
    return Cities("EXPLICIT", None, matrix, names)


def _note_false_zeros(text: Text, matrix: np.ndarray, lines: list[int]) -> None:
    """Two stops at one place are equally far from the rest. A free start or end is all zeros."""
    zeros = matrix == 0
    zeros[zeros.all(axis=1)], zeros[:, (matrix == 0).all(axis=0)] = False, False
    np.fill_diagonal(zeros, False)
    for row in np.flatnonzero(zeros.any(axis=1))[:100]:
        pair = matrix[[row, zeros[row].argmax()]]
        one, other = pair[:, np.isfinite(pair).all(axis=0)]
        if np.abs(one - other).max(initial=0) > 0.25 * one.max(initial=0):
            text.warn(
                f"a 0 off the diagonal, as on line {lines[row]}, is a road that costs nothing. "
                "Write inf for a missing road."
            )
            return


def _note_missing(text: Text, count: int, line: int) -> None:
    text.warn(
        f"{count:,} cell(s) give no distance, the first on line {line}. They count as missing "
        "roads; write inf to say so."
    )


def leg_cities(table: Table, ends: tuple[int, int], columns: Columns) -> Cities:
    text = table.text
    legs = read_pairs(table, ends, _distance_column(table, ends, columns))
    for leg in np.flatnonzero(legs.values < 0)[:1]:
        raise text.error(_NEGATIVE, legs.lines[leg])
    size = len(legs.names)
    if size > MAX_EXPLICIT_CITIES:
        raise table.error(f"{size:,} places is past the limit of {MAX_EXPLICIT_CITIES:,}.")
    if (empty := np.isnan(legs.values)).any():
        _note_missing(text, int(empty.sum()), legs.lines[empty.argmax()])
    lengths = np.where(empty, np.inf, legs.values)
    origins, destinations = legs.ends.T
    matrix = np.full((size, size), np.nan)
    matrix[origins, destinations] = lengths
    for leg in np.flatnonzero(matrix[origins, destinations] != lengths)[:1]:
        raise text.error(
            f"{_leg(legs, leg)} is listed again further down, with another distance. Keep one.",
            legs.lines[leg],
        )
    lone = np.flatnonzero(np.isnan(matrix[destinations, origins]))
    directed = _is_directed(text, legs, lone) if columns.directed is None else columns.directed
    if not directed:
        matrix[destinations[lone], origins[lone]] = lengths[lone]
    matrix[np.isnan(matrix)] = np.inf
    np.fill_diagonal(matrix, 0.0)
    is_guess = table.header and not columns.origin and not headed_ends(table.header[1])
    if is_guess and not np.array_equal(matrix, matrix.T):
        text.warn(
            f"legs are taken to go from {table.listed(ends[:1])} to {table.listed(ends[1:])}. "
            "Name the two with `origin` and `destination`."
        )
    return Cities("EXPLICIT", None, matrix, distinct_names(text, legs.names))


def _distance_column(table: Table, ends: tuple[int, int], columns: Columns) -> int:
    if columns.distance is not None:
        return table.named("distance", columns.distance)
    found = amount_columns(table, ends)
    if len(found) == 1:
        return found[0]
    if not found:
        raise table.error("this is a list of legs, but no column gives their distances. Add one.")
    if not table.header:
        raise table.error(
            "this is a list of legs with several columns of numbers. Add a header row, and name "
            "the column to minimise with `distance`."
        )
    likely = [i for i, cell in table.headings() if i in found and _LENGTH.search(cell)] or found
    raise table.error(
        f"this is a list of legs, and each of {table.listed(found)} may be the distance. Name the "
        f"one to minimise, as in distance = {table.listed(likely[:1])}."
    )


def _is_directed(text: Text, legs: Pairs, lone: np.ndarray) -> bool:
    """Whether the `lone` legs, which have no way back listed, are one-way roads."""
    paired = int((legs.ends[:, 0] != legs.ends[:, 1]).sum()) - len(lone)
    if not paired or not len(lone):
        return bool(paired)
    finding = f"{_leg(legs, lone[0])} is listed one way only, and other legs both ways"
    if paired < 2 * len(lone):
        raise text.error(
            f"{finding}. Set directed = true if such a leg is a one-way road, or directed = false "
            "if it holds both ways.",
            legs.lines[lone[0]],
        )
    text.warn(f"{finding}. {len(lone):,} such leg(s) count as one-way; set `directed` to decide.")
    return True


def _leg(legs: Pairs, row: int) -> str:
    origin, destination = (quote(legs.names[end]) for end in legs.ends[row])
    return f"the leg from {origin} to {destination}"
