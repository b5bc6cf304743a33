"""What goes into the loop and what comes out. All costs here are minimised."""

import math
from typing import NamedTuple

import numpy as np

from solvers.engine.rule import Rule

STOP_REASONS = (None, "steps", "target", "bound", "patience", "max_seconds")
RUNNING, OUT_OF_STEPS, AT_TARGET, AT_BOUND, OUT_OF_PATIENCE, OUT_OF_TIME = range(6)


class Budget(NamedTuple):
    """What the restarts of one call share."""

    steps: int = 0
    cool_every: int = 1
    cycle_steps: int = 1
    acceptance: Rule = Rule()
    hit_cost: float = -math.inf  # a cost at or below this hits the target
    stop_cost: float = -math.inf  # a cost at or below this ends the restart
    bound: float = -math.inf  # no cost is lower
    patience: int = 1 << 61
    max_seconds: float = math.inf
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
        ("trace_length", "i8"),
        ("stop", "i8"),
        ("seconds", "f8"),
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
