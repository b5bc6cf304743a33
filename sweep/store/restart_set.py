"""A set of restarts, in memory that grows with settings and not with restarts."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

CellKey = tuple[str, str]  # instance, setting_id
#: These name a restart, in every part.
KEYS = ["instance", "setting_id", "restart"]


def codes(table: pa.Table, name: str) -> tuple[np.ndarray, list[str]]:
    """A text column as numbers, and the text that each number stands for."""
    column = table[name].unify_dictionaries().combine_chunks()
    return column.indices.to_numpy(), column.dictionary.to_pylist()


def succeeded(runs: pa.Table) -> np.ndarray:
    if not len(runs):
        return np.zeros(0, bool)
    status, statuses = codes(runs, "status")
    return np.array([name == "ok" for name in statuses])[status]


def spans(
    table: pa.Table, breaks: np.ndarray | bool = False
) -> Iterator[tuple[CellKey, range, slice]]:
    """Each run of rows with one cell and consecutive restarts, and where it lies."""
    if not len(table):
        return
    (instance, instances), (setting, settings) = (codes(table, name) for name in KEYS[:2])
    restart = table["restart"].to_numpy()
    rise = np.diff(restart)
    breaks = breaks | (rise < 0) | (rise > 1) | (np.diff(instance) != 0) | (np.diff(setting) != 0)
    for first, end in itertools.pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(table)]):
        key = (instances[instance[first]], settings[setting[first]])
        yield key, range(int(restart[first]), int(restart[end - 1]) + 1), slice(first, end)


class RestartSet:
    def __init__(self, *tables: pa.Table) -> None:
        self._ranges: dict[CellKey, list[range]] = defaultdict(list)
        self._tidied: dict[CellKey, np.ndarray] = {}
        for table in tables:
            self.add(table)

    def add(self, table: pa.Table) -> None:
        for key, restarts, _ in spans(table):
            self._ranges[key].append(restarts)
            self._tidied.pop(key, None)

    def cells(self) -> set[CellKey]:
        return set(self._ranges)

    def holds(self, table: pa.Table) -> np.ndarray:
        """For each row, whether its restart is in the set."""
        held = np.zeros(len(table), bool)
        if self._ranges:
            restart = table["restart"].to_numpy()
            for key, _, rows in spans(table):
                if key in self._ranges:
                    held[rows] = self._edges(key).searchsorted(restart[rows], "right") % 2
        return held

    def covers(self, other: "RestartSet") -> bool:
        listed = ((key, each) for key, ranges in other._ranges.items() for each in ranges)
        return not any(self.missing(key, restarts) for key, restarts in listed)

    def missing(self, key: CellKey, wanted: range) -> list[range]:
        """The parts of `wanted` that are not in the set."""
        held = self._edges(key).tolist() if key in self._ranges else []
        edges = [wanted.start, *held, wanted.stop]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        gaps = (range(max(start, wanted.start), min(stop, wanted.stop)) for start, stop in pairs)
        return [gap for gap in gaps if gap]

    def _edges(self, key: CellKey) -> np.ndarray:
        """Where the cell's ranges start and stop, in rising order."""
        if key not in self._tidied:
            edges: list[int] = []
            for restarts in sorted(self._ranges[key], key=lambda restarts: restarts.start):
                if edges and restarts.start <= edges[-1]:
                    edges[-1] = max(edges[-1], restarts.stop)
                else:
                    edges += [restarts.start, restarts.stop]
            self._tidied[key] = np.array(edges)
        return self._tidied[key]
