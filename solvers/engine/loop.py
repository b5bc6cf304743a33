"""The one annealing loop: levels, schedules, stops and traces, for every kind of problem.

An *engine* makes the moves, for `engine.lanes` restarts side by side:

- `begin(group)` draws the starts, sets each restart's `cost`, and returns its working data;
- `advance(work, budget, group, stretch, temperatures)` makes one stretch of moves, and may leave
  off early for a restart that has reached `budget.stop_cost`;
- `finish(work, group)` re-evaluates `cost` and `best` from the states and sets `drift`;
- `best_state(work, lane)` returns a restart's best state.

Where the loop cuts a run into stretches must make no difference to an engine's results.
"""

import math
from typing import Any

import numpy as np

from solvers.engine import records
from solvers.engine.compiler import inlined, uncounted
from solvers.engine.curves import Windows, window_on
from solvers.engine.intrinsics import call_native, call_python, cpu_now, keep, now
from solvers.engine.kernels import kernel
from solvers.engine.records import Budget, Stretch

# Temperatures are worked out for a block of whole levels of at least this many moves, which is
# also the shortest span over which an adaptive schedule measures the acceptance rate.
BLOCK_MOVES = 256
LONGEST_STRETCH = 1 << 16


def run_restarts(
    engine: Any,
    budget: Budget,
    restarts: np.ndarray,
    traces: np.ndarray,
    windows: Windows,
    temperatures: np.ndarray,
    keep_all: bool,
    courses: np.ndarray,
    states: Any,
) -> int:
    """Anneal every restart, and keep the best state of each under its index in `states`.

    Unless `keep_all`, only the best one's is kept, under -1, and its index is returned.
    """
    leader, leading = -1, math.inf
    course = courses[0]
    for first in range(0, len(restarts), engine.lanes):
        group = restarts[first : first + engine.lanes]
        course["first_restart"], course["step"] = first, 0
        course["started"], course["cpu_started"] = now(), cpu_now()
        work = engine.begin(group)
        while True:
            stretch = next_stretch(budget, group, courses, windows, temperatures, traces)
            if stretch.last == stretch.first:
                break
            engine.advance(work, budget, group, stretch, temperatures)
        if course["is_halted"]:
            break
        engine.finish(work, group)
        seconds = (cpu_now() - course["cpu_started"]) / len(group)
        for lane in range(len(group)):
            restart = group[lane]
            restart["seconds"] = seconds
            if keep_all or (restart["best"] < leading and is_sound(restart)):
                leader, leading = first + lane, restart["best"]
                keep(states, leader if keep_all else -1, engine.best_state(work, lane))
        if course["is_last"]:
            break
    return leader


@inlined
def is_sound(restart: Any) -> Any:
    """Whether the deltas added up to the true costs, rounding aside. Also takes whole arrays."""
    travelled = np.abs(restart["start_cost"] - restart["best"])
    # A walk that starts and ends at a cost of 0 has still rounded costs of the order of T0.
    magnitude = np.abs(restart["best"]) + np.abs(restart["cost"]) + restart["t0"] * restart["gain"]
    allowed = 1e-6 * travelled + 1e-9 * magnitude
    return np.isfinite(restart["best"]) & (np.abs(restart["drift"]) <= allowed)


@inlined
def levels_per_block(cool_every: int) -> int:
    return -(-BLOCK_MOVES // cool_every)


@inlined
def _open(budget: Budget, restart: Any) -> None:
    restart["start_cost"] = restart["best"] = restart["cost"]
    restart["hit_step"] = 0 if restart["cost"] <= budget.hit_cost else -1
    restart["temperature"] = restart["t0"] * restart["gain"]


@inlined
def _keep_time(course: Any) -> None:
    """Fit the stride to the speed of the moves, and let the overseer look when it is due."""
    moment, interval, made = now(), course["interval"], course["step"] - course["stretch_first"]
    if course["step"] == 0:
        course["skipped"], course["reason"] = 0, records.OUT_OF_STEPS
        if course["first_restart"] == 0:
            course["looked"] = moment
    elif moment - course["stretch_started"] > interval / 2:
        course["stride"] = 1 + int(made * interval / (4 * (moment - course["stretch_started"])))
    elif made == course["stride"] and made < LONGEST_STRETCH:
        course["stride"] = 2 * made
    if moment - course["looked"] >= interval or (course["is_timed"] and course["step"] == 0):
        call_python(course["overseer"])
        course["looked"] = moment = now()
    course["stretch_started"] = moment


@inlined
def _patience_end(budget: Budget, restart: Any, step: int) -> int:
    """The step at which patience runs out. It does not count while cooling has more to give."""
    if step % budget.frozen_moves == 0:
        is_frozen = (
            step > 0 and restart["climbs"] - restart["climbs_before"] <= budget.frozen_climbs
        )
        restart["climbs_before"] = restart["climbs"]
        if not is_frozen and restart["temperature"] > restart["settled"]:
            restart["waits_from"] = records.NEVER
        elif restart["waits_from"] > step:
            restart["waits_from"] = step
    return max(restart["waits_from"], restart["best_step"]) + budget.patience


@inlined
def _checkpoint(budget: Budget, number: int) -> int:
    whole, rest = divmod(budget.steps, budget.trace_points)
    return number * whole + number * rest // budget.trace_points


@inlined
def _record(restart: Any, traces: np.ndarray) -> None:
    point = traces[restart["trace_slot"], restart["trace_length"]]
    point["step"] = restart["steps_done"]
    point["temperature"] = restart["temperature"]
    point["cost"] = restart["cost"]
    point["best"] = restart["best"]
    point["accepted"] = restart["accepted"]
    point["climbs"] = restart["climbs"]
    restart["trace_length"] += 1


@inlined
def _reacted(restart: Any, progress: float, window: float, moves: int) -> float:
    """An adaptive schedule's temperature for the next block. `moves` is 0 as a cycle begins."""
    accepted = restart["accepted"] - restart["accepted_before_block"]
    restart["accepted_before_block"] = restart["accepted"]
    if moves == 0:
        return restart["t0"]
    temperature = restart["temperature"] / restart["gain"]
    inputs = (progress, restart["t0"], restart["t_final"], temperature, accepted / moves, window)
    return call_native(restart["reaction"], restart["reaction_data"], inputs)


@inlined
def _fill_block(
    budget: Budget,
    group: np.ndarray,
    course: Any,
    position: int,
    cycle_step: int,
    windows: Windows,
    table: np.ndarray,
) -> None:
    """Work out the temperatures of the block that begins at this position, and step of a cycle."""
    advance, moves = position - course["block_position"], course["step"] - course["block_step"]
    course["block_position"], course["block_step"] = position, course["step"]
    if course["step"] == 0 or advance > cycle_step:
        moves = 0
    first = cycle_step // budget.cool_every
    rows = min(len(table), (budget.cycle_steps - 1) // budget.cool_every + 1 - first)
    end = 0
    while end < len(group):
        lane, restart = end, group[end]
        curve, gain = restart["curve"], restart["gain"]
        end += 1
        if restart["reaction"]:
            window = abs(advance) / budget.cycle_steps
            reacted = _reacted(restart, cycle_step / budget.cycle_steps, window, moves)
            for row in range(rows):
                table[row, lane] = reacted * gain
            continue
        while end < len(group) and group[end]["curve"] == curve:
            end += 1
        skipped = first - window_on(windows, curve, first, first + rows - 1)
        for row in range(rows):
            temperature = windows.values[curve, skipped + row] * gain
            for alike in range(lane, end):
                table[row, alike] = temperature


@kernel
@uncounted
def next_stretch(
    budget: Budget,
    group: np.ndarray,
    courses: np.ndarray,
    windows: Windows,
    temperatures: np.ndarray,
    traces: np.ndarray,
) -> Stretch:
    """Take stock, and say how far to go next: nowhere, once all have stopped."""
    course = courses[0]
    _keep_time(course)
    step = course["step"]
    position = step + course["skipped"]
    left = budget.steps - position
    cycle_step = -left % budget.cycle_steps  # counted from the end, so that the last is whole
    block_moves = len(temperatures) * budget.cool_every
    offset = cycle_step % block_moves
    moves = min(block_moves - offset, min(budget.cycle_steps - cycle_step, course["stride"]))
    moves = min(moves, budget.frozen_moves - step % budget.frozen_moves)

    running = False
    for lane in range(len(group)):
        restart = group[lane]
        if restart["stop"] != records.RUNNING:
            continue
        made = restart["steps_done"] - course["stretch_first"]
        if step == 0:
            _open(budget, restart)
        elif made > 0:
            row = (course["stretch_offset"] + made - 1) // budget.cool_every
            restart["temperature"] = temperatures[row, lane]
        patience = _patience_end(budget, restart, step) - step
        if restart["best"] <= budget.stop_cost:
            is_proven = restart["best"] <= budget.bound
            restart["stop"] = records.AT_BOUND if is_proven else records.AT_TARGET
        elif left == 0:
            restart["stop"] = course["reason"]
        elif patience <= 0:
            restart["stop"] = records.OUT_OF_PATIENCE
        else:
            running, moves = True, min(moves, patience)
        if restart["trace_slot"] >= 0:
            if restart["stop"] or position >= _checkpoint(budget, restart["trace_length"]):
                _record(restart, traces)
            to_checkpoint = _checkpoint(budget, restart["trace_length"]) - position
            if to_checkpoint > 0 and not restart["stop"]:
                moves = min(moves, to_checkpoint)
    if not running or course["is_halted"]:
        return Stretch(step, step, offset)

    if step == 0 or position - offset != course["block_position"]:
        block = position - offset
        _fill_block(budget, group, course, block, cycle_step - offset, windows, temperatures)
    course["stretch_first"], course["stretch_offset"], course["step"] = step, offset, step + moves
    return Stretch(step, step + moves, offset)
