import io
import itertools

import pyarrow as pa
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
