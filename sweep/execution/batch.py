"""What a worker does with a batch. The same function runs in-process."""

import itertools
import time

import numpy as np
import pyarrow as pa

from solvers.engine.rng import restart_seeds
from solvers.problems.base import Problem
from solvers.resolved import Resolved, resolve
from solvers.restarts import batch_key, run
from solvers.temperatures.pilot import Memo
from sweep.execution.guard import guard_for
from sweep.execution.isolation import as_restart_error
from sweep.execution.rows import failed_rows, result_rows, spread
from sweep.execution.work import Batch, Cell, Done, split
from sweep.experiment.plan import identify
from sweep.plain_values import plain
from sweep.store.writer import Best

_MOST_TRACE_POINTS, _FEWEST_TRACE_POINTS = 64, 8
# No built-in problem needs long for this many moves, so they run without a look at the clock.
_QUICK_MOVES = 1_000_000


def run_batch(problem: Problem, batch: Batch, memo: Memo, isolated: bool = False) -> Done:
    """Run the batch until its time is up. An exception fails only the restarts that raise it.

    If `isolated`, the same goes for a crash or a hang in a user's code.
    """
    work = _Work(problem, batch, dict(memo), isolated)
    cells, size = batch.cells, 1
    if not problem.runs_user_code:
        size = _QUICK_MOVES // (cells[0].setting.steps_on(problem) + 10 * problem.size)
    while cells and work.elapsed < batch.seconds:
        chunk, cells = split(cells, max(1, size // problem.lanes) * problem.lanes)
        work.run(chunk)
        affordable = work.made * (batch.seconds / work.elapsed - 1)
        size = int(min(affordable, 16 * work.made))
    return Done(
        pa.concat_tables(work.runs),
        pa.concat_tables(work.traces),
        work.best,
        cells,
        {key: finding for key, finding in work.memo.items() if key not in memo},
        list(work.notices),
        work.useful_seconds,
    )


class _Work:
    def __init__(self, problem: Problem, batch: Batch, memo: Memo, isolated: bool) -> None:
        self.guard = guard_for(problem, isolated) if problem.runs_user_code else None
        self.problem, self.seed, self.memo = problem, batch.seed, memo
        self.runs: list[pa.Table] = []
        self.traces: list[pa.Table] = []
        self.best: Best | None = None
        self.notices: dict[str, None] = {}
        self.made = 0
        self.elapsed = 1e-9
        self.useful_seconds = 0.0

    def run(self, cells: list[Cell]) -> None:
        ready = []
        for cell in cells:
            try:
                resolved = resolve(self._guarded(cell, is_pilot=True), cell.setting, self.memo)
            except (Exception, SystemExit) as error:
                self._fail(cell, error)
            else:
                self.notices |= dict.fromkeys(resolved.notices)
                ready.append((cell, resolved))
        started = time.perf_counter()
        for _, alike in itertools.groupby(ready, lambda pair: batch_key(pair[1])):
            # In this order the first of several equal solutions is the one that `Best` prefers.
            self._anneal(sorted(alike, key=lambda pair: _order(pair[0])))
        self.elapsed += time.perf_counter() - started

    def _anneal(self, pairs: list[tuple[Cell, Resolved]]) -> None:
        cells, settings = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        which, restarts = spread(cells)
        traced = restarts < np.array([cell.traced_below for cell in cells])[which]
        points = min(max(settings[0].budget.steps // 100, _FEWEST_TRACE_POINTS), _MOST_TRACE_POINTS)
        seeds = restart_seeds(self.seed, restarts)
        try:
            runs = run(self._guarded(cells[0]), settings, which, seeds, traced, points)
            solutions = {
                index: solution if isinstance(solution, np.ndarray) else plain(solution)
                for index, solution in runs.solutions.items()
            }
        except (Exception, SystemExit) as error:
            if len(restarts) == 1:
                self._fail(cells[0], error)
                return
            for index, restart in zip(which, restarts.tolist(), strict=True):
                alone = cells[index]._replace(restarts=range(restart, restart + 1))
                self._anneal([(alone, settings[index])])
            return
        started = time.perf_counter()
        self._keep(*result_rows(self.problem, cells, settings, self.seed, runs))
        self.useful_seconds += runs.columns["seconds"].sum() + time.perf_counter() - started
        for index, solution in solutions.items():
            cell, cost = cells[which[index]], float(runs.columns["best"][index])
            name, restart = identify(cell.setting).id, int(restarts[index])
            best = Best(cell.instance, self.problem.sign, cost, name, restart, solution)
            if self.best is None or best.rank < self.best.rank:
                self.best = best

    def _fail(self, cell: Cell, error: BaseException) -> None:
        failure = as_restart_error(error)
        self._keep(*failed_rows(self.problem, [cell], self.seed, failure.status, failure.message))

    def _guarded(self, cell: Cell, is_pilot: bool = False) -> Problem:
        if self.guard is None:
            return self.problem
        return self.guard.stand_in(cell.setting.max_seconds, is_pilot)

    def _keep(self, runs: pa.Table, traces: pa.Table) -> None:
        self.runs.append(runs)
        self.traces.append(traces)
        self.made += len(runs)


def _order(cell: Cell) -> tuple[str, int]:
    return identify(cell.setting).id, cell.restarts.start
