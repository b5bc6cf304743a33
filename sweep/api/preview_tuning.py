"""What a study would search, and about how long it would take."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sweep.api.preview import preview
from sweep.experiment.spec import SpecLike
from sweep.store.folder import Folder
from sweep.store.provenance import check_compatible
from sweep.tuning.confirmation import usual_restarts
from sweep.tuning.race import usual_cost
from sweep.tuning.study import check_same_study, plan_tuning


@dataclass(frozen=True)
class TuningPreview:
    train: list[str]
    test: list[str]
    parameters: list[str]
    default: str
    trials: int
    restarts: int  # about so many, in a study that starts from nothing
    workers: int
    seconds: float


def preview_tuning(
    spec: SpecLike,
    out: str | os.PathLike[str],
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> TuningPreview:
    """Check a spec and time a few brief runs of its default setting. Writes nothing."""
    plan = plan_tuning(spec, overrides)
    check_same_study(Folder(out), plan)
    check_compatible(Folder(out), plan.spec, plan.instances, tuning=True)
    trials, confirming = plan.options.most_trials, usual_restarts(plan)
    restarts = round(trials * usual_cost(plan.rounds)) + confirming
    alike = {"settings": plan.default.given(), "restarts": -(-restarts // len(plan.instances))}
    timed = preview(plan.spec.model_copy(update=alike), workers=workers)
    longest = (plan.options.max_seconds or timed.seconds) + timed.seconds * confirming / restarts
    return TuningPreview(
        train=sorted(plan.train),
        test=plan.test,
        parameters=[str(parameter) for parameter in plan.space.dimensions.values()],
        default=plan.default.label(),
        trials=trials,
        restarts=restarts,
        workers=timed.workers,
        seconds=min(timed.seconds, longest),
    )
