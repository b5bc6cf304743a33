"""`preview`: what a sweep would run, and about how long it would take."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from solvers.cpus import usable_cpus
from solvers.errors import InputError
from solvers.setting import Setting
from solvers.solver import Solver
from solvers.temperatures.pilot import Memo
from sweep.api.run import missing_cells
from sweep.execution.batch import run_batch
from sweep.execution.batcher import effort
from sweep.execution.preflight import preflight
from sweep.execution.session import check_workers
from sweep.execution.work import Batch, Cell
from sweep.experiment.instances import Instance
from sweep.experiment.plan import Plan
from sweep.experiment.spec import SpecLike, blaming, load_spec
from sweep.store.folder import Folder
from sweep.store.ledger import Ledger, read_ledger
from sweep.store.provenance import check_compatible

_TIMED_INSTANCES, _TIMED_SETTINGS, _TIMED_SECONDS = 8, 4, 0.02


@dataclass(frozen=True)
class Preview:
    instances: list[str]
    settings: list[str]
    notices: list[str]
    restarts: int  # in the whole sweep
    missing: int  # still to run
    workers: int
    seconds: float  # on that many workers, from brief trial runs; early stops shorten it


def preview(
    spec: SpecLike,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Preview:
    """Check a spec and time a few brief runs of it in this process. Writes nothing."""
    check_workers(workers, is_plan=True)
    with blaming(spec):
        plan = Plan(load_spec(spec, overrides))
        notices = preflight(plan.instances, plan.cells_with_own_code(), isolated=False)
    ledger = Ledger()
    if out is not None and check_compatible(Folder(out), plan.spec, plan.instances, tuning=False):
        ledger = read_ledger(Folder(out))
    cells: dict[str, list[Cell]] = defaultdict(list)
    for cell in missing_cells(plan, ledger):
        cells[cell.instance].append(cell)

    pending = [instance for instance in plan.instances if instance.name in cells]
    timed = _evenly(sorted(pending, key=lambda instance: instance.problem.size), _TIMED_INSTANCES)
    paces = {instance: _paces(instance, cells[instance.name]) for instance in timed}
    seconds = 0.0
    for instance in pending:
        nearest = min(paces, key=lambda other: _unlikeness(instance, other))
        for cell in cells[instance.name]:
            pace = paces[nearest].get(cell.setting.solver, 0.0)
            seconds += len(cell.restarts) * (cell.setting.duration or pace * effort(instance, cell))
    missing = sum(len(cell.restarts) for listed in cells.values() for cell in listed)
    count = usable_cpus() if workers is None else max(1, workers)
    return Preview(
        instances=[instance.name for instance in plan.instances],
        settings=list(dict.fromkeys(setting.label() for _, setting in plan.cells())),
        notices=plan.notices + notices,
        restarts=plan.cell_count * plan.spec.restarts,
        missing=missing,
        workers=count,
        seconds=seconds / max(1, min(count, missing)),
    )


def _evenly(items: list[Any], count: int) -> list[Any]:
    return items[:: -(-len(items) // count) or 1]


def _unlikeness(one: Instance, other: Instance) -> tuple[bool, bool, int]:
    a, b = one.problem, other.problem
    return one is not other, a.kind != b.kind, abs(a.size - b.size)


def _paces(instance: Instance, cells: list[Cell]) -> dict[Solver, float]:
    by_solver: dict[Solver, list[Cell]] = defaultdict(list)
    for cell in cells:
        if not cell.setting.duration:
            by_solver[cell.setting.solver].append(cell)
    return {solver: _pace(instance, own) for solver, own in by_solver.items()}


def _pace(instance: Instance, cells: list[Cell]) -> float:
    """Seconds per move, from runs that are lengthened until they can be timed."""
    problem, paces = instance.problem, []
    with suppress(InputError):  # such restarts fail, and the others take as long
        problem = instance.variant(cells[0].setting.params).problem
    memo: Memo = {}

    def time_of(trial: Cell) -> float:
        done = run_batch(problem, Batch(instance.name, [trial], 0, 60.0), memo)
        memo.update(done.findings)
        return float(done.seconds)

    for cell in _evenly(cells, _TIMED_SETTINGS):
        steps, restarts = 10, 1 if cell.setting.is_foreign else problem.lanes
        for _ in range(8):
            if steps < cell.setting.steps_on(problem):
                steps = min(10 * steps, cell.setting.steps_on(problem))
            else:
                restarts = min(10 * restarts, max(restarts, len(cell.restarts)))
            shortened = {"steps": steps, "sweeps": None, "cycles": 1}
            brief: Setting = cell.setting.model_copy(update=shortened)
            trial = Cell(instance.name, brief, range(restarts))
            seconds = time_of(trial)
            # An import or a busy processor can make a brief run look long, but seldom thrice.
            for _ in range(2):
                if seconds >= _TIMED_SECONDS:
                    seconds = min(seconds, time_of(trial))
            if seconds >= _TIMED_SECONDS:
                break
        paces.append(seconds / (effort(instance, trial) * restarts))
    return sum(paces) / len(paces)
