"""Travelling-salesman instances in TSPLIB's format (Reinelt, 1991)."""

import re

import numpy as np

from solvers.readers.cities import MAX_CITIES, MAX_EXPLICIT_CITIES, Cities
from solvers.readers.text import (
    Text,
    check_length,
    count,
    numbers,
    permutation,
    quote,
    spaced,
)

WEIGHT_TYPES = ("EUC_2D", "CEIL_2D", "ATT", "GEO", "EXPLICIT")
# The columns that row i lists, among n. By symmetry, a triangle by columns is the other by rows.
ROW_SPANS = {
    "FULL_MATRIX": lambda i, n: (0, n),
    **dict.fromkeys(("UPPER_ROW", "LOWER_COL"), lambda i, n: (i + 1, n)),
    **dict.fromkeys(("UPPER_DIAG_ROW", "LOWER_DIAG_COL"), lambda i, n: (i, n)),
    **dict.fromkeys(("LOWER_ROW", "UPPER_COL"), lambda i, n: (0, i)),
    **dict.fromkeys(("LOWER_DIAG_ROW", "UPPER_DIAG_COL"), lambda i, n: (0, i + 1)),
}
KEYS = ("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT", "NODE_COORD_TYPE")
REMARKS = ("NAME", "COMMENT", "DISPLAY_DATA_TYPE", "EOF")
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
_ROUNDING_SAMPLE = 16
KEYWORD = re.compile(r'^[^\S\n]*"?([A-Za-z]\w*)(?:[:=,;"]|[^\S\n])*(.*)', re.MULTILINE)


class Keywords:
    """A TSPLIB file cut into the values of its keys and the numbers of its sections."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.parts: dict[str, Text] = {}
        found = KEYWORD.search(text.content)
        line = text.line_at(found.start()) if found else 1
        in_data = False
        while found:
            following = KEYWORD.search(text.content, found.end())
            end = following.start() if following else len(text.content)
            key = found[1].upper()
            is_section = key.endswith("_SECTION")
            if is_section or key in KEYS:
                content = text.content[found.start(2) : end if is_section else found.end()]
                self._add(key, Text(text.path, content, line))
            elif in_data and key not in REMARKS:
                message = f"expected finite numbers or a keyword, but found {quote(found[0])}."
                raise text.error(f"{message} Correct or remove the line.", line)
            if not is_section:
                self._refuse_data(Text(text.path, text.content[found.end() : end], line))
            in_data = is_section
            line += text.content.count("\n", found.start(), end)
            found = following

    def _add(self, key: str, part: Text) -> None:
        earlier = self.parts.setdefault(key, part)
        if earlier.content.split() != part.content.split():
            raise part.error(f"{key} was already given on line {earlier.first_line}. Keep one.")

    def _refuse_data(self, gap: Text) -> None:
        for line, words in spaced(gap).lines():
            if any(character.isdigit() for character in words[0]):
                raise gap.error(
                    "numbers outside a section. Put its keyword, such as NODE_COORD_SECTION, "
                    "on the line above.",
                    line,
                )

    def require(self, key: str) -> Text:
        if key not in self.parts:
            raise self.text.error(
                f"the file ends without {key}. Add it, or restore the file if it was cut short.",
                self.text.last_line(),
            )
        return self.parts[key]

    def choice(self, key: str, choices: tuple[str, ...], default: str | None = None) -> str:
        if default and key not in self.parts:
            return default
        value = self._word(key).upper()
        if value not in choices:
            message = f"{key} {quote(value)} is not supported. Use {', '.join(choices)}."
            raise self.parts[key].error(message)
        return value

    def dimension(self, what: str = "cities", limit: int = MAX_CITIES) -> int:
        return count(self.require("DIMENSION"), self._word("DIMENSION"), what, limit)

    def _word(self, key: str) -> str:
        return next(iter(self.require(key).content.split()), "").rstrip(',;"')


def is_tsplib(text: Text) -> bool:
    head = text.content[:100_000]
    starts_so = re.match(r"\s*(?:NAME|TYPE|COMMENT|DIMENSION) *:", head, re.IGNORECASE)
    has_body = re.search("EDGE_WEIGHT_TYPE|NODE_COORD_SECTION", head, re.IGNORECASE)
    return bool(has_body or (starts_so and text.suffix in (".tsp", ".atsp")))


def parse_tsplib(text: Text) -> Cities:
    keywords = Keywords(text)
    usual = "ATSP" if text.suffix == ".atsp" else "TSP"
    is_directed = keywords.choice("TYPE", ("TSP", "ATSP"), default=usual) == "ATSP"
    metric = keywords.choice("EDGE_WEIGHT_TYPE", WEIGHT_TYPES)
    keywords.choice("NODE_COORD_TYPE", ("TWOD_COORDS", "NO_COORDS"), default="TWOD_COORDS")
    for key, part in keywords.parts.items():
        if key not in KEYS + SECTIONS:
            raise part.error(f"{quote(key)} is not supported. Remove it to solve the plain TSP.")
        if key == "EDGE_WEIGHT_SECTION" and metric != "EXPLICIT":
            raise part.error(f"{metric} takes no {key}. Remove it, or make the type EXPLICIT.")
    if metric != "EXPLICIT":
        size = keywords.dimension()
        points = _coordinates(keywords.require("NODE_COORD_SECTION"), size)
        _check_rounding(text, metric, points)
        return Cities(metric, points, None)

    size = keywords.dimension("cities with explicit distances", MAX_EXPLICIT_CITIES)
    layout = keywords.choice("EDGE_WEIGHT_FORMAT", tuple(ROW_SPANS))
    matrix = _matrix(keywords.require("EDGE_WEIGHT_SECTION"), size, layout, is_directed)
    display = keywords.parts.get("DISPLAY_DATA_SECTION") or keywords.parts.get("NODE_COORD_SECTION")
    return Cities(metric, _coordinates(display, size) if display else None, matrix)


def _coordinates(section: Text, size: int) -> np.ndarray:
    section = spaced(section)
    rows = numbers(section, "id x y")
    check_length(section, rows, size, "cities")
    coordinates = np.empty((size, 2))
    coordinates[permutation(section, rows[:, :1], 1, "node id")] = rows[:, 1:]
    return coordinates


def _check_rounding(text: Text, metric: str, points: np.ndarray) -> None:
    if metric == "GEO" or (points == np.round(points)).all():
        return
    nearest = []
    for point in points[:: 1 + len(points) // _ROUNDING_SAMPLE]:
        lengths = np.hypot(*(points - point).T)
        nearest.append(lengths.min(initial=np.inf, where=lengths > 0))
    if (usual := np.median(nearest)) < 1:
        text.warn(
            f"{metric} rounds distances to whole numbers, which erases them here: a city's nearest "
            f"is typically {usual:.2g} away. Scale the coordinates up, or give them as a table of "
            "x and y, whose distances are not rounded."
        )


def _matrix(section: Text, size: int, layout: str, is_directed: bool) -> np.ndarray:
    section = spaced(section)
    values = numbers(section)
    spans = [ROW_SPANS[layout](row, size) for row in range(size)]
    check_length(section, values, sum(high - low for low, high in spans), f"{layout} distances")
    if layout == "FULL_MATRIX":
        matrix = values.reshape(size, size)
        if not is_directed:
            _check_symmetry(section, matrix)
    else:
        matrix, start = np.zeros((size, size)), 0
        for row, (low, high) in enumerate(spans):
            matrix[row, low:high] = matrix[low:high, row] = values[start : start + high - low]
            start += high - low
    np.fill_diagonal(matrix, 0.0)  # some files put a large number there; no tour uses it
    return matrix


def _check_symmetry(section: Text, matrix: np.ndarray) -> None:
    differs = matrix != matrix.T
    if differs.any():
        index = int(differs.argmax())
        i, j = divmod(index, len(matrix))
        raise section.error(
            f"the matrix is asymmetric: {matrix[i, j]:.15g} from city {i + 1} to {j + 1}, but "
            f"{matrix[j, i]:.15g} back. Make them equal, or write TYPE: ATSP.",
            section.line_of_number(index),
        )
