"""Operations that compiled code has no plain spelling for, each with its plain-Python meaning.

A compiled state is an array, or a tuple of arrays and numbers nested to any depth.
"""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.extending import intrinsic, overload

from solvers.engine.compiler import INLINED


def now() -> float:
    """Seconds on a monotonic clock."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def cpu_now() -> float:
    """The CPU seconds that this thread has used."""
    return time.thread_time()


def borrow(value: Any) -> Any:
    """The same value without reference counts, which would cost more than a move does.

    The caller keeps the original alive.
    """
    return value


def clone(problem: Any, state: Any) -> Any:
    """A copy of `state`."""
    return problem.clone(state)


def overwrite(problem: Any, target: Any, state: Any) -> None:
    """Make `target`, an earlier clone, equal to `state`."""
    problem.overwrite(target, state)


def _map_arrays(builder: Any, kind: Any, values: list[Any], action: Callable[..., Any]) -> Any:
    """Rebuild `values[0]` from `action` on each array in it and its partners in the others."""
    if isinstance(kind, types.Array):
        return action(kind, *values)
    rebuilt = values[0]
    for place, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        parts = [builder.extract_value(value, place) for value in values]
        rebuilt = builder.insert_value(rebuilt, _map_arrays(builder, member, parts, action), place)
    return rebuilt


def _check_state(kind: Any) -> None:
    if isinstance(kind, types.BaseTuple):
        for member in kind:
            _check_state(member)
    elif not (
        isinstance(kind, types.Number | types.Boolean)
        or (isinstance(kind, types.Array) and kind.layout == "C" and kind.mutable)
    ):
        raise errors.TypingError(
            f"a compiled state is made of contiguous arrays and tuples of them, not {kind}"
        )


@intrinsic
def _clock(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, double = ir.IntType(64), ir.DoubleType()
        moment = cgutils.alloca_once(builder, ir.LiteralStructType([word, word]))
        prototype = ir.FunctionType(ir.IntType(32), [ir.IntType(32), moment.type])
        function = cgutils.get_or_insert_function(builder.module, prototype, "clock_gettime")
        builder.call(function, [builder.trunc(arguments[0], ir.IntType(32)), moment])
        seconds, nanoseconds = (
            builder.sitofp(builder.extract_value(builder.load(moment), part), double)
            for part in (0, 1)
        )
        return builder.fadd(seconds, builder.fmul(nanoseconds, double(1e-9)))

    return types.float64(types.int64), generate


@intrinsic
def call_python(typing: Any, address: Any) -> Any:
    """Call the Python object at `address`, which returns a float, and pass on what it raises."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), [])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        number = python.float_as_double(result)
        python.decref(result)
        python.gil_release(lock)
        return number

    return types.float64(types.intp), generate


@intrinsic
def call_native(typing: Any, address: Any, data: Any, inputs: Any) -> Any:
    """Call the C function `double f(double *data, double...)` with a tuple of floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        prototype = ir.FunctionType(double, [double.as_pointer(), *[double] * len(inputs)])
        function = builder.inttoptr(arguments[0], prototype.as_pointer())
        values = zip(cgutils.unpack_tuple(builder, arguments[2]), inputs, strict=True)
        return builder.call(
            function,
            [
                builder.inttoptr(arguments[1], double.as_pointer()),
                *(context.cast(builder, value, kind, types.float64) for value, kind in values),
            ],
        )

    return types.float64(types.intp, types.intp, inputs), generate


@intrinsic
def _borrow(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def disown(kind: Any, array: Any) -> Any:
            fields = context.make_array(kind)(context, builder, array)
            fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
            return fields._getvalue()

        borrowed = _map_arrays(builder, value, list(arguments), disown)
        context.nrt.incref(builder, value, borrowed)  # for members that are not arrays
        return borrowed

    return value(value), generate


@intrinsic
def _clone(typing: Any, state: Any) -> Any:
    _check_state(state)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def copy(kind: Any, array: Any) -> Any:
            return context.compile_internal(builder, lambda a: a.copy(), kind(kind), [array])

        return _map_arrays(builder, state, list(arguments), copy)

    return state(state), generate


@intrinsic
def _overwrite(typing: Any, target: Any, state: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def copy(kind: Any, *arrays: Any) -> Any:
            to, source = (context.make_array(kind)(context, builder, array) for array in arrays)
            cgutils.raw_memcpy(builder, to.data, source.data, source.nitems, source.itemsize)
            return arrays[0]

        _map_arrays(builder, state, list(arguments), copy)
        return context.get_dummy_value()

    return types.none(state, state), generate


def _when_compiled(function: Callable[..., Any], body: Callable[..., Any]) -> None:
    overload(function, jit_options=INLINED)(wraps(body)(lambda *arguments: body))


_when_compiled(now, lambda: _clock(time.CLOCK_MONOTONIC))
_when_compiled(cpu_now, lambda: _clock(time.CLOCK_THREAD_CPUTIME_ID))
_when_compiled(borrow, lambda value: _borrow(value))
_when_compiled(clone, lambda problem, state: _clone(state))
_when_compiled(overwrite, lambda problem, target, state: _overwrite(target, state))
