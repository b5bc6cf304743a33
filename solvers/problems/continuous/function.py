"""A user's function within bounds. The loop is compiled whether or not the function is."""

import copy
import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic, overload

from solvers.engine.chain import Chain
from solvers.engine.compiler import INLINED, compiled, frozen
from solvers.engine.fingerprint import code_digest
from solvers.engine.launch import Hosted, precompile
from solvers.errors import InputError
from solvers.problems.continuous.box import BoxProblem
from solvers.problems.custom.native import is_data
from solvers.problems.custom.protocol import as_cost
from solvers.usercode.compile_errors import compile_errors_explained
from solvers.usercode.pickler import CarriesCode

MAX_DIMENSION = 1_000_000
_CALLS_PER_LISTEN = 256


def one_number(value: Any) -> float:
    """What a function returned, which may be an array with one element."""
    if isinstance(value, np.ndarray | list | tuple) and np.size(value) == 1:
        value = np.ravel(value)[0]
    return as_cost(value, "the function")


@overload(one_number, jit_options=INLINED)
def _compiled_one_number(value):  # type: ignore[no-untyped-def]
    if isinstance(value, types.Array):
        return lambda value: float(value.item())
    return lambda value: float(value)


@intrinsic
def _call_python(typing: Any, address: Any) -> Any:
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


@compiled
class PythonCall(NamedTuple):
    address: int  # of a callable that evaluates the objective's `argument`

    def at(self, x: np.ndarray) -> float:
        return _call_python(self.address)


_COMPILED_CALLS: dict[str, Any] = {}


def _compiled_call(function: Dispatcher) -> Any:
    """A class like `PythonCall` for this version of a compiled function."""
    digest = code_digest(function)
    if digest not in _COMPILED_CALLS:
        snapshot = frozen(function)

        @compiled
        class CompiledCall(NamedTuple):
            arguments: tuple[Any, ...]

            def at(self, x: np.ndarray) -> float:
                return one_number(snapshot(x, *self.arguments))

        _COMPILED_CALLS[digest] = CompiledCall
    return _COMPILED_CALLS[digest]


@compiled
class Tally(NamedTuple):
    """What the evaluations so far have found, whatever they were made for."""

    calls: np.ndarray  # one number
    lowest: np.ndarray  # one number
    x: np.ndarray

    def note(self, x: np.ndarray, value: float) -> None:
        self.calls[0] += 1
        if -math.inf < value < self.lowest[0]:
            self.lowest[0] = value
            for i in range(len(x)):
                self.x[i] = x[i]


def _listen() -> float:
    """Gives Python a moment to run signal handlers, so that Ctrl-C works without a thread."""
    return 0.0


@compiled
class FunctionObjective(NamedTuple):
    call: Any
    argument: np.ndarray  # a copy of the point, which the function may scribble on
    tally: Tally
    listener: int  # the address of `_listen`

    def new_memory(self, dimension: int) -> np.ndarray:
        return np.empty(0)

    def value(self, x: np.ndarray, memory: np.ndarray) -> float:
        for i in range(len(x)):
            self.argument[i] = x[i]
        if self.tally.calls[0] % _CALLS_PER_LISTEN == 0:
            _call_python(self.listener)
        value = self.call.at(self.argument)
        self.tally.note(x, value)
        return value


class Function(CarriesCode, BoxProblem):
    """Minimise `function(x, *args, **options)` within `bounds`: pairs, or a scipy `Bounds`."""

    runs_user_code = True

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Any,
        args: tuple[Any, ...] = (),
        options: dict[str, Any] | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"a {type(function).__name__} is not a function that can be minimised")
        super().__init__(*read_bounds(bounds))
        _check_arguments(function, args, options or {})
        self.function: Any = function
        self.args = args
        if options and isinstance(function, Dispatcher):
            bound = inspect.signature(function.py_func).bind(None, *args, **options)
            bound.apply_defaults()
            self.args = bound.args[1:]
        elif options:
            self.function = partial(function, **options)
        self.tally = Tally(np.zeros(1, np.int64), np.full(1, math.inf), self.low.copy())

    @property
    def is_native(self) -> bool:
        """Whether compiled code can call the function without going through Python."""
        is_compiled = isinstance(self.function, Dispatcher)
        return (
            is_compiled and not self.function.targetoptions.get("forceobj") and is_data(self.args)
        )

    @property
    def objective(self) -> FunctionObjective:
        function, args, x = self.function, self.args, np.empty(self.size)
        if self.is_native:
            return FunctionObjective(self.call_class()(args), x, self.tally, id(_listen))

        def evaluate() -> float:
            value = function(x.copy(), *args)
            return value if isinstance(value, float) else one_number(value)

        self._evaluate = evaluate  # compiled code knows only its address
        return FunctionObjective(PythonCall(id(evaluate)), x, self.tally, id(_listen))

    def call_class(self) -> Any:
        return _compiled_call(self.function)

    def engine(self, move: str, move_scale: str, restarts: int) -> Any:
        own = copy.copy(self)  # lives, and keeps `_evaluate` alive, as long as the surroundings
        return Hosted(Chain(own.walker(move, move_scale)), own.surroundings)

    def precompile(self) -> None:
        if self.is_native:
            move, scales = next(iter(self.moves.items()))
            precompile(self.engine(move, scales[0], 1))

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        remedy = "Use only what numba supports there, or drop @njit to run as plain Python."
        name = getattr(self.function, "__name__", "the function")
        with self.imports_served(), compile_errors_explained(name, remedy):
            yield

    def content(self) -> list[Any]:
        return [self.digest_of([self.function, self.args]), self.low, self.high]


def _check_arguments(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> None:
    function = getattr(function, "py_func", function)
    if inspect.isfunction(function):
        try:
            inspect.signature(function, follow_wrapped=False).bind("x", *args, **options)
        except TypeError as error:
            raise InputError(
                f"{function.__name__} cannot be called with x and the given args: {error}"
            ) from None


def read_bounds(bounds: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        is_scipy = hasattr(bounds, "lb") and hasattr(bounds, "ub")
        pairs = np.array(np.c_[bounds.lb, bounds.ub] if is_scipy else list(bounds), np.float64)
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not 1 <= len(pairs) <= MAX_DIMENSION:
        raise InputError(
            f"bounds must be a (low, high) pair for each of 1 to {MAX_DIMENSION:,} variables, "
            "such as [[-5, 5], [0, 1]]"
        )
    low, high = pairs.T.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for i in np.flatnonzero(~(np.isfinite(high - low) & (low <= high))):
            raise InputError(
                f"bounds[{i}] is ({low[i]:g}, {high[i]:g}), but both must be finite, and in order"
            )
    if (low == high).all():
        raise InputError("the bounds leave no variable free to change")
    return low, high
