"""The kind of problem that a file's own marks show, where its ending does not."""

import re
from contextlib import suppress
from pathlib import Path

from solvers.errors import InputError
from solvers.readers.cities import Columns
from solvers.readers.dimod_files import is_constrained, is_dimod_file
from solvers.readers.marked_lists import MATRIX_MARKET, PROBLEM_LINE
from solvers.readers.packed import read_bytes
from solvers.readers.pairs import headed_ends
from solvers.readers.plain_lists import has_sizes
from solvers.readers.points import headed_axes
from solvers.readers.quadratic import declared_kind
from solvers.readers.table import open_table
from solvers.readers.text import Text, decoded
from solvers.readers.tsplib import is_tsplib

_HEAD_BYTES = 1 << 20


def marked_kind(path: Path) -> str | None:
    if is_constrained(path):
        return "qubo"
    data = read_bytes(path)
    if is_dimod_file(data):
        found = re.search(rb'"(?:vartype|variable_type)": *"(SPIN|BINARY)"', data)
        return found and ("ising" if found[1] == b"SPIN" else "qubo")
    text = decoded(path, data[:_HEAD_BYTES])
    if kind := declared_kind(text):
        return kind
    if is_tsplib(text):
        return "tsp"
    if re.search(r"^#\s*ObjectiveOffset", text.content, re.MULTILINE):
        return "qubo"
    is_marked = MATRIX_MARKET.search(text.content) or PROBLEM_LINE.search(text.content)
    if is_marked or has_sizes(text) or _counts_lines(text, data):
        return "maxcut"
    header = open_table(text, _has_degrees).header
    return "tsp" if header and _has_degrees(header[1]) else None


def _has_degrees(cells: list[str]) -> bool:
    return headed_axes(cells, Columns()) == ("latitude", "longitude")


def lists_weights(path: Path) -> bool:
    """Whether a table's header is that of a graph or a model as much as of a list of legs."""
    with suppress(InputError):  # the reader will say what is wrong
        table = open_table(
            decoded(path, read_bytes(path)[:_HEAD_BYTES]), lambda row: bool(headed_ends(row))
        )
        if table.header and headed_ends(table.header[1]):
            return table.column("weight|value|bias|coefficient|coupling|[qw]") is not None
    return False


def _counts_lines(head: Text, data: bytes) -> bool:
    """Some Gset files have a third number in their header."""
    words = next(head.lines())[1]
    entries = data.strip().count(b"\n")
    return len(words) == 3 and entries > 10 and words[1] == str(entries)
