"""Time to solution, against sweeps whose law is known."""

import csv
import io
import json

import numpy as np
import pytest
from typer.testing import CliRunner

import sweep
from benchmarks.synthetic import write_scaling, write_sweep
from solvers.errors import InputError
from sweep.cli import app
from tests.sweep.verdict.sweeps import per_instance

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SIZES, BUDGETS = np.array([50, 100, 200, 400]), 100 * 2 ** np.arange(13)


@pytest.mark.parametrize(
    ("model", "exponent", "hardness"),
    [("power", 2.0, SIZES**2 / 4), ("exponential", 0.012, 400 * np.exp(0.012 * SIZES))],
)
def test_the_fit_recovers_a_known_exponent(tmp_path, model, exponent, hardness):
    found = sweep.scaling(write_scaling(tmp_path, SIZES, hardness, BUDGETS))
    fit = found.fits.sort_values("residual").iloc[0]
    assert fit["model"] == model and fit["exponent"] == pytest.approx(exponent, rel=0.1)
    assert fit["ci_low"] < exponent < fit["ci_high"] < 1.25 * exponent
    assert not found.sizes["edge"].any() and "grows like" in found.sentence


def test_time_to_solution_is_the_papers_formula(tmp_path):
    hits = np.arange(20) < per_instance(0, 5, 10, 20)
    write_sweep(tmp_path, 1.0 - hits, target=0.0, seconds=2.0)
    found = sweep.scaling(tmp_path)
    expected = [np.inf, *(2 * np.log(0.01) / np.log([0.75, 0.5])), 2]
    assert found.budgets["tts"].tolist() == pytest.approx(expected)
    (size,) = found.sizes.itertuples()
    assert (size.tts, size.unsolved) == (pytest.approx(np.median(expected)), 1)
    assert sweep.scaling(tmp_path, "moves").budgets["tts"][3] == 6400


def test_stopping_at_the_target_does_not_shorten_the_misses(tmp_path):
    hits = (np.arange(20) < 10).reshape(1, 1, -1)
    stops = {"seconds": np.where(hits, 0.1, 2), "stop_reason": np.where(hits, "target", "steps")}
    write_sweep(tmp_path, 1.0 - hits, target=0.0, **stops)
    assert sweep.scaling(tmp_path).budgets["tts"][0] == pytest.approx(2 * np.log2(100))


def test_edges_and_unsolved_sizes_are_named(tmp_path):
    found = sweep.scaling(write_scaling(tmp_path, SIZES, [20, 1000, 9000, 1e9], BUDGETS[:7]))
    assert found.sizes["edge"].tolist() == ["smallest", "", "largest", ""]
    assert (found.sizes["unsolved"][3], found.fits["sizes"][0]) == (10, 3)
    notes = " ".join(found.notes)
    assert "size 50, the best budget is the smallest" in notes and "size 400, half" in notes
    assert "unsolved" in repr(found) and "(edge)" in repr(found)


def test_no_growth_is_fitted_across_kinds_of_problem(tmp_path):
    write_scaling(tmp_path, SIZES, SIZES**2 / 4, BUDGETS, instances=1)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["instances"]["i0"]["kind"] = "tsp"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    found = sweep.scaling(tmp_path)
    assert found.fits.empty and len(found.instances) == 4 and "python, tsp" in found.sentence


def test_the_command_prints_every_format(tmp_path):
    write_scaling(tmp_path, SIZES, [300, 1000, 9000, 1e9], BUDGETS[:7], instances=2)

    def printed(*options):
        arguments = ["compare", str(tmp_path), "--scaling", *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert json.loads(printed("--json"), parse_constant=pytest.fail)["sizes"][3]["tts"] is None
    assert len(list(csv.DictReader(io.StringIO(printed("--csv"))))) == 4 * 2 * 7
    assert printed("--latex").count(r"\begin{tabular}") == 3
    assert "| size | solved |" in printed("--markdown")
    assert "median of the instances" in printed()


def test_it_needs_targets_and_a_measure_of_time(tmp_path):
    write_sweep(tmp_path, np.ones((2, 1, 4)))
    with pytest.raises(InputError, match="needs a target"):
        sweep.scaling(tmp_path)
    with pytest.raises(InputError, match="'time' or 'moves'"):
        sweep.scaling(tmp_path, "rank")
