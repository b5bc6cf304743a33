"""What goes into the loop and what comes out. All costs here are minimised."""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.rule import Rule

STOP_REASONS = (
    *(None, "steps", "target", "bound", "patience"),
    *("max_seconds", "duration", "callback", "interrupt"),
)
RUNNING, OUT_OF_STEPS, AT_TARGET, AT_BOUND, OUT_OF_PATIENCE = range(5)
OUT_OF_TIME, OUT_OF_DURATION, CALLED_OFF, INTERRUPTED = range(5, 9)
NEVER = 1 << 61


class Budget(NamedTuple):
    """What the restarts of one call share."""

    steps: int = 0
    cool_every: int = 1
    cycle_steps: int = 1
    acceptance: Rule = Rule()
    hit_cost: float = -math.inf  # a cost at or below this hits the target
    stop_cost: float = -math.inf  # a cost at or below this ends the restart
    bound: float = -math.inf  # no cost is lower
    patience: int = NEVER
    #: A walk is frozen if it climbs no more than `frozen_climbs` times in `frozen_moves`.
    frozen_moves: int = NEVER
    frozen_climbs: int = 0
    max_seconds: float = math.inf  # on the wall clock, for a group
    duration: float = math.inf  # CPU seconds for each restart; the schedule then ignores the moves
    trace_points: int = 1


class Stretch(NamedTuple):
    """Moves `first` + 1 to `last`, which an engine makes without a break.

    Move `first` + 1 + i runs at `temperatures[(offset + i) // cool_every, lane]`.
    """

    first: int
    last: int
    offset: int


RESTART = np.dtype(
    [
        # Set by the caller.
        ("seed", "i8"),
        ("curve", "i8"),  # which of the launch's curves it cools along
        ("reaction", "i8"),  # unless 0, an adaptive schedule for `call_native`, which cools instead
        ("reaction_data", "i8"),
        ("t0", "f8"),
        ("t_final", "f8"),
        ("gain", "f8"),  # the acceptance test runs at gain times the schedule's temperature
        ("fixed_size", "f8"),  # a move's size is fixed_size + size_per_degree * temperature
        ("size_per_degree", "f8"),
        ("settled", "f8"),  # at this temperature or below, cooling has no more to give
        ("trace_slot", "i8"),  # -1 for no trace
        # Kept up to date by the engine.
        ("cost", "f8"),  # inf where the state has no finite cost
        ("best", "f8"),
        ("best_step", "i8"),
        ("hit_step", "i8"),  # -1 until the target is hit
        ("steps_done", "i8"),
        ("accepted", "i8"),
        ("climbs", "i8"),  # accepted uphill moves
        ("blocked", "i8"),  # moves whose cost change was not finite
        ("drift", "f8"),  # tracked minus re-evaluated cost, the worse of best and final
        # Kept up to date by the loop.
        ("start_cost", "f8"),
        ("temperature", "f8"),
        ("accepted_before_block", "i8"),
        ("climbs_before", "i8"),  # at the latest multiple of `frozen_moves`
        ("waits_from", "i8"),  # the step since which patience counts
        ("trace_length", "i8"),
        ("stop", "i8"),
        ("seconds", "f8"),  # of CPU time
    ],
    align=True,
)

#: Where the group under way stands. The loop and its overseer share one.
COURSE = np.dtype(
    [
        # Set by the overseer.
        ("overseer", "i8"),  # its address
        ("interval", "f8"),  # the seconds between its looks
        ("skipped", "i8"),  # the position less the step
        ("reason", "i8"),  # for stopping at the last position
        ("is_timed", "?"),
        ("is_last", "?"),  # no other group is to begin
        ("is_halted", "?"),  # the results are not wanted
        # Kept up to date by the loop.
        ("first_restart", "i8"),
        ("started", "f8"),
        ("cpu_started", "f8"),
        ("looked", "f8"),  # when the overseer last did
        ("stride", "i8"),  # the most moves in a stretch, which keeps it well within the interval
        ("step", "i8"),  # after the latest stretch
        ("stretch_first", "i8"),
        ("stretch_offset", "i8"),
        ("stretch_started", "f8"),
        ("block_position", "i8"),  # where the table of temperatures begins
        ("block_step", "i8"),  # when it was filled
    ],
    align=True,
)

TRACE_POINT = np.dtype(
    [
        ("step", "i8"),
        ("temperature", "f8"),
        ("cost", "f8"),
        ("best", "f8"),
        ("accepted", "i8"),
        ("climbs", "i8"),
    ],
    align=True,
)
