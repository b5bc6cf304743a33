import math
import signal
import sys

import numba
import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult, dual_annealing, rosen, rosen_der

from solvers import Function, InputError, anneal, minimize
from solvers.problems.continuous import FunctionSource

BOX = [(-5.12, 5.12)] * 5
CENTRE = np.linspace(-3.3, 2.7, 5)


def rastrigin(x, centre=CENTRE):
    total = 0.0
    for i in range(len(x)):
        z = x[i] - centre[i]
        total += z * z + 10 - 10 * math.cos(2 * math.pi * z)
    return total


class Recorded:
    def __init__(self, function=rastrigin):
        self.function, self.points = function, []

    def __call__(self, x, *args):
        self.points.append(x)
        return self.function(x, *args)


@pytest.mark.parametrize("polish", [True, False])
def test_the_result_is_the_best_point_evaluated(polish):
    function = Recorded()
    result = minimize(function, BOX, rng=1, no_local_search=not polish)
    assert isinstance(result, OptimizeResult) and result.success and result.message and result.nit
    assert result.x == pytest.approx(CENTRE, abs=1e-4)
    assert result.fun == rastrigin(result.x) == min(map(rastrigin, function.points))
    assert result.nfev == len(function.points) and (result.njev > 0) == polish
    assert np.abs(function.points).max() <= 5.12


def test_a_compiled_function_gives_the_same_result_without_python():
    function = numba.njit(rastrigin)
    native, plain = (minimize(f, BOX, (CENTRE,), rng=2) for f in (function, rastrigin))
    assert (native.fun, native.nfev) == (plain.fun, plain.nfev)
    assert not function.signatures  # Python never called it


def test_what_dual_annealing_accepts():
    function = Recorded(lambda x, centre: np.array([rastrigin(x, centre)]))
    bounds, start = Bounds([-5] * 5, [5] * 5), [1, 2, 3, 4, 5]
    with pytest.warns(match="initial_temp is ignored"):
        result = minimize(function, bounds, (CENTRE,), 300, initial_temp=5230, x0=start, seed=0)
    assert list(function.points[0]) == start and result.fun < 1e-6
    seeded = [minimize(rastrigin, BOX, maxiter=5, rng=np.random.default_rng(3)) for _ in range(2)]
    assert seeded[0].fun == seeded[1].fun


def test_callbacks_see_improvements_and_can_stop():
    seen = []
    result = minimize(rastrigin, BOX, rng=0, callback=lambda x, f, _: seen.append(f) or f < 5)
    assert seen == sorted(set(seen), reverse=True) and seen[-1] == result.fun < 5 <= seen[-2]


@pytest.mark.parametrize("most", [30, 500, 5000])
def test_maxfun(most):
    result = minimize(rastrigin, BOX, maxfun=most, rng=0)
    assert result.nfev == most and not result.success
    annealed = minimize(rastrigin, BOX, maxfun=most, rng=0, t0="johnson")
    assert 0.85 * most < annealed.nfev <= most and not annealed.success


@pytest.mark.parametrize("length", [{}, {"steps": 10**6}, {"sweeps": 10**6}])
def test_an_anneal_that_maxfun_shortens_still_ends_cold(length):
    setting = {"t0": "johnson", "t_final": 1e-12, "polish": False, **length}
    result = minimize(lambda x: x @ x, BOX, maxfun=5000, rng=0, **setting)
    assert result.fun < 1e-8 and result.nfev <= 5000 and not result.success


def test_an_anneal_that_a_limit_shortens_is_polished():
    for limit in ({"maxfun": 3000}, {"max_seconds": 0.5}):
        result = minimize(lambda x: x @ x, BOX, steps=10**9, t0=9, t_final=8, rng=0, **limit)
        assert result.fun < 1e-12 and not result.success


def test_a_setting_makes_the_very_moves_of_a_sweep():
    setting = {"steps": 600, "restarts": 2, "move": "covariance", "schedule": "linear"}
    ours, swept = Recorded(), Recorded()
    minimize(ours, BOX, rng=7, polish=False, **setting)
    anneal(Function(swept, BOX), seed=7, **setting)
    assert np.array_equal(ours.points, swept.points)


def test_a_tuned_length_is_not_cut_by_the_usual_maxfun(monkeypatch):
    monkeypatch.setattr(sys.modules[minimize.__module__], "_USUAL_MAXFUN", 100)
    assert minimize(rastrigin, BOX, rng=0).nfev == 100
    result = minimize(rastrigin, BOX, rng=0, sweeps=100)
    assert result.nfev > 500 and result.success


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"params": {"centre": 1}}, "params is for sweeps"),
        ({"solver": lambda problem, seed, budget: CENTRE}, "solver is for sweeps"),
        ({"callback": 3}, "callback must be a function"),
        ({"x0": [6] * 5}, r"x0\[0\] is 6"),
    ],
)
def test_what_cannot_be_heeded_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        minimize(rastrigin, BOX, **keywords)


def test_a_constant_term_does_not_make_stages_agree():
    """The valleys differ by about 1, and so match to ten digits."""
    result = minimize(lambda x: rastrigin(x) + 1e11, BOX, rng=0)
    assert result.stages_agreeing < result.stages / 3


@pytest.mark.parametrize(
    "keywords", [{"maxiter": 5}, {"maxfun": 50}, {"callback": lambda *_: True}]
)
def test_success_and_status_are_scipys(keywords):
    ours, theirs = (f(rastrigin, BOX, rng=0, **keywords) for f in (minimize, dual_annealing))
    assert (ours.success, ours.status) == (theirs.success, theirs.status)


@pytest.mark.parametrize("container", [np.array, list, tuple])
def test_args_are_unpacked_as_in_scipy(container):
    result = minimize(lambda x, a, b: (x[0] - a) ** 2 + b, [(-5, 5)], container([1.0, 2.0]), rng=0)
    assert (result.x[0], result.fun) == pytest.approx((1, 2))


@pytest.mark.parametrize("constant", [-1e6, 0.01, 1e9])
def test_a_target_is_as_near_whatever_constant_is_added(constant):
    result = minimize(lambda x: rastrigin(x) + constant, BOX, target=constant, rng=0)
    assert result.message[0] == "The target was reached" and rastrigin(result.x) <= 1.01e-4


def test_stages_agree_on_a_single_valley_and_not_among_many():
    single = minimize(lambda x: x @ x - 1e6, BOX, rng=0)
    assert single.stages_agreeing >= single.stages - 1 > 5  # the budget may cut the last one short
    rough = minimize(lambda x: np.sin(1e5 * x @ x) + 1e-3 * x @ x - 1e6, BOX, rng=0)
    assert rough.stages_agreeing == 1 < rough.stages
    assert f"1 of {rough.stages} stages agreed" in rough.message[1]


@pytest.mark.parametrize("shape", ["ridge", "steps", "funnel"])
def test_rotated_landscapes_that_have_no_useful_gradient(shape):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]
    scaled = np.logspace(0, 1.5, 5)[:, None] * turn
    costs = {
        "ridge": lambda z: z[0] ** 2 + 100 * math.hypot(*z[1:]),
        "steps": lambda z: np.floor(np.abs(z) * 20).sum(),
        "funnel": lambda z: np.sum(np.sqrt(np.abs(z)) * (1 + 0.5 * np.sin(50 * z) ** 2)) ** 2,
    }
    result = minimize(lambda x: costs[shape](scaled @ (x - CENTRE)), BOX, rng=0, target=0)
    assert result.fun <= 1e-4


def test_many_variables_are_annealed():
    result = minimize(lambda x: np.floor(np.abs(x - 1)).sum(), [(-5, 5)] * 101, maxiter=600, rng=0)
    assert result.fun == 0 and result.stages > 1


def test_max_seconds_ends_any_budget():
    result = minimize(rastrigin, BOX, maxiter=10**9, maxfun=math.inf, max_seconds=0.05)
    assert result.message[0] == "The time limit was reached" and not result.success


def test_a_target_or_a_setting_of_ones_own():
    assert minimize(rastrigin, BOX, rng=0, target=0).nfev < 5000
    fixed = {"t0": 5, "t_final": 0.01, "schedule": "linear", "polish": False}
    assert minimize(rastrigin, BOX, steps=1000, restarts=2, **fixed).nfev == pytest.approx(
        2000, 0.01
    )


@pytest.mark.parametrize(
    "keywords", [None, {"method": "Nelder-Mead"}, {"method": "BFGS", "jac": rosen_der}]
)
def test_the_polish_follows_a_curved_valley(keywords):
    result = minimize(rosen, [(-2, 2)] * 3, maxiter=50, minimizer_kwargs=keywords, rng=0)
    assert result.x == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("cost_unit", "length_unit"), [(1, 1), (1e-9, 1e6), (1e9, 1e-6)])
def test_the_polish_agrees_with_bounded_least_squares(cost_unit, length_unit):
    from scipy.optimize import lsq_linear

    chance = np.random.default_rng(0)
    matrix, wanted = (
        chance.normal(size=(12, 8)) @ chance.normal(size=(8, 8)),
        chance.normal(size=12),
    )
    exact = lsq_linear(matrix, wanted, (-0.2, 0.2), method="bvls")

    def residue(x):
        return cost_unit * np.sum((matrix @ x / length_unit - wanted) ** 2) / 2

    result = minimize(residue, np.tile([-0.2, 0.2], (8, 1)) * length_unit, maxiter=2, rng=0)
    assert exact.active_mask.any() and result.fun / cost_unit == pytest.approx(exact.cost, 1e-7)


def test_a_variable_with_equal_bounds_stays_put():
    function = Recorded(lambda x: (x[1] - 2) ** 2 + x[0])
    assert minimize(function, [(1, 1), (-5, 5)], rng=0).fun == pytest.approx(1)
    assert {x[0] for x in function.points} == {1}


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_costs_that_are_not_finite(bad):
    half = minimize(lambda x: bad if x[0] < 0 else x @ x, BOX, x0=[-4] * 5, rng=0)
    assert 0 <= half.fun < 1e-4
    with pytest.raises(InputError, match="NaN or infinite"):
        minimize(lambda x: bad, BOX, maxiter=500)


def test_a_function_may_scribble_on_its_argument():
    def scribbling(x):
        x -= CENTRE
        return x @ x

    assert minimize(scribbling, BOX, maxiter=50, rng=0).x == pytest.approx(CENTRE, abs=1e-5)


@pytest.mark.parametrize("at", [1, 40, 3300, 6000])
def test_an_exception_comes_through_from_any_stage(at):
    function = Recorded(lambda x: rastrigin(x) + 0 / (len(function.points) - at))
    with pytest.raises(ZeroDivisionError):
        minimize(function, BOX, rng=0)


def test_ctrl_c_stops_a_compiled_function():
    function = numba.njit(rastrigin)
    minimize(function, BOX, (CENTRE,), maxiter=1)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        minimize(function, BOX, (CENTRE,), steps=10**12, maxfun=math.inf, t0=1, t_final=1)
    signal.signal(signal.SIGALRM, earlier)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"bounds": [1, 2]}, "pair for each"),
        ({"bounds": [(0, 1), (2, 1)]}, r"bounds\[1\]"),
        ({"bounds": [(0, None)]}, "finite"),
        ({"x0": [9] * 5}, "outside"),
        ({"maxiter": -1}, "maxiter"),
        ({"stesp": 5}, "Did you mean 'steps'"),
        ({"func": lambda x: x}, "one number"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(InputError, match=message):
        minimize(**{"func": rastrigin, "bounds": BOX} | keywords)


def test_a_function_in_a_spec(tmp_path):
    (tmp_path / "model.py").write_text("def cost(x, at): return ((x - at) ** 2).sum()")
    table = {"object": f"{tmp_path}/model.py:cost", "bounds": [[-5, 5]], "args": {"at": 2}}
    result = anneal(FunctionSource.parse(table | {"dimension": 3}).load(None), steps=5000)
    assert result.solution == pytest.approx([2, 2, 2], abs=1e-2)
    with pytest.raises(InputError, match="object needs bounds"):
        FunctionSource.parse({"object": table["object"]})
