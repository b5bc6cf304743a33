"""Runs batches as Ray tasks, and tells the faults of a batch from those of its node."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
import ray

from solvers.cpus import usable_cpus
from solvers.errors import InputError
from solvers.temperatures.pilot import Memo
from sweep.execution.embedded import embedded_ray, is_embedded, worker_environment
from sweep.execution.membership import Census, check_not_client, join
from sweep.execution.pool import KEPT_PROBLEMS, weight
from sweep.execution.ray_internals import memory_use
from sweep.execution.recent import Recent
from sweep.execution.release import release
from sweep.execution.task import Evicted, run_task
from sweep.execution.work import Batch, Done, Lost
from sweep.experiment.instances import Instance

#: At least this many batches wait on a cluster. Waiting tasks are what an autoscaler answers.
_CLUSTER_BACKLOG = 64
#: A batch that has lost its node more often than this may be what kills nodes.
_NODE_LOSSES_ALLOWED = 5
#: Time for a node that is going to be seen gone, and for memory to come free.
SETTLING_SECONDS = 3.0
#: The sweep stops when other programs have kept every batch from running for this long.
MEMORY_PATIENCE = 45.0
_PAUSE_PER_TASK = 25e-6
_LARGE_TASK_GB = 0.5
_DIED = "its worker died"


@dataclass
class _Task:
    batch: Batch
    arguments: tuple[Any, ...]
    departures: int = 0  # of the census, when it was started
    node_losses: int = 0
    is_starved: bool = False  # it was last killed for memory that others had taken
    has_crashed: bool = False
    due: float = 0.0


class RayPool:
    def __init__(self, limit: int | None, warn: Callable[[str], None]) -> None:
        self._limit, self._is_cluster, self._warn = limit, not is_embedded(), warn
        environment = {"env_vars": worker_environment()} if self._is_cluster else None
        # The scheduler retries by itself, in halves, to find a restart that kills its worker.
        options = {"max_retries": 0, "enable_task_events": False, "runtime_env": environment}
        self._function = ray.remote(**options)(run_task)
        self._census = Census()
        self._problems = Recent[Any](KEPT_PROBLEMS)
        self._id = secrets.token_hex(8)  # workers outlast a sweep, and keep problems by name
        self._running: dict[Any, _Task] = {}
        self._resting: list[_Task] = []
        self._starved_since: float | None = None

    @property
    def workers(self) -> int:
        cpus = self._census.cpus()
        return min(cpus, self._limit or cpus)

    @property
    def in_flight(self) -> int:
        return len(self._running) + len(self._resting)

    @property
    def room(self) -> int:
        # A second batch waits behind each running one, unless that could take spare CPUs.
        cpus = self._census.cpus()
        wanted = cpus + max(cpus, _CLUSTER_BACKLOG if self._is_cluster else 1)
        if self._limit is not None and (self._is_cluster or self._limit < cpus):
            wanted = min(wanted, self._limit)
        return wanted - self.in_flight

    def submit(self, instance: Instance, batch: Batch, memo: Memo) -> None:
        pickled = self._problems.get(
            instance.key, lambda: ray.put(instance.pickled()), weight(instance)
        )
        work = cloudpickle.dumps((batch, memo))
        self._start(_Task(batch, (release(), f"{self._id} {instance.key}", [pickled], work)))

    def _start(self, task: _Task) -> None:
        task.departures, task.has_crashed = self._census.departures, False
        self._running[self._function.remote(*task.arguments)] = task

    def collect(self, timeout: float) -> list[tuple[Batch, Done | Lost]]:
        # With no time to wait the sweep is ending, and only finished work matters.
        judged = self._wake() if timeout else []
        for reference in self._ended(timeout):
            task = self._running.pop(reference)
            judged.append((task, self._outcome(task, reference)))
        return [(task.batch, outcome) for task, outcome in judged if outcome is not None]

    def _ended(self, timeout: float) -> list[Any]:
        waiting = list(self._running)
        if not waiting and self._resting:
            rest = min(task.due for task in self._resting) - time.monotonic()
            time.sleep(max(0, min(timeout, rest)))
        if not waiting or not ray.wait(waiting, timeout=timeout)[0]:
            return []
        # Each look costs as much as there are tasks, so on a large cluster let more end first.
        time.sleep(min(timeout, len(waiting) * _PAUSE_PER_TASK))
        return list(ray.wait(waiting, num_returns=len(waiting), timeout=0)[0])

    def _outcome(self, task: _Task, reference: Any) -> Done | Lost | None:
        """None if the task is to run again. Ray's messages name hosts and others' processes."""
        task.is_starved, task.due = False, time.monotonic() + SETTLING_SECONDS
        try:
            outcome = pickle.loads(ray.get(reference))
        except ray.exceptions.OutOfMemoryError as error:
            if _has_taken_the_memory(error):
                return Lost("it ran out of memory")
            self._starve(task)
        except ray.exceptions.WorkerCrashedError:
            if not self._is_cluster:
                return Lost(_DIED)
            task.has_crashed = True
        except ray.exceptions.RayError as error:
            if _is_unfit(error):
                raise InputError(_explain_unfit(task.batch, error)) from None
            task.node_losses, task.due = task.node_losses + 1, 0.0
        else:
            if not isinstance(outcome, Evicted):
                self._starved_since = None
                return outcome
            task.node_losses += 1
        self._resting.append(task)
        return None

    def _starve(self, task: _Task) -> None:
        self._warn("other programs have taken a worker's memory; its batches wait for it")
        task.is_starved, self._starved_since = True, self._starved_since or time.monotonic()
        is_late = time.monotonic() - self._starved_since > MEMORY_PATIENCE
        if is_late and all(t.is_starved for t in (*self._resting, *self._running.values())):
            raise InputError(
                "other programs have taken the memory that the workers need. Finished work is "
                "saved; once there is room, the same command resumes"
            )

    def _wake(self) -> list[tuple[_Task, Done | Lost | None]]:
        """Start again the tasks that have rested, and return those that are to blame."""
        now = time.monotonic()
        due = [task for task in self._resting if task.due <= now]
        self._resting = [task for task in self._resting if task.due > now]
        blamed: list[tuple[_Task, Done | Lost | None]] = []
        for task in due:
            task.node_losses += task.has_crashed
            if task.has_crashed and task.departures == self._census.departures:
                blamed.append((task, Lost(_DIED)))
            elif task.node_losses > _NODE_LOSSES_ALLOWED:
                blamed.append((task, Lost("each node that ran it was lost")))
            else:
                self._start(task)
        return blamed

    def cancel(self) -> None:
        if not self._census.is_head_lost:
            for reference in self._running:
                ray.cancel(reference, force=True)


def _has_taken_the_memory(error: Exception) -> bool:
    use = memory_use(str(error), run_task.__name__)
    if use is None:
        return True
    return use.largest_task >= min(use.node / 4, max(use.largest_process, _LARGE_TASK_GB))


def _is_unfit(error: Any) -> bool:
    """Whether a worker could not even begin, and not for want of an answer from Ray."""
    is_raised = isinstance(error, ray.exceptions.RayTaskError)
    return is_raised and not isinstance(error.cause, ray.exceptions.RayError)


def _explain_unfit(batch: Batch, error: Any) -> str:
    reason = str(error.cause).strip().rpartition("\n")[2]
    return (
        f"a worker cannot run {batch.instance}: {reason}. Every node needs the "
        "same anneal-sweep, and the packages that the problem imports"
    )


@contextmanager
def ray_pool(
    workers: int | None, address: str | None, warn: Callable[[str], None]
) -> Iterator[RayPool]:
    """Use the Ray that this process has joined, or the one at `address`, or a private one."""
    check_not_client()
    with ExitStack() as stack:
        is_private = not ray.is_initialized() and address is None
        if is_private:
            stack.enter_context(embedded_ray(workers or usable_cpus()))
        elif not ray.is_initialized():
            stack.callback(ray.shutdown)
            join(str(address))
        pool = RayPool(workers, warn)
        if not is_private:
            stack.callback(pool.cancel)
        yield pool
