"""The units of work that pass between the driver and its workers."""

from typing import NamedTuple

import pyarrow as pa

from solvers.setting import Setting
from solvers.temperatures.pilot import Memo
from sweep.store.bests import Best
from sweep.store.schema import SOLUTIONS

#: A worker keeps so many problems, or variants of one, ready.
PROBLEMS_PER_WORKER = 16


class Cell(NamedTuple):
    """Some restarts of one canonical setting on one instance."""

    instance: str
    setting: Setting
    restarts: range
    traced_below: int = 0  # restarts with a lower number keep a trace
    trial: int | None = None
    phase: str | None = None


class Batch(NamedTuple):
    """Cells of one instance that make one task."""

    instance: str
    cells: list[Cell]
    seed: int
    seconds: float  # a worker that has used this much hands back the rest
    losses: int = 0  # how often a worker has died under it
    keeps_solutions: bool = False  # of every restart
    folder: str = ""  # the spec's, which the paths in tracebacks start from

    @property
    def size(self) -> int:
        return sum(len(cell.restarts) for cell in self.cells)


class Done(NamedTuple):
    """What a worker returns."""

    runs: pa.Table
    traces: pa.Table
    best: Best | None
    unfinished: list[Cell]
    findings: Memo  # new ones only
    notices: list[str]
    seconds: float  # spent on the successful restarts, without pilots and compiling
    solutions: pa.Table = SOLUTIONS.empty_table()


class Lost(NamedTuple):
    """The worker died."""

    reason: str


def split(cells: list[Cell], count: int) -> tuple[list[Cell], list[Cell]]:
    """The first `count` restarts, and the rest."""
    head = []
    for place, cell in enumerate(cells):
        if count < len(cell.restarts):
            head += [cell._replace(restarts=cell.restarts[:count])] if count else []
            return head, [cell._replace(restarts=cell.restarts[count:]), *cells[place + 1 :]]
        head.append(cell)
        count -= len(cell.restarts)
    return head, []
