"""Users' code on real Ray workers."""

import json
import math
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import sweep
from solvers import InputError
from solvers.engine.rng import restart_seeds
from solvers.usercode.generators import PlainRng

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore:.*restarts failed")
FIXED = {"steps": 50, "t0": 1, "t_final": 0.1}
FAULTY = """
import os

class Walk:
    def __init__(self, fault, share, mended):
        self.fault, self.share, self.mended = fault, share, mended

    def start(self, rng):
        return rng.random() < self.share, 20

    def cost(self, state):
        return abs(state[1])

    def neighbour(self, state, rng):
        if state[0] and not os.path.exists(self.mended):
            self.misbehave()
        return state[0], state[1] + rng.choice([-1, 1])

    def misbehave(self):
        exec("import ctypes, os, sys, time\\n" + self.fault, {})
"""
FAULTS = {
    "raise KeyError('oops')": ("error", "oops"),
    "sys.exit(3)": ("error", "SystemExit"),
    "ctypes.string_at(0)": ("crashed", "Segmentation fault"),
    "os._exit(7)": ("crashed", "code 7"),
}


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "model.py").write_text(FAULTY)

    def spec(fault, share=0.15, restarts=24, **settings):
        args = [fault, share, str(tmp_path / "mended")]
        problem = {"kind": "python", "object": f"{tmp_path}/model.py:Walk", "args": args}
        return {"problem": problem, "restarts": restarts, "settings": settings or FIXED}

    return spec


def doomed(restarts, share=0.15):
    seeds = restart_seeds(0, np.arange(restarts)).tolist()
    return [number for number, seed in enumerate(seeds) if PlainRng(seed).random() < share]


def run(spec, out, workers=2):
    return sweep.run(spec, out, workers=workers, progress=False).runs.sort_values("restart")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_marks_only_its_restart_and_a_rerun_mends_it(shared_ray, faulty, tmp_path, fault):
    runs = run(faulty(fault), tmp_path / "out")
    failed = runs[runs.status != "ok"]
    status, text = FAULTS[fault]
    assert list(failed.restart) == doomed(24) != [] and len(runs) == 24
    assert set(failed.status) == {status} and failed.best.isna().all()
    assert all(text in error for error in failed.error)
    assert fault == "os._exit(7)" or all(
        re.search(r'model.py", line 20,? in misbehave', error) for error in failed.error
    )

    (tmp_path / "mended").touch()
    mended = run(faulty(fault), tmp_path / "out")
    assert list(mended.restart) == list(range(24)) and set(mended.status) == {"ok"}
    assert list(mended.best) == list(run(faulty(fault), tmp_path / "fresh", workers=0).best)


def test_a_crash_in_the_pilot_spares_the_other_restarts(shared_ray, faulty, tmp_path):
    runs = run(faulty("ctypes.string_at(0)", share=0.3, steps=200), tmp_path / "out")
    assert list(runs[runs.status != "ok"].restart) == doomed(24, 0.3)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["while True: pass", "ctypes.PyDLL(None).sleep(1000)"])
def test_a_hang_is_killed(shared_ray, faulty, tmp_path, fault):
    count = doomed(24)[0] + 1
    runs = run(faulty(fault, restarts=count, max_seconds=0.1, **FIXED), tmp_path / "out")
    assert list(runs.status) == ["ok"] * (count - 1) + ["timeout"]
    assert "misbehave" in runs.error.iloc[-1]


@pytest.mark.slow
def test_a_slow_pilot_is_no_hang(shared_ray, faulty, tmp_path):
    spec = faulty("time.sleep(0.02)", 1, 1, steps=2000, cool_every=2000, max_seconds=0.1)
    runs = run(spec, tmp_path / "out")
    assert (runs.status[0], runs.stop_reason[0]) == ("ok", "max_seconds")


@pytest.mark.parametrize("fault", ["1 / 0", "ctypes.string_at(0)"])
def test_when_everything_fails_the_sweep_stops_early(shared_ray, faulty, write_spec, cli, fault):
    spec = faulty(fault, share=1, restarts=10_000)
    code, _, err = cli("run", write_spec(spec | {"problem": [spec["problem"]]}), "--out", "out")
    assert code == 1 and "failed" in err
    assert len(sweep.load("out").runs) < 100


def test_mended_code_may_use_the_folder_in_which_it_only_failed(faulty, tmp_path):
    spec, model = faulty("1 / 0", share=1, restarts=4), tmp_path / "model.py"
    assert set(run(spec, tmp_path / "out", workers=0).status) == {"error"}
    model.write_text(FAULTY.replace("self.misbehave()", "pass"))
    assert list(run(spec, tmp_path / "out", workers=0).status) == ["ok"] * 4
    assert sweep.replay(tmp_path / "out", run_code=True).matches
    model.write_text(FAULTY)
    with pytest.raises(InputError, match="has changed"):
        run(spec, tmp_path / "out", workers=0)


UNFIT = """
from typing import NamedTuple
import numba, numpy as np, solvers

@solvers.compiled
class Model(NamedTuple):
    def start(self, rng): return np.zeros(1)
    def cost(self, state): return open(state)
    def neighbour(self, state, rng): state[0] += 1

@numba.njit
def cost(x): return open(x)

def scaled(x, scale): return x[0] * scale
"""


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ({"kind": "python", "object": "unfit.py:Model"}, "unfit.py, line 8"),
        ({"kind": "function", "object": "unfit.py:cost", "bounds": [[0, 1]]}, "unfit.py, line 12"),
        ({"kind": "function", "object": "unfit.py:scaled", "bounds": [[0, 1]]}, "'scale'"),
    ],
)
def test_code_that_cannot_run_is_bad_input(cli, write_spec, tmp_path, problem, message):
    (tmp_path / "unfit.py").write_text(UNFIT)
    code, out, err = cli("run", write_spec({"problem": [problem]}), "--out", "out")
    assert (code, out) == (2, "") and message in err and "Traceback" not in err
    assert not (tmp_path / "out").exists()


def test_siblings_writable_arrays_and_edits(shared_ray, tmp_path):
    model = """
import numpy as np
import helpers

class Model:
    scratch = np.zeros(3)
    def __init__(self): self.own = np.zeros(3)
    def start(self, rng): return {(0, 1): {2}, "x": np.zeros(1)}
    def cost(self, state):
        self.scratch[0] = self.own[0] = helpers.level()
        return self.own[0]
    def neighbour(self, state, rng): pass
"""
    (tmp_path / "model.py").write_text(model)
    problem = {"kind": "python", "object": f"{tmp_path}/model.py:Model"}
    spec = {"problem": problem, "restarts": 3, "settings": FIXED}
    for level in (1, 2):
        (tmp_path / "helpers.py").write_text(f"def level(): return {level}")
        assert list(run(spec, tmp_path / f"out{level}").best) == [level] * 3
    with pytest.raises(InputError, match=r"changed|differ"):
        run(spec, tmp_path / "out1")

    (tmp_path / "helpers.py").unlink()
    (best,) = sweep.load(tmp_path / "out1").best()
    assert best["solution"] == {(0, 1): [2], "x": [0.0]}
    assert sweep.replay(tmp_path / "out1", run_code=True).matches


NOTEBOOK = """
import numba
LEVEL = 1
@numba.njit
def level(): return LEVEL
class Model:
    def start(self, rng): return 0
    def cost(self, state): return level()
    def neighbour(self, state, rng): return state + 1
"""


def test_a_notebook_whose_globals_change_between_sweeps(shared_ray, tmp_path):
    scope = {"__name__": "__main__"}
    exec(NOTEBOOK, scope)
    for level in (1, 2):
        scope["LEVEL"] = level
        spec = {"problem": scope["Model"](), "restarts": 4, "settings": FIXED}
        assert list(run(spec, tmp_path / f"out{level}").best) == [level] * 4
    assert len(run(spec, tmp_path / "out2")) == 4


@pytest.mark.slow
def test_a_script_with_a_compiled_problem_and_an_imported_sibling(tmp_path):
    (tmp_path / "helpers.py").write_text("def level(): return 5.0")
    script = f"""
import os
from typing import NamedTuple
import numpy as np
import helpers, solvers, sweep

os.remove("helpers.py")

@solvers.compiled
class Model(NamedTuple):
    scratch: np.ndarray
    def start(self, rng): return np.zeros(1)
    def cost(self, state):
        self.scratch[0] = helpers.level()
        return self.scratch[0]
    def neighbour(self, state, rng): state[0] += 1

settings = {FIXED} | {{"max_seconds": 0.1}}  # compiling takes longer, but is no hang
spec = {{"problem": Model(np.zeros(1)), "restarts": 2, "settings": settings}}
print(list(sweep.run(spec, "out", workers=1).runs.best))
"""
    (tmp_path / "script.py").write_text(script)
    out = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert out.strip() == "[5.0, 5.0]"


def coast_then_burn():
    """The least fuel for the lander, with thrust that may switch at any moment."""
    height, speed, gravity, thrust, safe = 1500, 40, 3.711, 8, 2
    fall = (2 * (thrust - gravity) * height + safe**2 - speed**2) / (2 * thrust)
    return thrust * (math.sqrt(speed**2 + 2 * gravity * fall) - safe) / (thrust - gravity)


@pytest.mark.parametrize(
    ("name", "is_good"),
    [
        ("seating", lambda best, tables: len({guest for t in tables for guest in t}) == 24),
        ("simanneal", lambda best, route: sorted(route) == list(range(40))),
        ("own-schedule", lambda best, tour: best < 8.2 and sorted(tour) == list(range(100))),
        ("assignment", lambda best, jobs: best < 300 and sum(jobs.values()) == 10),
        pytest.param("routing", lambda best, stops: best < 850, marks=pytest.mark.slow),
        ("curve-fit", lambda best, x: best < 120 and x[6] == 3),
        pytest.param(
            "lander", lambda best, _: 0 < best - coast_then_burn() < 0.2, marks=pytest.mark.slow
        ),
    ],
)
def test_the_examples(shared_ray, cli, tmp_path, name, is_good):
    spec = shutil.copytree(EXAMPLES / name, tmp_path / name) / "sweep.toml"
    code, out, _ = cli("check", spec, "--moves", 100)
    assert code == 0 and "no fault found" in out
    assert cli("run", spec, "--out", "out", "--set", "restarts=2")[0] == 0
    (found,) = json.loads(cli("best", "out", "--json")[1])
    assert is_good(found["best"], found["solution"])


def test_check_fails_on_a_fault(cli, faulty, write_spec):
    spec = faulty("1 / 0", share=1)
    code, out, _ = cli("check", write_spec(spec | {"problem": [spec["problem"]]}))
    assert code == 1 and "ZeroDivisionError" in out


@pytest.mark.slow
def test_ctrl_c_stops_a_sweep_of_an_annealer_and_its_processes(tmp_path, write_spec, start_sweep):
    model = f"""
import os, pathlib, simanneal

class Endless(simanneal.Annealer):
    def energy(self): return 0
    def move(self):
        pathlib.Path("{tmp_path}/pid").write_text(str(os.getpid()))
        os.rename("{tmp_path}/pid", "{tmp_path}/running")
        while True: pass
"""
    (tmp_path / "model.py").write_text(model)
    problem = {"kind": "python", "object": "model.py:Endless", "args": [[0]]}
    process = start_sweep("run", write_spec({"problem": [problem]}), "--out", "out", "--workers", 1)
    while not (tmp_path / "running").exists():
        assert process.poll() is None
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    state = Path(f"/proc/{(tmp_path / 'running').read_text()}/stat")
    assert not state.exists() or ") Z " in state.read_text()


@pytest.mark.parametrize(
    ("held", "seed", "count"),
    [({"a", "b"}, "", 1), ({("a", 1)}, "random", 1), ({1, 2}, "", 0), ({"a"}, "7", 0)],
)
def test_a_set_of_strings_under_a_random_hash_seed_is_pointed_out(
    tmp_path, monkeypatch, recwarn, held, seed, count
):
    class Walk:
        def start(self, rng):
            return len(self.held) + ("a" in {"a", "b"})

        def cost(self, x):
            return x * x

        def neighbour(self, x, rng):
            return x + rng.choice([-1, 1])

    problem = Walk()
    problem.held = held
    monkeypatch.setenv("PYTHONHASHSEED", seed)
    spec = {"problem": problem, "restarts": 1, "settings": {"steps": 9, "t0": 1, "t_final": 1}}
    sweep.run(spec, tmp_path, workers=0, progress=False)
    assert sum("PYTHONHASHSEED=0" in str(warning.message) for warning in recwarn) == count
