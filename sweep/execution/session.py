"""The driver: feeds batches to workers and results to the store. `run` and `tune` share it."""

import logging
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pyarrow as pa

from solvers.cpus import usable_cpus
from solvers.errors import InputError
from solvers.temperatures.pilot import Memo
from sweep.execution.batch import run_batch, runs_user_code
from sweep.execution.batcher import Batcher, batch_seconds
from sweep.execution.failures import Breaker
from sweep.execution.pool import InProcess, Pool
from sweep.execution.preflight import Pair, hash_seed_notices, preflight
from sweep.execution.progress import Progress, show_progress, spinner
from sweep.execution.recent import Recent
from sweep.execution.restoration import cells_of
from sweep.execution.rows import failed_rows
from sweep.execution.signals import Interrupts, interrupts
from sweep.execution.tracebacks import shareable
from sweep.execution.work import Batch, Cell, Done, Lost, split
from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.store.folder import Folder
from sweep.store.ledger import stretches
from sweep.store.schema import TRACES
from sweep.store.writer import Store, open_store
from sweep.text import counted

MAX_WORKERS = 100_000
#: Work that one core needs less than this for does not repay starting Ray.
RAY_WORTH_SECONDS = 8.0
_BEST_CASE_PACE = 1e-8  # seconds per move, before any is measured
_TELLING_SECONDS = 0.3  # less than this mostly measures one-off costs
_LOSSES_ALLOWED = 2
_KEPT_FINDINGS, _KEPT_MEMOS = 256, 1024


class Session:
    def __init__(
        self,
        spec: Spec,
        instances: Sequence[Instance],
        store: Store,
        progress: Progress,
        signals: Interrupts,
        workers: int | None,
        address: str | None,
    ) -> None:
        self.instances = {instance.name: instance for instance in instances}
        self.store, self.progress, self._signals = store, progress, signals
        self._workers, self._address = workers, address
        self._batcher = Batcher(self.instances, spec)
        self._spec = spec
        self._breaker = Breaker(store.ledger.successes())
        self._memos = Recent[Memo](_KEPT_MEMOS)
        self._unbuilt: list[tuple[Batch, Done | Lost]] = []
        self._pool: Pool = InProcess(signals)
        self._unassigned = 0
        self._seconds_measured = 0.0
        self._announced: int | None = None
        self._is_restoring = False
        self.cleanup = ExitStack()

    def expect(self, restarts: int, moves: int, done: int = 0) -> None:
        """Announce more work: so many restarts of so many moves in all, besides `done` old ones."""
        self.store.status.planned += restarts + done
        self.store.status.done += done
        self._unassigned += restarts
        self.progress.expect(restarts, moves, done)

    def measure(self, cells: Iterable[Cell]) -> tuple[int, int]:
        """The restarts of these cells and their moves in all, as `expect` takes them."""
        restarts = moves = 0
        for cell in cells:
            steps = cell.setting.steps_on(self.instances[cell.instance].problem)
            restarts += len(cell.restarts)
            moves += len(cell.restarts) * steps
        return restarts, moves

    def drop_the_rest(self) -> None:
        """What `execute` gave up is not to come, so no verdict should wait for it."""
        status = self.store.status
        status.given_up = status.planned - status.done - status.failed
        status.planned -= status.given_up

    def warn_of_failures(self) -> None:
        if failed := self.store.status.failed:
            self.progress.warn(f"{failed:,} restarts failed; the column `error` says why")

    def restore(self) -> None:
        """Run again the restarts whose traces or solutions the folder has lost."""
        if cells := list(cells_of(self.store.losses, self.instances, self._spec)):
            restarts, moves = self.measure(cells)
            self.progress.announce(f"Restoring lost files from {counted(restarts, 'restart')}")
            self.progress.expect(restarts, moves, 0)
            self._unassigned, self._is_restoring = restarts, True
            self.execute(cells, give_up=False)
            self._is_restoring = False

    def execute(
        self,
        cells: Iterable[Cell | None],
        on_rows: Callable[[pa.Table], None] | None = None,
        give_up: bool = True,
    ) -> None:
        """Run the cells and store their rows, which also go to `on_rows` in the order they end.

        The cells are drawn as workers have room; a None among them waits for the next result.
        With `give_up`, cells are skipped where nothing but failures have come back.
        """
        is_wanted = self._breaker.admits if give_up else lambda cell: True
        with self._signals.held():
            self.store.save()
            self._batcher.feed(cells)
            try:
                while self._has_work():
                    self._submit(is_wanted)
                    self._receive(0.5, on_rows)
                    self.store.check()
                    self._announce_workers()
            except KeyboardInterrupt:
                self._receive(0, None)
                raise

    def _has_work(self) -> bool:
        self._signals.check()
        if self._batcher.is_empty and not self._pool.in_flight:
            self._batcher.put_back(self._breaker.second_chances())
        return not self._batcher.is_empty or self._pool.in_flight > 0 or bool(self._unbuilt)

    def _submit(self, is_wanted: Callable[[Cell], bool]) -> None:
        while self._pool.room > 0 and not self._unbuilt:
            # Towards the end, batches shrink so that all workers finish together.
            workers = self._pool.workers
            share = self._unassigned / (2 * workers) if workers > 1 else float("inf")
            self._batcher.seconds = batch_seconds(workers)
            with self._signals.allowed():  # drawing cells may run a sampler
                batch = self._batcher.next_batch(share, is_wanted)
            if batch is None:
                return
            self._unassigned -= batch.size
            instance = self.instances[batch.instance]
            try:
                with self._signals.allowed():
                    instance = instance.variant(batch.cells[0].setting.params)
            except InputError as error:
                reason = shareable(str(error), batch.folder)
                self._unbuilt.append((batch, _failure(instance, batch, "error", reason)))
                return
            if isinstance(self._pool, InProcess) and self._needs_ray(instance, batch.cells[0]):
                self._start_ray(instance, batch)
            self._pool.submit(instance, batch, self._memo(batch))

    def _memo(self, batch: Batch) -> Memo:
        return self._memos.get(f"{batch.instance} {batch.cells[0].setting.params.text}", dict)

    def _needs_ray(self, instance: Instance, cell: Cell) -> bool:
        if self._workers is not None or self._address is not None:
            return self._workers != 0
        pace = _BEST_CASE_PACE / instance.lanes
        if self._seconds_measured > _TELLING_SECONDS or cell.setting.duration:
            pace = self._batcher.pace(instance, cell) or pace
        is_long = self.progress.moves_left * pace > RAY_WORTH_SECONDS
        return runs_user_code(instance.problem, cell.setting) or is_long

    def _start_ray(self, instance: Instance, batch: Batch) -> None:
        warming = threading.Thread(target=self._warm_up, args=(instance, batch), daemon=True)
        self.progress.announce("Joining the cluster" if self._address else "Starting Ray")
        # In a notebook, importing Ray asks for widgets that nothing here uses.
        logging.getLogger("ray.widgets.util").setLevel(logging.WARNING)
        with warnings.catch_warnings(action="ignore"):
            from sweep.execution.ray_pool import ray_pool

        self._signals.check()
        if not runs_user_code(instance.problem, batch.cells[0].setting) and self._address is None:
            warming.start()
        pool = ray_pool(self._workers, self._address, self.progress.warn)
        self._pool = self.cleanup.enter_context(pool)
        if warming.ident is not None:
            warming.join()
        self._signals.check()
        self._announce_workers()

    def _announce_workers(self) -> None:
        workers = self._pool.workers
        if workers != self._announced and not isinstance(self._pool, InProcess):
            self._announced = workers
            waiting = "" if workers else "; waiting for a node to join"
            self.progress.announce(
                f"Running on {workers} Ray worker{'s' * (workers != 1)}{waiting}"
            )

    def _warm_up(self, instance: Instance, batch: Batch) -> None:
        """Compile the kernel while Ray starts, so that the workers find it on disk."""
        cell = batch.cells[0]
        brief = cell.setting.parse({"steps": 1, "t0": 1, "t_final": 1, "move": cell.setting.move})
        trial = batch._replace(cells=[Cell(cell.instance, brief, range(instance.lanes))])
        with suppress(Exception):
            run_batch(instance.working_problem(), trial, {})

    def _receive(self, timeout: float, on_rows: Callable[[pa.Table], None] | None) -> None:
        outcomes = self._unbuilt + self._pool.collect(0 if self._unbuilt else timeout)
        self._unbuilt = []
        tables = [self._take(batch, outcome) for batch, outcome in outcomes]
        for table in tables:
            if table is not None and on_rows is not None:
                on_rows(table)

    def _take(self, batch: Batch, outcome: Done | Lost) -> pa.Table | None:
        instance = self.instances[batch.instance]
        if isinstance(outcome, Lost):
            if batch.size > 1 or batch.losses < _LOSSES_ALLOWED:
                self._batcher.retry(batch)
                self._unassigned += batch.size
                return None
            outcome = _failure(instance, batch, "crashed", shareable(outcome.reason, batch.folder))

        self._batcher.put_back(outcome.unfinished)
        self._unassigned += batch.size - len(outcome.runs)
        memo = self._memo(batch)
        if len(memo) < _KEPT_FINDINGS:
            memo |= outcome.findings
        succeeded = 0
        for key, restarts, is_ok in stretches(outcome.runs):
            self._breaker.record(key, len(restarts), is_ok)
            succeeded += len(restarts) * is_ok
        if succeeded:
            self._seconds_measured += outcome.seconds
            self._batcher.observe(batch, len(outcome.runs), outcome.seconds)
        tables = {k: v for k, v in outcome._asdict().items() if isinstance(v, pa.Table)}
        if self._is_restoring:
            self.store.restore(tables, outcome.best)
        else:
            self.store.add(tables, outcome.best)
            self.store.status.done += succeeded
            self.store.status.failed += len(outcome.runs) - succeeded
        for notice in outcome.notices:
            self.progress.warn(f"{instance.name}: {notice}")
        _, moves = self.measure(split(batch.cells, len(outcome.runs))[0])
        self.progress.advance(outcome.runs, moves, len(outcome.runs) - succeeded, outcome.best)
        return outcome.runs


def _failure(instance: Instance, batch: Batch, status: str, reason: str) -> Done:
    rows = failed_rows(instance.problem, batch.cells, batch.seed, status, reason)
    return Done(rows, TRACES.empty_table(), None, [], {}, [], 0.0)


def check_workers(workers: int | None, address: str | None = None, is_plan: bool = False) -> None:
    """A plan may be for any number of workers, on machines that are not named yet."""
    if workers is None:
        return
    most = MAX_WORKERS if address or is_plan else max(64, 4 * usable_cpus())
    if not isinstance(workers, int) or not 0 <= workers <= most:
        raise InputError(
            f"workers is {workers!r}, but it must be a whole number from 0 to {most:,}"
        )
    if workers == 0 and address is not None:
        raise InputError("0 workers means this process alone, so it cannot go with an address")


@contextmanager
def open_session(
    spec: Spec,
    instances: Sequence[Instance],
    out: str | os.PathLike[str],
    workers: int | None = None,
    address: str | None = None,
    progress: bool = True,
    tuning: dict[str, Any] | None = None,
    on_saved: Callable[[], None] | None = None,
    examples: Iterable[Pair] = (),
) -> Iterator[Session]:
    """Open `out` for writing. Ray starts with the first batch that needs it.

    `on_saved` is called when a block that ended well has been saved, before Ray is shut down.
    The user's functions in `examples` are tried out before anything is written.
    """
    check_workers(workers, address)
    with interrupts() as signals, signals.held(), ExitStack() as last:
        with ExitStack() as stack:
            with signals.allowed():
                with spinner(progress, "Compiling and checking"):
                    notices = preflight(instances, examples, isolated=workers != 0)
                    notices += hash_seed_notices(instances) if workers == 0 else []
                folder = Folder(out)
                store = stack.enter_context(open_store(folder, spec, instances, tuning))
            signals.on_signal = folder.lose_patience
            display = stack.enter_context(show_progress(progress))
            session = Session(spec, instances, store, display, signals, workers, address)
            last.enter_context(session.cleanup)
            with signals.allowed():
                for notice in notices:
                    display.warn(notice)
                session.restore()
                yield session
        if on_saved is not None:
            with signals.allowed():
                on_saved()
