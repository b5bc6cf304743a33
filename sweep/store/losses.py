"""Traces and solutions that have gone missing, and that their restarts can give again."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sweep.store.bests import Best, Leaders
from sweep.store.journal import Tables
from sweep.store.restart_set import KEYS, RestartSet, spans

LOSS_COLUMNS = [*KEYS, "setting_spec", "best", "final"]


class Loss(NamedTuple):
    instance: str
    setting_id: str
    setting_spec: str
    restarts: range


class Losses:
    def __init__(self) -> None:
        self._rows: list[pa.Table] = []
        self._outcomes: set[tuple[Any, ...]] = set()
        self._lacking: dict[str, RestartSet] = {}
        self._unsolved = Leaders()

    def note(self, runs: pa.Table, lacks: dict[str, np.ndarray], unsolved: Leaders) -> None:
        """`lacks` marks, for each companion part, the rows that have lost theirs."""
        self._unsolved = unsolved
        wanted = np.any(list(lacks.values()), axis=0)
        for key, restarts, rows in spans(runs):
            leader = unsolved.get(key[0])
            if leader and leader.setting_id == key[1] and leader.restart in restarts:
                wanted[rows.start + restarts.index(leader.restart)] = True
        for part, lacking in lacks.items():
            self._lacking.setdefault(part, RestartSet()).add(runs.filter(lacking))
        self._rows.append(runs.filter(wanted))
        self._outcomes.update(_outcomes(self._rows[-1]))

    def __iter__(self) -> Iterator[Loss]:
        for runs in self._rows:
            for key, restarts, rows in spans(runs):
                yield Loss(*key, runs["setting_spec"][rows.start].as_py(), restarts)

    def made_good(self, tables: Tables, best: Best | None) -> tuple[Tables, Best | None]:
        """What was lacking, of the restarts that came out as stored. One on a clock may not."""
        runs = tables["runs"]
        same = RestartSet(runs.filter([row in self._outcomes for row in _outcomes(runs)]))
        found = {
            part: table.filter(self._lacking[part].holds(table) & same.holds(table))
            for part, table in tables.items()
            if part in self._lacking
        }
        leader = self._unsolved.get(best.instance) if best else None
        return found, best if best and leader and best.rank == leader.rank else None


def _outcomes(runs: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*(runs[name].to_pylist() for name in (*KEYS, "best", "final")), strict=True)
