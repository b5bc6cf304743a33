"""Calls the loop from Python: compiled where the engine allows, and open to Ctrl-C."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import is_compiled
from solvers.engine.curves import Curve, WindowMover
from solvers.engine.interrupts import SignalGuard
from solvers.engine.kernels import kernel
from solvers.engine.loop import levels_per_block, run_restarts
from solvers.engine.numba_internals import generators_preserved
from solvers.engine.overseer import Overseer, Watch
from solvers.engine.records import COURSE, RESTART, TRACE_POINT, Budget
from solvers.engine.stopwatch import Times, compiling, times
from solvers.engine.versions import has_one_version, outline, type_key, versioned

# Until the loop has timed the moves. A user's may be very slow.
_FIRST_STRIDE, _FIRST_HOSTED_STRIDE = 4096, 16
_EXAMPLES = (
    *(Budget(), np.zeros(1, RESTART), np.zeros((1, 1), TRACE_POINT)),
    *(WindowMover([np.ones_like], 1).windows, np.zeros((1, 1)), False, np.zeros(1, COURSE), 0),
)
_latest = np.zeros(0, RESTART)
_loops: dict[Any, Callable[..., Any]] = {}  # by `outline`


class Outcome(NamedTuple):
    restarts: np.ndarray  # of RESTART
    traces: np.ndarray  # of TRACE_POINT, [trace slot, point]
    states: dict[int, Any]  # best states by restart index


class Hosted(NamedTuple):
    """An engine that runs a user's code, and what must hold while it does."""

    engine: Any
    surroundings: Callable[[], AbstractContextManager[Any]]
    #: Whether it seeds the global generators of compiled code.
    is_native: bool = False


def launch(
    engine: Any,
    budget: Budget,
    restarts: np.ndarray,
    curves: Sequence[Curve] = (np.ones_like,),
    keep_all: bool = False,
    watch: Watch | None = None,
    origin: Times | None = None,
) -> Outcome:
    """Anneal `restarts`, whose input fields are set, and fill in the others.

    If `watch` stops it, only those that began are returned. See `Overseer` for `origin`.
    """
    global _latest
    _latest = restarts
    stride = _FIRST_HOSTED_STRIDE if isinstance(engine, Hosted) else _FIRST_STRIDE
    engine, surroundings, is_native = (
        engine if isinstance(engine, Hosted) else Hosted(engine, nullcontext)
    )
    slots = int(restarts["trace_slot"].max()) + 1
    traces = np.zeros((slots, budget.trace_points + 1), TRACE_POINT)
    temperatures = np.zeros((levels_per_block(budget.cool_every), engine.lanes))
    with SignalGuard(), surroundings(), generators_preserved() if is_native else nullcontext():
        engine, loop = _with_loop(engine)
        overseer = Overseer(budget, restarts, engine.lanes, stride, watch, origin)
        course = overseer.course
        levels = -(-budget.cycle_steps // budget.cool_every)
        mover = WindowMover(curves, levels, may_skip=bool(course[0]["is_timed"]))
        before, compiled_before = times(), compiling.cpu
        states: dict[int, Any] = {}
        arrays = (restarts, traces, mover.windows, temperatures, keep_all, course)
        leader = loop(engine, budget, *arrays, states if loop is run_restarts else id(states))
    if overseer.error is not None:
        raise overseer.error
    if course["is_last"]:
        restarts = restarts[: course["first_restart"][0] + engine.lanes]
    if stride == _FIRST_HOSTED_STRIDE:
        seconds = restarts["seconds"]
        seconds[0] = max(0.0, seconds[0] - (compiling.cpu - compiled_before))
        seconds += times().since(before).commands / len(restarts)
    return Outcome(restarts, traces, {leader: states[-1]} if -1 in states else states)


def _with_loop(engine: Any) -> tuple[Any, Callable[..., Any]]:
    """The engine as its loop takes it, and that loop: a kernel, unless it holds plain Python."""
    if known := _loops.get(key := outline(engine)):
        return engine, known  # a kernel reads tuples by position, whatever their classes
    if not is_compiled(engine):
        return engine, run_restarts
    typed = versioned(engine)
    loop = kernel(run_restarts, type_key(typed))
    loop.prepare(typed, *_EXAMPLES)
    if has_one_version(engine):
        _loops[key] = loop.call_prepared
    return typed, loop.call_prepared


def launch_starts(engine: Any, seeds: np.ndarray) -> Outcome:
    """The states that these seeds start from, and their costs."""
    restarts = np.zeros(len(seeds), RESTART)
    restarts["seed"], restarts["trace_slot"] = seeds, -1
    return launch(engine, Budget(), restarts, keep_all=True)


def headway() -> tuple[int, int]:
    """Changes as long as the latest launch gets on. Another thread may ask."""
    return int(_latest["steps_done"].sum()), int(_latest["stop"].sum())


def precompile(hosted: Hosted) -> None:
    """Compile an engine's kernel, or load it from disk, without running any of it."""
    with hosted.surroundings():
        _with_loop(hosted.engine)
