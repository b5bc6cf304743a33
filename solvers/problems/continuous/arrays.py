"""Small operations on points, as loops: those compile quickly, and round alike on any processor.

A *shape* is a square matrix that turns standard normal draws into a step: row j is the step that
draw j makes.
"""

import numpy as np

from solvers.engine.compiler import inlined


@inlined
def assign(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def blend(target: np.ndarray, keep: float, weight: float, source: np.ndarray) -> None:
    """target ← keep·target + weight·source, for finite numbers."""
    for i in range(len(target)):
        target[i] = keep * target[i] + weight * source[i]


@inlined
def dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


@inlined
def shaped(shape: np.ndarray, draws: np.ndarray, step: np.ndarray) -> None:
    for i in range(len(step)):
        step[i] = 0.0
    for j in range(len(draws)):
        draw = draws[j]
        for i in range(len(step)):
            step[i] += draw * shape[j, i]


@inlined
def stretch(
    shape: np.ndarray, keep: float, weight: float, draws: np.ndarray, step: np.ndarray
) -> None:
    """Scale a shape by `keep`, and lengthen it along the `step` that `draws` made."""
    for j in range(len(draws)):
        draw = weight * draws[j]
        for i in range(len(step)):
            shape[j, i] = keep * shape[j, i] + draw * step[i]


@inlined
def reflect(value: float, low: float, high: float) -> float:
    """Fold a value back into its range, as often as it takes."""
    if low <= value <= high:
        return value
    width = high - low
    folded = high - abs((value - low) % (2.0 * width) - width)
    return folded if folded >= low else low  # rounding, or a step so long that it overflowed
