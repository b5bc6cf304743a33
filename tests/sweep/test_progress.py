import io
import itertools
from types import SimpleNamespace

import pyarrow as pa
import pytest
from rich.console import Console

import sweep
from sweep.api import preview
from sweep.execution.progress import Progress


def test_the_time_left_ignores_start_up_and_no_line_is_repeated(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("sweep.execution.progress.time.monotonic", lambda: clock[0])
    output = io.StringIO()
    progress = Progress(Console(file=output))
    progress.expect(restarts=11, moves=1100, done=0)
    clock[0] = 32.0  # 30 s of compiling, and a restart of 2 s
    progress.advance(pa.table({"seconds": [2.0]}), 100, 0, None)
    progress.print_line()
    assert output.getvalue() == "1/11 restarts, 0.500/s, 20.0 s left\n"


def test_one_slow_trial_run_does_not_inflate_the_estimate(monkeypatch):
    calls, run_batch = itertools.count(), preview.run_batch

    def timed(problem, batch, memo):
        seconds = 1e-7 * batch.size * batch.cells[0].setting.steps + (next(calls) == 1)
        return run_batch(problem, batch, memo)._replace(seconds=seconds)

    monkeypatch.setattr(preview, "run_batch", timed)
    spec = {"restarts": 10, "problem": {"kind": "tsp", "cities": 25}, "settings": {"steps": 10**7}}
    assert 9 < sweep.preview(spec, workers=1).seconds < 11


@pytest.mark.parametrize(("fixed", "per_move"), [(0.002, 1e-8), (0.03, 0.0), (5.0, 0.0)])
def test_the_fixed_cost_of_a_solvers_call_is_not_multiplied(monkeypatch, fixed, per_move):
    def timed(problem, batch, memo):
        seconds = batch.size * (fixed + per_move * batch.cells[0].setting.steps)
        return SimpleNamespace(seconds=seconds, findings={})

    monkeypatch.setattr(preview, "run_batch", timed)
    budgets = [1000, 10**8]
    settings = {"steps": budgets, "solver": lambda problem, seed, budget: None}
    spec = {"restarts": 10, "problem": {"kind": "tsp", "cities": 25}, "settings": settings}
    truth = sum(10 * (fixed + per_move * steps) for steps in budgets)
    assert sweep.preview(spec, workers=1).seconds == pytest.approx(truth, rel=0.1)
