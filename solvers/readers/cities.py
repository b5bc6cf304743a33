"""A TSP instance as its file states it, and a spec's say in how a table is read."""

from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np

from solvers.readers.text import Text, quote

MAX_CITIES = 10_000_000
MAX_EXPLICIT_CITIES = 20_000


@dataclass(frozen=True)
class Cities:
    """`metric` is a TSPLIB weight type, "EXACT" for unrounded Euclidean distances, or "GLOBE" for
    latitude and longitude in degrees. Only "EXPLICIT" has a `matrix`, whose rows are where a road
    starts and in which inf is a missing road; its `coordinates`, if any, serve only for drawing.
    """

    metric: str
    coordinates: np.ndarray | None
    matrix: np.ndarray | None
    names: list[str] | None = None


@dataclass(frozen=True)
class Columns:
    """The headings of the columns to use, where a table leaves a choice."""

    x: str | None = None
    y: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    label: str | None = None
    origin: str | None = None
    destination: str | None = None
    distance: str | None = None
    directed: bool | None = None

    def headings(self) -> list[str]:
        return [value for value in asdict(self).values() if isinstance(value, str)]

    def allow(self, text: Text, what: str, *keys: str) -> None:
        for key, value in asdict(self).items():
            if value is not None and key not in keys:
                raise text.error(f"{key} does not apply to {what}. Leave it out.")


def distinct_names(text: Text, cells: list[str]) -> list[str] | None:
    """Names for a solution, or None for cells that number the rows from 0 anyway."""
    if all(cell == str(row) for row, cell in enumerate(cells)):
        return None
    if garbled := next((cell for cell in cells if "\ufffd" in cell), None):
        text.warn(f"the name {quote(garbled)} is not UTF-8. Save the file as UTF-8 to keep it.")
    taken, seen = set(cells), Counter[str]()
    names = []
    for cell in cells:
        seen[cell] += 1
        name = cell
        while not name or (seen[cell] > 1 and name in taken):
            seen[cell] += name != cell
            name = f"{cell} ({seen[cell]})".lstrip()
        taken.add(name)
        names.append(name)
    return names


def misplaced_degrees(points: np.ndarray) -> tuple[int, str] | None:
    """The first row whose latitude and longitude are not on the globe, and what to say of it."""
    for row, axis in np.argwhere(~((points >= (-90, -180)) & (points <= (90, 360))))[:1]:
        what = ("latitude from -90 to 90", "longitude from -180 to 360")[axis]
        remedy = "Write degrees, and check that the two are not swapped."
        return row, f"{points[row, axis]:.15g} is no {what}. {remedy}"
    return None


def has_empty_triangle(matrix: np.ndarray) -> bool:
    """Zeros on one side of the diagonal alone most likely stand for the other side's values."""
    is_possible = len(matrix) > 2 and 0 in (matrix[0, -1], matrix[-1, 0])
    return is_possible and np.triu(matrix).any() != np.tril(matrix).any()
