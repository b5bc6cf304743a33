"""Quadratic assignment instances in QAPLIB's format (Burkard, Karisch and Rendl, 1997)."""

from pathlib import Path

import numpy as np

from solvers.readers.text import Text, after_titles, check_length, count, numbers, read_text, spaced

MAX_FACILITIES = 5_000


def read_qaplib(path: Path | str) -> tuple[np.ndarray, np.ndarray]:
    """Return A and B; a permutation p costs the sum of ``A[i, j] * B[p[i], p[j]]``."""
    text = after_titles(spaced(read_text(path)))
    _, first_line = next(text.lines())
    size = count(text, first_line[0], "facilities", MAX_FACILITIES)
    values = numbers(text)
    # Some files note the best cost, and perhaps a bound, after the size.
    header = len(first_line) if len(first_line) <= min(3, size) else 1
    if header == 1 and len(values) == 2 + 2 * size * size:
        values = _without_best_cost(text, values, size)
    what = f"numbers (itself and two {size} by {size} matrices)"
    check_length(text, values, header + 2 * size * size, what)
    first, second = values[header:].reshape(2, size, size)
    return first, second


def _without_best_cost(text: Text, values: np.ndarray, size: int) -> np.ndarray:
    """Drop a cost that has a line to itself, before the matrices or after them."""
    counts = [len(words) for _, words in text.lines()]
    fitting = []
    for row, place in ((1, 1), (len(counts) - 1, len(values) - 1)):
        rest = np.delete(values, place)
        if counts[0] == 1 == counts[row]:
            is_regular = size > 2 and set(counts[1:row] + counts[row + 1 :]) == {size}
            # No permutation costs less or more than the two ways of pairing the sorted entries.
            a, b = np.sort(rest[1:].reshape(2, -1))
            if is_regular or a @ b[::-1] <= values[place] <= a @ b:
                fitting.append(rest)
    return fitting[0] if len(fitting) == 1 else values
