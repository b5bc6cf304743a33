"""What a Ray worker runs, and how its outcome travels back."""

import io
import pickle
import signal
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle
import pyarrow as pa
import ray

from solvers.errors import InputError
from solvers.problems.base import Problem
from sweep.execution.batch import run_batch
from sweep.execution.recent import Recent
from sweep.execution.release import release
from sweep.execution.work import PROBLEMS_PER_WORKER, Done, Lost

#: A node's processes do not all get their SIGTERM at once.
_SIGNAL_SPREAD_SECONDS = 0.5
_problems = Recent[Problem](PROBLEMS_PER_WORKER)


class Evicted(BaseException):
    """The worker got SIGTERM, as all do on a node that is shutting down."""


def run_task(driver_release: str, key: str, pickled: list[Any], work: bytes) -> bytes:
    """`pickled` holds a reference, which is fetched only if this worker lacks the problem."""
    if driver_release != release():
        raise InputError(f"it has anneal-sweep {release()}, and the driver has {driver_release}")
    try:
        with _evicted_by_sigterm():
            problem = _problems.get(key, lambda: pickle.loads(ray.get(pickled[0])))
            return _packed(_outcome(problem, work))
    except Evicted as eviction:
        return _packed(eviction)


def _outcome(problem: Problem, work: bytes) -> Done | Lost:
    try:
        batch, memo = pickle.loads(work)
        done = run_batch(problem, batch, memo, isolated=True)
    except Evicted:
        raise
    except BaseException as error:
        return Lost("".join(traceback.format_exception_only(error)))
    errors = (text for chunk in done.runs["error"].chunks for text in chunk.dictionary.to_pylist())
    if any(f"killed by signal {signal.SIGTERM:d} " in error for error in errors):
        time.sleep(_SIGNAL_SPREAD_SECONDS)
    return done


@contextmanager
def _evicted_by_sigterm() -> Iterator[None]:
    """Ray's handler raises `SystemExit`, which would pass for a fault of the user's code."""
    evictions = []

    def evict(*_: Any) -> None:
        evictions.append(Evicted())
        raise evictions[-1]

    previous = signal.signal(signal.SIGTERM, evict)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL if previous is None else previous)
        if evictions:  # also where other code caught it
            raise evictions[0]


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


def _packed(outcome: Done | Lost | Evicted) -> bytes:
    content = io.BytesIO()
    _Pickler(content).dump(outcome)
    return content.getvalue()
