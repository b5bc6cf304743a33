"""What the loop calls every few milliseconds: it lets signals in and keeps the cooling on time.

A restart's *position* is how far along its planned steps the schedule stands. It equals the moves
made, unless a clock is further along. So a run that is short of time leaves out moves at every
temperature, and not the cold end.
"""

import math
import time
from collections.abc import Callable

import numpy as np

from solvers.engine import records
from solvers.engine.interrupts import deliver_signals
from solvers.engine.records import COURSE, Budget
from solvers.engine.stopwatch import Times, compiling, times

#: Gets the launch's restarts, and the share of its work that is done. It returns `RUNNING`, or a
#: reason to stop: the restarts under way then cool at once, and no others begin.
Watch = Callable[[np.ndarray, float], int]

_LOOKS_PER_CYCLE = 300
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 5e-5, 0.02
# Of a time limit. The last stretch may run over, and so may one without a limit lag behind.
_MARGIN = 0.01
# A user's code that mostly waits would hardly ever use up its CPU time.
_MOST_WALL_PER_CPU = 20.0
_SHORTEST_QUENCH, _LONGEST_QUENCH, _QUENCH_SHARE = 0.03, 0.3, 0.1


class Overseer:
    """It must outlive the compiled code that calls it.

    Time since `origin`, such as a pilot's, is taken out of the restarts' limits.
    """

    def __init__(
        self,
        budget: Budget,
        restarts: np.ndarray,
        lanes: int,
        first_stride: int,
        watch: Watch | None = None,
        origin: Times | None = None,
    ) -> None:
        self._budget, self._restarts, self._lanes = budget, restarts, lanes
        self._watch, self._origin = watch, origin
        self.course = np.zeros(1, COURSE)
        #: What a handler or `watch` raised. Passing it through compiled code would leak memory.
        self.error: BaseException | None = None
        limit = min(budget.max_seconds, budget.duration)
        interval = limit * budget.cycle_steps / (_LOOKS_PER_CYCLE * max(1, budget.steps))
        course = self._course = self.course[0]
        course["overseer"], course["is_timed"] = id(self), limit < math.inf
        course["stride"] = 1 if limit < math.inf else first_stride
        course["interval"] = min(max(interval, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
        self._compiled = compiling.wall, compiling.cpu
        self._setup: tuple[float, float] | None = None
        self._quench: tuple[float, float, int] | None = None  # its start, seconds and position

    def __call__(self) -> float:
        try:
            deliver_signals()
            self._look()
        except BaseException as error:
            self.error, self._course["is_halted"] = error, True
        return 0.0

    def _look(self) -> None:
        course, steps, moment = self._course, self._budget.steps, times()
        step, skipped = int(course["step"]), int(course["skipped"])
        position = step + skipped
        if course["is_timed"] and step == 0:
            self._set_limits(moment)
        elif course["is_timed"]:
            position = self._by_the_clock(moment.since(self._begun), step)
        self._compiled = compiling.wall, compiling.cpu
        if self._watch is not None and self._quench is None:
            first, count = int(course["first_restart"]), len(self._restarts)
            done = first + min(self._lanes, count - first) * min(1.0, position / max(1, steps))
            if reason := self._watch(self._restarts, done / count):
                course["reason"], course["is_last"] = reason, True
                self._begin_quench(position)
        if self._quench is not None:
            began, seconds, start = self._quench
            position = max(position, start + int((steps - start) * (moment.wall - began) / seconds))
        # However late it has become, the last moves are made at the last temperature.
        last_level = steps - max(1, min(self._budget.cool_every, self._budget.cycle_steps // 50))
        if position >= steps and step + skipped < last_level:
            position = last_level
        course["skipped"] = min(position, steps) - step

    def _set_limits(self, moment: Times) -> None:
        """The starts are drawn. Evaluating the results will take about as long as that did."""
        budget, course, count = self._budget, self._course, len(self._restarts)
        wall = time.monotonic() - course["started"] - (compiling.wall - self._compiled[0])
        cpu = time.thread_time() - course["cpu_started"] - (compiling.cpu - self._compiled[1])
        wall, cpu = max(wall, 0.0), max(cpu, 0.0)
        if self._setup is None:
            spent = moment.since(self._origin) if self._origin else Times(wall, cpu, 0.0)
            self._setup = spent.wall - wall, spent.cpu + spent.commands - cpu
        lanes = min(self._lanes, count - int(course["first_restart"]))
        wall = 2 * wall + self._setup[0] * lanes / count
        cpu = 2 * cpu + self._setup[1] * lanes / count
        self._begun = moment
        self._wall_limit = _left_of(budget.max_seconds, wall)
        self._cpu_limit = _left_of(budget.duration * lanes, cpu)

    def _by_the_clock(self, spent: Times, step: int) -> int:
        steps = self._budget.steps
        by_wall = spent.wall / self._wall_limit
        by_cpu = max(spent.cpu + spent.commands, spent.wall / _MOST_WALL_PER_CPU) / self._cpu_limit
        position = int(steps * min(1.0, max(by_wall, by_cpu)))
        if self._cpu_limit == math.inf and by_wall < 1 and position - step < _MARGIN * steps:
            return step
        if self._quench is None and step < steps:
            reason = records.OUT_OF_TIME if by_wall > by_cpu else records.OUT_OF_DURATION
            self._course["reason"] = reason
        return position

    def _begin_quench(self, position: int) -> None:
        budget, course = self._budget, self._course
        seconds = _QUENCH_SHARE * (time.monotonic() - course["started"])
        seconds = min(max(seconds, _SHORTEST_QUENCH), _LONGEST_QUENCH)
        left = budget.steps - position
        if left > 0:  # to the end of this cycle
            position = budget.steps - 1 - (left - 1) % budget.cycle_steps
        self._quench = times().wall, seconds, position
        course["interval"] = min(course["interval"], seconds / 100)
        course["stride"] = 1


def _left_of(limit: float, spent: float) -> float:
    return max((1 - _MARGIN) * limit - spent, 0.1 * limit)
