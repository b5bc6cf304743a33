"""`minimize`: a stand-in for `scipy.optimize.dual_annealing`."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from solvers.components import Count, Model, Number, Whole
from solvers.engine.intrinsics import now
from solvers.errors import InputError, unknown
from solvers.problems.continuous.function import Function
from solvers.problems.continuous.polish import Found
from solvers.problems.continuous.searches import Searches
from solvers.problems.continuous.stages import Stages
from solvers.problems.continuous.tally import DEADLINE, Tally, new_tally
from solvers.resolved import resolve
from solvers.restarts import run
from solvers.setting import Setting
from solvers.temperatures.pilot import Memo

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_UNUSED = ("initial_temp", "restart_temp_ratio", "visit", "accept")
_LIMITS, _LENGTHS = {"stop_at_target", "max_seconds"}, {"steps", "sweeps", "duration"}
_LONGEST_POLISH = 10_000  # iterations
_SEARCHING, _POLISHING = 0, 1  # scipy's numbers for where a minimum was found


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


class _TalliedFunction(Function):
    """The function of one call: its evaluations go into one tally, and its errors are final."""

    tally: Tally

    def open_tally(self, most_calls: float, enough: float) -> None:
        self.tally = new_tally(super().objective, self.size, most_calls, enough)

    @property
    def objective(self) -> Tally:
        return self.tally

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
    integrality: Any = None,
    log_scale: Any = None,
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
        No stage begins after `2 * len(bounds) * maxiter` evaluations. `maxfun` is never exceeded.
    rng, seed
        Either is a number or a NumPy generator. Without one, every call differs.
    integrality, log_scale
        A flag for each variable, or one for all: it is a whole number; it is searched by its
        logarithm. The function gets, and the result holds, values in the units of `bounds`.
    no_local_search, polish
        Either turns off the local search that ends each stage.
    callback
        Called as `callback(x, f, context)` after each search that improved. True ends the search.
    initial_temp, restart_temp_ratio, visit, accept
        Have no counterpart here, and are ignored with a warning.
    target, tolerance
        End the search at a value of `target + tolerance` or less. The default tolerance is 1e-4.
    restarts, **setting
        Keys of a spec's `[settings]`. With any, every stage is such an anneal: ever longer ones,
        or `restarts` equal ones if that or `steps` is given.

    Returns
    -------
    OptimizeResult
        Beside scipy's fields, `stages` counts the searches from fresh starts, and
        `stages_agreeing` those that ended in the minimum that is returned.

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
    args = tuple(args) if isinstance(args, tuple | list) or _is_array(args) else (args,)
    problem = _TalliedFunction(func, bounds, args, integrality=integrality, log_scale=log_scale)
    problem = problem.having(x0, options.target, options.tolerance)
    polishes = not no_local_search if polish is None else polish
    polishing = (minimizer_kwargs or {}) if polishes else None
    call = _Call(problem, options, setting, seed if rng is None else rng, polishing, callback)
    try:
        with problem.surroundings():
            call.run()
        ending = _Ending("Maximum number of iterations reached")
    except _Ending as early:
        ending = early
    if ending.__cause__ is not None:
        raise ending.__cause__
    searches = call.searches
    best = searches.best
    if best.cost == math.inf:
        raise InputError("the function is NaN or infinite at every point that was tried")
    ends = [*call.ends, *([call.latest] if call.latest else [])] or [best]
    agreeing = max(1, sum(call.stages.is_same_minimum(best, end) for end in ends))
    return OptimizeResult(
        x=problem.variables.values(best.x),
        fun=best.cost,
        nfev=searches.calls,
        njev=searches.polish.gradients,
        nhev=0,
        nit=-(-searches.calls // (2 * problem.size)),
        stages=len(ends),
        stages_agreeing=agreeing,
        success=ending.success,
        status=0,
        message=[ending.message, f"{agreeing} of {len(ends)} stages agreed on the minimum"],
    )


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


class _Call:
    """One call of `minimize`. `polishing` has the keywords of the local search, if there is one."""

    def __init__(
        self,
        problem: _TalliedFunction,
        options: _Options,
        keys: dict[str, Any],
        rng: Any,
        polishing: dict[str, Any] | None,
        callback: Any,
    ) -> None:
        self.problem, self.options = problem, options
        self.polishing, self.callback = polishing, callback
        self.keys = {"stop_at_target": problem.target is not None, **keys}
        self.setting = Setting.parse(self.keys)
        self.setting.check(problem)
        self.enough = problem.hit_cost if self.setting.stop_at_target else -math.inf
        problem.open_tally(np.floor(options.maxfun), self.enough)
        self.searches = Searches(problem, np.random.default_rng(rng))
        budget = min(max(1, 2 * problem.size * options.maxiter), options.maxfun)
        self.stages = Stages(self.searches, budget, self._anneal, self._finish)
        self.memo: Memo = {}
        self.ends: list[Found] = []  # of the finished stages
        self.latest: Found | None = None  # of the stage under way
        self.reported = self.deadline = math.inf

    def run(self) -> None:
        if self.keys.keys() <= _LIMITS:
            self.searches.prepare()
        self.deadline = now() + (self.setting.max_seconds or math.inf)
        self.searches.tally.figures[DEADLINE] = self.deadline
        for end in self._stages():
            self.ends.append(end)
            self.latest = None
            self._check_limits()
        if self.polishing == {} and self.keys.keys() <= _LIMITS and self.reported < math.inf:
            self._polish_further()

    def _polish_further(self) -> None:
        """A long, curved valley takes more iterations than every stage can be given."""
        iterations = min(int(self.stages.budget) // self.problem.size, _LONGEST_POLISH)
        self.searches.polish(self.searches.best, iterations)
        self._take_stock(_POLISHING)

    def _stages(self) -> Iterator[Found]:
        has_length = any(self.keys.get(key) is not None for key in _LENGTHS)
        if has_length or self.options.restarts:
            count = self.options.restarts or 1
            steps = self.setting.steps if has_length else max(1, int(self.stages.budget // count))
            return (self._finish(self._anneal(steps, from_start=True)) for _ in range(count))
        if self.keys.keys() <= _LIMITS:
            return self.stages.mixed(self.polishing is not None)
        return self.stages.anneals()

    def _anneal(self, steps: int | None, from_start: bool = False) -> Found:
        is_first = self.searches.calls == 0
        problem = self.problem if from_start or is_first else self.problem.without_start()
        keys = dict(self.keys)
        if steps is not None:
            keys["steps"] = int(max(1, min(steps, self.options.maxfun - self.searches.calls)))
        if self.deadline < math.inf:
            keys["max_seconds"] = max(self.deadline - now(), 1e-6)
        resolved = resolve(problem, Setting.parse(keys), self.memo)
        self._take_stock(_SEARCHING)
        seeds, none = self.searches.chance.integers(2**53, size=1), np.zeros(1, int)
        runs = run(problem, [resolved], none, seeds, none > 0, 1, keep_all=True)
        return Found(problem.variables.point(runs.solutions[0]), float(runs.columns["best"][0]))

    def _finish(self, found: Found) -> Found:
        self.latest = found
        self._take_stock(_SEARCHING)
        if self.polishing is None or found.cost == math.inf:
            return found
        if self.polishing:
            self.latest = self.searches.polish_with_scipy(found, self.polishing, self.problem.args)
        else:
            self.latest = self.searches.polish(found)
        self._take_stock(_POLISHING)
        return self.latest

    def _take_stock(self, context: int) -> None:
        x, lowest = self.searches.best
        if lowest < self.reported:
            self.reported = lowest
            values = self.problem.variables.values(x)
            if self.callback is not None and self.callback(values, lowest, context):
                message = "Callback function requested to stop early by returning True"
                raise _Ending(message, success=False)
        self._check_limits()

    def _check_limits(self) -> None:
        if not self.searches.tally.is_closed():
            return
        if self.searches.best.cost <= self.enough:
            raise _Ending("The target was reached")
        if self.searches.calls + 1 > self.options.maxfun:
            raise _Ending("Maximum number of function calls reached", success=False)
        raise _Ending("The time limit was reached", success=False)
