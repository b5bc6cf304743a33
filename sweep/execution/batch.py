"""What a worker does with a batch. The same function runs in-process."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from solvers.engine.rng import restart_seeds
from solvers.outside import run_outside
from solvers.problems.base import Executor, Problem, directly
from solvers.resolved import Resolved, resolve
from solvers.restarts import Runs, batch_key
from solvers.scores import is_judged, run_to_hits, scored
from solvers.setting import Setting
from solvers.temperatures.pilot import Memo
from sweep.execution.isolation import child_for
from sweep.execution.rows import failed_rows, result_tables, spread
from sweep.execution.tracebacks import as_restart_error, shareable
from sweep.execution.work import Batch, Cell, Done, split
from sweep.experiment.plan import identify
from sweep.plain_values import plain
from sweep.store.bests import Best
from sweep.store.schema import PARTS
from sweep.store.solutions import encode

_MOST_TRACE_POINTS, _FEWEST_TRACE_POINTS = 64, 8
# No built-in problem needs long for this many moves, so they run without a look at the clock.
_QUICK_MOVES = 1_000_000
# An outside solver that takes so many times its `duration` is overdue, or else hung.
_OVERDUE, _HUNG = 1.5, 20.0


def run_batch(problem: Problem, batch: Batch, memo: Memo, isolated: bool = False) -> Done:
    """Run the batch until its time is up. An exception fails only the restarts that raise it.

    If `isolated`, the same goes for a crash or a hang in a user's problem, score or solver.
    """
    work = _Work(problem, batch, dict(memo), isolated)
    cells, size = batch.cells, 1
    if not runs_user_code(problem, cells[0].setting) and not cells[0].setting.duration:
        size = _QUICK_MOVES // (cells[0].setting.steps_on(problem) + 10 * problem.size)
    while cells and work.elapsed < batch.seconds:
        lanes = lanes_for(cells[0].setting, problem.lanes)
        chunk, cells = split(cells, max(1, size // lanes) * lanes)
        work.run(chunk)
        affordable = work.made * (batch.seconds / work.elapsed - 1)
        size = int(min(affordable, 16 * work.made))
    tables = {
        part: pa.concat_tables(work.tables[part] or [PARTS[part].empty_table()]) for part in PARTS
    }
    return Done(
        **tables,
        best=work.best,
        unfinished=cells,
        findings={key: finding for key, finding in work.memo.items() if key not in memo},
        notices=list(work.notices),
        seconds=work.useful_seconds,
    )


def lanes_for(setting: Setting, most: int) -> int:
    """How many restarts of a sweep go side by side.

    Under `duration` each has a core to itself, as an outside solver has. In a group, its moves
    would depend on how full that is, and on what the others do.
    """
    return 1 if setting.is_foreign or setting.duration else most


def runs_user_code(problem: Problem, setting: Setting) -> bool:
    """Whether a restart may crash, hang, or take any time at all."""
    return problem.runs_user_code or setting.is_foreign or problem.judge is not None


class _Work:
    def __init__(self, problem: Problem, batch: Batch, memo: Memo, isolated: bool) -> None:
        self.problem, self.batch, self.memo, self.isolated = problem, batch, memo, isolated
        self.tables: dict[str, list[pa.Table]] = defaultdict(list)
        self.best: Best | None = None
        self.notices: dict[str, None] = {}
        self.made = 0
        self.elapsed = 1e-9
        self.useful_seconds = 0.0

    def run(self, cells: list[Cell]) -> None:
        ready, width = [], sum(len(cell.restarts) for cell in cells)
        for cell in (cell for cell in cells if not cell.setting.is_foreign):
            execute = self._executor(cell.setting) if self.problem.runs_user_code else directly
            try:
                resolved = resolve(self.problem, cell.setting, self.memo, execute, width=width)
            except (Exception, SystemExit) as error:
                self._fail(cell, error)
            else:
                self.notices |= dict.fromkeys(resolved.notices)
                ready.append((cell, resolved))
        started = time.perf_counter()
        for _, alike in itertools.groupby(ready, lambda pair: batch_key(pair[1])):
            # In this order the first of several equal solutions is the one that `Best` prefers.
            # Settings with a duration must keep their turns instead.
            pairs = list(alike)
            if not pairs[0][0].setting.duration:
                pairs.sort(key=lambda pair: _order(pair[0]))
            self._anneal(pairs)
        for cell in (cell for cell in cells if cell.setting.is_foreign):
            for alone in _one_by_one(cell):
                self._call_solver(alone)
        self.elapsed += time.perf_counter() - started

    def _anneal(self, pairs: list[tuple[Cell, Resolved]]) -> None:
        cells, settings = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        which, restarts = spread(cells)
        traced = restarts < np.array([cell.traced_below for cell in cells])[which]
        points = min(max(settings[0].budget.steps // 100, _FEWEST_TRACE_POINTS), _MOST_TRACE_POINTS)
        seeds = restart_seeds(self.batch.seed, restarts)
        keep_all = self.batch.keeps_solutions or is_judged(self.problem)
        setting = cells[0].setting
        # What a clock allows must not depend on how the restarts happen to be packed.
        is_timed = setting.time_limit is not None
        solve = partial(
            run_to_hits, width=lanes_for(setting, self.problem.lanes) if is_timed else None
        )
        try:
            self._solve(cells, settings, solve, settings, which, seeds, traced, points, keep_all)
        except (Exception, SystemExit) as error:
            if len(restarts) == 1:
                self._fail(cells[0], error)
                return
            for cell, resolved in pairs:
                for alone in _one_by_one(cell):
                    self._anneal([(alone, resolved)])

    def _call_solver(self, cell: Cell) -> None:
        setting = cell.setting
        (seed,) = restart_seeds(self.batch.seed, np.array(cell.restarts)).tolist()
        try:
            runs = self._solve([cell], [None], run_outside, setting, seed)
        except (Exception, SystemExit) as error:
            self._fail(cell, error)
            return
        if setting.duration and runs.columns["seconds"][0] > _OVERDUE * setting.duration + 0.05:
            notice = (
                f"{setting.solver} took far longer than duration: it should heed budget.seconds"
            )
            self.notices[notice] = None

    def _solve(
        self, cells: list[Cell], settings: list[Any], solve: Callable[..., Runs], *arguments: Any
    ) -> Runs:
        """Keep the rows of `solve(problem, *arguments)`, or raise without keeping any."""
        problem, execute = self.problem, self._executor(cells[0].setting)
        runs, leader, encoded = execute(
            _presented, problem, self.batch.keeps_solutions, solve, arguments
        )
        started = time.perf_counter()
        self._keep(result_tables(problem, cells, settings, self.batch.seed, runs, encoded))
        self.useful_seconds += runs.columns["seconds"].sum() + time.perf_counter() - started
        which, restarts = spread(cells)
        for index, solution in leader.items():
            cell, score = cells[which[index]], float(runs.columns["score"][index])
            name, restart = identify(cell.setting).id, int(restarts[index])
            best = Best(cell.instance, problem.sign, score, name, restart, solution)
            if self.best is None or best.rank < self.best.rank:
                self.best = best
        return runs

    def _fail(self, cell: Cell, error: BaseException) -> None:
        failure = as_restart_error(error)
        message = shareable(failure.message, self.batch.folder)
        runs = failed_rows(self.problem, [cell], self.batch.seed, failure.status, message)
        self._keep({"runs": runs})

    def _executor(self, setting: Setting) -> Executor:
        if not (self.isolated and runs_user_code(self.problem, setting)):
            return directly
        seconds = setting.max_seconds or (setting.duration and _HUNG * setting.duration)
        return child_for(self.batch.instance).executor(seconds)

    def _keep(self, tables: dict[str, pa.Table]) -> None:
        for part, table in tables.items():
            self.tables[part].append(table)
        self.made += len(tables["runs"])


def _presented(
    problem: Problem, keeps_solutions: bool, solve: Callable[..., Runs], arguments: tuple[Any, ...]
) -> tuple[Runs, dict[int, Any], dict[int, tuple[str, bytes]]]:
    """The scored runs, the best feasible solution and all that are kept, none a user's object."""
    runs = solve(problem, *arguments)
    sound = {index: one for index, one in runs.solutions.items() if index not in runs.faults}
    encoded = {index: encode(one) for index, one in sound.items()} if keeps_solutions else {}
    runs = scored(problem, runs)
    costs = problem.sign * runs.columns["score"]
    ranked = sorted((costs[index], index) for index in sound if not np.isnan(costs[index]))
    leader = {
        index: one if isinstance(one := sound[index], np.ndarray) else plain(one, keeps_keys=True)
        for _, index in ranked[:1]
    }
    return runs._replace(states={}, solutions={}), leader, encoded


def _one_by_one(cell: Cell) -> list[Cell]:
    return [cell._replace(restarts=range(restart, restart + 1)) for restart in cell.restarts]


def _order(cell: Cell) -> tuple[str, int]:
    return identify(cell.setting).id, cell.restarts.start
