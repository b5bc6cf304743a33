"""Measures the time that budgets count, which leaves out compiling."""

import resource
import threading
import time
from typing import NamedTuple

from numba.core import event


class Times(NamedTuple):
    wall: float
    cpu: float  # of this thread
    commands: float  # the CPU time of child processes that have ended

    def since(self, earlier: "Times") -> "Times":
        return Times(self[0] - earlier[0], self[1] - earlier[1], self[2] - earlier[2])


def times() -> Times:
    """Clocks that stand still while this thread compiles, or loads a kernel."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Times(
        time.monotonic() - compiling.wall,
        time.thread_time() - compiling.cpu,
        children.ru_utime + children.ru_stime,
    )


class _Compiling(threading.local):
    """How long this thread has spent in numba's compiler, for users' functions too."""

    wall = cpu = 0.0
    depth = 0
    began = (0.0, 0.0)


class _Timer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        if not compiling.depth:
            compiling.began = time.monotonic(), time.thread_time()
        compiling.depth += 1

    def on_end(self, _: event.Event) -> None:
        if compiling.depth == 1:
            compiling.wall += time.monotonic() - compiling.began[0]
            compiling.cpu += time.thread_time() - compiling.began[1]
        compiling.depth = max(0, compiling.depth - 1)


compiling = _Compiling()
event.register("numba:compiler_lock", _Timer())
