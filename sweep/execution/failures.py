"""Gives up early on a setting where nothing but failures come back."""

from collections import Counter, defaultdict

from sweep.execution.work import Cell
from sweep.experiment.plan import identify
from sweep.store.restart_set import CellKey

_FAILURES = 16
#: Once so many settings of an instance have failed and none has worked, the others get fewer tries.
_SETTINGS, _FEWER_FAILURES = 4, 2


class Breaker:
    def __init__(self, successes: set[CellKey]) -> None:
        self._good_cells = successes
        self._good_instances = {instance for instance, _ in successes}
        self._failures: dict[str, Counter[str]] = defaultdict(Counter)
        self._set_aside: list[Cell] = []

    def record(self, key: CellKey, count: int, is_ok: bool) -> None:
        if is_ok:
            self._good_cells.add(key)
            self._good_instances.add(key[0])
        else:
            self._failures[key[0]][key[1]] += count

    def admits(self, cell: Cell) -> bool:
        """Whether to run the cell now. One that is refused may come back from `second_chances`."""
        if self._is_promising(cell):
            return True
        self._set_aside.append(cell)
        return False

    def second_chances(self) -> list[Cell]:
        """The cells that were refused before a success that speaks for them came back."""
        cells, self._set_aside = self._set_aside, []
        return [cell for cell in cells if self.admits(cell)]

    def _is_promising(self, cell: Cell) -> bool:
        failures = self._failures.get(cell.instance)
        if failures is None:
            return True
        name = identify(cell.setting).id
        is_doubtful = cell.instance not in self._good_instances and len(failures) > _SETTINGS
        allowed = _FEWER_FAILURES if is_doubtful else _FAILURES
        return (cell.instance, name) in self._good_cells or failures[name] < allowed
