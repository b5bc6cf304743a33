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
from sweep.experiment.plan import Plan
from sweep.experiment.spec import SpecLike, blaming, load_spec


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
        plan = Plan(loaded)
        varied = [key for key, values in plan.axes.items() if len(values) > 1]
        if varied := [key for key in varied if key not in (*BUDGET_KEYS, "max_seconds")]:
            raise InputError(
                f"solve takes one setting, but {varied[0]} has several values. Choose one with "
                f"--set {varied[0]}=..., or give the best.toml that `sweep tune` writes"
            )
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
