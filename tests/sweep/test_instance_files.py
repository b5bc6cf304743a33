"""Files as people have them, from the spec to the best solution. Optima are by brute force."""

import gzip
import shutil
from pathlib import Path

import pytest

import sweep
from solvers import InputError, anneal
from sweep.experiment.instances import load_instances
from sweep.experiment.spec import load_spec

CASES = Path(__file__).with_name("cases")


def loaded(problem):
    return load_instances(load_spec({"problem": problem}))


def best(file, **keys):
    (instance,) = loaded({"file": str(file), **keys})
    return anneal(instance.problem, restarts=4, steps=5000).best


@pytest.mark.parametrize(
    ("name", "keys", "optimum"),
    [
        ("stops.csv", {}, pytest.approx(130.8, abs=0.05)),
        ("legs.csv", {"distance": "km"}, 283),
        ("distances.csv", {}, 283),
        ("roads.atsp", {}, 288),
        ("cities.txt", {"kind": "tsp"}, pytest.approx(282.56, abs=0.005)),
        ("model.qs", {}, 238),
        ("model.coo", {}, -6),
        ("matrix.txt", {"kind": "qubo"}, -6),
        ("glass.ising", {}, -18),
        ("graph.mtx", {}, 12),
        ("graph.col", {}, 6),
    ],
)
def test_cases(tmp_path, name, keys, optimum):
    assert best(CASES / name, **keys) == optimum
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress((CASES / name).read_bytes()))
    assert best(packed, **keys) == optimum
    assert loaded({"file": str(packed), **keys})[0].name == Path(name).stem


def test_rounding_that_erases_the_distances_gets_a_notice():
    with pytest.warns(UserWarning, match="EUC_2D rounds .* erases them"):
        (instance,) = loaded(CASES / "unit.tsp")
    assert anneal(instance.problem).best == 0


def test_legs_with_two_amounts_need_one_named():
    with pytest.raises(InputError, match=r"'km' and 'minutes'.*distance = 'km'"):
        loaded(CASES / "legs.csv")
    both = loaded({"file": str(CASES / "legs.csv"), "distance": ["km", "minutes"]})
    assert [instance.name for instance in both] == ["legs-km", "legs-minutes"]


@pytest.mark.parametrize("name", ["cities.txt", "matrix.txt"])
def test_bare_numbers_are_not_taken_for_a_graph(name):
    with pytest.raises(InputError, match="give `kind`") as error:
        loaded(CASES / name)
    assert "cut short" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("3 2\n1 2 1\n2 3 1\n", "maxcut"),
        ((CASES / "graph.col").read_text(), "maxcut"),
        ((CASES / "roads.atsp").read_text(), "tsp"),
        ((CASES / "model.qs").read_text(), "qubo"),
        ("# vartype=SPIN\n0 1 1\n", "ising"),
    ],
)
def test_a_header_tells_the_kind_where_the_ending_does_not(tmp_path, content, kind):
    (path := tmp_path / "input.txt").write_text(content)
    assert loaded(path)[0].problem.kind == kind


def test_a_table_of_weights_is_not_taken_for_legs(tmp_path):
    (path := tmp_path / "edges.csv").write_text("source,target,weight\na,b,1\nb,c,2\nc,a,4\n")
    with pytest.raises(InputError, match="give `kind`"):
        loaded(path)
    assert (best(path, kind="maxcut"), best(path, kind="tsp")) == (6, 7)


def test_a_guess_that_does_not_fit_is_admitted(tmp_path):
    shutil.copy(CASES / "cities.txt", path := tmp_path / "cities.dat")
    with pytest.raises(InputError, match=r"'qap' was a guess .* give `kind`"):
        loaded(path)
    with pytest.raises(InputError) as error:
        loaded({"kind": "qap", "file": str(path)})
    assert "was a guess" not in str(error.value)


def test_files_of_one_name_are_told_apart_by_folder(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder / "data").mkdir(parents=True)
        shutil.copy(CASES / "glass.ising", tmp_path / folder / "data/model.ising")
    found = loaded({"file": f"{tmp_path}/*/data/model.ising"})
    assert [instance.name for instance in found] == ["a-model", "b-model"]
    with pytest.raises(InputError, match="two instances are called 'model'"):
        loaded([tmp_path / "a/data/model.ising"] * 2)


def test_names_reach_the_results_and_the_export_starts_another_sweep(tmp_path):
    table = {"file": str(CASES / "legs.csv"), "distance": "km"}
    spec = {"problem": table, "restarts": 2, "settings": {"steps": 2000}}
    results = sweep.run(spec, tmp_path / "first", workers=0)
    (found,) = results.best()
    assert (found["best"], sorted(found["solution"])) == (283, list("ABCDEF"))
    drawn = sweep.figures(results)["solution/legs"].data[0]
    assert list(drawn.text) == [*found["solution"], found["solution"][0]]
    (exported,) = results.export_best(tmp_path / "export")
    (instance,) = loaded(table | {"start": str(exported)})
    assert anneal(instance.problem, steps=1, t0=1e-9, t_final=1e-9).best == 283
