import os
import pickle
import shutil
import subprocess
import sys

import pytest

from solvers import InputError, anneal
from solvers.problems.custom import PythonSource

FILES = {
    "model.py": """
import dataclasses, enum, functools, pathlib, random
import numba
import helpers
from parts import deep

class Colour(enum.Enum):
    RED = 1

@dataclasses.dataclass(frozen=True)
class Town:
    name: str

@functools.cache
def cached(x):
    return x

@numba.njit(cache=True)
def quick(x):
    return x + helpers.OFFSET

class Model:
    def __init__(self, scale):
        self.scale, self.noise = scale, random.random()
        self.towns = {Town(name) for name in "abcdef"}
        self.lengths = {name: 1 for name in set("abcdef")}
        self.data = int(pathlib.Path(__file__).with_name("data.txt").read_text())

    @functools.cached_property
    def base(self):
        return cached(self.data) * Colour.RED.value

    def start(self, rng):
        return 0

    def cost(self, state):
        import late
        return self.scale * (quick(self.base) + deep.value() + late.VALUE)

    def neighbour(self, state, rng):
        return state + 1

def make(scale=1):
    return Model(scale)
""",
    "helpers.py": "OFFSET = 1",
    "parts/__init__.py": "",
    "parts/deep.py": "import parts\ndef value(): return 20",
    "late.py": "VALUE = 300",
    "data.txt": "4000",
}
BRIEF = {"steps": 1, "t0": 1, "t_final": 1}


def project(folder, **edits):
    for name, text in (FILES | edits).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        os.utime(folder / name, (0, 0))
    return PythonSource.parse({"object": f"{folder}/parts/../model.py:make"})


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


def test_siblings_and_data_are_found_and_leave_no_trace(tmp_path):
    source, path = project(tmp_path), list(sys.path)
    (tmp_path / "unused.py").touch()
    assert anneal(source.load(None), **BRIEF).best == 4321
    assert sorted(source.files()) == sorted(tmp_path / name for name in FILES)
    assert sys.path == path and not {"model", "helpers", "late", "parts"} & sys.modules.keys()


def test_edits_and_namesakes_are_kept_apart(tmp_path):
    first = project(tmp_path / "a").load(None)
    edited = project(tmp_path / "a", **{"helpers.py": "OFFSET = 2"}).load(None)
    other = project(tmp_path / "b", **{"late.py": "VALUE = 500"}).load(None)
    data = project(tmp_path / "c", **{"data.txt": "5000"}).load(None)
    problems = [first, edited, other, data]
    assert len({problem.digest() for problem in problems}) == 4
    assert [anneal(problem, **BRIEF).best for problem in problems] == [4321, 4322, 4521, 5321]


def test_a_pickle_runs_without_the_files_and_the_digest_is_the_same_anywhere(tmp_path):
    problem = project(tmp_path / "a").load(None)
    (tmp_path / "sent").write_bytes(pickle.dumps(problem))
    shutil.move(tmp_path / "a", tmp_path / "moved")
    code = f"""
import pickle, solvers
from solvers.problems.custom import PythonSource
print(solvers.anneal(pickle.load(open("{tmp_path}/sent", "rb")), **{BRIEF}).best)
print(PythonSource.parse({{"object": "{tmp_path}/moved/model.py:make"}}).load(None).digest())
"""
    assert python(code, PYTHONHASHSEED="77").split() == ["4321.0", problem.digest()]


@pytest.mark.parametrize("args", [[2], {"scale": 2}, 2])
def test_arguments(tmp_path, args):
    source = project(tmp_path).model_copy(update={"args": args})
    assert anneal(source.load(None), **BRIEF).best == 2 * 4321


@pytest.mark.parametrize(
    ("text", "reference", "message"),
    [
        ("", "model.py", 'must look like "model.py:make"'),
        ("", "absent.py:make", "there is no file"),
        ("def make(): pass", "model.py:mak", "Did you mean 'make'"),
        ("def make(): pass", "model.py:make", "NoneType is not a problem"),
        ("def make(:", "model.py:make", r"SyntaxError.*line 1"),
        ("def make():\n    1 / 0", "model.py:make", r"ZeroDivisionError.*\n.*model.py, line 2"),
        ("raise SystemExit(3)", "model.py:make", "SystemExit"),
        (
            "import threading\nclass A:\n    lock = threading.Lock()\n"
            "    start = cost = neighbour = lambda *a: 0",
            "model.py:A",
            "cannot be sent to workers",
        ),
    ],
)
def test_bad_input_is_explained(tmp_path, text, reference, message):
    (tmp_path / "model.py").write_text(text)
    with pytest.raises(InputError, match=message):
        PythonSource.parse({"object": f"{tmp_path}/{reference}"}).load(None)
