"""Real anneals, mis-set on purpose."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import sweep
from benchmarks.synthetic import write_sweep

FLAGS = ["too_hot", "too_cold", "never_froze", "froze_early"]
SETTINGS = {
    "good": {},
    "too_hot": {"t0": {"kind": "auto", "factor": 1e5}},
    "too_cold": {"t0": {"kind": "auto", "factor": 1e-6}},
    "never_froze": {"schedule": "constant", "t0": {"kind": "auto", "factor": 0.28}},
    "froze_early": {"schedule": {"kind": "geometric", "alpha": 0.4}},
}


def random_graph(path):
    rng = np.random.default_rng(0)
    edges = np.argwhere(np.triu(rng.random((400, 400)) < 0.03, 1)) + 1
    path.write_text(f"400 {len(edges)}\n" + "".join(f"{i} {j} 1\n" for i, j in edges))
    return str(path)


@pytest.fixture(scope="module", params=["tsp", "maxcut", "function"])
def problem(request, tmp_path_factory):
    return {"kind": request.param} | {
        "tsp": {"cities": 120},
        "maxcut": {"file": random_graph(tmp_path_factory.mktemp("graph") / "graph.txt")},
        # Rotated, because going downhill along the axes solves the plain one.
        "function": {"function": "rastrigin", "dimension": 6, "rotation_seed": 1},
    }[request.param]


def diagnosis(problem, settings, folder):
    spec = {
        "seed": 1,
        "restarts": 8,
        "problem": [problem],
        "settings": {"steps": 200_000} | settings,
    }
    return sweep.diagnose(sweep.run(spec, folder, workers=0, progress=False)).iloc[0]


@pytest.mark.parametrize("fault", SETTINGS)
def test_a_mis_set_run_is_named_and_a_good_one_is_left_alone(problem, fault, tmp_path):
    found = diagnosis(problem, SETTINGS[fault], tmp_path)
    assert [flag for flag in FLAGS if found[flag]] == [fault] * (fault != "good")
    assert bool(found["remedy"]) == (fault != "good")
    if fault != "good":
        assert fault.replace("_", " ") in repr(sweep.compare(tmp_path))


def test_the_wasted_share_is_the_time_above_a_fixed_temperature(tmp_path):
    """Cooling by 0.8 a level, a start 0.8**-30 times hotter wastes 30 more levels of 100."""
    wasted = [
        diagnosis(
            {"kind": "tsp", "cities": 120},
            {"t0": t0, "schedule": {"kind": "geometric", "alpha": 0.8}},
            tmp_path / str(t0),
        )["wasted_hot"]
        for t0 in (10.0, 10.0 * 0.8**-30)
    ]
    assert wasted[1] - wasted[0] == pytest.approx(0.30, abs=0.03)


def test_under_a_duration_the_wasted_share_is_of_the_time(tmp_path):
    """Half of the points are hot, but hold a tenth of the moves."""
    write_sweep(tmp_path, np.array([[[1.0, 2, 3, 4]]]), traced=4, budget=np.nan, duration=1.0)
    (file,) = (tmp_path / "traces").iterdir()
    traces = pq.read_table(file)
    point = np.tile(np.arange(65), 4)
    changes = {
        "step": np.where(point <= 32, 20 * point, 180 * point - 5120),
        "acceptance_rate": np.where(point <= 32, 0.9, 0.0),
        "cost": traces["best"].to_numpy() + 100 * (point <= 32),
    }
    for name, values in changes.items():
        traces = traces.set_column(traces.column_names.index(name), name, [values])
    pq.write_table(traces, file)
    assert sweep.diagnose(tmp_path)["wasted_hot"][0] == pytest.approx(0.5)


def test_a_run_that_stopped_at_the_optimum_is_not_blamed_for_its_ending(tmp_path):
    found = diagnosis({"kind": "queens", "size": 30}, {}, tmp_path)
    assert not (found["never_froze"] or found["froze_early"] or found["too_cold"])


def test_a_sweep_without_traces_has_no_diagnosis(tmp_path):
    spec = {"restarts": 2, "traces": 0, "problem": [{"kind": "queens", "size": 8}]}
    table = sweep.diagnose(sweep.run(spec, tmp_path, workers=0, progress=False))
    assert table.empty and "diagnosis" in table
