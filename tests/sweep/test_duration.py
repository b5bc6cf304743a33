import numpy as np
import pandas as pd
import pytest

import sweep
from solvers import Qubo


def test_each_restart_gets_its_cpu_time_however_they_are_packed(tmp_path):
    problem = Qubo(np.random.default_rng(0).integers(-5, 6, (40, 40)))
    settings = {"duration": 0.02, "t0": [20, 21], "t_final": 1}
    spec = {"problem": problem, "restarts": 10, "settings": settings}
    results = sweep.run(spec, tmp_path, workers=0)
    runs = results.runs
    assert set(runs.stop_reason) == {"duration"} and set(runs.lanes) == {1}
    assert runs.seconds.median() == pytest.approx(0.02, rel=0.1)
    assert (runs.steps == runs.steps_done).all() and runs.t_final.to_numpy() == pytest.approx(1)
    assert sweep.replay(results, problem=problem).result.stop_reason == "duration"


def test_settings_with_a_duration_take_turns(tmp_path):
    spec = {"restarts": 20, "problem": {"kind": "tsp", "cities": 9}}
    spec["settings"] = {"duration": 0.001, "t0": [1, 2]}
    sweep.run(spec, tmp_path, workers=0, progress=False)
    as_stored = pd.read_parquet(tmp_path / "runs")
    assert as_stored.t0.tolist() == [1, 2] * 20
