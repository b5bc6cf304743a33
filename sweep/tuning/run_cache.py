"""The outcomes of a study's restarts, stored or new, so that none is ever run twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from solvers.setting import Setting
from sweep.analysis.objectives import CLOCK_FIELDS, RUN
from sweep.analysis.outcomes import OUTCOME_COLUMNS, outcomes
from sweep.execution.work import Cell
from sweep.experiment.instances import Instance
from sweep.experiment.plan import identify
from sweep.store.ledger import KEY_COLUMNS, stretches
from sweep.verdict.recommendation import BLOCK, PLAYOFF_START

COLUMNS = list(dict.fromkeys([*KEY_COLUMNS, *OUTCOME_COLUMNS]))

_ORDERED, _PRESENT = 1, 2
Key = tuple[str, ...]


class Form(NamedTuple):
    """A setting as it is stored for some instances."""

    setting: Setting
    id: str
    trial: int | None  # the first that met it


class Candidate(NamedTuple):
    setting: Setting
    forms: tuple[Form, ...]  # one for each set of moves among the instances

    @property
    def key(self) -> Key:
        """Equal for candidates that anneal alike on every instance."""
        return tuple(form.id for form in self.forms)


class Need(NamedTuple):
    candidate: Candidate
    instance: str
    restarts: range  # within one block


class _Block:
    """One block of restarts of one setting on one instance."""

    def __init__(self) -> None:
        self.runs, self.states = np.zeros(0, RUN), np.zeros(0, np.int8)

    def part(self, restarts: range) -> slice:
        start = restarts.start % BLOCK
        if (lacking := start + len(restarts) - len(self.runs)) > 0:
            self.runs = np.concatenate([self.runs, np.zeros(lacking, RUN)])
            self.states = np.concatenate([self.states, np.zeros(lacking, np.int8)])
        return slice(start, start + len(restarts))


class RunCache:
    def __init__(self, instances: Mapping[str, Instance], traces: int) -> None:
        self._instances, self._traces = instances, traces
        self._hit_scores = {
            name: one.problem.sign * one.problem.hit_cost for name, one in instances.items()
        }
        sorts: dict[str, list[str]] = defaultdict(list)
        for name, instance in instances.items():
            sorts[repr(instance.problem.moves)].append(name)
        self._examples = [instances[names[0]].problem for names in sorts.values()]
        self._sort = {name: sort for sort, names in enumerate(sorts.values()) for name in names}
        self._forms: dict[tuple[int, str], Form] = {}
        self._blocks: dict[tuple[str, str, int], _Block] = defaultdict(_Block)

    def candidate(self, setting: Setting, trial: int | None) -> Candidate:
        forms = []
        for sort, problem in enumerate(self._examples):
            canonical = setting.canonical(problem)
            form = Form(canonical, identify(canonical).id, trial)
            forms.append(self._forms.setdefault((sort, form.id), form))
        return Candidate(setting, tuple(forms))

    def form(self, candidate: Candidate, instance: str) -> Form:
        return candidate.forms[self._sort[instance]]

    def record(self, table: pa.Table) -> None:
        """Take in rows that have at least `COLUMNS`."""
        found, runs = outcomes(table, self._hit_scores), np.zeros(len(table), RUN)
        runs["cost"], runs["hit"], runs["spent"] = found["score"], found["hit"], found["moves"]
        runs["infeasible"] = found["feasible"] + found["failed"] == 0
        for name in CLOCK_FIELDS:
            runs[name] = found[name]
        first = 0
        for (instance, setting_id), restarts, _ in stretches(table):
            rows, first = runs[first : first + len(restarts)], first + len(restarts)
            if instance in self._instances:
                rows["cost"] *= self._instances[instance].problem.sign
                block = self._blocks[instance, setting_id, restarts.start // BLOCK]
                part = block.part(restarts)
                block.runs[part], block.states[part] = rows, _PRESENT

    def order(self, needs: Iterable[Need]) -> list[Cell]:
        """The cells for whatever is needed and is neither here nor on its way."""
        cells = []
        for need in needs:
            block, part = self._find(need)
            form, start = self.form(need.candidate, need.instance), need.restarts.start
            is_new = block.states[part] == 0
            block.states[part][is_new] = _ORDERED
            phase = "search" if start < PLAYOFF_START else "confirm"
            traced = min(1, self._traces) if phase == "search" else PLAYOFF_START + self._traces
            edges = (start + np.flatnonzero(np.diff(is_new, prepend=False, append=False))).tolist()
            cells += [
                Cell(need.instance, form.setting, range(first, end), traced, form.trial, phase)
                for first, end in zip(edges[::2], edges[1::2], strict=True)
            ]
        return cells

    def has(self, need: Need) -> bool:
        block, part = self._find(need)
        return bool(block.states[part].min() == _PRESENT)

    def runs(self, need: Need) -> np.ndarray:
        block, part = self._find(need)
        return block.runs[part]

    def _find(self, need: Need) -> tuple[_Block, slice]:
        form = self.form(need.candidate, need.instance)
        block = self._blocks[need.instance, form.id, need.restarts.start // BLOCK]
        return block, block.part(need.restarts)
