"""`check`: tests a spec's problems, schedules and rules for mistakes in the user's code."""

from collections.abc import Mapping
from typing import Any

import solvers.api.check
from sweep.execution.preflight import preflight
from sweep.experiment.plan import Plan
from sweep.experiment.spec import SpecLike, blaming, load_spec


def check(
    spec: SpecLike, moves: int = 1000, overrides: Mapping[str, Any] | None = None
) -> dict[str, list[solvers.api.check.Fault]]:
    """The faults of each instance, found in this process by making `moves` moves.

    A mistake in a schedule or rule is an `InputError`, as it is under `run`.
    """
    with blaming(spec):
        plan = Plan(load_spec(spec, overrides))
    found = {
        instance.name: solvers.api.check.check(instance.problem, moves, plan.spec.seed)
        for instance in plan.instances
    }
    if not any(fault.is_fatal for faults in found.values() for fault in faults):
        with blaming(spec):
            preflight([], plan.cells_with_own_code(), isolated=False)
    return found
