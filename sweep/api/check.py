"""`check`: tests each problem of a spec for mistakes in the user's code."""

from collections.abc import Mapping
from typing import Any

import solvers.api.check
from sweep.experiment.plan import Plan
from sweep.experiment.spec import SpecLike, blaming, load_spec


def check(
    spec: SpecLike, moves: int = 1000, overrides: Mapping[str, Any] | None = None
) -> dict[str, list[solvers.api.check.Fault]]:
    """The faults of each instance, found in this process by making `moves` moves."""
    with blaming(spec):
        plan = Plan(load_spec(spec, overrides))
    return {
        instance.name: solvers.api.check.check(instance.problem, moves, plan.spec.seed)
        for instance in plan.instances
    }
