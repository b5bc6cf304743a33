"""The binary and JSON files in which dimod saves a quadratic model."""

import json
import re
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from solvers.errors import InputError
from solvers.readers.packed import read_bytes, unpacked_name
from solvers.readers.terms import Terms

_DAMAGE = (ValueError, KeyError, TypeError, IndexError, OSError, RuntimeError, struct.error)


def is_dimod_file(data: bytes) -> bool:
    return bool(re.match(rb'DIMOD|\s*\{\s*"', data))


def is_constrained(path: Path) -> bool:
    """Without unpacking it, which for a large model of another kind would be slow."""
    with suppress(OSError), path.open("rb") as file:
        return unpacked_name(path).suffix.lower() == ".cqm" or file.read(8) == b"DIMODCQM"
    return False


def read_constrained(path: Path) -> Any:
    """A dimod ConstrainedQuadraticModel."""
    dimod, data = _dimod(path), read_bytes(path)
    try:
        return dimod.ConstrainedQuadraticModel.from_file(data)
    except (*_DAMAGE, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: dimod cannot read this constrained model ({error!r:.100}). Save it again."
        ) from None


def _dimod(path: Path) -> Any:
    try:
        import dimod
    except ImportError:
        raise InputError(f"{path}: reading dimod's files needs it: pip install dimod") from None
    return dimod


def read_dimod_file(path: Path, data: bytes) -> tuple[Terms, str]:
    """A binary model's terms, and its vartype."""
    dimod = _dimod(path)
    try:
        if data.startswith(b"DIMOD"):
            model = dimod.BinaryQuadraticModel.from_file(data)
        else:
            model = dimod.BinaryQuadraticModel.from_serializable(json.loads(data))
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
