"""Tables as people and spreadsheets save them: the separator, the header and the rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from solvers.errors import InputError
from solvers.readers.cells import is_number
from solvers.readers.text import SPREADSHEET_ERROR, Text, is_title, quote

Row = tuple[int, list[str]]  # line number and cells
SEPARATORS = "\t;|, "  # on equal evidence, the earlier is the likelier
SAMPLE_ROWS = 200
_JUDGED_CELLS = 32  # of each row in the sample


@dataclass(frozen=True)
class Table:
    text: Text
    separator: str
    #: The last row before the data, unless that is only a title: see `open_table`.
    header: Row | None
    title: Row | None
    sample: list[Row]  # the first rows of data

    def body(self) -> Text:
        first = self.sample[0][0] if self.sample else self.text.last_line() + 1
        return self.text.part(self.text.start_of(first))

    def rows(self) -> list[Row]:
        """All rows of data, without comments and repeats of the header."""
        skipped = (["EOF"], self.header[1] if self.header else None)
        found = rows(self.body(), self.separator)
        return [row for row in found if row[1] not in skipped and not is_comment(row[1])]

    def column(self, pattern: str) -> int | None:
        """The one column whose heading matches."""
        return self.only([i for i, cell in self.headings() if re.fullmatch(pattern, heading(cell))])

    def only(self, columns: list[int]) -> int | None:
        if len(columns) > 1:
            raise self.error(f"the columns {self.listed(columns[:2])} mean the same. Rename one.")
        return columns[0] if columns else None

    def named(self, key: str, name: str) -> int:
        """The column that a spec names under `key`."""
        exact = [index for index, cell in self.headings() if cell == name]
        found = self.only(exact or [i for i, cell in self.headings() if is_called(cell, name)])
        if found is None:
            others = self.listed([index for index, _ in self.headings()])
            known = f"The columns are {others}." if others else "Add a header row."
            raise self.error(f"{key} is {quote(name)}, but no column is called that. {known}")
        return found

    def headings(self) -> list[tuple[int, str]]:
        return [(i, cell) for i, cell in enumerate(self.header[1] if self.header else []) if cell]

    def listed(self, columns: Sequence[int]) -> str:
        names = [quote(cell) for index, cell in self.headings() if index in columns][:12]
        return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))

    def cells(self, column: int) -> list[str]:
        """A column of the sample."""
        return [cell_at(cells, column) for _, cells in self.sample]

    def numeric_columns(self) -> list[int]:
        counts = Counter(
            index for _, cells in self.sample for index, cell in enumerate(cells) if is_number(cell)
        )
        return sorted(index for index, count in counts.items() if 2 * count >= len(self.sample))

    def width(self) -> int:
        if self.header:
            return width(self.header[1])
        return _usual_width(self.sample)

    def check_width(self, body: Sequence[Row], needed: Sequence[int]) -> None:
        """Refuse rows whose cells may have slid. A row may leave out a closing remark."""
        most = self.width()
        least = most if self.separator == " " else min(max(needed) + 1, most)
        for line, cells in body:
            if len(cells) < least or (len(cells) > most and any(cells[most:])):
                raise self.text.error(
                    f"expected {most} cells, but found {width(cells)}. Fill in what is missing, "
                    "and put quotes around a cell that holds the separator.",
                    line,
                )

    def error(self, message: str) -> InputError:
        """A fault of the table as a whole, shown at its first row."""
        first = self.header or next(iter(self.sample), None)
        return self.text.error(message, first[0] if first else None)


def open_table(text: Text, is_header: Callable[[list[str]], bool]) -> Table:
    """Find the separator, the header and the first data.

    A row that `is_header` does not know is a header all the same if it is shaped like the data.
    """
    separator, sample = max(_samples(text), key=lambda found: _fit(found[0], found[1], is_header))
    data = [row for row in sample if not is_comment(row[1]) and row[1] != ["EOF"]]
    usual = _usual_width(data)
    if 2 * sum(bool(_count_numbers(cells)) for _, cells in data) < len(data):
        # In a list of pairs of names, only its shape tells a title, and a header is not listed.
        shaped = [row for row in data if width(row[1]) == usual]
        names = {cell for _, cells in shaped[1:] if cells != shaped[0][1] for cell in cells[:2]}
        start = shaped[0][0] - bool(names & set(shaped[0][1][:2]))
        if usual > 1 and not any(_count_numbers(cells) for _, cells in shaped):
            header = _known_header([row for row in sample if row[0] <= start], separator, is_header)
            return (
                _below(text, separator, header, data)
                if header
                else Table(
                    text, separator, None, None, [row for row in data if row[0] >= shaped[0][0]]
                )
            )
    if header := _known_header(sample, separator, is_header):
        return _below(text, separator, header, data)

    for index, (line, cells) in enumerate(data):
        filled = [cell for cell in cells[:_JUDGED_CELLS] if cell]
        if _count_numbers(cells) >= 2 - (width(cells) == usual) or not is_title(filled):
            above = [row for row in sample if row[0] < line and not _is_remark(row[1])]
            title = above[-1] if above else None
            is_named = title and width(title[1]) == usual and sum(map(bool, title[1])) > 1
            return Table(text, separator, title if is_named else None, title, data[index:])
    return Table(text, separator, None, None, [])


def _known_header(
    sample: list[Row], separator: str, is_header: Callable[[list[str]], bool]
) -> Row | None:
    header = None
    for line, cells in sample:
        if separator == " " and cells[0] in ("#", "%"):  # as numpy.savetxt writes a header
            cells = cells[1:]
        if _is_wordy(cells) and is_header(cells):
            header = line, cells  # a title may pass for one too, so the last counts
        elif header and _count_numbers(cells):
            break
    return header


def _below(text: Text, separator: str, header: Row, data: list[Row]) -> Table:
    below = [row for row in data if row[0] > header[0] and row[1] != header[1]]
    return Table(text, separator, header, None, below)


def _is_remark(cells: list[str]) -> bool:
    """A comment such as ``#east,north`` may be a header; a sentence is not."""
    is_sentence = cells[0] in "#%" or any(" " in cell.lstrip("# ") for cell in cells)
    return is_sentence and is_comment(cells)


def _usual_width(sample: list[Row]) -> int:
    widths = sorted(width(cells) for _, cells in sample)
    return widths[len(widths) // 2] if widths else 0


def _count_numbers(cells: list[str]) -> int:
    return sum(map(is_number, cells[:_JUDGED_CELLS]))


def _is_wordy(cells: list[str]) -> bool:
    return min(len(cells), _JUDGED_CELLS) - _count_numbers(cells) > 1


def _fit(separator: str, sample: list[Row], is_header: Callable[[list[str]], bool]) -> list[int]:
    """Rank a separator: it finds a header, gives many alike rows of numbers, leaves few scraps."""
    cut = [cells for _, cells in sample if len(cells) > 1]
    counted = [(_count_numbers(cells), cells) for cells in cut if not is_comment(cells)]
    alike = [
        max(Counter(len(cells) for count, cells in counted if count >= least).values(), default=0)
        for least in (2, 1, 0)
    ]
    scraps = [
        [cell for cell in cells[:_JUDGED_CELLS] if cell and not is_number(cell)]
        for count, cells in counted
        if count >= 2
    ]
    cuts_names = separator == " " and all(re.search("[,;]", "".join(row)) for row in scraps)
    header = next((cells for cells in cut if _is_wordy(cells) and is_header(cells)), [])
    headed = sum(len(cells) in (len(header), len(header) - 1) for _, cells in counted)
    return [
        headed * (headed > 1),
        0 if cuts_names else alike[0],
        -sum(map(len, scraps)),
        *alike[1:],
    ]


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


def _samples(text: Text) -> Iterator[tuple[str, list[Row]]]:
    """Yield the first rows as each separator would cut them."""
    head = text.head()
    for separator in SEPARATORS:
        sample: list[Row] = []
        # A fault under the wrong separator means nothing; under the right one it recurs.
        with suppress(InputError):
            sample.extend(islice(rows(head, separator), SAMPLE_ROWS))
        yield separator, sample


def heading(cell: str) -> str:
    """Reduce a column's name to its letters and digits, without a unit in brackets."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[\W_]", "", cell.casefold())


def is_called(cell: str, name: str) -> bool:
    """A name may leave out the column's unit, but not give another."""
    units = [re.findall(r"[(\[]\s*(.*?)\s*[)\]]", each.casefold()) for each in (cell, name)]
    is_alike = heading(cell) == heading(name) != "" and (units[0] == units[1] or not all(units))
    return is_alike or cell.casefold() == name.casefold()


def is_total(cell: str) -> bool:
    return bool(re.fullmatch("(?:grand|sub)?totals?|sum|mean|average", heading(cell)))


def cell_at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def is_comment(cells: list[str]) -> bool:
    """A row such as ``#7,1,2`` is none: its first cell may be an id."""
    first = cells[0]
    if first[:2] in ("%", "% "):
        return True
    if not first.startswith("#") or re.match(SPREADSHEET_ERROR, first):
        return False
    return first[1:2] in ("", " ") or not any(map(is_number, cells))


def width(cells: list[str]) -> int:
    """Count the cells up to the last that is filled."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)
