"""Variables' labels: an order that no hash seed changes, and their forms after a trip by JSON."""

import contextlib
import dataclasses
import enum
import json
import numbers
import re
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from solvers.errors import InputError

# `dimod.cqm_to_bqm` draws new names for its slack variables at every call.
_RANDOM_NAME = re.compile(r"(?<=^slack_v)[0-9a-f]{32}")


def bare(label: Any) -> tuple[int, Any]:
    """What JSON keeps of a label, in a form that can be sorted among labels of any type."""
    if isinstance(label, enum.Enum):
        return 1, label.name
    if isinstance(label, str):
        return 1, str(label)
    if isinstance(label, int | float | numbers.Real):
        return 0, label.item() if isinstance(label, np.generic) else label
    if isinstance(label, tuple | list):
        return 2, tuple(map(bare, label))
    if isinstance(label, Set):
        return 2, tuple(sorted(map(bare, label)))
    if dataclasses.is_dataclass(label):
        return bare([getattr(label, field.name) for field in dataclasses.fields(label)])
    if isinstance(label, Mapping):
        return bare(list(label.values()))
    # An address, which is all that some objects show of themselves, would differ between runs.
    return 1, re.sub(r" at 0x[0-9a-f]+", "", str(label))


def sort_keys(labels: Sequence[Hashable]) -> list[Any]:
    """For each label a key that is the same in every process."""
    if set(map(type, labels)) == {int}:
        return list(labels)
    seen: dict[str, str] = {}

    def numbered(name: re.Match[str]) -> str:
        return seen.setdefault(name[0], f"{len(seen):09}")

    return [bare(_RANDOM_NAME.sub(numbered, x) if type(x) is str else x) for x in labels]


def label_order(labels: Sequence[Hashable]) -> np.ndarray:
    """The labels' indices, in the order of their `sort_keys`."""
    return np.array(sorted(range(len(labels)), key=sort_keys(labels).__getitem__), np.int64)


def listed(solution: Any, labels: Sequence[Hashable]) -> Any:
    """The values of a sample by label, in the order of `labels`. A plain list stays as it is."""
    if hasattr(solution, "lowest") and len(solution):  # a dimod SampleSet
        solution = solution.first.sample
    elif hasattr(solution, "sample") and hasattr(solution, "energy"):  # one of its rows
        solution = solution.sample
    if isinstance(solution, list) and _holds_pairs(solution):
        # As exported where two labels, such as 1 and "1", would be the same text.
        pairs = [(bare(key), value) for key, value in solution]
    elif isinstance(solution, Mapping):
        with contextlib.suppress(KeyError):
            table = dict(solution)
            return [table[label] for label in labels]
        pairs = [(bare(_parsed(key)), value) for key, value in solution.items()]
        pairs += [(bare(key), value) for key, value in solution.items()]
    else:
        return solution
    table = dict(pairs)
    for label in labels:
        if bare(label) not in table:
            raise InputError(f"start has no value for the variable {label!r}")
    return [table[bare(label)] for label in labels]


def _holds_pairs(items: list[Any]) -> bool:
    return len(items) > 1 and all(isinstance(x, list | tuple) and len(x) == 2 for x in items)


def _parsed(key: Any) -> Any:
    try:
        return json.loads(key)
    except (TypeError, ValueError, RecursionError):
        return key
