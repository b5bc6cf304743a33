"""Writes a constrained program in bits, with dimod's encodings of integers and of constraints."""

import math
from collections.abc import Hashable
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.problems.spins.mappings import bqm_terms
from solvers.problems.spins.program import Program
from solvers.readers.quadratic import Terms

_FINEST_FRACTION = 10**6
#: An inequality whose weights have no common unit is rounded to this many parts of the largest.
_PARTS = 4096
#: A constraint is light if one of its bits weighs this many times as much in another.
_LIGHT = 3


class Encoding:
    """Each variable, and then each inequality's slack, is a *count* that a run of bits adds up to.

    A variable is `low + stride·count`. The bits of a count weigh 1, 2, 4, ... and a remainder.
    """

    def __init__(self, program: Program) -> None:
        import dimod
        from scipy.sparse import csr_array

        self.program = program
        spans = ((program.highs - program.lows) / program.strides).astype(np.int64).tolist()
        counts = list(map(_bits_of, program.labels, spans, program.lows + program.strides == 1))
        self.labels = [label for count in counts for label, _ in count]
        weights = [weight for count in counts for _, weight in count]
        starts = np.cumsum([0, *map(len, counts)])
        steps = np.repeat(program.strides, np.diff(starts)) * weights
        #: Takes bits to each variable's distance from its low.
        self._spread = csr_array((steps, np.arange(len(steps)), starts))

        breaches = dimod.BinaryQuadraticModel("BINARY")
        breaches.add_linear_from((label, 0) for label in self.labels)
        self._slacks = []
        rows = _whole_rows(program, self._spread)
        heaviest = np.zeros(len(steps))
        for places, row, _ in rows:
            heaviest[places] = np.maximum(heaviest[places], np.abs(row))
        for number, (places, row, limit) in enumerate(rows):
            # Unless scaled up, a light constraint is felt only once heavy ones have frozen its bits
            lightness = float((heaviest[places] / np.maximum(np.abs(row), 1)).max(initial=0))
            weight = round(lightness**2) if lightness >= _LIGHT else 1
            terms = [(self.labels[place], size) for place, size in zip(places, row, strict=True)]
            if program.is_equality[number]:
                breaches.add_linear_equality_constraint(terms, weight, -limit)
            elif limit < row[row > 0].sum():
                name, most = f"of_{number}", int(limit)
                slack = breaches.add_linear_inequality_constraint(terms, weight, name, ub=most)
                counts.append(list(slack))
                self._slacks.append((places, row, limit))
        self._weights = [[int(weight) for _, weight in count] for count in counts]
        self.labels = [label for count in counts for label, _ in count]
        if len(self.labels) > breaches.num_variables:
            raise InputError(
                "a variable has the label of a bit of an integer, such as ('x', 1), or of a slack, "
                "such as 'slack_of_0_0'. Rename it"
            )
        self._breaches = bqm_terms(breaches)

    def terms(self, penalty: float) -> Terms:
        """The objective, plus `penalty` times the square of each constraint's breach."""
        from scipy.sparse import coo_array

        program, spread, breaches = self.program, self._spread, self._breaches
        slopes = program.linear + (program.quadratic + program.quadratic.T) @ program.lows
        pairs, every = (spread.T @ program.quadratic @ spread).tocoo(), np.arange(spread.shape[1])
        ends = np.r_[every, pairs.row, breaches.rows], np.r_[every, pairs.col, breaches.columns]
        values = np.r_[slopes @ spread, pairs.data, penalty * breaches.values]
        total = coo_array((values, np.sort(ends, axis=0)), shape=(breaches.size,) * 2)
        total.sum_duplicates()
        total.eliminate_zeros()
        offset = program.objective(program.lows) + penalty * breaches.offset
        return Terms(breaches.size, total.row, total.col, total.data, offset, self.labels)

    def values(self, bits: np.ndarray) -> np.ndarray:
        return self.program.lows + self._spread @ bits[: self._spread.shape[1]]

    def bits(self, values: np.ndarray) -> np.ndarray:
        """With the slack that makes the penalty least."""
        counts = ((values - self.program.lows) / self.program.strides).tolist()
        own = np.array(_written(counts, self._weights[: len(counts)]))
        room = [limit - row @ own[places] for places, row, limit in self._slacks]
        return np.r_[own, _written(room, self._weights[len(counts) :])]


def _bits_of(label: Hashable, span: int, is_one_if_set: bool) -> list[tuple[Any, int]]:
    """(label, weight) of the bits that count from 0 to `span`."""
    from dimod.generators import binary_encoding

    if span < 2:  # the label stays only where a sample's 1 means the variable's 1
        return [(label if span and is_one_if_set else (label, span, "msb"), span)]
    return [(bit, int(weight)) for bit, weight in binary_encoding(label, span).iter_linear()]


def _written(counts: list[float], weights: list[list[int]]) -> list[int]:
    bits = []
    for count, sizes in zip(counts, weights, strict=True):
        if sizes:
            count, powers = max(0, round(count)), len(sizes) - 1
            last = count >= 1 << powers
            bits += [count - last * sizes[-1] >> power & 1 for power in range(powers)] + [last]
    return bits


def _whole_rows(program: Program, spread: Any) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """For each constraint: its bits, their weights, and the limit of their sum."""
    matrix, limits = program.rows @ spread, program.limits - program.rows @ program.lows
    matrix.sort_indices()
    rows = []
    for number, (first, end) in enumerate(pairwise(matrix.indptr)):
        is_equality = program.is_equality[number]
        row, limit = _in_whole_numbers(matrix.data[first:end], limits[number], is_equality)
        least, most = row[row < 0].sum(), row[row > 0].sum()
        if limit < least - 1e-9 or (is_equality and limit > most + 1e-9):
            raise InputError(f"no values can meet the constraint {program.names[number]!r}")
        rows.append((matrix.indices[first:end], row, limit))
    return rows


def _in_whole_numbers(row: np.ndarray, limit: float, is_equality: bool) -> tuple[np.ndarray, float]:
    """Scale a constraint so that any breach is at least 1, and a whole slack can fill any gap."""
    scale = 1
    for number in np.r_[row, limit] if is_equality else row:
        if not _is_whole(number * scale) and scale <= _FINEST_FRACTION:
            scale *= Fraction(number * scale).limit_denominator(_FINEST_FRACTION).denominator
    if scale <= _FINEST_FRACTION and all(map(_is_whole, row * scale)):
        limit *= scale
        is_met_exactly = _is_whole(limit, np.abs(row).sum() * scale)
        return np.rint(row * scale), round(limit) if is_met_exactly else math.floor(limit)
    unit = np.abs(row).max(initial=0) / _PARTS or 1.0
    if is_equality:
        return row / unit, limit / unit
    # Rounded so that what passes is feasible, yet the least sum passes if it is feasible.
    rounded, least = np.ceil(row / unit), row[row < 0].sum()
    lowest = rounded[rounded < 0].sum() if least <= limit else -math.inf
    return rounded, max(math.floor(limit / unit), lowest)


def _is_whole(number: float, among: float = 0.0) -> bool:
    return abs(number - round(number)) <= 1e-13 * (abs(number) + among)
