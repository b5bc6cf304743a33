"""Packs a stream of cells into batches of a second or two."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from sweep.execution.batch import lanes_for, runs_user_code
from sweep.execution.work import Batch, Cell, split
from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec

BATCH_SECONDS = 1.5
_SHORTEST_SECONDS, LONGEST_SECONDS = 0.05, 15.0
# On a large cluster batches grow, so that no more than this many reach the driver in a second.
_BATCHES_PER_SECOND = 200
_MOST_RESTARTS, _MOST_CELLS = 25_000, 512
# Starting a restart and making its row costs about this many moves, plus some per variable.
_OVERHEAD_MOVES = 50


def effort(instance: Instance, cell: Cell) -> int:
    """The work of one restart, in moves."""
    return cell.setting.steps_on(instance.problem) + _OVERHEAD_MOVES + 2 * instance.problem.size


def batch_seconds(workers: int) -> float:
    return min(max(BATCH_SECONDS, workers / _BATCHES_PER_SECOND), LONGEST_SECONDS)


def _sort(cell: Cell) -> tuple[object, ...]:
    """A batch has one problem and one solver."""
    return cell.instance, cell.setting.params, cell.setting.solver.kind


class Batcher:
    """Sizes batches from the speed that earlier ones showed."""

    def __init__(self, instances: dict[str, Instance], spec: Spec) -> None:
        self._instances = instances
        self._blank = Batch("", [], spec.seed, 0.0, 0, spec.solutions == "all", str(spec.folder))
        self._source: Iterator[Cell | None] = iter(())
        self._returned: deque[Cell] = deque()
        self._retries: deque[Batch] = deque()
        # Seconds per move, by instance and solver, and by class.
        self._pace: dict[object, float] = {}
        self.is_exhausted = True
        self.seconds = BATCH_SECONDS

    def feed(self, cells: Iterable[Cell | None]) -> None:
        """A None among the cells means that the next depends on results still to come."""
        self._source, self.is_exhausted = iter(cells), False

    @property
    def is_empty(self) -> bool:
        return self.is_exhausted and not self._returned and not self._retries

    def put_back(self, cells: list[Cell]) -> None:
        self._returned.extendleft(reversed(cells))

    def retry(self, batch: Batch) -> None:
        """Run a lost batch again, in halves if it has several restarts."""
        if batch.size == 1:
            self._retries.append(batch._replace(losses=batch.losses + 1))
        else:
            halves = split(batch.cells, batch.size // 2)
            self._retries.extend(batch._replace(cells=cells) for cells in halves)

    def observe(self, batch: Batch, finished: int, seconds: float) -> None:
        instance = self._instances[batch.instance]
        cells, setting = split(batch.cells, finished)[0], batch.cells[0].setting
        if setting.duration:
            return
        pace = seconds / sum(effort(instance, cell) * len(cell.restarts) for cell in cells)
        key = (instance.name, setting.solver.kind)
        self._pace[key] = (pace + self._pace.get(key, pace)) / 2
        if not runs_user_code(instance.problem, setting):
            self._pace[type(instance.problem)] = pace

    def pace(self, instance: Instance, cell: Cell) -> float | None:
        setting = cell.setting
        if setting.duration:
            return setting.duration / effort(instance, cell)
        of_class = None if setting.is_foreign else self._pace.get(type(instance.problem))
        return self._pace.get((instance.name, setting.solver.kind), of_class)

    def next_batch(self, share: float, is_wanted: Callable[[Cell], bool]) -> Batch | None:
        """`share` is the most restarts that one batch should take of those that are left."""
        if self._retries:
            return self._retries.popleft()
        cells: list[Cell] = []
        size, seconds = 0, 0.0
        while len(cells) < _MOST_CELLS and (cell := self._next_cell()) is not None:
            if not is_wanted(cell):
                continue
            instance = self._instances[cell.instance]
            if cells and _sort(cell) != _sort(cells[0]):
                self.put_back([cell])
                break
            lanes = lanes_for(cell.setting, instance.lanes)
            pace = self.pace(instance, cell)
            each = max((pace or 0) * effort(instance, cell), 1e-9)
            room = 0.0  # until the speed is known, a batch is as small as can be
            if pace is not None:
                fair = max(share - size, (_SHORTEST_SECONDS - seconds) / each)
                room = min((self.seconds - seconds) / each, fair, _MOST_RESTARTS - size)
            full_size = -(-max(1, size + max(0, int(room))) // lanes) * lanes
            taken, rest = split([cell], full_size - size)
            cells += taken
            if rest:
                self.put_back(rest)
                break
            size += len(cell.restarts)
            seconds += each * len(cell.restarts)
        if not cells:
            return None
        return self._blank._replace(
            instance=cells[0].instance, cells=cells, seconds=2 * self.seconds
        )

    def _next_cell(self) -> Cell | None:
        if self._returned:
            return self._returned.popleft()
        try:
            return next(self._source)
        except StopIteration:
            self.is_exhausted = True
            return None
