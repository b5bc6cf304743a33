"""Lists of `i j value` entries: Gset graphs, Ising models, and qbsolv and Biq Mac QUBOs."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from solvers.readers.text import (
    CHUNK_CHARACTERS,
    Text,
    after_titles,
    check_length,
    count,
    indices,
    numbers,
    read_text,
    spaced,
    split_first_line,
)

MAX_VARIABLES = 100_000_000
MAX_ENTRIES = 2_000_000_000
QBSOLV_COMMENT = re.compile(r"\n[ \t]*[cC].*")
QBSOLV_HEADER = re.compile(r"^[^\S\n]*p[^\S\n]+qubo\b", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Terms:
    """Entry k adds ``values[k] * x[rows[k]] * x[columns[k]]`` once; repeated pairs add up.

    Indices count from 0. An entry whose row equals its column is linear: ``values[k] * x[i]``.
    """

    size: int
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    offset: float = 0.0
    labels: Sequence[Hashable] | None = None  # the variables' own names, if they have any


def read_gset(path: Path | str) -> Terms:
    """Read a graph, with one entry per edge."""
    terms, body = _counted(after_titles(spaced(read_text(path))), "vertices", "edges")
    for loop in np.flatnonzero(terms.rows == terms.columns)[:1].tolist():
        raise body.error(
            f"vertex {terms.rows[loop] + 1} has an edge to itself. Remove it, or read the file "
            "as kind 'qubo' or 'ising' if that is what it holds.",
            body.line_of_row(loop),
        )
    return terms


def read_ising(path: Path | str) -> Terms:
    """Read couplings and fields that count from 1, with or without a header."""
    text = after_titles(spaced(read_text(path)))
    if len(next(text.lines())[1]) == 2:
        return _counted(text, "spins", "entries")[0]
    entries = numbers(text, "i j value")
    i, j, _ = entries[0]
    # Some headers have a third number. In a tiny model, though, this is an easy coincidence.
    if j == len(entries) - 1 and entries[1:, :2].max(initial=0) <= i and (j > i or j > 10):
        raise text.error(
            "this may be an entry or a header. Start the file with just 'spins entries'."
        )
    size = int(np.clip(entries[:, :2].max(), 1, MAX_VARIABLES))
    return _terms(text, entries, size, first=1)


def read_qubo(path: Path | str) -> Terms:
    """Read a qbsolv file, known by its `p qubo` line, or else a Biq Mac file."""
    text = read_text(path)
    # The line break in front lets the pattern skip quickly from line to line.
    text = spaced(replace(text, content=QBSOLV_COMMENT.sub("\n", "\n" + text.content)[1:]))
    header = QBSOLV_HEADER.search(text.content, 0, CHUNK_CHARACTERS)
    return _qbsolv(text.part(header.start())) if header else _biq_mac(after_titles(text))


def _qbsolv(text: Text) -> Terms:
    words, body = split_first_line(text)
    if len(words) != 6:
        raise text.error("expected 'p qubo 0 variables diagonals couplers'. Correct the header.")
    size = count(text, words[3], "variables", MAX_VARIABLES)
    expected = sum(count(text, word, "entries", MAX_ENTRIES, least=0) for word in words[4:])
    entries = numbers(body, "i j value")
    check_length(body, entries, expected, "entries")
    return _terms(body, entries, size, first=0)


def _biq_mac(text: Text) -> Terms:
    if len(next(text.lines())[1]) != 2:
        raise text.error(
            "expected the header 'variables entries' (Biq Mac) or "
            "'p qubo 0 variables diagonals couplers' (qbsolv). Add the one that applies."
        )
    terms, body = _counted(text, "variables", "entries")
    rows, columns = terms.rows, terms.columns
    below = np.flatnonzero(rows > columns)
    if len(below):
        pairs = rows.astype(np.int64) * terms.size + columns
        mirrors = columns[below].astype(np.int64) * terms.size + rows[below]
        for entry in below[np.isin(mirrors, pairs)]:
            raise body.error(
                "this pair is listed in both orders, but a Biq Mac entry already stands for both "
                "halves of the matrix. Keep only the entries with i <= j.",
                body.line_of_row(entry),
            )
    terms.values[rows != columns] *= 2
    return terms


def _counted(text: Text, variables: str, entries: str) -> tuple[Terms, Text]:
    """Read an `n m` header and its m entries; also return the entries' text."""
    words, body = split_first_line(text)
    if len(words) < 2:
        raise text.error(f"expected the header '{variables} {entries}'. Add or correct it.")
    size = count(text, words[0], variables, MAX_VARIABLES)
    expected = count(text, words[1], entries, MAX_ENTRIES, least=0)
    rows = numbers(body, "i j value")
    check_length(body, rows, expected, f"{entries} (line {text.first_line})")
    return _terms(body, rows, size, first=1), body


def _terms(body: Text, entries: np.ndarray, size: int, first: int) -> Terms:
    pairs = indices(body, entries[:, :2], first, size, "index")
    return Terms(size, pairs[:, 0].copy(), pairs[:, 1].copy(), entries[:, 2].copy())
