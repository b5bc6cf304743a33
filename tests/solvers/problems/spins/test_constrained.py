"""dimod's constrained models, against its exact solver and its own conversion."""

import pickle

import dimod
import numpy as np
import pytest

from solvers import Constrained, InputError, anneal
from solvers.problems.adapters import as_problem


def mixed_model(seed, unit=1.0, backwards=False):
    """Every kind of variable and of constraint, with at least one feasible point."""
    rng = np.random.default_rng(seed)
    variables = {
        "b": dimod.Binary("b"),
        ("s", 0): dimod.Spin(("s", 0)),
        "i": dimod.Integer("i", lower_bound=-2, upper_bound=3),
        4: dimod.Integer(4, lower_bound=1, upper_bound=2),
        "fixed": dimod.Integer("fixed", lower_bound=2, upper_bound=2),
    }
    point = {"b": 1, ("s", 0): -1, "i": int(rng.integers(-2, 4)), 4: 2, "fixed": 2}

    def combination():
        terms = [int(rng.integers(-2, 3)) * x for x in variables.values()]
        return dimod.quicksum(terms[::-1] if backwards else terms) + 1

    model = dimod.CQM()
    model.set_objective(combination() * combination() + 0.5 * combination())
    constraints = []
    for sense, room in (("<=", 1.5), (">=", -1), ("==", 0)):
        left = unit * combination()
        constraints.append((left, sense, left.energy(point) + unit * room))
    for constraint in constraints[::-1] if backwards else constraints:
        model.add_constraint_from_model(*constraint)
    return model


@pytest.mark.parametrize("unit", [1.0, 0.1, 1 / 3])
@pytest.mark.parametrize("seed", range(6))
def test_scores_and_penalties_agree_with_dimod(seed, unit):
    model = mixed_model(seed, unit)
    problem = pickle.loads(pickle.dumps(as_problem(model)))
    every = dimod.ExactCQMSolver().sample_cqm(model)
    for sample, objective, is_feasible in every.data(["sample", "energy", "is_feasible"]):
        assert problem.score(sample) == (pytest.approx(objective) if is_feasible else None)
        assert problem.solution(problem.checked_start(sample)) == sample
        if is_feasible:
            assert problem.evaluate(sample) == pytest.approx(objective, abs=1e-8)
        else:
            assert problem.evaluate(sample) >= objective + problem.penalty - 1e-8
    optimum = every.filter(lambda row: row.is_feasible).first.energy
    result = anneal(model, restarts=8)
    assert list(result.solution) == list(model.variables)
    assert result.best == pytest.approx(optimum, abs=1e-8)
    assert problem.score(result.solution) == pytest.approx(optimum)


@pytest.mark.parametrize("seed", range(4))
def test_the_ground_state_of_to_bqm_is_the_optimum(seed):
    model = mixed_model(seed)
    optimum = dimod.ExactCQMSolver().sample_cqm(model).filter(lambda row: row.is_feasible).first
    problem = Constrained(model)
    ground = dimod.ExactSolver().sample(problem.to_bqm()).first
    assert problem.score(ground.sample) == pytest.approx(optimum.energy)
    assert ground.energy == pytest.approx(optimum.energy)


@pytest.mark.parametrize("penalty", [0, 0.5, 40])
def test_a_penalty_means_what_it_does_in_dimod(penalty):
    x, y, z = dimod.Integer("x", upper_bound=7), dimod.Integer("y", upper_bound=3), dimod.Binary(0)
    model = dimod.CQM()
    model.set_objective(x * z - 3 * x - 4 * y)
    model.add_constraint(x + 2 * y <= 5)
    model.add_constraint(y - z == 2)
    problem = Constrained(model).having({"x": 1, "y": 2, 0: 0}, target=-11)
    variant = problem.with_parameters({"penalty": penalty})
    ours, theirs = (
        np.sort(dimod.ExactSolver().sample(bqm).record.energy)
        for bqm in (variant.to_bqm(), dimod.cqm_to_bqm(model, penalty)[0])
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9)
    assert (variant.solution(variant.start), variant.target) == ({"x": 1, "y": 2, 0: 0}, -11)


def test_weights_without_a_common_unit_never_let_an_excess_pass():
    weights, values = np.random.default_rng(1).random((2, 8))
    model = dimod.CQM()
    model.add_variables("BINARY", 8)
    model.set_objective(enumerate(-values))
    model.add_constraint_from_iterable(enumerate(weights), "<=", 2.0)
    problem = Constrained(model)
    for sample, objective, fits in (
        dimod.ExactCQMSolver().sample_cqm(model).data(["sample", "energy", "is_feasible"])
    ):
        if not fits:
            assert problem.evaluate(sample) > objective + 0.99 * problem.penalty
        elif sum(weights[k] * sample[k] for k in sample) < 1.99:
            assert problem.evaluate(sample) == pytest.approx(objective, abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        dimod.generators.random_bin_packing(15, seed=2),
        dimod.generators.random_multi_knapsack(30, 4, seed=2),
    ],
)
def test_light_constraints_hold_beside_heavy_ones(model):
    solutions = anneal(model, restarts=8).solutions
    assert sum(map(model.check_feasible, solutions)) >= 5


def test_the_order_of_variables_and_constraints_changes_nothing():
    one, other = (Constrained(mixed_model(1, backwards=flag)) for flag in (False, True))
    assert one.digest() == other.digest()


def test_a_model_may_lack_constraints_or_an_objective():
    x, model = dimod.Integer("x", upper_bound=9), dimod.CQM()
    model.add_constraint(2 * x == 14)
    assert anneal(model).solution == {"x": 7}
    model = dimod.CQM()
    model.set_objective(x * x - 6 * x)
    assert anneal(model).solution == {"x": 3}


def test_a_file_is_read_whole_or_not_at_all(tmp_path):
    model, path = mixed_model(0), tmp_path / "model.cqm"
    with model.to_file() as file:
        path.write_bytes(data := file.read())
    assert Constrained.read(path).digest() == Constrained(model).digest()
    for length in (4, 20, len(data) // 2, len(data) - 9):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match="cannot read this constrained model"):
            Constrained.read(path)


def with_constraint(constraint, **keywords):
    model = dimod.CQM()
    model.add_constraint(constraint, label="rule", **keywords)
    return Constrained(model)


A, B = dimod.Binaries("ab")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Constrained(A), "takes a dimod Constrained"),
        (lambda: anneal(dimod.CQM()), "no variables"),
        (lambda: with_constraint(A * B <= 0), "'rule' is quadratic"),
        (lambda: with_constraint(A + B <= 1, weight=2), "'rule' is soft"),
        (lambda: with_constraint(A + B >= 3), "no values can meet the constraint 'rule'"),
        (lambda: with_constraint(A + dimod.Real("r") <= 1), "'r' is real"),
        (lambda: with_constraint(A + dimod.Integer("i") >= 1), "'i' has no bound"),
        (lambda: with_constraint(A + B + dimod.Binary("slack_of_0_0") <= 1), "Rename"),
        (lambda: with_constraint(A + B <= 1).with_parameters({"penalty": -1}), "0 or more"),
        (lambda: with_constraint(A + B <= 1).with_parameters({"penalti": 1}), "penalti"),
        (lambda: with_constraint(A + B <= 1).evaluate({"a": 2, "b": 0}), "2 for 'a'"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
