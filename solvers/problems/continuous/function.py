"""A user's function within bounds. The loop is compiled whether or not the function is."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.extending import overload

from solvers.engine.compiler import INLINED, compiled
from solvers.engine.fingerprint import code_digest
from solvers.engine.intrinsics import call_python
from solvers.engine.launch import Hosted, precompile
from solvers.engine.versions import frozen
from solvers.errors import InputError
from solvers.problems.continuous.arrays import assign
from solvers.problems.continuous.box import BoxProblem
from solvers.problems.continuous.listening import listening
from solvers.problems.continuous.variables import Variables, read_bounds, read_variables
from solvers.problems.custom.native import is_data
from solvers.problems.custom.protocol import as_cost
from solvers.usercode.compile_errors import compile_errors_explained
from solvers.usercode.pickler import CarriesCode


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


@compiled
class PythonObjective(NamedTuple):
    address: int  # of a callable that evaluates `argument`
    argument: np.ndarray

    def value(self, x: np.ndarray) -> float:
        assign(self.argument, x)
        return call_python(self.address)


_COMPILED_OBJECTIVES: dict[str, Any] = {}


def _compiled_objective(function: Dispatcher) -> Any:
    """A class like `PythonObjective` for this version of a compiled function."""
    digest = code_digest(function)
    if digest not in _COMPILED_OBJECTIVES:
        snapshot = frozen(function)

        @compiled
        class CompiledObjective(NamedTuple):
            args: tuple[Any, ...]
            argument: np.ndarray  # a copy of the point, which the function may scribble on

            def value(self, x: np.ndarray) -> float:
                assign(self.argument, x)
                return one_number(snapshot(self.argument, *self.args))

        _COMPILED_OBJECTIVES[digest] = CompiledObjective
    return _COMPILED_OBJECTIVES[digest]


@compiled
class Transformed(NamedTuple):
    """Gives an objective whole numbers and the user's units."""

    objective: Any
    variables: Variables
    values: np.ndarray

    def value(self, x: np.ndarray) -> float:
        for i in range(len(x)):
            self.values[i] = self.variables.value_at(i, x[i])
        return self.objective.value(self.values)


class Function(CarriesCode, BoxProblem):
    """Minimise `function(x, *args, **options)` within `bounds`: pairs, or a scipy `Bounds`.

    `integrality` and `log_scale` have a flag for each variable, or one for all.
    """

    runs_user_code = True

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Any,
        args: tuple[Any, ...] = (),
        options: dict[str, Any] | None = None,
        *,
        integrality: Any = None,
        log_scale: Any = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"a {type(function).__name__} is not a function that can be minimised")
        self._given_bounds = read_bounds(bounds)
        super().__init__(read_variables(np.transpose(self._given_bounds), integrality, log_scale))
        _check_arguments(function, args, options or {})
        self.function: Any = function
        self.args = args
        if options and isinstance(function, Dispatcher):
            bound = inspect.signature(function.py_func).bind(None, *args, **options)
            bound.apply_defaults()
            self.args = bound.args[1:]
        elif options:
            self.function = partial(function, **options)

    @property
    def is_native(self) -> bool:
        """Whether compiled code can call the function without going through Python."""
        is_compiled = isinstance(self.function, Dispatcher)
        return (
            is_compiled and not self.function.targetoptions.get("forceobj") and is_data(self.args)
        )

    @property
    def objective(self) -> Any:
        function, args, x = self.function, self.args, np.empty(self.size)

        def evaluate() -> float:
            value = function(x.copy(), *args)
            return value if isinstance(value, float) else one_number(value)

        if self.is_native:
            made: Any = listening(_compiled_objective(function)(args, x))
        else:
            self._evaluate = evaluate  # compiled code knows only its address
            made = PythonObjective(id(evaluate), x)
        if len(self.variables.transformed):
            return Transformed(made, self.variables, np.empty(self.size))
        return made

    def cost_of(self, values: np.ndarray) -> float:
        with self.imports_served() if self.late_imports else nullcontext():
            return one_number(self.function(values, *self.args))

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """Within bounds such as (0.2, 3.7), the nearest whole number may be none of its own."""
        low, high = self._given_bounds
        whole = np.rint(values) + 0.0
        inside = (low <= values) & (values <= high)
        np.clip(whole, self.variables.low, self.variables.high, out=whole, where=inside)
        return np.where(self.variables.is_whole, whole, values)

    def engine(self, move: str, move_scale: str, restarts: int) -> Any:
        own = copy.copy(self)  # lives, and keeps `_evaluate` alive, as long as the surroundings
        return Hosted(BoxProblem.engine(own, move, move_scale, restarts), own.surroundings)

    def precompile(self) -> None:
        if self.is_native:
            move, scales = next(iter(self.moves.items()))
            precompile(self.engine(move, scales[0], 1))

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        remedy = "Use only what numba supports there, or drop @njit to run as plain Python."
        if not is_data(self.args):
            remedy = f"Give args as numbers and NumPy arrays. {remedy}"
        name = getattr(self.function, "__name__", "the function")
        with self.imports_served(), compile_errors_explained(name, remedy):
            yield

    def content(self) -> list[Any]:
        return [self.digest_of([self.function, self.args]), *self.variables]


def _check_arguments(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> None:
    function = getattr(function, "py_func", function)
    if inspect.isfunction(function):
        try:
            inspect.signature(function, follow_wrapped=False).bind("x", *args, **options)
        except TypeError as error:
            raise InputError(
                f"{function.__name__} cannot be called with x and the given args: {error}"
            ) from None
