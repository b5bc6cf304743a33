"""Kernels: the compiled functions that Python calls. They are kept on disk, and heed Ctrl-C."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FunctionType
from typing import Any

import numba
from numba.core import event, types

from solvers.engine.fingerprint import code_digest, digest, engine_digest
from solvers.engine.interrupts import SignalGuard, deliver_signals
from solvers.engine.kernel_cache import KernelCache
from solvers.engine.numba_internals import (
    CachedDispatcher,
    cached_c_function,
    helpers_unbuilt,
    load_compiler,
)

_QUIET_SECONDS = 1.0
_NOTICE = "Compiling for this problem. It takes a few seconds, and later runs reuse it."


class Kernel(CachedDispatcher):
    _entry: Any = None

    def __call__(self, *arguments: Any) -> Any:
        with SignalGuard():
            return super().__call__(*arguments)

    def compile(self, signature: Any) -> Any:
        if signature in self.overloads:
            return self.overloads[signature].entry_point
        with _compiling():
            return super().compile(signature)

    def prepare(self, *arguments: Any) -> None:
        """Compile for `call_prepared`, whose arguments must always have the types of these."""
        if self._entry is None:
            with SignalGuard():
                self._entry = self.compile(tuple(map(numba.typeof, arguments)))

    def call_prepared(self, *arguments: Any) -> Any:
        """Working out the types of nested tuples would take longer than a small anneal."""
        with SignalGuard():
            return self._entry(*arguments)


@cache
def kernel(function: FunctionType, version: str = "") -> Any:
    """Compile `function` on first use, with cache files of its own for this version and CPU.

    The version is by default the digest of the code that the function reaches by name.
    """
    version = version or code_digest(function)
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ += "_" + digest(engine_digest(), version)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= getattr(function, "jit_options", {})
    return Kernel(copy, KernelCache(copy.__qualname__), **options)


def c_function(function: FunctionType, inputs: int, version: str) -> Any:
    """Compile `function(data, *floats)` for `call_native`, which takes the result's `address`."""
    function.__qualname__ += "_" + digest(version)
    signature = (types.CPointer(types.float64), *[types.float64] * inputs), types.float64
    with SignalGuard(), _compiling():
        stored = KernelCache(function.__qualname__)
        return cached_c_function(function, signature, stored, error_model="numpy")


@contextmanager
def _compiling() -> Iterator[None]:
    collects = gc.isenabled()
    gc.disable()  # numba makes millions of objects, and collecting would take a fifth of the time
    try:
        load_compiler()
        with helpers_unbuilt(), event.install_listener("numba:run_pass", _between_passes):
            yield
    finally:
        if not gc.get_freeze_count():  # moves them to the oldest generation, without a walk
            gc.freeze()
            gc.unfreeze()
        if collects:
            gc.enable()


class _BetweenPasses(event.Listener):
    """Lets Ctrl-C in, and tells someone who is kept waiting why."""

    def __init__(self) -> None:
        self._began = self._latest = -float("inf")
        self._has_told = False

    def on_start(self, _: event.Event) -> None:
        deliver_signals()
        moment = time.monotonic()
        if moment - self._latest > 2 * _QUIET_SECONDS:
            self._began, self._has_told = moment, False
        self._latest = moment
        if moment - self._began > _QUIET_SECONDS and not self._has_told:
            self._has_told = True
            with suppress(AttributeError, OSError, ValueError):  # there may be no stream
                if sys.stderr.isatty() or "ipykernel" in sys.modules:
                    print(_NOTICE, file=sys.stderr, flush=True)

    def on_end(self, _: event.Event) -> None:
        self._latest = time.monotonic()


_between_passes = _BetweenPasses()
