"""`preview`: what a sweep would run, and about how long it would take."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from solvers.cpus import usable_cpus
from solvers.errors import InputError
from solvers.problems.base import Problem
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
_SLOW_SECONDS = 0.5
#: Seconds per move, by solver and by the moves of a restart.
_Paces = dict[Solver, dict[int, list[float]]]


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
            each = _seconds(paces[nearest], cell.setting.solver, effort(instance, cell))
            seconds += len(cell.restarts) * (cell.setting.duration or each)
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


def _paces(instance: Instance, cells: list[Cell]) -> _Paces:
    by_solver: dict[Solver, list[Cell]] = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: effort(instance, cell)):
        if not cell.setting.duration:
            by_solver[cell.setting.solver].append(cell)
    paces: _Paces = defaultdict(lambda: defaultdict(list))
    for solver, own in by_solver.items():
        problem, memo = instance.problem, Memo()
        with suppress(InputError):  # such restarts fail, and the others take as long
            problem = instance.variant(own[0].setting.params).problem
        for cell in _evenly(own, _TIMED_SETTINGS):
            paces[solver][effort(instance, cell)].append(_pace(instance, problem, cell, memo))
    return paces


def _seconds(paces: _Paces, solver: Solver, moves: int) -> float:
    """At the pace of runs of about that length, since short ones have more overhead per move."""
    if not paces[solver]:
        return 0.0
    nearest = min(paces[solver], key=lambda timed: max(timed / moves, moves / timed))
    return moves * fmean(paces[solver][nearest])


def _pace(instance: Instance, problem: Problem, cell: Cell, memo: Memo) -> float:
    """Seconds per move, from runs that are lengthened until they can be timed."""

    def time_of(trial: Cell) -> float:
        done = run_batch(problem, Batch(instance.name, [trial], 0, 60.0), memo)
        memo.update(done.findings)
        return float(done.seconds)

    is_foreign, all_steps = cell.setting.is_foreign, cell.setting.steps_on(problem)
    steps, restarts, seconds = 10, 1 if is_foreign else problem.lanes, math.inf
    for _ in range(8):
        if steps < all_steps:
            steps = min(10 * steps, all_steps)
        else:
            restarts = min(10 * restarts, max(restarts, len(cell.restarts)))
        brief = cell.setting.model_copy(update={"steps": steps, "sweeps": None, "cycles": 1})
        trial = Cell(instance.name, brief, range(restarts))
        shorter, seconds = seconds, time_of(trial)
        # An import or a busy processor can make a brief run look long, but seldom thrice.
        for _ in range(2):
            if seconds >= _TIMED_SECONDS:
                seconds = min(seconds, time_of(trial))
        if is_foreign and steps < all_steps and seconds < 2 * shorter:
            if seconds >= _SLOW_SECONDS and shorter < math.inf:  # it does not count moves
                return seconds / effort(instance, cell)
        elif seconds >= _TIMED_SECONDS:
            break
    return seconds / (effort(instance, trial) * restarts)
