"""A sweep's traces as tables of [run, checkpoint]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sweep.analysis.columns import codes, numbers
from sweep.analysis.statistics import divide

if TYPE_CHECKING:
    from sweep.results import Results

_CURVES = ("step", "temperature", "cost", "best", "acceptance_rate")


@dataclass(frozen=True)
class Traces:
    """Curves padded with NaN after an early stop. The runs of a cell are adjacent.

    A cell is an instance's name and a setting's id; `starts` gives each cell's first run.
    """

    cells: list[tuple[str, str]]
    starts: np.ndarray
    curves: dict[str, np.ndarray]

    def of(self, instance: str, setting_id: str) -> dict[str, np.ndarray] | None:
        if (instance, setting_id) not in self.cells:
            return None
        cell = self.cells.index((instance, setting_id))
        runs = slice(self.starts[cell], self.starts[cell] + self.runs[cell])
        return {name: curve[runs] for name, curve in self.curves.items()}

    @property
    def runs(self) -> np.ndarray:
        """The number of runs in each cell."""
        return np.diff(self.starts, append=len(self.curves["step"]))

    def per_run(self, values: np.ndarray) -> np.ndarray:
        """Repeat each cell's value for each of its runs."""
        return np.repeat(values, self.runs)

    def average(self, curve: np.ndarray) -> np.ndarray:
        """Average a value of each run over the runs of each cell that have one."""
        known = np.isfinite(curve)
        total = np.add.reduceat(np.where(known, curve, 0.0), self.starts)
        return divide(total, np.add.reduceat(known, self.starts, dtype=int))


def read_traces(results: Results, settings: Sequence[str] | None = None) -> Traces:
    """Read the traces of every setting, or of those whose ids are given."""
    table = results.read(["instance", "setting_id", "restart", *_CURVES], "traces", settings)
    if not len(table):
        return Traces([], np.zeros(0, dtype=int), {})
    (instance, names), (setting, ids) = codes(table, "instance"), codes(table, "setting_id")
    cell, restart = instance.astype(np.int64) * len(ids) + setting, table["restart"].to_numpy()
    order = np.lexsort((table["step"].to_numpy(), restart, cell))
    cell, restart = cell[order], restart[order]
    begins = (np.diff(cell, prepend=-1) != 0) | (np.diff(restart, prepend=-1) != 0)
    first = np.flatnonzero(begins)
    run = np.cumsum(begins) - 1
    point = np.arange(len(run)) - first[run]

    curves = {}
    for name in _CURVES:
        curves[name] = np.full((len(first), point.max() + 1), np.nan)
        curves[name][run, point] = numbers(table, name)[order]
    cells, starts = np.unique(cell[first], return_index=True)
    return Traces([(names[c // len(ids)], ids[c % len(ids)]) for c in cells], starts, curves)
