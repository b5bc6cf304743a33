"""Quadratic assignment instances in QAPLIB's format (Burkard, Karisch and Rendl, 1997)."""

from pathlib import Path

import numpy as np

from solvers.readers.text import after_titles, check_length, count, numbers, read_text, spaced

MAX_FACILITIES = 5_000


def read_qaplib(path: Path | str) -> tuple[np.ndarray, np.ndarray]:
    """Return A and B; a permutation p costs the sum of ``A[i, j] * B[p[i], p[j]]``."""
    text = after_titles(spaced(read_text(path)))
    _, first_line = next(text.lines())
    size = count(text, first_line[0], "facilities", MAX_FACILITIES)
    header = 2 if len(first_line) == 2 else 1  # some files note the best cost after the size
    values = numbers(text)
    what = f"numbers (itself and two {size} by {size} matrices)"
    check_length(text, values, header + 2 * size * size, what)
    first, second = values[header:].reshape(2, size, size)
    return first, second
