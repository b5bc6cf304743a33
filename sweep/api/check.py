"""`check`: tests a spec's problems, schedules and rules for mistakes in the user's code."""

from collections.abc import Iterator, Mapping
from typing import Any

import solvers.api.check
from sweep.execution.preflight import Pair, preflight
from sweep.experiment.instances import Instance
from sweep.experiment.plan import Plan, space_of
from sweep.experiment.spec import Spec, SpecLike, blaming, blaming_part, load_spec


def check(
    spec: SpecLike, moves: int = 1000, overrides: Mapping[str, Any] | None = None
) -> dict[str, list[solvers.api.check.Fault]]:
    """The faults of each instance, found in this process by making `moves` moves.

    A mistake in a schedule or rule is an `InputError`, as it is under `run`.
    """
    with blaming(spec):
        loaded = load_spec(spec, overrides)
        instances, pairs = _planned(loaded)
    found = {
        instance.name: solvers.api.check.check(instance.problem, moves, loaded.seed)
        for instance in instances
    }
    if not any(fault.is_fatal for faults in found.values() for fault in faults):
        with blaming(spec):
            preflight([], pairs, isolated=False)
    return found


def _planned(spec: Spec) -> tuple[list[Instance], Iterator[Pair]]:
    """As `run` would plan it, or `tune` where a range has no count."""
    with blaming_part("settings"):
        is_grid = space_of(spec.settings, ()).is_grid
    if is_grid:
        plan = Plan(spec)
        return plan.instances, plan.cells_with_own_code()
    from sweep.tuning.plan import TuningPlan

    study = TuningPlan(spec)
    return study.instances, study.examples()
