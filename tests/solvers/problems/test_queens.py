import numpy as np
import pytest

from solvers import InputError, Queens, anneal
from tests.solvers.truth import attacking_pairs


@pytest.mark.parametrize("size", [4, 8, 100, 100_000])
def test_defaults_solve_the_board(size):
    rows, columns = anneal(Queens(size)).solution, np.arange(size)
    assert [len(np.unique(line)) for line in (rows, rows + columns, rows - columns)] == [size] * 3


def test_three_queens_have_no_solution():
    result = anneal(Queens(3), steps=1000, move="row")
    assert result.best == attacking_pairs(result.solution) == 1


def test_the_tutorials_formulation_needs_its_known_number_of_moves():
    schedule = {"kind": "lundy-mees", "beta": 0.01}
    setting = {"move": "row", "t0": 1, "schedule": schedule, "cool_every": 1, "steps": 200_000}
    moves = [anneal(Queens(20), seed=seed, **setting).steps_done for seed in range(101)]
    assert np.median(moves) == pytest.approx(4100, rel=0.35)


def test_a_crowded_start_is_counted_right():
    result = anneal(Queens(400), start=range(400), trace_points=1)
    assert (result.trace["cost"][0], result.best) == (400 * 399 / 2, 0)


def test_swaps_refuse_a_start_that_they_cannot_mend():
    with pytest.raises(InputError, match='move = "row"'):
        anneal(Queens(8), start=[0] * 8)
    assert anneal(Queens(8), start=[0] * 8, move="row", restarts=4).best == 0
