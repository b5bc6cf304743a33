"""What the scheduler needs from a set of workers, and the set that is just this process."""

import math
import os
from pathlib import Path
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


def usable_cpus(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs that affinity and cgroup quotas leave to this process."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [float(count or 1)]
    own = Path("/proc/self/cgroup")
    group = Path(own.read_text().rpartition("::")[2].strip().lstrip("/") if own.exists() else "")
    quotas = [[cgroups / level / "cpu.max"] for level in (group, *group.parents)]
    quotas.append([cgroups / "cpu/cpu.cfs_quota_us", cgroups / "cpu/cpu.cfs_period_us"])
    for files in quotas:
        try:
            quota, period = " ".join(file.read_text() for file in files).split()
        except OSError:
            continue
        if quota.isdecimal():
            limits.append(int(quota) / int(period))
    return max(1, math.floor(min(limits)))
