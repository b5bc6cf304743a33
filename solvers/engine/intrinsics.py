"""Operations that compiled code has no plain spelling for, each with its plain-Python meaning.

A compiled state is an array, or a tuple of arrays and numbers nested to any depth.
"""

import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from solvers.engine.numba_internals import new_array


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


def keep(states: Any, key: int, state: Any) -> None:
    """`states[key] = state`. Compiled code is given the address of that dict."""
    states[key] = state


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


def _compiled_as(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Like `intrinsic`, for a function that has a plain-Python meaning too."""

    def register(definition: Callable[..., Any]) -> None:
        @infer_global(function)
        class Typing(AbstractTemplate):
            def generic(self, kinds: Any, keywords: Any) -> Any:
                return definition(self.context, *map(types.unliteral, kinds))[0]

        @lower_builtin(function, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return definition(None, *signature.args)[1](context, builder, signature, arguments)

    return register


def _clock(number: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, double = ir.IntType(64), ir.DoubleType()
        moment = cgutils.alloca_once(builder, ir.LiteralStructType([word, word]))
        prototype = ir.FunctionType(ir.IntType(32), [ir.IntType(32), moment.type])
        function = cgutils.get_or_insert_function(builder.module, prototype, "clock_gettime")
        builder.call(function, [ir.IntType(32)(number), moment])
        seconds, nanoseconds = (
            builder.sitofp(builder.extract_value(builder.load(moment), part), double)
            for part in (0, 1)
        )
        return builder.fadd(seconds, builder.fmul(nanoseconds, double(1e-9)))

    return types.float64(), generate


_compiled_as(now)(lambda typing: _clock(time.CLOCK_MONOTONIC))
_compiled_as(cpu_now)(lambda typing: _clock(time.CLOCK_THREAD_CPUTIME_ID))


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


@_compiled_as(keep)
def _keep(typing: Any, address: Any, key: Any, state: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        context.nrt.incref(builder, state, arguments[2])  # boxing takes a reference
        boxed = python.from_native_value(state, arguments[2], context.get_env_manager(builder))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, boxed)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        number = python.long_from_longlong(arguments[1])
        python.dict_setitem(builder.inttoptr(arguments[0], python.pyobj), number, boxed)
        python.decref(number)
        python.decref(boxed)
        python.gil_release(lock)
        return context.get_dummy_value()

    return types.none(types.intp, types.int64, state), generate


def _entry(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    journal = context.make_array(signature.args[0])(context, builder, arguments[0])
    entries = builder.bitcast(journal.data, arguments[2].type.as_pointer())
    return builder.gep(entries, [arguments[1]])


@intrinsic
def write_entry(typing: Any, journal: Any, place: Any, move: Any) -> Any:
    """Treat the memory of `journal` as an array of such moves, which must hold only numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _entry(context, builder, signature, arguments))
        return context.get_dummy_value()

    return types.none(journal, types.intp, move), generate


@intrinsic
def read_entry(typing: Any, journal: Any, place: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_entry(context, builder, signature, arguments))

    return like(journal, types.intp, like), generate


@intrinsic
def entries_in(typing: Any, journal: Any, like: Any) -> Any:
    """How many such moves fit. None do if they hold arrays, which the journal would not own."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(journal)(context, builder, arguments[0])
        if context.data_model_manager[like].contains_nrt_meminfo():
            return array.nitems.type(0)
        size = array.nitems.type(max(1, context.get_abi_sizeof(arguments[1].type)))
        return builder.udiv(builder.mul(array.nitems, array.itemsize), size)

    return types.intp(journal, like), generate


@_compiled_as(borrow)
def _borrow(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def disown(kind: Any, array: Any) -> Any:
            fields = context.make_array(kind)(context, builder, array)
            fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
            return fields._getvalue()

        borrowed = _map_arrays(builder, value, list(arguments), disown)
        if context.enable_nrt:  # for members that are not arrays
            context.nrt.incref(builder, value, borrowed)
        return borrowed

    return value(value), generate


@_compiled_as(clone)
def _clone(typing: Any, problem: Any, state: Any) -> Any:
    _check_state(state)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def copy(kind: Any, array: Any) -> Any:
            source = context.make_array(kind)(context, builder, array)
            made = new_array(context, builder, kind, cgutils.unpack_tuple(builder, source.shape))
            cgutils.raw_memcpy(builder, made.data, source.data, source.nitems, source.itemsize)
            return made._getvalue()

        return _map_arrays(builder, state, list(arguments[1:]), copy)

    return state(problem, state), generate


@_compiled_as(overwrite)
def _overwrite(typing: Any, problem: Any, target: Any, state: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def copy(kind: Any, *arrays: Any) -> Any:
            to, source = (context.make_array(kind)(context, builder, array) for array in arrays)
            cgutils.raw_memcpy(builder, to.data, source.data, source.nitems, source.itemsize)
            return arrays[0]

        _map_arrays(builder, state, list(arguments[1:]), copy)
        return context.get_dummy_value()

    return types.none(problem, state, state), generate
