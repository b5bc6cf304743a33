"""Turns what a folder has lost into cells to run again."""

import json
from collections.abc import Iterator, Mapping

from solvers.errors import InputError
from solvers.setting import Setting
from sweep.execution.work import Cell
from sweep.experiment.instances import Instance
from sweep.experiment.plan import identify
from sweep.store.losses import Losses


def cells_of(losses: Losses, instances: Mapping[str, Instance]) -> Iterator[Cell]:
    for loss in losses:
        if loss.instance not in instances:
            continue
        try:
            setting = Setting.parse(json.loads(loss.setting_spec))
        except (InputError, ValueError):
            continue
        if identify(setting).id == loss.setting_id:
            yield Cell(loss.instance, setting, loss.restarts, traced_below=loss.restarts.stop)
