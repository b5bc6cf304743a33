"""Gives up early on a setting, or a whole instance, where nothing but failures come back."""

from collections import Counter, defaultdict

from sweep.store.restart_set import CellKey

_FAILURES, _SETTINGS = 16, 4


class Breaker:
    def __init__(self, successes: set[CellKey]) -> None:
        self._good_cells = successes
        self._good_instances = {instance for instance, _ in successes}
        self._failures: dict[str, Counter[str]] = defaultdict(Counter)

    def record(self, key: CellKey, count: int, is_ok: bool) -> None:
        if is_ok:
            self._good_cells.add(key)
            self._good_instances.add(key[0])
        else:
            self._failures[key[0]][key[1]] += count

    def has_given_up(self, key: CellKey) -> bool:
        failures = self._failures.get(key[0])
        if failures is None or key in self._good_cells:
            return False
        if key[0] not in self._good_instances and len(failures) >= _SETTINGS:
            return failures.total() >= _FAILURES
        return failures[key[1]] >= _FAILURES
