"""Turns the arrays that users hand over into lists of terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.readers.quadratic import MAX_VARIABLES, Terms


def matrix_terms(matrix: Any, what: str) -> Terms:
    """One term for each entry of a square NumPy or SciPy matrix that is not 0."""
    from scipy.sparse import coo_array, issparse

    if not issparse(matrix):
        matrix = real_array(matrix, what)
    elif matrix.dtype.kind == "c":
        raise InputError(f"{what} must hold real numbers")
    shape = matrix.shape
    if len(shape) != 2 or shape[0] != shape[1] or not 1 <= shape[0] <= MAX_VARIABLES:
        raise InputError(
            f"{what} must be a square matrix of 1 to {MAX_VARIABLES:,} rows, not of shape {shape}"
        )
    entries = coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return Terms(shape[0], entries.row, entries.col, entries.data)


def edge_terms(adjacency: Any) -> Terms:
    """One term for each edge of a graph, given as a symmetric matrix or as one triangle of it."""
    terms = matrix_terms(adjacency, "the adjacency matrix")
    rows, columns, values = terms.rows, terms.columns, terms.values
    above, below = np.flatnonzero(rows < columns), np.flatnonzero(rows > columns)
    if len(above) and len(below):
        below = below[np.lexsort((rows[below], columns[below]))]
        if not (
            np.array_equal(rows[above], columns[below])
            and np.array_equal(columns[above], rows[below])
            and np.allclose(values[above], values[below], rtol=1e-12, atol=0, equal_nan=True)
        ):
            raise InputError(
                "the adjacency matrix must be symmetric, or hold each edge once in one triangle. "
                "For a directed graph, pass the matrix plus its transpose"
            )
    edges = above if len(above) else below
    return Terms(terms.size, rows[edges], columns[edges], values[edges])


def with_linear(terms: Terms, linear: np.ndarray) -> Terms:
    places = np.flatnonzero(linear)
    return replace(
        terms,
        rows=np.concatenate([places, terms.rows]),
        columns=np.concatenate([places, terms.columns]),
        values=np.concatenate([linear[places], terms.values]),
    )


def real_array(values: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(
            f"{what} must be an array of real numbers. For a file, use the class's read(path)"
        ) from None
