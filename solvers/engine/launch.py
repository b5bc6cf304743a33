"""Calls the loop from Python: compiled where the engine allows, and open to Ctrl-C."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numba
import numpy as np

from solvers.engine.compiler import is_compiled, kernel, type_key, versioned
from solvers.engine.curves import Curve, WindowMover
from solvers.engine.loop import levels_per_block, run_restarts
from solvers.engine.records import RESTART, TRACE_POINT, Budget

_BRIEF_MOVES = 2_000_000
_latest = np.zeros(0, RESTART)


class Outcome(NamedTuple):
    restarts: np.ndarray  # of RESTART
    traces: np.ndarray  # of TRACE_POINT, [trace slot, point]
    states: dict[int, Any]  # best states by restart index


class Hosted(NamedTuple):
    """An engine that runs a user's code, and what must hold while it does."""

    engine: Any
    surroundings: Callable[[], AbstractContextManager[Any]]
    #: Whether it never calls Python. It then gets a thread, and so numba generators, of its own.
    is_native: bool = False


def launch(
    engine: Any,
    budget: Budget,
    restarts: np.ndarray,
    curves: Sequence[Curve] = (np.ones_like,),
    keep_all: bool = False,
) -> Outcome:
    """Anneal `restarts`, whose input fields are set, and fill in the others."""
    global _latest
    _latest = restarts
    if not isinstance(engine, Hosted):
        is_long = is_compiled(engine) and budget.steps * len(restarts) > _BRIEF_MOVES
        engine = Hosted(engine, nullcontext, is_long)
    engine, surroundings, in_thread = engine
    slots = int(restarts["trace_slot"].max()) + 1
    traces = np.zeros((slots, budget.trace_points + 1), TRACE_POINT)
    mover = WindowMover(curves, -(-budget.cycle_steps // budget.cool_every))
    temperatures = np.zeros((levels_per_block(budget.cool_every), engine.lanes))
    halt = np.zeros(1, np.bool_)
    arguments: Any = (budget, restarts, traces, mover.windows, temperatures, keep_all, halt)
    with surroundings():
        loop = run_restarts
        if is_compiled(engine):
            engine = versioned(engine)
            loop = kernel(run_restarts, type_key(engine))
        if not in_thread:
            return Outcome(restarts, traces, dict(loop(engine, *arguments)))
        # Compiled code is deaf to signals, so this thread listens while another one works.
        with ThreadPoolExecutor(1) as pool:
            try:
                states = pool.submit(loop, engine, *arguments).result()
            finally:
                halt[0] = True
        return Outcome(restarts, traces, dict(states))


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
    windows = WindowMover([np.ones_like], 1).windows
    arrays = np.zeros(1, RESTART), np.zeros((1, 1), TRACE_POINT), windows, np.zeros((1, 1))
    with hosted.surroundings():
        engine = versioned(hosted.engine)
        arguments = (engine, Budget(), *arrays, False, np.zeros(1, np.bool_))
        kernel(run_restarts, type_key(engine)).compile(tuple(map(numba.typeof, arguments)))
