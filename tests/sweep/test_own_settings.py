"""Schedules, rules and solvers of the user's as axes of a sweep."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import sweep
from solvers import InputError
from tests.sweep.specs import rows

pytestmark = pytest.mark.filterwarnings("ignore:.*restarts failed")
MINE = """
import os, subprocess, sys
import numpy as np

def cosine(progress, t0, t_final, power=1):
    return t_final + (t0 - t_final) * np.cos(np.pi / 2 * progress) ** power

def geometric(progress, t0, t_final, T_min=0.0):
    return np.maximum(t0 * (t_final / t0) ** progress, T_min)

def quantile(pilot, q=0.5):
    return np.quantile(np.abs(pilot.deltas), q)

def capped(temperature, u, cap=2.0):
    return temperature * min(-np.log(u), cap)

def sample(problem, seed, budget, tries: int = 1):
    rng = np.random.default_rng(seed)
    return min((rng.permutation(problem.size) for _ in range(tries)), key=problem.evaluate)

def command(problem, seed, budget):
    burn = "import time\\nwhile time.process_time() < 0.2: pass\\nprint(*range(8))"
    return list(map(int, subprocess.check_output([sys.executable, "-c", burn]).split()))

def unruly(problem, seed, budget, how):
    if seed % 2:
        return exec(how, {"os": os}) or [0] * problem.size
    return list(range(problem.size))
"""
MATRICES = np.random.default_rng(0).integers(10, size=(2, 8, 8))
ENDS = {"t0": 40.0, "t_final": 1.0}


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "plant.dat").write_text(f"8\n{' '.join(map(str, MATRICES.ravel()))}\n")

    def make(restarts=4, **settings):
        tables = {"problem": {"file": "plant.dat"}, "settings": {"steps": 400} | settings}
        return tables | {"restarts": restarts, "folder": tmp_path}

    return make


def run(spec, out, workers=0):
    return sweep.run(spec, out, workers=workers, progress=False)


def test_own_functions_run_on_ray_and_their_parameters_are_data(spec, tmp_path, shared_ray):
    grid = spec(
        schedule=["geometric", {"object": "mine.py:cosine", "power": [1, 2]}],
        t0={"object": "mine.py:quantile", "q": {"low": 0.5, "high": 0.9, "count": 2}},
        acceptance=["metropolis", "mine.py:capped"],
    )
    results = run(grid, tmp_path / "ray", workers=2)
    runs = results.runs
    assert len(runs) == 48 and (runs.status == "ok").all()
    assert runs.groupby(["schedule", "power", "t0_q"]).size().tolist() == [8] * 4
    assert set(runs.acceptance_cap.dropna()) == {2.0} and set(runs.t0_method) == {"quantile"}
    assert "cosine(power=2) t0=quantile(q=0.9) acceptance=capped steps=400" in set(runs.setting)
    run(grid, tmp_path / "here")
    assert rows(tmp_path / "here").equals(rows(tmp_path / "ray"))
    assert set(sweep.compare(results, by="power").table.setting) >= {"1", "2"}

    row = runs[runs.power == 2].iloc[0]
    trace = results.traces.query("setting_id == @row.setting_id and restart == 0")
    progress = (trace.step.to_numpy()[1:] - 1) // 4 / 99
    wanted = row.t_final + (row.t0 - row.t_final) * np.cos(np.pi / 2 * progress) ** 2
    assert trace.temperature.to_numpy()[1:] == pytest.approx(wanted)


def test_the_folder_alone_repeats_the_sweep_and_replays_only_on_trust(spec, tmp_path):
    schedules = ["geometric", {"object": "mine.py:geometric", "T_min": [0.0, 5.0]}]
    first = run(spec(schedule=schedules, **ENDS), tmp_path / "out")
    assert set(first.runs.schedule) == {"geometric", "mine.geometric"}
    moved = shutil.move(tmp_path / "out", tmp_path / "moved")
    (tmp_path / "mine.py").unlink()
    (moved / "again.toml").write_text(first.spec_text)
    again = run(moved / "again.toml", tmp_path / "again")
    columns = ["setting", "restart", "best", "accepted"]
    ours, theirs = (sweep.load(f).runs[columns].sort_values(columns).values for f in (moved, again))
    assert (ours == theirs).all()
    label = "mine.geometric(T_min=5) t0=40 t_final=1 steps=400"
    with pytest.raises(InputError, match="--run-code"):
        sweep.replay(moved, setting=label)
    assert sweep.replay(moved, setting=label, run_code=True).matches


def test_an_edit_is_refused_but_a_new_function_in_the_file_is_not(spec, tmp_path):
    run(spec(schedule="mine.py:cosine"), tmp_path / "out")
    (tmp_path / "mine.py").write_text(MINE + "def flat(progress, t0, t_final): return t0\n")
    both = spec(schedule=["mine.py:cosine", "mine.py:flat"])
    assert run(both, tmp_path / "out").runs.schedule.value_counts().tolist() == [4, 4]
    (tmp_path / "mine.py").write_text(MINE.replace("np.pi / 2", "np.pi / 3"))
    with pytest.raises(InputError, match="the code of cosine has changed"):
        run(spec(schedule="mine.py:cosine"), tmp_path / "out")


def test_functions_from_a_notebook_are_told_apart(spec, tmp_path, shared_ray):
    schedules = [lambda p, t0, t_final, x=x: t0 * (1 - p) + x for x in (1.0, 2.0)]
    results = run(spec(schedule=schedules, **ENDS), tmp_path / "out", workers=2)
    assert sorted(results.runs.groupby("setting").t_final.first()) == [1, 2]
    assert sweep.replay(results, functions=schedules).matches
    with pytest.raises(InputError, match="given as a Python function"):
        sweep.replay(results, run_code=True)
    with pytest.raises(InputError, match="has changed"):
        run(spec(schedule=schedules[::-1], **ENDS), tmp_path / "out")


@pytest.mark.parametrize("command", [sweep.run, sweep.tune])
def test_a_mistake_stops_everything_before_a_folder_is_made(spec, tmp_path, command):
    bad = {"object": "mine.py:cosine", "power": [1.0, -1000.0]}
    with pytest.raises(InputError, match=r"on plant: cosine\(power=-1000\) gave the temp.* inf"):
        command(spec(schedule=bad), tmp_path / "out", progress=False)
    assert not (tmp_path / "out").exists()


def test_the_command_line_sets_and_tunes_own_parameters(spec, tmp_path, cli):
    space = 'schedule={object="mine.py:cosine", power={low=0.5, high=4}}'
    options = ["--set", "steps=300", "--set", "restarts=4", "--workers", 0]
    assert cli("tune", "plant.dat", "--set", space, "--set", "trials=6", *options)[0] == 0
    assert sweep.load("results/plant-tuned").runs.power.nunique() == 6
    sets = ["--set", "schedule=mine.py:geometric", "--set", "schedule.T_min=[0.5, 1]"]
    assert cli("run", "plant.dat", *sets, "--set", "t0=50", *options)[0] == 0
    assert set(sweep.load("results/plant").runs.T_min) == {0.5, 1}


def test_a_table_is_one_value_and_needs_no_t0(spec, tmp_path):
    table = {"kind": "table", "temperatures": [[9.0, 3.0], [9.0, 2.0, 1.0]]}
    runs = run(spec(schedule=[table, "fast"], t0=[5, 6]), tmp_path / "out").runs
    assert sorted(set(runs.setting.str.removesuffix(" steps=400"))) == [
        *("fast t0=5", "fast t0=6", "table(9, 2, 1)", "table(9, 3)")
    ]


def test_an_outside_solver_is_evaluated_timed_and_ranked(spec, tmp_path):
    tries = {"object": "mine.py:sample", "tries": {"low": 1, "high": 10, "count": 2}}
    grid = spec(8, solver=["anneal", tries], schedule=["geometric", "linear"])
    results = run(grid | {"solutions": "all"}, tmp_path / "out")
    assert results.runs.groupby("solver").setting.nunique().to_dict() == {"anneal": 2, "sample": 2}
    merged = results.runs.merge(results.solutions)
    flows, distances = MATRICES
    assert merged.best.tolist() == [
        (flows * distances[np.ix_(p, p)]).sum() for p in merged.solution
    ]
    table = sweep.compare(results).table
    assert (table.setting.iloc[-1], table.verdict.iloc[-1]) == (
        "sample(tries=1) steps=400",
        "worse",
    )
    assert sweep.replay(results, setting="sample(tries=10) steps=400", run_code=True).matches
    assert sweep.write_report(results, tmp_path / "report.html").read_text().count("sample(tries")
    assert sweep.preview(grid).seconds > 0

    (seconds,) = run(spec(1, solver="mine.py:command"), tmp_path / "command").runs.seconds
    assert seconds >= 0.2


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [
        ("1 / 0", "error", 'File "mine.py", line'),
        ("os._exit(3)", "crashed", "code 3"),
        ("pass", "error", "the solution must hold each of the 8 locations once"),
        pytest.param("os.system('sleep 600')", "timeout", "stuck", marks=pytest.mark.slow),
    ],
)
def test_an_outside_solvers_failures_are_its_own(spec, tmp_path, shared_ray, how, status, message):
    solvers = ["anneal", {"object": "mine.py:unruly", "how": how}]
    runs = run(spec(2, solver=solvers, max_seconds=0.1), tmp_path / "out", workers=2).runs
    assert runs.status.value_counts().to_dict() == {"ok": 3, status: 1}
    (error,) = runs.error.dropna()
    assert message in error and "/" not in error.replace("1 / 0", "")


def test_a_solver_that_only_failed_may_be_mended(spec, tmp_path):
    (tmp_path / "peer.py").write_text("def solve(problem, seed, budget): return 1 / 0")
    grid = spec(solver=["anneal", "peer.py:solve"])
    assert run(grid, tmp_path / "out").status().failed == 4
    (tmp_path / "peer.py").write_text("def solve(problem, seed, budget): return range(8)")
    assert run(grid, tmp_path / "out").status().failed == 0
    assert "range(8)" in (tmp_path / "out/inputs/code/solve/peer.py").read_text()


def test_sweeps_is_steps_in_units_of_the_size(tmp_path):
    tables = {"problem": {"kind": "tsp", "cities": [10, 30]}, "settings": {"sweeps": 2.5}}
    runs = run(tables | {"restarts": 1}, tmp_path / "out").runs
    assert runs[["size", "steps"]].values.tolist() == [[10, 25], [30, 75]]
    with pytest.raises(InputError, match="give one of them"):
        run(tables | {"settings": {"sweeps": 2, "steps": 5}}, tmp_path / "other")


def test_a_target_that_random_starts_beat_is_pointed_out(spec, tmp_path):
    with pytest.warns(UserWarning, match="Random starts already beat the target of plant"):
        run(spec() | {"problem": {"file": "plant.dat", "target": 1e6}}, tmp_path / "out")


def test_an_edited_class_among_installed_packages_is_refused(tmp_path, monkeypatch):
    library = tmp_path / "site-packages"
    library.mkdir()
    code = """
class Walk:
    def start(self, rng): return 0
    def cost(self, x): return x * x + OFFSET
    def neighbour(self, x, rng): return x + rng.choice([-1, 1])
OFFSET = """
    monkeypatch.syspath_prepend(library)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def extend(offset, restarts):
        (library / "walking.py").write_text(f"{code}{offset}")
        monkeypatch.delitem(sys.modules, "walking", raising=False)
        problem = __import__("walking").Walk()
        tables = {"problem": problem, "restarts": restarts, "settings": {"steps": 20}}
        return run(tables, tmp_path / "out")

    extend(0, 2)
    assert len(extend(0, 3).runs) == 3
    with pytest.raises(InputError, match="installed code that Walk uses has changed"):
        extend(1000, 4)


@pytest.mark.parametrize(("name", "count"), [("spins", 4), ("functions", 3)])
def test_the_peers_of_the_examples_are_ranked(tmp_path, name, count):
    spec = Path(__file__).parents[2] / f"examples/peers/{name}.toml"
    results = sweep.run(spec, tmp_path, workers=0, overrides={"restarts": 2}, progress=False)
    assert not results.status().failed and len(sweep.compare(results).table) == count


def test_a_parameter_may_have_any_name(spec, tmp_path):
    def rule(pilot, method="linear", kind="a", T_min=0.0):
        return T_min + np.quantile(np.abs(pilot.deltas), 0.5, method=method)

    def ramp(progress, t0, t_final, alpha="slow"):
        return t0 * (1 - progress)

    t0 = {"object": rule, "method": ["lower", "higher"], "kind": "b", "T_min": 1000}
    runs = run(spec(t0=t0, schedule=ramp), tmp_path / "out").runs
    assert set(runs["t0.method"]) == {"lower", "higher"} and set(runs.t0_method) == {"rule"}
    assert set(runs.t0_kind) == {"b"} and runs.t0.min() > 1000
    assert set(runs.schedule_alpha) == {"slow"}


def test_a_function_cannot_change_its_setting(spec, tmp_path):
    def turning(problem, seed, budget, order):
        order.append(order.pop(0))
        return order

    runs = run(spec(solver={"object": turning, "order": [list(range(8))]}), tmp_path / "out").runs
    assert runs.setting_id.nunique() == runs.best.nunique() == 1


def test_no_function_gets_past_the_record_of_code(spec, tmp_path):
    with pytest.raises(InputError, match="list functions beside it"):
        run(spec(schedule={"kind": ["linear", "mine.py:cosine"]}), tmp_path / "out")


def test_check_tries_schedules(spec):
    with pytest.raises(InputError, match="must be finite and not negative"):
        sweep.check(spec(schedule=lambda progress, t0, t_final: -t0))
    searched = {"object": "mine.py:quantile", "q": {"low": 0.1, "high": 0.9}}
    assert sweep.check(spec(t0=searched)) == {"plant": []}
    with pytest.raises(InputError, match=r"quantile.* raised ValueError"):
        sweep.check(spec(t0=searched | {"q": {"low": 2, "high": 3}}))


def test_a_finer_grid_keeps_the_rows_of_whole_values(spec, tmp_path):
    for power in ([1, 2], [1, 1.5, 2], {"low": 1, "high": 2, "count": 5}):
        results = run(spec(schedule={"object": "mine.py:cosine", "power": power}), tmp_path / "out")
    assert results.runs.groupby("power").size().tolist() == [4] * 5
    assert len(sweep.compare(results).table) == 5


def test_a_tuned_solver_comes_without_annealing_s_keys(spec, tmp_path):
    solver = {"object": "mine.py:sample", "tries": [20, 30]}
    tables = spec(steps=1, solver=solver, t0=[5, 10]) | {"tune": {"trials": 4}}
    tuned = sweep.tune(tables, tmp_path / "out", workers=0, progress=False)
    assert set(tuned.recommendation.tuned_settings) == {"solver", "steps"}


def test_partials_are_told_apart_by_their_keywords(spec, tmp_path):
    def ramp(progress, t0, t_final, power):
        return t0 * (1 - progress) ** power

    schedules = [partial(ramp, power=power) for power in (1, 2)]
    results = run(spec(schedule=schedules), tmp_path / "out")
    labels = {label.split()[0] for label in results.runs.setting}
    assert labels == {"ramp(power=1)", "ramp(power=2)"}
    assert sweep.replay(results, functions=schedules).matches


def test_a_solver_can_tell_a_cap_from_a_duration(spec, tmp_path):
    def tell(problem, seed, budget):
        raise ValueError(f"{budget.seconds} {budget.duration}")

    for name, told in (("max_seconds", "9.0 None"), ("duration", "9.0 9.0")):
        tables = spec(1) | {"settings": {"solver": tell, name: 9}}
        with pytest.warns(UserWarning, match="restarts failed"):
            assert run(tables, tmp_path / name).runs.error[0].strip().endswith(told)
