"""Arrow columns as NumPy arrays."""

import json

import numpy as np
import pyarrow as pa


def numbers(table: pa.Table, name: str) -> np.ndarray:
    """Return a column as floats, with NaN for null."""
    return np.asarray(table[name].to_numpy(), dtype=float)


def codes(table: pa.Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Return a text column that has no nulls as positions in a list of its values."""
    column = table[name].combine_chunks()
    return column.indices.to_numpy(), column.dictionary.to_pylist()


def equals(table: pa.Table, name: str, text: str) -> np.ndarray:
    column = table[name].combine_chunks()
    values = column.dictionary.to_pylist()
    if text not in values:
        return np.zeros(len(column), dtype=bool)
    return column.indices.to_numpy(zero_copy_only=False) == values.index(text)


def alphabetical(table: pa.Table, name: str, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number a column's values alphabetically, so that the order of rows changes no result.

    Returns the code of each row, and one kept row for each code.
    """
    position, values = codes(table, name)
    example = np.full(len(values), -1)
    example[position[kept]] = kept
    used = sorted(np.flatnonzero(example >= 0), key=values.__getitem__)
    renumbered = np.zeros(len(values), dtype=np.intp)
    renumbered[used] = np.arange(len(used))
    return renumbered[position], example[used]


def texts_at(table: pa.Table, name: str, rows: np.ndarray) -> np.ndarray:
    """Return a text column's values at some rows, with None for null."""
    column = table[name].combine_chunks()
    values = np.array([*column.dictionary.to_pylist(), None], dtype=object)
    position = column.indices.to_numpy(zero_copy_only=False)[rows]
    return values[np.nan_to_num(position, nan=-1).astype(np.intp)]


def alike_in(parameters: list[str], keys: tuple[str, ...]) -> np.ndarray:
    """Give one code to the texts of the column `parameters` that agree in some keys."""
    choices = [
        str([item for item in json.loads(text).items() if item[0].partition(".")[0] in keys])
        for text in parameters
    ]
    return np.unique(choices, return_inverse=True)[1]
