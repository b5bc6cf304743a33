"""What the scheduler needs from a set of workers, and the set that is just this process."""

from typing import Protocol

from solvers.problems.base import Problem
from solvers.temperatures.pilot import Memo
from sweep.execution.batch import run_batch
from sweep.execution.recent import Recent
from sweep.execution.signals import Interrupts
from sweep.execution.work import Batch, Done, Lost
from sweep.experiment.instances import Instance

#: A pool keeps so many problems ready, or fewer large ones, besides those that are running.
KEPT_PROBLEMS, _KEPT_BYTES = 64, 32 * 2**20


def weight(instance: Instance) -> float:
    """How many of the `KEPT_PROBLEMS` it counts as."""
    return max(1, KEPT_PROBLEMS * instance.shelved.size / _KEPT_BYTES) if instance.shelved else 1


class Pool(Protocol):
    @property
    def workers(self) -> int:
        """How many batches run at once."""

    @property
    def room(self) -> int:
        """How many more batches may be submitted now."""

    @property
    def in_flight(self) -> int: ...

    def submit(self, instance: Instance, batch: Batch, memo: Memo) -> None: ...

    def collect(self, timeout: float) -> list[tuple[Batch, Done | Lost]]:
        """The batches that have ended, after waiting up to `timeout` for the first."""


class InProcess:
    workers = 1

    def __init__(self, signals: Interrupts) -> None:
        self._signals = signals
        self._problems = Recent[Problem](KEPT_PROBLEMS)
        self._waiting: list[tuple[Instance, Batch, Memo]] = []

    @property
    def in_flight(self) -> int:
        return len(self._waiting)

    @property
    def room(self) -> int:
        return 1 - self.in_flight

    def submit(self, instance: Instance, batch: Batch, memo: Memo) -> None:
        self._waiting.append((instance, batch, memo))

    def collect(self, timeout: float) -> list[tuple[Batch, Done | Lost]]:
        if not self._waiting or not timeout:
            return []
        instance, batch, memo = self._waiting.pop()
        with self._signals.allowed():
            problem = self._problems.get(instance.key, instance.working_problem, weight(instance))
            done = run_batch(problem, batch, memo)
        return [(batch, done)]
