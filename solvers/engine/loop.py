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
from solvers.engine.compiler import inlined, kernel
from solvers.engine.curves import Windows, window_on
from solvers.engine.intrinsics import call_native, now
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
    halt: np.ndarray,
) -> list[tuple[int, Any]]:
    """Anneal every restart. Returns (index, best state) for each, or for the best one alone."""
    kept = []
    leading = math.inf
    for first in range(0, len(restarts), engine.lanes):
        group = restarts[first : first + engine.lanes]
        started = now()
        work = engine.begin(group)
        step = np.int64(0)
        while True:
            stretch = next_stretch(budget, group, step, started, windows, temperatures, traces)
            if stretch.last == step or halt[0]:
                break
            engine.advance(work, budget, group, stretch, temperatures)
            step = stretch.last
        engine.finish(work, group)
        seconds = (now() - started) / len(group)
        for lane in range(len(group)):
            restart = group[lane]
            restart["seconds"] = seconds
            if keep_all or (restart["best"] < leading and is_sound(restart)):
                leading = restart["best"]
                kept.append((first + lane, engine.best_state(work, lane)))
                if not keep_all and len(kept) > 1:
                    kept.pop(0)
        if halt[0]:
            break
    return kept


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
def _stop_reason(budget: Budget, restart: Any, step: int, elapsed: float) -> int:
    if restart["best"] <= budget.stop_cost:
        return records.AT_BOUND if restart["best"] <= budget.bound else records.AT_TARGET
    if step == budget.steps:
        return records.OUT_OF_STEPS
    if step - restart["best_step"] >= budget.patience:
        return records.OUT_OF_PATIENCE
    if step > 0 and elapsed >= budget.max_seconds:
        return records.OUT_OF_TIME
    return records.RUNNING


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
def _reacted(restart: Any, cycle_step: int, cycle_steps: int, block_moves: int) -> float:
    """An adaptive schedule's temperature for the next block."""
    accepted = restart["accepted"] - restart["accepted_before_block"]
    restart["accepted_before_block"] = restart["accepted"]
    if cycle_step == 0:
        return restart["t0"]
    inputs = (
        cycle_step / cycle_steps,
        restart["t0"],
        restart["t_final"],
        restart["temperature"] / restart["gain"],
        accepted / block_moves,
        block_moves / cycle_steps,
    )
    return call_native(restart["reaction"], restart["reaction_data"], inputs)


@inlined
def _fill_block(
    budget: Budget, group: np.ndarray, cycle_step: int, windows: Windows, table: np.ndarray
) -> None:
    first = cycle_step // budget.cool_every
    rows = min(len(table), (budget.cycle_steps - 1) // budget.cool_every + 1 - first)
    block_moves = len(table) * budget.cool_every
    end = 0
    while end < len(group):
        lane, restart = end, group[end]
        curve, gain = restart["curve"], restart["gain"]
        end += 1
        if restart["reaction"]:
            reacted = _reacted(restart, cycle_step, budget.cycle_steps, block_moves)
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
def next_stretch(
    budget: Budget,
    group: np.ndarray,
    step: int,
    started: float,
    windows: Windows,
    temperatures: np.ndarray,
    traces: np.ndarray,
) -> Stretch:
    """Take stock after `step` moves, and say how far to go next: nowhere, once all have stopped."""
    block_moves = len(temperatures) * budget.cool_every
    cycle_step = step % budget.cycle_steps
    offset = cycle_step % block_moves
    moves = min(
        block_moves - offset, budget.cycle_steps - cycle_step, budget.steps - step, LONGEST_STRETCH
    )
    elapsed = 0.0
    if budget.max_seconds < math.inf:
        elapsed = now() - started
        affordable = step * min(1.0, budget.max_seconds / (elapsed + 1e-9) - 1.0)
        moves = min(moves, max(1, int(affordable)))

    running = False
    for restart in group:
        if restart["stop"] != records.RUNNING:
            continue
        if step == 0:
            _open(budget, restart)
        restart["stop"] = _stop_reason(budget, restart, step, elapsed)
        stopped = restart["stop"] != records.RUNNING
        traced = restart["trace_slot"] >= 0
        if traced and (stopped or step == _checkpoint(budget, restart["trace_length"])):
            _record(restart, traces)
        if not stopped:
            running = True
            moves = min(moves, restart["best_step"] + budget.patience - step)
            if traced:
                moves = min(moves, _checkpoint(budget, restart["trace_length"]) - step)
    if not running:
        return Stretch(step, step, offset)

    if offset == 0:
        _fill_block(budget, group, cycle_step, windows, temperatures)
    last_row = (offset + moves - 1) // budget.cool_every
    for lane in range(len(group)):
        if group[lane]["stop"] == records.RUNNING:
            group[lane]["temperature"] = temperatures[last_row, lane]
    return Stretch(step, step + moves, offset)
