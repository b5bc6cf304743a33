"""Runs batches as Ray tasks."""

import logging
import pickle
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import ray

from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.temperatures.pilot import Memo
from sweep.execution.batch import run_batch
from sweep.execution.embedded import embedded_ray
from sweep.execution.pool import usable_cpus
from sweep.execution.work import Batch, Done, Lost
from sweep.instances import Instance

_RECOUNT_SECONDS = 2.0
_KEPT_PROBLEMS = 16
_problems: dict[str, Problem] = {}  # in a worker: the latest that it has unpickled


def run_task(key: str, pickled: list[Any], batch: Batch, memo: Memo) -> Done:
    """`pickled` holds a reference, which is fetched only if this worker lacks the problem."""
    _problems[key] = _problems.pop(key, None) or pickle.loads(ray.get(pickled[0]))
    if len(_problems) > _KEPT_PROBLEMS:
        del _problems[next(iter(_problems))]
    return run_batch(_problems[key], batch, memo)


class RayPool:
    def __init__(self, limit: int | None) -> None:
        # The scheduler retries by itself, in halves, to find a restart that kills its worker.
        self._task = ray.remote(max_retries=0)(run_task)
        self._limit = limit
        self._problems: dict[str, Any] = {}
        self._running: dict[Any, Batch] = {}
        self._cpus, self._counted = 1, -_RECOUNT_SECONDS

    def _cluster_cpus(self) -> int:
        if time.monotonic() - self._counted >= _RECOUNT_SECONDS:
            self._cpus = max(1, int(ray.cluster_resources().get("CPU", 0)))
            self._counted = time.monotonic()
        return self._cpus

    @property
    def workers(self) -> int:
        return min(self._cluster_cpus(), self._limit or self._cpus)

    @property
    def in_flight(self) -> int:
        return len(self._running)

    @property
    def room(self) -> int:
        # A second batch waits behind each running one, unless that would take spare CPUs.
        is_limited = self.workers < self._cpus
        return self.workers * (1 if is_limited else 2) - self.in_flight

    def submit(self, instance: Instance, batch: Batch, memo: Memo) -> None:
        if instance.name not in self._problems:
            self._problems[instance.name] = ray.put(instance.pickled())
        pickled = self._problems[instance.name]
        self._running[self._task.remote(pickled.hex(), [pickled], batch, memo)] = batch

    def collect(self, timeout: float) -> list[tuple[Batch, Done | Lost]]:
        tasks = list(self._running)
        if not tasks or not ray.wait(tasks, timeout=timeout)[0]:
            return []
        ended = ray.wait(tasks, num_returns=len(tasks), timeout=0)[0]
        return [(self._running.pop(task), _outcome(task)) for task in ended]

    def cancel(self) -> None:
        for task in self._running:
            ray.cancel(task, force=True)


def _outcome(task: Any) -> Done | Lost:
    try:
        return ray.get(task)
    except ray.exceptions.RayError as error:
        return Lost(str(error))


@contextmanager
def ray_pool(workers: int | None, address: str | None) -> Iterator[RayPool]:
    """Use the Ray that this process has joined, or the one at `address`, or a private one."""
    with ExitStack() as stack:
        is_private = not ray.is_initialized() and address is None
        if is_private:
            stack.enter_context(embedded_ray(workers or usable_cpus()))
        elif not ray.is_initialized():
            stack.callback(ray.shutdown)
            _join(str(address))
        pool = RayPool(workers)
        if not is_private:
            stack.callback(pool.cancel)
        yield pool


def _join(address: str) -> None:
    try:
        ray.init(address=address, logging_level=logging.ERROR)
    except Exception as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None
