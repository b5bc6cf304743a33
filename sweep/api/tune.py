"""`tune`: a search, then its confirmation, on the executor and the store that `run` uses."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from optuna.samplers import BaseSampler

from sweep.execution.session import open_session
from sweep.experiment.loading import show_loading
from sweep.experiment.spec import SpecLike
from sweep.store.folder import Folder
from sweep.tuning.outputs import Tuned
from sweep.tuning.study import Study, check_same_study, plan_tuning
from sweep.verdict.optuna_study import quiet_optuna


def tune(
    spec: SpecLike,
    out: str | os.PathLike[str],
    *,
    sampler: BaseSampler | str | None = None,
    workers: int | None = None,
    address: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    on_saved: Callable[[Tuned], None] | None = None,
) -> Tuned:
    """Search for the best setting, and confirm it on fresh seeds. Resumes or extends a study.

    Parameters
    ----------
    spec
        As for `run`. Lists are choices and ranges are intervals; with neither, a default space
        around the `auto` temperatures is searched.
    sampler
        Takes the place of the spec's: a name, or any Optuna sampler. To resume a study, make
        yours anew with the same seed.

    The other parameters are those of `run`. The result's `recommendation` says what to use, and
    `best.toml` in the folder is a spec with that setting.
    """
    changes = dict(overrides or {}) | ({"tune.sampler": sampler} if sampler else {})
    with show_loading(progress):
        plan = plan_tuning(spec, changes)
    check_same_study(Folder(out), plan)
    saved = (lambda: on_saved(Tuned(Folder(out)))) if on_saved else None
    with (
        quiet_optuna(),
        open_session(
            plan.spec,
            plan.instances,
            out,
            workers,
            address,
            progress,
            plan.signature,
            saved,
            plan.examples(),
        ) as session,
    ):
        for notice in plan.notices:
            session.progress.warn(notice)
        Study(plan, session).run()
    return Tuned(Folder(out))
