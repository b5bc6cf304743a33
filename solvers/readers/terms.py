"""The terms of a graph or a quadratic model, and how a file listed them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from solvers.errors import InputError
from solvers.readers.text import Text, indices

MAX_VARIABLES = 100_000_000
MAX_ENTRIES = 2_000_000_000
#: "counted" follows an `n m` header, and "triangle" is half of a symmetric matrix.
Layout = Literal["counted", "entries", "matrix", "triangle"]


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

    def only(self, entries: np.ndarray) -> Self:
        rows, columns, values = self.rows[entries], self.columns[entries], self.values[entries]
        return replace(self, rows=rows, columns=columns, values=values)

    def pair_keys(self) -> np.ndarray:
        """A number for each entry that is the same for i, j and j, i."""
        keys = np.minimum(self.rows, self.columns, dtype=np.int64)
        keys *= self.size - 1  # in place, this makes lower · size + higher
        keys += self.rows
        keys += self.columns
        return keys


@dataclass(frozen=True)
class Listing:
    """Entries as a file has them, before a kind of problem gives them their meaning."""

    terms: Terms
    layout: Layout
    body: Text
    is_weighted: bool = True
    lines: Sequence[int] | np.ndarray | None = None  # of each entry, unless it has one of `body`
    first: int = 0  # the file's index of variable 0

    def error(self, message: str, entry: int) -> InputError:
        line = self.body.line_of_row(entry) if self.lines is None else int(self.lines[entry])
        return self.body.error(message, line)


def indexed(
    body: Text,
    entries: np.ndarray,
    layout: Layout = "entries",
    size: int | None = None,
    first: int | None = None,
) -> Listing:
    """From rows of i, j and perhaps a value. By default, indices count from 1 unless one is 0."""
    ends = entries[:, 0], entries[:, 1]
    if first is None:
        first = int(all(end.all() for end in ends))
        if size is not None and any(end.max(initial=0) >= size for end in ends):
            first = 1  # so the 0 is the fault
    if size is None:
        size = int(np.clip(max(end.max() for end in ends) + 1 - first, 1, MAX_VARIABLES))
    rows, columns = (indices(body, end[:, None], first, size, "index").ravel() for end in ends)
    is_weighted = entries.shape[1] > 2
    values = entries[:, 2] if is_weighted else np.ones(len(entries))
    return Listing(Terms(size, rows, columns, values), layout, body, is_weighted, first=first)
