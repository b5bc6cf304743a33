"""Runs batches as Ray tasks."""

import io
import pickle
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import cloudpickle
import pyarrow as pa
import ray

from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.temperatures.pilot import Memo
from sweep.execution.batch import run_batch
from sweep.execution.embedded import embedded_ray
from sweep.execution.membership import Census, join
from sweep.execution.pool import usable_cpus
from sweep.execution.release import release
from sweep.execution.work import Batch, Done, Lost
from sweep.experiment.instances import Instance

#: At least this many batches wait on a cluster. Waiting tasks are what an autoscaler answers.
_CLUSTER_BACKLOG = 64
#: A batch that has lost its node more often than this may be what kills nodes.
_NODE_LOSSES_ALLOWED = 5
_PAUSE_PER_TASK = 25e-6
_KEPT_PROBLEMS = 16
_problems: dict[str, Problem] = {}  # in a worker: the latest that it has unpickled


def run_task(driver_release: str, key: str, pickled: list[Any], work: bytes) -> bytes:
    """`pickled` holds a reference, which is fetched only if this worker lacks the problem."""
    if driver_release != release():
        raise InputError(f"it has anneal-sweep {release()}, and the driver has {driver_release}")
    _problems[key] = _problems.pop(key) if key in _problems else pickle.loads(ray.get(pickled[0]))
    if len(_problems) > _KEPT_PROBLEMS:
        del _problems[next(iter(_problems))]
    try:
        batch, memo = pickle.loads(work)
        return _packed(run_batch(_problems[key], batch, memo, isolated=True))
    except BaseException:
        return _packed(Lost(traceback.format_exc()))


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Ray and pickle take a table apart column by column, which would double the driver's work.
        if not isinstance(value, pa.Table):
            return super().reducer_override(value)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema) as stream:
            stream.write_table(value.unify_dictionaries().combine_chunks())
        return _read_table, (sink.getvalue().to_pybytes(),)


def _read_table(stream: bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def _packed(outcome: Done | Lost) -> bytes:
    content = io.BytesIO()
    _Pickler(content).dump(outcome)
    return content.getvalue()


class _Task(NamedTuple):
    batch: Batch
    arguments: tuple[Any, ...]
    node_losses: int = 0


class RayPool:
    def __init__(self, limit: int | None, is_cluster: bool) -> None:
        # The scheduler retries by itself, in halves, to find a restart that kills its worker.
        self._function = ray.remote(max_retries=0, enable_task_events=False)(run_task)
        self._limit, self._is_cluster = limit, is_cluster
        self._census = Census()
        self._problems: dict[str, Any] = {}
        self._running: dict[Any, _Task] = {}

    @property
    def workers(self) -> int:
        cpus = self._census.cpus()
        return min(cpus, self._limit or cpus)

    @property
    def in_flight(self) -> int:
        return len(self._running)

    @property
    def room(self) -> int:
        # A second batch waits behind each running one, unless that could take spare CPUs.
        cpus = self._census.cpus()
        wanted = cpus + max(cpus, _CLUSTER_BACKLOG if self._is_cluster else 1)
        if self._limit is not None and (self._is_cluster or self._limit < cpus):
            wanted = min(wanted, self._limit)
        return wanted - self.in_flight

    def submit(self, instance: Instance, batch: Batch, memo: Memo) -> None:
        if instance.name not in self._problems:
            self._problems[instance.name] = ray.put(instance.pickled())
        pickled = self._problems[instance.name]
        work = cloudpickle.dumps((batch, memo))
        self._start(_Task(batch, (release(), pickled.hex(), [pickled], work)))

    def _start(self, task: _Task) -> None:
        self._running[self._function.remote(*task.arguments)] = task

    def collect(self, timeout: float) -> list[tuple[Batch, Done | Lost]]:
        waiting = list(self._running)
        if not waiting or not ray.wait(waiting, timeout=timeout)[0]:
            return []
        # Each look costs as much as there are tasks, so on a large cluster let more end first.
        time.sleep(min(timeout, len(waiting) * _PAUSE_PER_TASK))
        outcomes = []
        for reference in ray.wait(waiting, num_returns=len(waiting), timeout=0)[0]:
            task = self._running.pop(reference)
            try:
                outcomes.append((task.batch, pickle.loads(ray.get(reference))))
            except ray.exceptions.RayError as error:
                if _is_unfit(error):
                    raise InputError(_explain_unfit(task.batch, error)) from None
                if _blames_batch(error) or task.node_losses >= _NODE_LOSSES_ALLOWED:
                    outcomes.append((task.batch, Lost(str(error))))
                else:
                    self._start(task._replace(node_losses=task.node_losses + 1))
        return outcomes

    def cancel(self) -> None:
        if not self._census.is_head_lost:
            for reference in self._running:
                ray.cancel(reference, force=True)


def _blames_batch(error: Exception) -> bool:
    return isinstance(error, ray.exceptions.WorkerCrashedError | ray.exceptions.OutOfMemoryError)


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
def ray_pool(workers: int | None, address: str | None) -> Iterator[RayPool]:
    """Use the Ray that this process has joined, or the one at `address`, or a private one."""
    with ExitStack() as stack:
        is_private = not ray.is_initialized() and address is None
        if is_private:
            stack.enter_context(embedded_ray(workers or usable_cpus()))
        elif not ray.is_initialized():
            stack.callback(ray.shutdown)
            join(str(address))
        pool = RayPool(workers, is_cluster=address is not None)
        if not is_private:
            stack.callback(pool.cancel)
        yield pool
