"""The arguments that `anneal` and `solve` share."""

import math
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from solvers.api.result import Progress
from solvers.components import Model, Number, Seed
from solvers.engine.stopwatch import times
from solvers.errors import InputError
from solvers.problems.adapters import as_problem
from solvers.problems.base import Problem
from solvers.setting import Setting, check_keys

Callback = Callable[[Progress], Any]
_REPORT_SECONDS = 0.1


class Options(Model):
    seed: Seed
    target: Number | None
    tolerance: Annotated[Number, Field(ge=0)] | None


def problem_and_setting(
    given: Any, start: Any, options: Options, keys: dict[str, Any]
) -> tuple[Problem, Setting]:
    check_keys(keys, "argument", [*type(options).model_fields, "start", "callback"])
    problem, setting = as_problem(given), Setting.parse(keys)
    if setting.is_foreign:
        raise InputError("solver is for sweeps; here, call that solver yourself")
    if foreign := sorted(set(setting.params) - set(problem.parameters)):
        raise InputError(
            f"params.{foreign[0]} is not a parameter of this problem. Build the problem with it, "
            "or give its spec to `sweep solve`"
        )
    if setting.params:
        problem = problem.with_parameters(dict(setting.params))
    problem = problem.having(start, options.target, options.tolerance)
    for key in keys:
        if not setting.uses(key):
            raise InputError(
                f"{key} has no effect on the schedule {setting.schedule}; leave it out"
            )
    setting.check(problem)
    return problem, setting


class Reporter:
    """Times a call, and tells its callback how it goes."""

    def __init__(self, callback: Callback | None) -> None:
        if not (callback is None or callable(callback)):
            raise InputError(f"callback must be a function, not {callback!r:.60}")
        self.origin, self._callback, self._told = times(), callback, -math.inf

    @property
    def seconds(self) -> float:
        return times().since(self.origin).wall

    @property
    def is_due(self) -> bool:
        return self._callback is not None and self.seconds - self._told >= _REPORT_SECONDS

    def tell(self, best: float, fraction: float, steps_done: int) -> bool:
        """Returns whether the callback asks for a stop."""
        if self._callback is None or not math.isfinite(best):
            return False
        answer = self._callback(Progress(best + 0.0, self.seconds, min(1.0, fraction), steps_done))
        self._told = self.seconds
        # As opposed to whatever a lambda happens to return, such as a count of bytes written.
        return type(answer).__name__ == "bool" and bool(answer)
