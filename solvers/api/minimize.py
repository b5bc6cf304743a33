"""`minimize`: a stand-in for `scipy.optimize.dual_annealing`."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from solvers.components import Count, Model, Number, Whole
from solvers.errors import InputError, unknown
from solvers.problems.continuous.descent import Limits
from solvers.problems.continuous.function import Function
from solvers.problems.continuous.polish import polish, polish_with_scipy
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.setting import Setting
from solvers.temperatures.pilot import Memo

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

# Evaluations per variable. Greedy descents settle the easy cases, and ever longer anneals follow.
_DESCENTS = {False: (620,), True: (5, 20, 95, 500)}  # by whether a local search follows each
_FIRST_ANNEAL = 500
_SHORTEST_ANNEAL = 500  # evaluations in all: fewer would go mostly to the pilot
_GREEDY = {"acceptance": "greedy", "schedule": "constant", "t0": 1.0}
_UNUSED = ("initial_temp", "restart_temp_ratio", "visit", "accept")
_ANNEALING, _POLISHING = 0, 1  # scipy's names for where a minimum was found


class _Options(Model):
    maxiter: Annotated[Whole, Field(ge=0)]
    maxfun: Annotated[float, Field(ge=1)]
    restarts: Count | None
    target: Number | None
    tolerance: Annotated[Number, Field(ge=0)] | None


class _Ending(BaseException):
    """Ends the search from any depth. A pilot would take an `Exception` for bad luck."""

    def __init__(self, message: str, success: bool = True) -> None:
        self.message, self.success = message, success


class _StrictFunction(Function):
    """The function of one call, during which its code stays the same and its errors are final."""

    def __init__(self, function: Callable[..., Any], bounds: Any, args: tuple[Any, ...]) -> None:
        super().__init__(function, bounds, args)
        self._call_class = super().call_class() if self.is_native else None

    def call_class(self) -> Any:
        return self._call_class

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        try:
            with super().surroundings():
                yield
        except Exception as error:
            raise _Ending("") from error


def minimize(
    func: Callable[..., Any],
    bounds: Any,
    args: tuple[Any, ...] = (),
    maxiter: int = 1000,
    minimizer_kwargs: dict[str, Any] | None = None,
    initial_temp: float | None = None,
    restart_temp_ratio: float | None = None,
    visit: float | None = None,
    accept: float | None = None,
    maxfun: float = 1e7,
    rng: Any = None,
    no_local_search: bool = False,
    callback: Callable[[np.ndarray, float, int], Any] | None = None,
    x0: Any = None,
    *,
    seed: Any = None,
    polish: bool | None = None,
    target: float | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    **setting: Any,
) -> "OptimizeResult":
    """Find the global minimum of `func(x, *args)` within `bounds`.

    Parameters
    ----------
    func, bounds, args, x0, minimizer_kwargs
        As for `scipy.optimize.dual_annealing`. A numba function is called without Python.
    maxiter, maxfun
        Annealing gets `2 * len(bounds) * maxiter` evaluations, and the whole search `maxfun`.
    rng, seed
        Either is a number or a NumPy generator. Without one, every call differs.
    no_local_search, polish
        Either turns off the local search that follows each anneal.
    callback
        Called as `callback(x, f, context)` after each stage that improved. True ends the search.
    initial_temp, restart_temp_ratio, visit, accept
        Have no counterpart here, and are ignored with a warning.
    target, tolerance
        End the search once this value is reached, to within a gap of `tolerance` (1e-4).
    restarts, **setting
        Keys of a spec's `[settings]`. `steps` or `restarts` replaces the growing anneals by
        `restarts` equal ones.

    Examples
    --------
    >>> result = minimize(lambda x: (x[0] - 1) ** 2 + abs(x[1]), [(-5, 5), (-5, 5)], rng=0)
    >>> abs(result.x.round(4))
    array([1., 0.])
    """
    from scipy.optimize import OptimizeResult

    for key in setting.keys() - Setting.model_fields.keys():
        raise InputError(unknown("argument", key, [*Setting.model_fields, *_Options.model_fields]))
    for name, value in zip(_UNUSED, (initial_temp, restart_temp_ratio, visit, accept), strict=True):
        if value is not None:
            warnings.warn(f"{name} is ignored: it has no counterpart here", stacklevel=2)
    limits = {"maxiter": maxiter, "maxfun": maxfun, "restarts": restarts}
    options = _Options.parse(limits | {"target": target, "tolerance": tolerance})
    problem = _StrictFunction(
        func, bounds, tuple(args) if isinstance(args, tuple | list) else (args,)
    )
    problem = problem.having(x0, options.target, options.tolerance)
    polishes = not no_local_search if polish is None else polish
    search = _Search(problem, options, setting, seed if rng is None else rng, callback)
    try:
        search.run((minimizer_kwargs or {}) if polishes else None)
        ending = _Ending("Maximum number of iterations reached")
    except _Ending as early:
        ending = early
    if ending.__cause__ is not None:
        raise ending.__cause__
    calls, lowest, x = problem.tally
    if lowest[0] == math.inf:
        raise InputError("the function is NaN or infinite at every point that was tried")
    return OptimizeResult(
        x=x,
        fun=float(lowest[0]),
        nfev=int(calls[0]),
        njev=search.gradients,
        nhev=0,
        nit=-(-search.moves // (2 * problem.size)),
        success=ending.success,
        status=int(not ending.success),
        message=[ending.message],
    )


class _Search:
    """The stages of one call. The problem's tally holds the best point of them all."""

    def __init__(
        self, problem: Function, options: _Options, setting: dict[str, Any], rng: Any, callback: Any
    ) -> None:
        self.problem, self.options, self.callback = problem, options, callback
        self.tally, self.rng = problem.tally, np.random.default_rng(rng)
        self.keys = {"stop_at_target": problem.target is not None, **setting}
        self.setting = Setting.parse(self.keys)
        self.setting.check(problem)
        self.deadline = time.monotonic() + (self.setting.max_seconds or math.inf)
        self.memo: Memo = {}
        self.moves = self.gradients = 0
        self.reported = math.inf

    @property
    def calls_left(self) -> float:
        return self.options.maxfun - self.tally.calls[0]

    def run(self, polishing: dict[str, Any] | None) -> None:
        """`polishing` has the keywords of the local search, or is None for no such search."""
        polished = math.inf
        for problem, keys in self._stages(_DESCENTS[polishing is not None]):
            x, cost = self._anneal(problem, keys)
            self._take_stock(_ANNEALING)
            if polishing is not None and cost < math.inf and not math.isclose(cost, polished):
                polished = self._polish(x, cost, polishing)
                self._take_stock(_POLISHING)

    def _stages(self, descents: tuple[int, ...]) -> Iterator[tuple[Function, dict[str, Any]]]:
        problem, size = self.problem, self.problem.size
        left = max(1, 2 * size * self.options.maxiter)
        if self.setting.steps or self.options.restarts:
            count = self.options.restarts or 1
            for _ in range(count):
                yield problem, self.keys | {"steps": self.setting.steps or max(1, left // count)}
            return
        if self.keys.keys() <= {"stop_at_target", "max_seconds"}:
            lengths = [per_variable * size for per_variable in descents]
            if left - sum(lengths) < _SHORTEST_ANNEAL:
                lengths[-1] = left
            for steps in lengths:
                if left > 0:
                    yield problem, self.keys | _GREEDY | {"steps": min(steps, left)}
                left -= steps
                if self.tally.lowest[0] < math.inf:
                    problem = problem.having(self.tally.x)
            problem = problem.without_start()
        steps = max(_FIRST_ANNEAL * size, _SHORTEST_ANNEAL)
        while left > 0:
            steps = left if left < 2.5 * steps else steps
            yield problem, self.keys | {"steps": steps}
            left, steps, problem = left - steps, 2 * steps, problem.without_start()

    def _polish(self, x: np.ndarray, cost: float, keywords: dict[str, Any]) -> float:
        problem = self.problem
        if keywords:
            cost, gradients = polish_with_scipy(problem, x, keywords, self._check_limits)
        else:
            enough = problem.hit_cost if self.setting.stop_at_target else -math.inf
            iterations = min(max(20 * problem.size, 200), 1000)
            limits = Limits(self.options.maxfun, enough, self.deadline, iterations)
            cost, gradients = polish(problem, x, cost, limits)
        self.gradients += gradients
        return cost

    def _anneal(self, problem: Function, keys: dict[str, Any]) -> tuple[np.ndarray, float]:
        if self.deadline < math.inf:
            keys["max_seconds"] = max(self.deadline - time.monotonic(), 1e-6)
        steps = keys["steps"] = int(max(1, min(keys["steps"], self.calls_left - 4)))
        keys = {"cool_every": steps} | keys if keys.get("schedule") == "constant" else keys
        resolved = resolve(problem, Setting.parse(keys), self.memo)
        if (fewer := int(max(1, min(steps, self.calls_left - 4)))) < steps:  # the pilot took some
            resolved = resolved._replace(budget=resolved.budget._replace(steps=fewer))
        self._take_stock(_ANNEALING)
        seeds, none = self.rng.integers(2**53, size=1), np.zeros(1, int)
        runs = run(problem, [resolved], none, seeds, none > 0, 1, keep_all=True)
        self.moves += int(runs.columns["steps_done"][0])
        return runs.solutions[0], float(runs.columns["best"][0])

    def _take_stock(self, context: int) -> None:
        lowest = float(self.tally.lowest[0])
        if lowest < self.reported:
            self.reported = lowest
            if self.callback is not None and self.callback(self.tally.x.copy(), lowest, context):
                raise _Ending("Callback function requested to stop early by returning True")
        self._check_limits()

    def _check_limits(self) -> None:
        if self.setting.stop_at_target and self.tally.lowest[0] <= self.problem.hit_cost:
            raise _Ending("The target was reached")
        if self.calls_left < 1:
            raise _Ending("Maximum number of function calls reached", success=False)
        if time.monotonic() >= self.deadline:
            raise _Ending("The time limit was reached", success=False)
