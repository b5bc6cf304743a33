import itertools
import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from solvers import InputError, anneal, check, compiled

TABLE = np.random.default_rng(0).random((6, 6))
TOTALS = [TABLE[range(6), order].sum() for order in itertools.permutations(range(6))]


class Seats(NamedTuple):
    order: np.ndarray
    swaps: np.ndarray


def entry(table, place, item):
    return table[place, item]


@compiled
class Assignment(NamedTuple):
    table: np.ndarray
    sense = "max"

    def start(self, rng):
        return Seats(np.random.permutation(6), np.zeros(1, np.int32))

    def cost(self, seats):
        return sum([entry(self.table, place, seats.order[place]) for place in range(6)])

    def propose(self, seats, rng):
        i, j, order = rng.randint(0, 5), rng.randrange(6), seats.order
        after = self.table[i, order[j]] + self.table[j, order[i]]
        return after - self.table[i, order[i]] - self.table[j, order[j]], (i, j)

    def commit(self, seats, move):
        i, j = move
        seats.order[i], seats.order[j] = seats.order[j], seats.order[i]
        seats.swaps[0] += 1

    def solution(self, seats):
        return seats.order

    def state_of(self, order):
        return Seats(order, [0])


def test_deltas_and_a_record_as_state():
    result, again = (anneal(Assignment(TABLE), steps=5000, restarts=4) for _ in range(2))
    assert result.best == pytest.approx(max(TOTALS))
    assert TABLE[range(6), result.solution].sum() == pytest.approx(result.best)
    assert result.accepted == again.accepted  # numba's global generator is seeded too
    assert check(Assignment(TABLE), moves=100) == []


@pytest.mark.slow
def test_a_given_start():
    result = anneal(Assignment(TABLE), start=[5, 4, 3, 2, 1, 0], steps=100, trace_points=1)
    assert result.trace["cost"][0] == pytest.approx(np.fliplr(TABLE).trace())
    with pytest.raises(InputError, match=r"shape \(6,\)"):
        anneal(Assignment(TABLE), start=[0, 1])


@compiled
class Bowl(NamedTuple):
    grows: bool

    def start(self, rng):
        return np.full(1, 5.0), np.zeros(1)

    def cost(self, state):
        return state[0][0] ** 2

    def neighbour(self, state, rng, temperature):
        return state[0] + rng.gauss(0.0, 1.0), np.full(1 + self.grows, temperature)


def test_a_neighbour_that_returns_a_state_and_sees_the_temperature():
    result = anneal(Bowl(False), steps=5000, t0=0.25, schedule="constant")
    assert result.best < 1e-4 and result.solution[1][0] == 0.25
    with pytest.raises(ValueError, match="keep the shapes"):
        anneal(Bowl(True), steps=10, t0=1, t_final=1)


def helper_that_opens_a_file(state):
    return len(open(state))  # noqa: PTH123


@compiled
class Broken(NamedTuple):
    def start(self, rng):
        return np.zeros(2)

    def cost(self, state):
        return helper_that_opens_a_file(state)

    def neighbour(self, state, rng):
        state[0] += 1


def test_code_that_cannot_be_compiled_is_pointed_at_briefly():
    with pytest.raises(InputError) as caught:
        anneal(Broken())
    message = str(caught.value)
    line = helper_that_opens_a_file.__code__.co_firstlineno + 1
    assert f"test_native.py, line {line}: return len(open(state))" in message
    assert len(message.splitlines()) <= 4


def test_a_field_that_numba_cannot_hold_is_named():
    with pytest.raises(InputError, match=r"Assignment\.table is a list"):
        anneal(Assignment(TABLE.tolist()))


MODEL = """
from typing import NamedTuple
import numpy as np
import helpers, solvers

class State(NamedTuple):
    x: np.ndarray

@solvers.compiled
class Flat(NamedTuple):
    def start(self, rng):
        return State(np.zeros(1))
    def cost(self, state):
        return helpers.level() + 0.0
    def neighbour(self, state, rng):
        state.x[0] += 1
"""
HELPERS = "import numba\nLEVEL = 1\n@numba.njit\ndef level():\n    return LEVEL * 1\n"
BRIEF = {"steps": 1, "t0": 1, "t_final": 1}


@pytest.mark.slow
def test_edits_within_one_session_never_run_stale_code():
    scope = {"__name__": "__main__", "numba": numba}
    exec(HELPERS + MODEL.replace("helpers.", "").replace("helpers, ", ""), scope)
    assert scope["level"]() == anneal(scope["Flat"](), **BRIEF).best == 1
    scope["LEVEL"] = 2  # the compiled helper itself still holds 1
    assert anneal(scope["Flat"](), **BRIEF).best == 2
    exec("def level():\n    return LEVEL + 5", scope)
    assert anneal(scope["Flat"](), **BRIEF).best == 7


@pytest.mark.slow
def test_a_second_process_compiles_nothing_unless_the_code_was_edited(tmp_path):
    script = f"""
import numba.core.event, solvers
from solvers.problems.custom import PythonSource
problem = PythonSource.parse({{"object": "model.py:Flat"}}).load(None)
with numba.core.event.install_recorder("numba:compile") as record:
    print(solvers.anneal(problem, **{BRIEF}).best, len(record.buffer) > 0)
"""

    def run(helpers, model=MODEL):
        (tmp_path / "helpers.py").write_text(helpers)
        (tmp_path / "model.py").write_text(model)
        os.utime(tmp_path / "helpers.py", (0, 0))
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert run(HELPERS)[0] == "1.0"
    assert run(HELPERS) == ["1.0", "False"]
    assert run(HELPERS.replace("LEVEL = 1", "LEVEL = 2"))[0] == "2.0"
    assert run(HELPERS.replace("* 1", "* 3"))[0] == "3.0"
    assert run(HELPERS, MODEL.replace("+ 0.0", "+ 4.0"))[0] == "5.0"
