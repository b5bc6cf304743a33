"""The binary and JSON files in which dimod saves a binary quadratic model."""

import json
import re
import struct
from pathlib import Path

import numpy as np

from solvers.errors import InputError
from solvers.readers.terms import Terms

_DAMAGE = (ValueError, KeyError, TypeError, IndexError, OSError, RuntimeError, struct.error)


def is_dimod_file(data: bytes) -> bool:
    return bool(re.match(rb'DIMOD|\s*\{\s*"', data))


def read_dimod_file(path: Path, data: bytes) -> tuple[Terms, str]:
    """The model's terms, and its vartype."""
    try:
        from dimod import BinaryQuadraticModel
    except ImportError:
        raise InputError(f"{path}: reading dimod's files needs it: pip install dimod") from None
    try:
        if data.startswith(b"DIMOD"):
            model = BinaryQuadraticModel.from_file(data)
        else:
            model = BinaryQuadraticModel.from_serializable(json.loads(data))
    except _DAMAGE as error:
        raise InputError(
            f"{path}: dimod cannot read this as a binary quadratic model ({error!r:.100}). Save "
            "one with its to_file or to_serializable."
        ) from None
    size = len(labels := list(model.variables))
    if not size:
        raise InputError(f"{path}: the model has no variables. Save another.")
    linear, (rows, columns, values), offset = model.to_numpy_vectors(labels, sort_indices=True)
    every = np.arange(size)
    weights = np.concatenate([linear, values]).astype(np.float64)
    terms = Terms(size, np.r_[every, rows], np.r_[every, columns], weights, float(offset), labels)
    return terms, model.vartype.name
