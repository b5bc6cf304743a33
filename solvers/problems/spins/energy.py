"""A spin problem's cost as the user wrote it, for evaluating states in full."""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.vectors import where
from solvers.errors import InputError

_LARGEST_TOTAL = 1e290


@compiled
class Energy(NamedTuple):
    """A sum of terms over bits. A term is *on* when its two bits differ, if `by_parity`, and
    otherwise when both are set; a term whose row is its column is on when that bit is set."""

    size: int
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    by_parity: bool
    on: float  # a term adds its value times this when it is on
    off: float
    offset: float

    def of(self, bits: np.ndarray, lane: int, zeros: Any) -> Any:
        """The costs from `lane` on, given a mask for each spin and a vector of float zeros."""
        cost = zeros
        for term in range(len(self.values)):
            row, column, value = self.rows[term], self.columns[term], self.values[term]
            differ = self.by_parity and row != column
            on = bits[row] ^ bits[column] if differ else bits[row] & bits[column]
            mask = np.uint64(on) >> np.uint64(lane)
            cost = cost + where(mask, zeros + value * self.on, value * self.off)
        return cost + self.offset

    def cost(self, bits: np.ndarray) -> float:
        """The cost of one state, from Python. It adds in the order of `of`, and so rounds alike."""
        row, column = bits[self.rows], bits[self.columns]
        on = row & column
        if self.by_parity:
            on = (row ^ column) | (on & (self.rows == self.columns))
        terms = self.values * np.array([self.off, self.on]).take(on)
        return float(terms.cumsum()[-1:].sum() + self.offset)

    def as_ising(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """(fields, rows, columns, couplings) over spins of 1 - 2·bit, but for a constant."""
        pair = self.rows != self.columns
        rises = (self.on - self.off) * self.values
        rows, columns = self.rows[pair], self.columns[pair]
        fields = np.zeros(self.size)
        np.add.at(fields, self.rows[~pair], -rises[~pair] / 2)
        if self.by_parity:
            return fields, rows, columns, -rises[pair] / 2
        for ends in (rows, columns):
            np.add.at(fields, ends, -rises[pair] / 4)
        return fields, rows, columns, rises[pair] / 4


def check_total(weights: np.ndarray, offset: float) -> None:
    with np.errstate(over="ignore"):
        if not np.abs(weights).sum() + abs(offset) < _LARGEST_TOTAL:
            raise InputError(
                f"weights must be finite numbers that add up to less than {_LARGEST_TOTAL:g}"
            )
