"""Lists of entries whose first lines name their format: Matrix Market, DIMACS and qbsolv.

scipy's `mmread` is not used because it reads a damaged value, such as 2,5 or 1O, up to the damage.
"""

import re
from dataclasses import replace

import numpy as np

from solvers.readers.squares import MAX_ROWS
from solvers.readers.terms import MAX_ENTRIES, MAX_VARIABLES, Listing, Terms, indexed
from solvers.readers.text import (
    Text,
    check_length,
    count,
    numbers,
    quote,
    spaced,
    split_first_line,
)

_LINE_START = re.IGNORECASE | re.MULTILINE
MATRIX_MARKET = re.compile(r'^[^\S\n]*"?%%?MatrixMarket\b(.*)', _LINE_START)
PROBLEM_LINE = re.compile(
    r'^[^\S\n]*"?p[\s,;"]+(qubo|edges?|col|[a-z]+(?=[ \t]+\d+[ \t]+\d))\b', _LINE_START
)
_C_COMMENT = re.compile(r'\n[^\S\n]*"?[cC].*')
_EDGE_MARK = re.compile(r"\n[^\S\n]*[eEaA][^\S\n]")


def read_marked(text: Text) -> Listing | None:
    head = text.head().content
    if banner := MATRIX_MARKET.search(head):
        return _matrix_market(text.part(banner.start()), banner[1])
    if problem := PROBLEM_LINE.search(head):
        _refuse_data_above(text.part(0, problem.start()))
        text = spaced(without_c_comments(text.part(problem.start())))
        return _qbsolv(text) if problem[1].lower() == "qubo" else _dimacs(text)
    return None


def without_c_comments(text: Text) -> Text:
    if "c" not in text.content and "C" not in text.content:
        return text
    # The line break in front lets the pattern skip quickly from line to line.
    return replace(text, content=_C_COMMENT.sub("\n", "\n" + text.content)[1:])


def _refuse_data_above(top: Text) -> None:
    if found := re.search(r"^[^\S\n]*(?:[ea] +)?\d+[^\S\n]+\d", top.content, _LINE_START):
        raise top.error("an entry above the 'p' line. Move it down.", top.line_at(found.start()))


def _qbsolv(text: Text) -> Listing:
    words, body = split_first_line(text)
    if len(words) != 6:
        raise text.error("expected 'p qubo 0 variables diagonals couplers'. Correct the header.")
    size = count(text, words[3], "variables", MAX_VARIABLES)
    expected = sum(count(text, word, "entries", MAX_ENTRIES, least=0) for word in words[4:])
    entries = numbers(body, "i j value")
    check_length(body, entries, expected, "entries")
    return indexed(body, entries, size=size, first=0)


def _dimacs(text: Text) -> Listing:
    words, body = split_first_line(text)
    if len(words) != 4 or words[1].lower() not in ("edge", "edges", "col", "clq", "sp", "cut"):
        raise text.error(
            f"expected 'p edge vertices edges', but found {quote(' '.join(words))}. Of the DIMACS "
            "formats, only graphs are supported."
        )
    size = count(text, words[2], "vertices", MAX_VARIABLES)
    expected = count(text, words[3], "edges", MAX_ENTRIES, least=0)
    content = ("\n" + body.content).replace("\ne ", "\n")
    if any(mark in content for mark in "eEaA"):
        content = _EDGE_MARK.sub("\n", content)
    body = replace(body, content=content[1:])
    entries = listed_entries(body)
    listing = indexed(body, entries, size=size)
    # Some files list each edge both ways and count it once.
    if len(entries) != 2 * expected or len(np.unique(listing.terms.pair_keys())) != expected:
        check_length(body, entries, expected, "edges")
    return listing


def listed_entries(body: Text) -> np.ndarray:
    """Rows of i, j and a value, or of i and j alone if the first row is so."""
    first = next(body.lines(), (0, []))[1]
    return numbers(body, "i j" if len(first) == 2 else "i j value")


def _matrix_market(text: Text, banner: str) -> Listing:
    found = re.fullmatch(
        "matrix (coordinate|array) (real|double|integer|pattern) (general|symmetric)",
        " ".join(re.findall(r"[\w-]+", banner.lower())),
    )
    if not found:
        raise text.error(
            f"Matrix Market's {quote(banner.strip())} is not supported. Use a real, integer or "
            "pattern matrix that is general or symmetric."
        )
    is_dense, is_pattern = found[1] == "array", found[2] == "pattern"
    sizes = re.search(r'^[^\S\n]*"?\d', text.content, re.MULTILINE)
    if not sizes:
        raise text.error("the file ends before its sizes. Restore it.", text.last_line())
    text = spaced(text.part(sizes.start()))
    words, body = split_first_line(text)
    if len(words) != 3 - is_dense or words[0] != words[1]:
        wanted = "n n" if is_dense else "n n entries"
        raise text.error(f"expected the sizes '{wanted}' of a square matrix. Correct the line.")
    size = count(text, words[0], "rows", MAX_ROWS if is_dense else MAX_VARIABLES)
    is_half = found[3] == "symmetric"
    if is_dense:
        values = numbers(body)
        check_length(body, values, size * (size + 1) // 2 if is_half else size * size, "numbers")
        given = np.flatnonzero(values)
        # The numbers go down the columns.
        columns, rows = (
            [end[given] for end in np.triu_indices(size)] if is_half else np.divmod(given, size)
        )
        terms = Terms(size, rows, columns, values[given])
        lines = np.broadcast_to(body.first_line, len(given))
        return Listing(terms, "triangle" if is_half else "matrix", body, lines=lines)
    expected = count(text, words[2], "entries", MAX_ENTRIES, least=0)
    entries = numbers(body, "i j" if is_pattern else "i j value")
    check_length(body, entries, expected, "entries")
    return indexed(body, entries, "triangle" if is_half else "matrix", size, first=1)
