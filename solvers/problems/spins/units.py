"""Chooses the unit in whose whole multiples a spin model is annealed."""

import math
from fractions import Fraction

import numpy as np

# With this many units in all weights together, every field and cost fits in 64 bits.
_MOST_UNITS = 2.0**58
# A model of so few spins may have all its low states visited, however close they lie.
_FEWEST_TO_ROUND = 64
# The least that a typical weight must come to in units, and the least that any run of evenly
# spread weights must, scaled to the whole model.
_TYPICAL_UNITS, _SPREAD_UNITS = 2.0**17, 2.0**13


def finest_unit(values: np.ndarray) -> tuple[float, bool]:
    """The largest number that all values are multiples of, or else one too small to matter.

    The flag tells whether they are whole numbers or short decimals, which are never rounded.
    """
    sizes = np.abs(values[values != 0])
    if not len(sizes):
        return 1.0, True
    finest = math.ldexp(1.0, max(math.frexp(sizes.sum() / _MOST_UNITS)[1], -1022))
    binary = finest * int(np.gcd.reduce(np.rint(sizes / finest).astype(np.int64)))
    if (sizes == np.rint(sizes)).all():
        return binary, True

    # Numbers such as 0.1 and 0.3 have a common unit but for their last bits.
    smallest, parts = float(sizes.min()), 1
    while (unit := smallest / parts) > max(binary / 2, finest, sizes.max() * 2.0**-31):
        multiples = sizes / unit
        strays = multiples[np.abs(multiples - np.rint(multiples)) > 1e-15 * multiples]
        if not len(strays):
            return unit, True
        if (more := Fraction(strays.min()).limit_denominator(1 << 20).denominator) == 1:
            break
        parts *= more
    return binary, False


def bears_rounding(size: int, rows: np.ndarray, columns: np.ndarray, multiples: np.ndarray) -> bool:
    """Whether terms that are these real multiples of a unit may be rounded to whole ones.

    They may if they lie on one scale, far above the unit. Weights over many decades show as many
    tiny ones, and prices on top of penalties as many that almost coincide.
    """
    sizes = np.sort(np.abs(multiples[multiples != 0]))
    if size < _FEWEST_TO_ROUND or np.median(sizes) < _TYPICAL_UNITS:
        return False
    gaps = np.diff(sizes)
    gaps = np.sort(gaps[gaps > 1e-14 * sizes[1:]])
    # The k-th smallest of m random weights is about k/m of a typical one, and so of m gaps k/m².
    for found in (sizes, gaps * len(gaps)):
        if (found * len(found) < _SPREAD_UNITS * np.arange(1, len(found) + 1)).any():
            return False
    return not _is_one_square(size, rows, columns, multiples)


def _is_one_square(size: int, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> bool:
    """Whether the pairs are mostly those of (Σ aᵢ·xᵢ)², whose minima cancel to many digits."""
    values = np.where(rows == columns, 0.0, values)
    vector: np.ndarray = np.zeros(size)
    vector[rows[np.abs(values).argmax()]] = stretch = 1.0
    for _ in range(4):  # the power method
        upper = np.bincount(rows, values * vector[columns], size)
        vector = upper + np.bincount(columns, values * vector[rows], size)
        stretch = math.sqrt(np.square(vector).sum())
        vector = vector / (stretch or 1.0)
    return bool(stretch**2 > 0.85 * 2 * np.square(values).sum())
