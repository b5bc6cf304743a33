"""What all readers share: a file's text, its numbers, and errors that name the line."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from solvers.errors import InputError
from solvers.readers.packed import read_bytes, unpacked_name
from solvers.readers.scanner import WORTH_SCANNING, scan

LARGEST_NUMBER = 1e100  # squares and sums of these stay finite
_CHUNK_CHARACTERS, _HEAD_CHARACTERS = 1 << 20, 1 << 17
NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
DAMAGED_NUMBER = re.compile(rf"{SPREADSHEET_ERROR}|(?i:-?(?:nan|inf|na|n/a|null))")
COMMENT = re.compile(rf"(?<!\S)(?!{SPREADSHEET_ERROR})[#%].*")
# A comma between digits, on a line whose numbers something else separates.
DECIMAL_COMMA = re.compile(r"\d[ \t;]+[-+]?[\d.]+,\d|\d,[\d.]+[ \t;]+[-+\d]")


@dataclass(frozen=True)
class Text:
    """A file's text, or a part of it that starts on line `first_line`."""

    path: Path
    content: str
    first_line: int = 1

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}, line {line or self.first_line}: {message}")

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.path}: {message}", stacklevel=2)

    @property
    def suffix(self) -> str:
        return unpacked_name(self.path).suffix.lower()

    def head(self) -> "Text":
        """The first few lines or more, where a format shows its marks."""
        end = _HEAD_CHARACTERS
        for _ in range(4):
            end = self.content.find("\n", end) + 1 or len(self.content)
        return self.part(0, end)

    def start_of(self, line: int) -> int:
        start = 0
        for _ in range(line - self.first_line):
            start = self.content.find("\n", start) + 1 or len(self.content)
        return start

    def line_at(self, offset: int) -> int:
        return self.first_line + self.content.count("\n", 0, offset)

    def last_line(self) -> int:
        return self.line_at(len(self.content.rstrip()))

    def part(self, start: int, end: int | None = None) -> "Text":
        return Text(self.path, self.content[start:end], self.line_at(start))

    def pieces(self, start: int = 0) -> Iterator[str]:
        """Cut between lines, which bounds both scratch memory and the search for a bad line."""
        while start < len(self.content):
            end = self.content.find("\n", start + _CHUNK_CHARACTERS) + 1 or len(self.content)
            yield self.content[start:end]
            start = end

    def chunks(self) -> Iterator["Text"]:
        line = self.first_line
        for piece in self.pieces():
            yield Text(self.path, piece, line)
            line += piece.count("\n")

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the words of each line that has any."""
        for chunk in self.chunks():
            for line, content in enumerate(chunk.content.split("\n"), chunk.first_line):
                if words := content.split():
                    yield line, words

    def line_of_row(self, row: int) -> int:
        return next(islice(self.lines(), row, None))[0]

    def line_of_number(self, index: int) -> int:
        for line, words in self.lines():
            index -= len(words)
            if index < 0:
                return line
        return self.last_line()


def read_text(path: Path | str) -> Text:
    return decoded(Path(path), read_bytes(Path(path)))


def decoded(path: Path, data: bytes) -> Text:
    # A name or comment in another encoding does no harm; a damaged number is refused later.
    content = data.decode("utf-8-sig", errors="replace")
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    text = Text(path, content)
    if "\0" in content:
        raise text.error(
            "this is not UTF-8 text. Unpack the file, or save it as plain text or CSV in UTF-8.",
            text.line_at(content.index("\0")),
        )
    if not content or content.isspace():
        raise text.error("the file is empty. Save or download it again.")
    return text


def quote(word: str) -> str:
    """Show a piece of a file in a message: short, and with control characters escaped."""
    return repr(word if len(word) <= 40 else word[:37] + "...")


def not_a_number(word: str) -> str:
    return (
        f"expected a finite number below {LARGEST_NUMBER:g}, but found "
        f"{quote(word) if word else 'an empty cell'}. Correct the value or remove the line."
    )


def has_huge(values: np.ndarray) -> bool:
    """Whether any is too large to be a number, but not +inf, which is a missing road."""
    return bool(
        ((values <= -LARGEST_NUMBER) | (values >= LARGEST_NUMBER) & (values < np.inf)).any()
    )


def is_title(words: list[str]) -> bool:
    """Tell a heading from a damaged line of numbers, which must never be skipped."""
    numbers = sum(bool(NUMBER.fullmatch(word) or DAMAGED_NUMBER.fullmatch(word)) for word in words)
    return 2 * numbers < len(words) and not NUMBER.match(words[0])


def spaced(text: Text) -> Text:
    """Drop comments and turn every usual separator of numbers into a space."""
    # Comments are mostly at the top, and the patterns for them are slow.
    head = len(text.head().content)
    if text.content.find("#", head) >= 0 or text.content.find("%", head) >= 0:
        return replace(text, content="".join(map(_spaced, text.chunks())))
    if "#" in text.content[:head] or "%" in text.content[:head]:
        text = replace(text, content=COMMENT.sub("", text.content[:head]) + text.content[head:])
    return replace(text, content=_spaced(text))


def _spaced(chunk: Text) -> str:
    # The tests for single characters are far quicker than the patterns that they spare.
    content = chunk.content
    if "#" in content or "%" in content:
        content = COMMENT.sub("", content)
    mixed = "," in content and any(separator in content for separator in " \t;")
    if mixed and (found := DECIMAL_COMMA.search(content)):
        raise chunk.error(
            "a comma inside a number. Write decimals with a point and no thousands separators.",
            replace(chunk, content=content).line_at(found.start()),
        )
    for separator in ',;|"\x1a':
        content = content.replace(separator, " ")
    return content.replace("−", "-")


def after_titles(text: Text) -> Text:
    """Return spaced text from its first line of numbers on."""
    for found in re.finditer(r"\S.*", text.content):
        if not is_title(found[0].split()):
            return text.part(found.start())
    raise text.error("the file ends before any numbers. Check its format.", text.last_line())


def split_first_line(text: Text) -> tuple[list[str], Text]:
    end = text.content.find("\n") + 1 or len(text.content)
    return text.content[:end].split(), text.part(end)


def count(text: Text, word: str, what: str, limit: int, least: int = 1) -> int:
    """Read a size from a header, before anything of that size is allocated."""
    if not NUMBER.fullmatch(word) or not float(word).is_integer() or float(word) < least:
        raise text.error(
            f"the number of {what} must be a whole number from {least}, not {quote(word)}. "
            "Correct the header."
        )
    if float(word) > limit:
        raise text.error(
            f"{quote(word)} {what} is past the limit of {limit:,}. "
            "Correct the header or use a smaller instance."
        )
    return int(float(word))


def numbers(text: Text, layout: str | None = None) -> np.ndarray:
    """Parse spaced text: as one stream, or as rows with the columns that `layout` names."""
    if (values := scanned(text, layout)) is not None:
        return values
    shape = (0, len(layout.split())) if layout else (0,)
    parts = [_parse(chunk, layout) for chunk in text.chunks() if not chunk.content.isspace()]
    return np.concatenate([np.empty(shape), *parts])


def scanned(text: Text, layout: str | None, separator: str = " ") -> np.ndarray | None:
    """As `numbers`, if the text is long and holds nothing but plain numbers."""
    if len(text.content) <= WORTH_SCANNING:
        return None
    columns = len(layout.split()) if layout else 0
    values, count = np.empty(len(text.content) // 2 + 1), 0  # only what is filled takes memory
    for piece in text.pieces():
        found = scan(piece, separator)
        if found is None or not np.abs(found[0]).max(initial=0) < LARGEST_NUMBER:
            return None
        if columns and len(found[0]) and found[1] != columns:
            return None
        values[count : count + len(found[0])] = found[0]
        count += len(found[0])
    return values[:count].reshape(-1, columns) if columns else values[:count]


def _parse(chunk: Text, layout: str | None) -> np.ndarray:
    lines = chunk.content.split("\n") if layout else [chunk.content.replace("\n", " ")]
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2 if layout else 1)
    except ValueError:
        raise _first_fault(chunk, layout) from None
    wrong_width = layout and values.shape[1] != len(layout.split())
    if wrong_width or not (np.abs(values) < LARGEST_NUMBER).all():
        raise _first_fault(chunk, layout)
    return values


def _first_fault(chunk: Text, layout: str | None) -> InputError:
    for line, words in chunk.lines():
        for word in words:
            if not NUMBER.fullmatch(word) or abs(float(word)) >= LARGEST_NUMBER:
                return chunk.error(not_a_number(word), line)
        if layout and len(words) != len(layout.split()):
            found = quote(" ".join(words))
            return chunk.error(f"expected '{layout}', but found {found}. Correct the line.", line)
    return chunk.error("cannot read the numbers from here on. Separate them with plain spaces.")


def check_length(text: Text, values: np.ndarray, expected: int, what: str) -> None:
    """Require as many rows, or numbers of a stream, as the header promised."""
    if len(values) == expected:
        return
    message = f"the header calls for {expected:,} {what}, but there are {len(values):,}. "
    if len(values) < expected:
        remedy = "The file may be cut short: restore it, or correct the header."
        raise text.error(message + remedy, text.last_line())
    line = text.line_of_row(expected) if values.ndim == 2 else text.line_of_number(expected)
    raise text.error(message + "Remove the surplus, or correct the header.", line)


def indices(text: Text, values: np.ndarray, first: int, size: int, what: str) -> np.ndarray:
    """Check ids that count from `first` (a stream, or columns of rows) and make them 0-based."""
    ids = np.empty(values.shape, np.int32)
    np.clip(values, first, first + size - 1, out=ids, casting="unsafe")
    if (bad := ids != values).any():
        position = np.argwhere(bad)[0]
        raise text.error(
            f"{what} {values[tuple(position)]:.15g} is not a whole number from {first} to "
            f"{first + size - 1:,}. Correct the line.",
            _line_of(text, values, position[0]),
        )
    return np.subtract(ids, first, out=ids)


def permutation(text: Text, values: np.ndarray, first: int, what: str) -> np.ndarray:
    """Like `indices`, for ids that must each occur once."""
    order = indices(text, values, first, len(values), what).ravel()
    counts = np.bincount(order, minlength=len(order))
    if not counts.all():
        repeated = counts.argmax()
        raise text.error(
            f"duplicate {what} {repeated + first}, while {counts.argmin() + first} is missing. "
            "List each one once.",
            _line_of(text, values, np.flatnonzero(order == repeated)[1]),
        )
    return order


def _line_of(text: Text, values: np.ndarray, index: int) -> int:
    return text.line_of_row(index) if values.ndim == 2 else text.line_of_number(index)
