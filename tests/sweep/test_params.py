"""`params`, `score` and `solutions`, on choosing exactly four of ten items as cheaply as can be."""

import gc
import itertools
import json
import weakref
from pathlib import Path

import dimod
import numpy as np
import pytest

import sweep
from solvers import InputError
from solvers.engine import kernels
from solvers.usercode.arguments import Arguments
from sweep.experiment.instances import load_instances
from sweep.experiment.spec import load_spec

pytestmark = pytest.mark.filterwarnings("ignore:.*restarts failed")
PRICES = [7, 3, 9, 4, 8, 6, 2, 10, 5, 11]
OPTIMUM = min(map(sum, itertools.combinations(PRICES, 4)))
MODEL = f"""
import random
from typing import NamedTuple
import dimod, numpy as np, simanneal, solvers

PRICES = np.array({PRICES}, float)

def total(bits, penalty):
    return float(PRICES @ bits + penalty * (sum(bits) - 4) ** 2)

class Plain:
    def __init__(self, penalty=20.0): self.penalty = penalty
    def start(self, rng): return [0] * 10
    def cost(self, bits): return total(bits, self.penalty)
    def neighbour(self, bits, rng): bits[rng.randrange(10)] ^= 1

@solvers.compiled
class Compiled(NamedTuple):
    penalty: float = 20.0
    def start(self, rng): return np.zeros(10, np.int64)
    def cost(self, bits): return (PRICES * bits).sum() + self.penalty * (bits.sum() - 4) ** 2
    def neighbour(self, bits, rng): bits[rng.randrange(10)] ^= 1

class Annealer(simanneal.Annealer):
    def __init__(self, penalty=20.0): self.penalty, self.state = penalty, [0] * 10
    def move(self): self.state[random.randrange(10)] ^= 1
    def energy(self): return total(self.state, self.penalty)

def function(x, penalty=20.0):
    return total(np.round(x), penalty)

def bqm(penalty=20.0):
    model = dimod.BQM({{("item", i): price for i, price in enumerate(PRICES)}}, {{}}, "BINARY")
    model.add_linear_equality_constraint([(v, 1) for v in model.variables], penalty, -4)
    return model

def needy(unused, penalty):
    if penalty == 13:
        raise ValueError("unlucky")
    return Plain(penalty)

def score(solution):
    bits = np.round(list(solution.values()) if isinstance(solution, dict) else solution)
    return float(PRICES @ bits) if bits.sum() == 4 else None
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)

    def make(name, penalty=(0.0, 30.0), **keys):
        problem = {"kind": "python", "object": f"model.py:{name}", "name": "items"} | keys
        if name == "function":
            problem |= {"kind": "function", "bounds": [[0, 1]] * 10}
        settings = {"steps": 3000, "params": {"penalty": penalty}}
        return {"problem": problem, "settings": settings, "restarts": 6, "folder": tmp_path}

    return make


def run(spec, out, workers=0):
    return sweep.run(spec, out, workers=workers, progress=False)


@pytest.mark.parametrize("name", ["Plain", "Compiled", "Annealer", "function", "bqm"])
def test_penalties_are_ranked_by_score(spec, tmp_path, shared_ray, name):
    tables = spec(name, score="model.py:score", target=OPTIMUM) | {"solutions": "all"}
    results = run(tables, tmp_path / "out", workers=2)
    runs = results.runs.merge(results.solutions)
    low, high = runs[runs.penalty == 0], runs[runs.penalty == 30]
    assert len(low) == len(high) == 6 and low.t0.max() < high.t0.min()
    assert (low.best == 0).all() and not low.feasible.any() and low.score.isna().all()
    assert low.hit_step.isna().all() and high.feasible.all() and high.score.min() == OPTIMUM
    for solution, score in zip(high.solution, high.score, strict=True):
        bits = [solution["item", i] for i in range(10)] if name == "bqm" else np.round(solution)
        assert np.dot(PRICES, bits) == score
    (best,) = results.best()
    assert best["best"] == OPTIMUM and best["setting_id"] == high.setting_id.iloc[0]
    assert "penalty=30" in sweep.compare(results).table.setting.iloc[0]
    assert sweep.replay(results, run_code=True).matches


@pytest.mark.parametrize("name", ["Plain", "Compiled", "function", "bqm"])
def test_without_a_score_the_problem_of_args_alone_judges(spec, tmp_path, name):
    runs = run(spec(name, args={"penalty": 50.0}), tmp_path / "out").runs
    assert (runs[runs.penalty == 0].score == 50 * 4**2).all() and runs.score.min() == OPTIMUM


def test_params_take_the_place_of_args_in_a_list(spec, tmp_path):
    runs = run(spec("needy", args=[None, 50.0]), tmp_path / "out").runs
    assert runs.groupby("penalty").best.min().tolist() == [0, OPTIMUM]


def test_a_parameter_without_a_default_needs_a_score(spec, tmp_path):
    with pytest.raises(InputError, match="a score, or a value for penalty"):
        run(spec("needy", args=[None]), tmp_path / "out")
    keys = {"args": [None], "score": "model.py:score"}
    run(spec("needy", [0, 30], **keys), tmp_path / "out")
    runs = run(spec("needy", [50, 40, 30, 13], **keys), tmp_path / "out").runs
    assert runs.groupby("penalty").status.first().tolist() == ["ok", "error", "ok", "ok", "ok"]
    assert "unlucky" in runs.error.dropna().iloc[0] and str(tmp_path) not in "".join(
        runs.error.dropna()
    )


def test_nothing_infeasible_is_ever_the_best(spec, tmp_path, cli):
    assert run(spec("Plain", 0.0, score="model.py:score"), tmp_path / "out").best() == []
    assert cli("best", "out")[1] == "items: no restart found a feasible solution\n"


def test_an_edited_score_or_factory_is_refused(spec, tmp_path):
    tables = spec("bqm", score="model.py:score")
    run(tables, tmp_path / "out")
    for old, new, what in (
        ("== 4 else", "<= 4 else", "score"),
        ("penalty, -4", "penalty**2 / 20, -4", "code"),
    ):
        (tmp_path / "model.py").write_text(MODEL.replace(old, new))
        with pytest.raises(InputError, match=f"the {what} .*has changed"):
            run(tables, tmp_path / "out")


def test_a_new_value_compiles_nothing_and_old_variants_are_dropped(spec, monkeypatch):
    (instance,) = load_instances(load_spec(spec("Compiled")))
    first = instance.variant(Arguments(penalty=0.5))
    first.problem.precompile()
    first, count = weakref.ref(first), kernels.kernel.cache_info().currsize
    for value in range(40):
        instance.variant(Arguments(penalty=float(value))).problem.precompile()
    gc.collect()
    assert first() is None and kernels.kernel.cache_info().currsize == count


def test_tuning_a_penalty_writes_a_spec_that_runs(spec, tmp_path):
    span = {"low": 0.1, "high": 100, "log": True}
    tables = spec("Plain", span, args={"penalty": 0.2}, score="model.py:score")
    tuned = sweep.tune(
        tables | {"tune": {"trials": 12}}, tmp_path / "out", workers=0, progress=False
    )
    assert tuned.recommendation.improved and tuned.recommendation.settings["params"]["penalty"] > 3
    assert run(tmp_path / "out/best.toml", tmp_path / "again").runs.feasible.all()


def test_labels_come_back_and_an_export_is_a_start(spec, tmp_path, cli):
    results = run(spec("bqm", 30.0), tmp_path / "out")
    assert set(results.best()[0]["solution"]) == {("item", i) for i in range(10)}
    assert json.loads(cli("best", "out", "--json")[1])[0]["solution"]['["item", 6]'] == 1
    (file,) = results.export_best(tmp_path / "export")
    tables = spec("bqm", 30.0, start=str(file))
    tables["settings"] |= {"steps": 1, "t0": 0.01, "t_final": 0.01}
    assert (run(tables, tmp_path / "again").runs.best == OPTIMUM).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": {"params": {"penlty": [1, 2]}}}, "Did you mean 'penalty'"),
        ({"settings": {"params": 5}}, "must be a table"),
        ({"problem": {"kind": "queens", "size": 8}}, "object takes arguments"),
        ({"solutions": "some"}, "'best' or 'all'"),
    ],
)
def test_bad_input_is_named(spec, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        run(spec("Plain") | change, tmp_path / "out")


def test_solutions_that_were_not_kept_are_explained(spec, tmp_path):
    with pytest.raises(InputError, match='solutions = "all"'):
        run(spec("Plain"), tmp_path / "out").solutions  # noqa: B018


def test_a_folder_keeps_every_solution_or_only_the_best(spec, tmp_path):
    run(spec("Plain"), tmp_path / "out")
    with pytest.raises(InputError, match='they have solutions = "best"'):
        run(spec("Plain") | {"solutions": "all"}, tmp_path / "out")


class Digits:
    def __init__(self, high=10):
        self.high = high

    def start(self, rng):
        return [rng.randrange(self.high) for _ in range(6)]

    def cost(self, digits):
        return sum(digits)

    def neighbour(self, digits, rng):
        digits[rng.randrange(6)] = rng.randrange(self.high)


def digits(settings, **keys):
    problem = {"kind": "python", "object": Digits} | keys
    return {"problem": problem, "settings": {"steps": 20} | settings, "restarts": 8}


def test_a_score_cannot_change_the_solution(tmp_path):
    (best,) = run(digits({}, score=lambda x: x.append(0) or sum(x)), tmp_path).best()
    assert len(best["solution"]) == 6


def test_replay_builds_what_was_given_in_python_as_the_sweep_did(tmp_path):
    results = run(digits({"params": {"high": [50, 90]}}, start=[40] * 6), tmp_path)
    for setting in results.runs.setting_id.unique():
        assert sweep.replay(results, setting=setting, problem=Digits).matches
    high = results.runs.high[results.runs.score.idxmin()]
    assert sweep.replay(results, problem=Digits(int(high))).matches


def test_a_replay_matches_where_the_score_is_not_the_cost(spec, tmp_path):
    def nothing(problem, seed, budget):
        return [0] * 10

    tables = spec("Plain", [0.0])
    tables["settings"] |= {"solver": ["anneal", nothing], "steps": 100}
    results = run(tables, tmp_path / "out")
    for setting in results.runs.setting_id.unique():
        again = sweep.replay(results, setting=setting, run_code=True, functions=[nothing])
        assert again.matches and again.row["best"] == 0 and again.result.best == 20 * 4**2


@pytest.mark.slow
def test_a_variant_reaches_workers_with_the_original_that_judges_it(spec, tmp_path, shared_ray):
    runs = run(spec("Plain", [0.0]), tmp_path / "out", workers=2).runs
    assert (runs.best == 0).all() and (runs.score == 20 * 4**2).all()


def test_a_first_value_that_builds_nothing_fails_only_its_own_restarts(spec, tmp_path):
    runs = run(spec("needy", [13, 30], args=[None, 50.0]), tmp_path / "out").runs
    assert runs.groupby("penalty").status.first().tolist() == ["error", "ok"]
    with pytest.raises(InputError, match="unlucky"):
        run(spec("needy", 13, args=[None, 50.0]), tmp_path / "none")


def test_data_that_params_choose_are_never_edited_unnoticed(spec, tmp_path):
    reader = (
        "def reader(penalty='a'):\n    read = lambda n: float(open(__file__[:-8] + n).read())\n"
    )
    for name in "ab":
        (tmp_path / name).write_text("30")
    (tmp_path / "model.py").write_text(f"{MODEL}{reader}    return Plain(read(penalty))")
    runs = run(spec("reader", ["a", "b"]), tmp_path / "some").runs
    assert "reads b under some params only" in runs.error[runs.penalty == "b"].iloc[0]

    both = "    return Plain({n: read(n) for n in 'ab'}[penalty])"
    (tmp_path / "model.py").write_text(MODEL + reader + both)
    assert set(run(spec("reader", ["a", "b"]), tmp_path / "out").runs.status) == {"ok"}
    (tmp_path / "b").write_text("40")
    with pytest.raises(InputError, match="code or data that builds items"):
        run(spec("reader", ["a", "b"]), tmp_path / "out")


def test_a_constrained_model_that_params_relax_is_judged_by_the_original(tmp_path):
    def choose(count=4):
        model = dimod.ConstrainedQuadraticModel()
        items = list(dimod.Binaries(range(10)))
        model.set_objective(sum(price * item for price, item in zip(PRICES, items, strict=True)))
        model.add_constraint(sum(items) == count)
        return model

    settings = {"steps": 3000, "params": {"count": [1, 4]}}
    runs = run({"problem": choose, "settings": settings, "restarts": 8}, tmp_path).runs
    assert runs.groupby("count").feasible.mean().tolist() == [0, 1] and runs.score.min() == OPTIMUM


@pytest.mark.parametrize("given_as", ["file", "factory", "factory with any keywords"])
def test_a_constrained_model_has_a_penalty(tmp_path, given_as):
    model, items = dimod.ConstrainedQuadraticModel(), list(dimod.Binaries(range(10)))
    model.set_objective(sum(price * item for price, item in zip(PRICES, items, strict=True)))
    model.add_constraint(sum(items) == 4)
    with model.to_file() as file:
        (tmp_path / "items.cqm").write_bytes(file.read())
    problem = {
        "file": tmp_path / "items.cqm",
        "factory": lambda: model,
        "factory with any keywords": lambda **_: model,
    }[given_as]
    settings = {"steps": 3000, "params": {"penalty": [0.01, max(PRICES)]}}
    runs = run({"problem": problem, "settings": settings, "restarts": 8}, tmp_path / "out").runs
    assert runs.groupby("penalty").feasible.mean().tolist() == [0, 1]
    assert runs.score.min() == OPTIMUM


def test_only_a_score_at_the_target_ends_a_restart(tmp_path):
    def score(x):
        return sum(x) + 1000 * (x[0] % 2)

    tables = digits({"steps": 300, "stop_at_target": [False, True]}, score=score, target=15)
    results = run(tables, tmp_path)
    whole, stopping = (
        rows.set_index("restart") for _, rows in results.runs.groupby("stop_at_target")
    )
    stopped = stopping.stop_reason == "target"
    assert 0 < stopped.sum() < 8 and (stopping.score[stopped] <= 15).all()
    assert stopping.best[~stopped].tolist() == whole.best[~stopped].tolist()
    traces = results.traces.merge(results.runs, on=["setting_id", "restart"])
    assert traces.groupby(["setting_id", "restart"]).step.is_monotonic_increasing.all()
    setting = stopping.setting_id.iloc[0]
    assert all(sweep.replay(results, None, setting, r, problem=Digits).matches for r in range(8))


@pytest.mark.slow
def test_the_tuned_penalty_is_as_good_as_the_best_of_a_fine_grid(tmp_path):
    spec = Path(__file__).parents[2] / "examples/assignment/sweep.toml"
    options = {"workers": 0, "progress": False}
    tuned = sweep.tune(spec, tmp_path / "tuned", overrides={"trials": 60}, **options)
    found = tuned.recommendation.settings["params"]["penalty"]
    grid = [found, *np.geomspace(10, 100, 25).tolist()]
    overrides = {"params.penalty": grid, "seed": 99, "restarts": 64}
    runs = sweep.run(spec, tmp_path / "grid", overrides=overrides, **options).runs
    scores = runs.assign(score=runs.score.fillna(runs.score.max())).groupby("penalty").score
    assert tuned.recommendation.improved
    assert scores.mean()[found] - scores.mean().min() < scores.std()[found]
