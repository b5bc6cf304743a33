"""Entries in a plain table: a list of pairs, with or without a header, or a square of numbers."""

import re
from dataclasses import replace

import numpy as np

from solvers.errors import InputError
from solvers.readers.cells import is_number
from solvers.readers.marked_lists import listed_entries, without_c_comments
from solvers.readers.pairs import amount_columns, headed_ends, read_pairs, text_columns
from solvers.readers.squares import Square, read_square
from solvers.readers.table import Table, heading, is_called, open_table
from solvers.readers.terms import MAX_ENTRIES, MAX_VARIABLES, Listing, Terms, indexed
from solvers.readers.text import (
    NUMBER,
    Text,
    after_titles,
    check_length,
    count,
    is_title,
    numbers,
    scanned,
    spaced,
    split_first_line,
)

_WEIGHT = re.compile(
    "(?:edge)?(?:weight|value|val|bias|coefficient|coeff?|coupling|strength|cost|data|[cjqvw])"
    "(?:ij|uv)?"
)
_HEADERS = {
    **dict.fromkeys((".sparse", ".qs"), "variables entries"),
    **dict.fromkeys((".col", ".clq"), "p edge vertices edges"),
    ".mtx": "%%MatrixMarket matrix ...",
}
_NETWORKX_DATA = re.compile(r"\{(?:[^{}\n]*'weight': (?:np\.\w+\()?([^,()}]*)[^{}\n]*)?\}")


def read_plain(text: Text, kind: str, weight: str | None, is_list: bool) -> Listing:
    """`is_list` says that a mark in the file has ruled out a square."""
    if weight is None and has_sizes(text):
        return _counted(after_titles(spaced(without_c_comments(text))))
    if text.suffix in _HEADERS:
        raise text.error(f"expected the header '{_HEADERS[text.suffix]}'. Add or correct it.")
    if "}\n" in text.head().content:
        text = replace(text, content=_NETWORKX_DATA.sub(lambda data: data[1] or "1", text.content))

    def is_header(cells: list[str]) -> bool:
        return bool(headed_ends(cells) or (weight and any(is_called(c, weight) for c in cells)))

    table = open_table(text, is_header)
    if not table.sample:
        raise text.error("the file ends before any entries. Check its format.", text.last_line())
    square = None if is_list or weight else read_square(table)
    if square and _is_matrix(table, square, kind):
        return _matrix(text, square)
    return _list(table, kind, weight)


def has_sizes(text: Text) -> bool:
    """Whether the first line is an `n m` header, which shows in the line of three below it."""
    try:
        head = spaced(without_c_comments(text.head()))
    except InputError:  # decimal commas, which only tables have
        return False
    rows = (words for _, words in head.lines())
    # Under a table's header, a row of two numbers has lost a cell.
    first = next((row for row in rows if not is_title(row) or _heads_entries(row)), [])
    second = next(rows, [])
    if len(first) != 2 or not all(map(NUMBER.fullmatch, first)):
        return False
    return len(second) == 3 and "{" not in second[2] if second else True


def _heads_entries(words: list[str]) -> bool:
    return len(words) == 3 and bool(headed_ends(words))


def _counted(text: Text) -> Listing:
    words, body = split_first_line(text)
    size = count(text, words[0], "variables", MAX_VARIABLES)
    expected = count(text, words[1], "entries", MAX_ENTRIES, least=0)
    entries = listed_entries(body)
    check_length(body, entries, expected, f"entries (line {text.first_line})")
    return indexed(body, entries, "counted", size)


def _is_matrix(table: Table, square: Square, kind: str) -> bool:
    """Three rows of three numbers, or two of two, may be either a square or a list."""
    values = square.values
    if square.is_certain or len(values) > 3 or table.sample[0][0] < square.lines[0]:
        return True
    ends = values[:, :2]
    if table.header and headed_ends(table.header[1]) and len(values) == table.width():
        return False
    if not ((ends >= 0) & (ends == np.round(ends))).all() or table.width() != len(values):
        return True
    is_whole = (values == values.T).all() or not (np.triu(values).any() and np.tril(values).any())
    is_graph = is_whole and not values.diagonal().any()
    if kind == "qubo" or (kind == "ising" and is_graph):
        raise table.error(
            "this may be a square table or a list of entries. Put its size on a line above a "
            "table, or the header 'i j value' above a list."
        )
    return bool(is_graph)


def _matrix(text: Text, square: Square) -> Listing:
    values = square.values
    if square.mirrored() is not None:
        values = np.nan_to_num(values, posinf=np.inf)
    for row, _ in np.argwhere(~np.isfinite(values))[:1]:
        raise text.error("a cell has no finite number. Write 0 for no term.", square.lines[row])
    rows, columns = np.nonzero(values)
    terms = Terms(len(values), rows, columns, values[rows, columns], labels=_labels(square.labels))
    if square.labels and len(set(square.labels)) < len(values):
        raise text.error("two rows have the same label. Rename one.", square.lines[0])
    return Listing(terms, "matrix", text, lines=np.array(square.lines)[rows])


def _labels(names: list[str] | None) -> list[str] | None:
    return None if not names or names == list(map(str, range(len(names)))) else names


def _list(table: Table, kind: str, weight: str | None) -> Listing:
    if table.header and table.separator == " " and not weight and _is_sentence(table.header[1]):
        if table.width() == 3:
            table.text.warn(
                f"line {table.header[0]} is taken for a title, and the columns for i, j and value."
            )
        table = replace(table, header=None)
    ends = headed_ends(table.header[1]) if table.header else (0, 1)
    if ends is None and len(words := text_columns(table)) == 2:
        ends = words[0], words[1]
    if ends is None and table.width() == 3 and table.column(_WEIGHT.pattern) == 2:
        ends = 0, 1
    if ends is None:
        raise table.error(
            f"cannot tell what the columns {table.listed(range(table.width()))} hold. Call them "
            "i, j and value, or source, target and weight; or start a title with '# '."
        )
    amount = _weight_column(table, ends, kind, weight)
    cells = [cell for end in ends for cell in table.cells(end) if cell]
    if table.width() > 1 and 2 * sum(map(is_number, cells)) <= len(cells):
        return _named(table, ends, amount)
    if table.header:
        return _headed(table, ends, amount)
    return _bare(spaced(table.body()), kind)


def _is_sentence(cells: list[str]) -> bool:
    return not headed_ends(cells) and not any(_WEIGHT.fullmatch(heading(cell)) for cell in cells)


def _weight_column(table: Table, ends: tuple[int, int], kind: str, key: str | None) -> int | None:
    if key is not None:
        return table.named("weight", key)
    if not table.header:
        if table.width() > 3:
            raise table.error(
                f"expected 'i j value' or a square table, but the rows have {table.width()} cells. "
                "Add a header row that names the columns i, j and value."
            )
        return 2 if table.width() == 3 else None
    others = [(i, heading(cell)) for i, cell in table.headings() if i not in ends]
    known = [column for column, name in others if _WEIGHT.fullmatch(name)]
    found = known or amount_columns(table, ends)
    if len(found) > 1 or (found and not known and kind == "maxcut"):
        raise table.error(
            f"cannot tell whether {table.listed(found)} holds the weights. Say so with "
            f"weight = {table.listed(found[:1])}, or remove the column."
        )
    return found[0] if found else None


def _named(table: Table, ends: tuple[int, int], amount: int | None) -> Listing:
    pairs = read_pairs(table, ends, amount)
    for row in np.flatnonzero(~np.isfinite(pairs.values))[:1]:
        raise table.text.error("the weight is no finite number. Correct it.", pairs.lines[row])
    may_be_header = amount is None and not table.header and len(pairs.ends) > 1
    if may_be_header and not np.isin(pairs.ends[0], pairs.ends[1:]).any():
        raise table.error("this may be an edge or a header. Start with the header 'source target'.")
    if garbled := [name for name in pairs.names if "\ufffd" in name]:
        raise table.error(f"the name {garbled[0]!r:.40} is not UTF-8. Save the file as UTF-8.")
    rows, columns = pairs.ends.T
    terms = Terms(len(pairs.names), rows, columns, pairs.values, labels=pairs.names)
    return Listing(terms, "entries", table.text, amount is not None, pairs.lines)


def _headed(table: Table, ends: tuple[int, int], amount: int | None) -> Listing:
    used = [*ends] if amount is None else [*ends, amount]
    body = table.body()
    comma_in_cell = r'"[-+]?[\d.]+,\d' if table.separator == "," else ","
    if len(used) < table.width() or re.search(comma_in_cell, body.head().content):
        # Other columns, or commas in numbers, need the table's own rules.
        listing = _named(table, ends, amount)
        names = list(map(str, listing.terms.labels or []))
        if not all(re.fullmatch("[0-9]{1,8}", name) for name in names):
            return listing
        ids = np.array(names, np.float64)
        entries = np.c_[ids[listing.terms.rows], ids[listing.terms.columns], listing.terms.values]
        return replace(indexed(table.text, entries[:, : len(used)]), lines=listing.lines)
    layout = "i j value" if len(used) == 3 else "i j"
    entries = scanned(body, layout, table.separator)
    if entries is None:
        entries = numbers(body := spaced(body), layout)
    entries = entries if used == sorted(used) else entries[:, used]
    return indexed(body, entries)


def _bare(text: Text, kind: str) -> Listing:
    """Numbers alone. Their first line may still be a header that is as long as the others."""
    text = after_titles(text)
    entries = listed_entries(text)
    i, j, rest = entries[0, 0], entries[0, 1], len(entries) - 1
    top = max(entries[1:, end].max(initial=0) for end in (0, 1))
    if rest and top <= i:
        is_cut_short = j > max(rest, i + 1) and rest > 1
        is_sure = j > i or j > 10 or (kind == "maxcut" and (i == j or i > top + 1))
        if kind == "maxcut" and ((j == rest and is_sure) or is_cut_short):
            return _counted(text)
        if j == rest and (is_sure or kind == "maxcut"):
            names = "i j value" if entries.shape[1] == 3 else "i j"
            sizes = f"{'p edge ' * (kind == 'maxcut')}{i:.0f} {j:.0f}"
            raise text.error(
                f"this may be an entry or a header. If it is an entry, put '{names}' above it; if "
                f"it is a header, write it as '{sizes}'."
            )
    return indexed(text, entries)
