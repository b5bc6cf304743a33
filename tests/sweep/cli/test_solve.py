import json

import pytest

from solvers import InputError, Tsp
from sweep import solve
from sweep.cli import run_command

MODEL = """
class Bag:
    def __init__(self, penalty=0.0):
        self.penalty = penalty

    def start(self, rng):
        return 0

    def cost(self, count):
        return -count + self.penalty * max(0, count - 3)

    def neighbour(self, count, rng):
        return rng.randrange(10)


def score(count):
    return None if count > 3 else -count
"""
SPEC = """
[[problem]]
kind = "python"
object = "model.py:Bag"
score = "model.py:score"

[settings]
t0 = 1
t_final = 0.01
steps = 100
params = { penalty = 5 }
"""


def command(*arguments):
    with pytest.raises(SystemExit) as ending:
        run_command(["solve", "--seconds", "0.1", "--workers", "1", *map(str, arguments)])
    return ending.value.code


def test_it_prints_and_exports_the_solution_of_a_file(tmp_path, capsys):
    file = tmp_path / "square.csv"
    file.write_text("x,y\n0,0\n1,1\n0,1\n1,0\n0.5,0\n")
    assert command(file, "--json", "--export", tmp_path / "out") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["best"] == pytest.approx(4) == Tsp.read(file).evaluate(found["solution"])
    assert [path.stem for path in (tmp_path / "out").iterdir()] == ["square"]


def test_it_takes_params_and_judges_by_the_score(tmp_path, capsys):
    (tmp_path / "model.py").write_text(MODEL)
    (spec := tmp_path / "best.toml").write_text(SPEC)
    assert command(spec) == 0
    assert ": -3 (" in capsys.readouterr().out
    assert command(spec, "--set", "params.penalty=0", "--export", tmp_path / "out") == 1
    assert "no restart found a feasible solution" in capsys.readouterr().out
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("values", [[1, 2], {"low": 1, "high": 2}])
def test_a_grid_is_refused(values):
    with pytest.raises(InputError, match="t0 has several values"):
        next(solve({"problem": Tsp.random(10), "settings": {"t0": values}}))


def test_a_file_of_bare_numbers_takes_its_kind_as_the_error_advises(tmp_path):
    (file := tmp_path / "square.txt").write_text("1 -5 0\n0 2 3\n0 0 4\n")
    with pytest.raises(InputError, match="--set kind=KIND"):
        list(solve(file, 0.05))
    keys = {"kind": "qubo", "sense": "max"}
    other = {"problem": {"kind": "queens", "size": 8}}
    for spec, overrides in ((file, keys), (other, keys | {"file": [file]})):
        (solved,) = solve(spec, 0.05, overrides=overrides)
        assert solved.result.best == 2 + 3 + 4
