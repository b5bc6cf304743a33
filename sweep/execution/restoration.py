"""Turns what a folder has lost into cells to run again."""

from collections.abc import Iterator, Mapping

from solvers.errors import InputError
from sweep.execution.work import Cell
from sweep.experiment.functions import among, functions_in, stored_setting
from sweep.experiment.instances import Instance
from sweep.experiment.plan import identify
from sweep.experiment.spec import Spec
from sweep.store.losses import Losses


def cells_of(losses: Losses, instances: Mapping[str, Instance], spec: Spec) -> Iterator[Cell]:
    known = among(functions_in(spec.settings))
    for loss in losses:
        if loss.instance not in instances:
            continue
        try:
            setting = stored_setting(loss.setting_spec, known)
        except (InputError, ValueError):
            continue
        if identify(setting).id == loss.setting_id:
            yield Cell(loss.instance, setting, loss.restarts, traced_below=loss.restarts.stop)
