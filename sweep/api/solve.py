"""`solve`: the best solution of each instance of a spec, within a time limit and without Ray."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import solvers.api.solve
from solvers.api.result import Progress, Result
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.setting import BUDGET_KEYS
from sweep.experiment.plan import Plan, space_of
from sweep.experiment.space import Choice
from sweep.experiment.spec import Spec, SpecLike, blaming, blaming_part, load_spec


class Solved(NamedTuple):
    name: str
    problem: Problem
    result: Result


def solve(
    spec: SpecLike,
    seconds: float = 5.0,
    *,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    callback: Callable[[str, Progress], Any] | None = None,
) -> Iterator[Solved]:
    """Give each instance `seconds` of `solvers.solve`, under the spec's one setting.

    The search ends at a target that the spec gives. `callback` also gets the instance's name.
    """
    is_file = isinstance(spec, str | os.PathLike) and not os.fspath(spec).lower().endswith(".toml")
    with blaming(spec):
        loaded = load_spec(spec, overrides)
        if is_file:  # without the grid that a sweep of it gets
            loaded = load_spec({"problem": load_spec(spec).problem}, overrides)
        _check_one_setting(loaded)
        plan = Plan(loaded)
        settings = dict(plan.cells())
    for notice in plan.notices:
        warnings.warn(notice, stacklevel=2)
    for instance, setting in settings.items():
        problem, source = instance.variant(setting.params).problem, instance.source
        keys = {key: value for key, value in setting.given().items() if key != "params"}
        if "stop_at_target" not in plan.axes and problem.target is not None:
            keys["stop_at_target"] = source.target is not None or source.targets is not None
        told = callback and partial(callback, instance.name)
        result = solvers.api.solve.solve(
            problem, seconds, workers=workers, seed=plan.spec.seed, callback=told, **keys
        )
        yield Solved(instance.name, problem, result)
        if result.stop_reason == "interrupt":
            return


def _check_one_setting(spec: Spec) -> None:
    with blaming_part("settings"):
        dimensions = space_of(spec.settings, ()).dimensions
    for name, dimension in dimensions.items():
        is_single = isinstance(dimension, Choice) and len(dimension.options) == 1
        if not is_single and name not in (*BUDGET_KEYS, "max_seconds"):
            raise InputError(
                f"solve takes one setting, but {name} has several values. Choose one with "
                f"--set {name}=..., or give the best.toml that `sweep tune` writes"
            )
