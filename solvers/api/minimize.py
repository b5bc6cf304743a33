"""`minimize`: a stand-in for `scipy.optimize.dual_annealing`."""

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from solvers.api.minimization import Minimization, TalliedFunction
from solvers.components import Count, Model, Number, Whole
from solvers.errors import InputError
from solvers.setting import BUDGET_KEYS, Setting, check_keys

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_UNUSED = ("initial_temp", "restart_temp_ratio", "visit", "accept")
_USUAL_MAXFUN = 1e7


class _Options(Model):
    maxiter: Annotated[Whole, Field(ge=0)]
    maxfun: Annotated[float, Field(ge=1)]
    restarts: Count | None
    target: Number | None
    tolerance: Annotated[Number, Field(ge=0)] | None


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
    maxfun: float | None = None,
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
        It is 1e7 by default, unless `steps`, `sweeps` or `duration` sets the budget.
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
        or `restarts` equal ones if that, `steps`, `sweeps` or `duration` is given.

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

    check_keys(setting, "argument", [*_Options.model_fields, "x0", "integrality", "log_scale"])
    chosen = Setting.parse(setting)
    if chosen.is_foreign:
        raise InputError("solver is for sweeps; here, call that solver yourself")
    if chosen.params:
        raise InputError("params is for sweeps; here, pass those values to the function as args")
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function, not {callback!r:.60}")
    if maxfun is None:
        maxfun = math.inf if any(getattr(chosen, key) for key in BUDGET_KEYS) else _USUAL_MAXFUN
    for name, value in zip(_UNUSED, (initial_temp, restart_temp_ratio, visit, accept), strict=True):
        if value is not None:
            warnings.warn(f"{name} is ignored: it has no counterpart here", stacklevel=2)
    limits = {"maxiter": maxiter, "maxfun": maxfun, "restarts": restarts}
    options = _Options.parse(limits | {"target": target, "tolerance": tolerance})
    args = tuple(args) if isinstance(args, tuple | list) or _is_array(args) else (args,)
    problem = TalliedFunction(func, bounds, args, integrality=integrality, log_scale=log_scale)
    try:
        problem = problem.having(x0, options.target, options.tolerance)
    except InputError as error:
        raise InputError(str(error).replace("start", "x0", 1)) from None
    polishes = not no_local_search if polish is None else polish
    call = Minimization(
        problem,
        setting,
        budget=min(max(1, 2 * problem.size * options.maxiter), options.maxfun),
        most_calls=options.maxfun,
        restarts=options.restarts,
        rng=seed if rng is None else rng,
        polishing=(minimizer_kwargs or {}) if polishes else None,
        callback=callback,
    )
    ending, searches = call.run(), call.searches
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
