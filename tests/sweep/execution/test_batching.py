import math

import pytest

from solvers.setting import Setting
from sweep.execution.batch import run_batch
from sweep.execution.batcher import BATCH_SECONDS, Batcher
from sweep.execution.work import Batch, Cell
from sweep.experiment.instances import load_instances
from sweep.experiment.spec import load_spec

SPEC = load_spec({"problem": {"kind": "tsp", "cities": 20}})
(INSTANCE,) = load_instances(SPEC)


def cell(restarts, steps=50_000, **setting):
    return Cell(INSTANCE.name, Setting.parse({"steps": steps, **setting}), range(restarts))


def batches(cells, seconds_each):
    batcher = Batcher({INSTANCE.name: INSTANCE}, SPEC)
    batcher.feed(cells)
    while batch := batcher.next_batch(math.inf, lambda cell: True):
        batcher.observe(batch, batch.size, batch.size * seconds_each)
        yield batch


@pytest.mark.parametrize(
    "cells", [[cell(2000)], [cell(5, t0=t0) for t0 in range(1, 401)]], ids=["deep", "wide"]
)
def test_quick_restarts_share_a_few_tasks(cells):
    made = list(batches(cells, 1e-3))
    assert len(made) <= 3 and max(batch.size for batch in made) <= BATCH_SECONDS / 1e-3
    flat = [(c.setting, r) for batch in made for c in batch.cells for r in c.restarts]
    assert flat == [(c.setting, r) for c in cells for r in c.restarts]


def test_slow_restarts_get_a_task_each():
    assert [batch.size for batch in batches([cell(4)], 60)] == [1] * 4


def test_a_worker_hands_back_what_it_has_no_time_for():
    done = run_batch(INSTANCE.problem, Batch(INSTANCE.name, [cell(1000)], 0, 1e-6), {})
    assert 0 < len(done.runs) < 1000
    assert [c.restarts for c in done.unfinished] == [range(len(done.runs), 1000)]
