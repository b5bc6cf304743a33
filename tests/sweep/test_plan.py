import numpy as np
import pytest

from solvers import InputError
from sweep.experiment.plan import Plan, identify
from sweep.experiment.spec import load_spec

TSP = {"kind": "tsp", "cities": 10}
SPHERE = {"kind": "function", "function": "sphere", "dimension": 2}


def plan(problem=TSP, overrides=None, **settings):
    return Plan(load_spec({"problem": problem, "settings": settings}, overrides))


def labels(*arguments, **settings):
    return [setting.label() for _, setting in plan(*arguments, **settings).cells()]


def test_a_parameter_multiplies_only_its_own_component():
    schedules = [{"kind": "geometric", "alpha": [0.9, 0.99]}, "linear", "fast"]
    assert labels(schedule=schedules, t_final=[1, 2]) == [
        "geometric(alpha=0.9) t0=auto",
        "geometric(alpha=0.99) t0=auto",
        "linear t0=auto t_final=1",
        "linear t0=auto t_final=2",
        "fast t0=auto",
    ]


def test_a_name_after_a_table_of_its_kind_does_not_replace_it():
    schedules = [{"kind": "geometric", "alpha": 0.9}, "geometric", "linear", "linear"]
    assert labels(schedule=schedules) == [
        "geometric(alpha=0.9) t0=auto",
        "geometric t0=auto",
        "linear t0=auto",
    ]


def test_ranges_and_arrays_are_axes():
    cells = plan(
        t0={"low": 1, "high": 100, "log": True, "count": 3}, steps=np.array([5, 6])
    ).cells()
    assert [(s.steps, s.t0.value) for _, s in cells] == [
        (n, t) for n in (5, 6) for t in (1, 10, 100)
    ]
    assert [s.steps for _, s in plan(steps={"low": 1, "high": 2, "count": 9}).cells()] == [1, 2]


def test_one_setting_has_one_id_however_it_is_written():
    spelled_out = {
        "Schedule": {"kind": "Geometric"},
        "t0": {"kind": "auto", "factor": 1},
        "move": "mixed",
        "move-scale": "fixed",
        "cool_every": 10,
    }
    cells = [*plan(steps=1e3, **spelled_out).cells(), *plan(steps=1000).cells()]
    # Stored folders are resumed by this id, so it may never change.
    assert {identify(setting) for _, setting in cells} == {("d3b1a96015ad", '{"steps":1000}')}


def test_lists_in_a_problem_make_instances():
    made = plan([{"kind": "queens", "size": [8, 9]}, SPHERE | {"shift_seed": 4, "name": "bowl"}])
    assert [instance.name for instance in made.instances] == ["queens8", "queens9", "bowl"]


def test_what_fits_only_some_problems_is_left_out_with_a_notice():
    made = plan([TSP, SPHERE], t0=["johnson", "state-variation"])
    pairs = [(instance.name, setting.t0.kind) for instance, setting in made.cells()]
    assert pairs == [
        ("cities10-0", "johnson"),
        ("sphere2", "johnson"),
        ("sphere2", "state-variation"),
    ]
    assert made.notices == [
        "Left out 1 setting on cities10-0: state-variation needs a continuous problem with bounds"
    ]


def test_a_grid_of_temperatures_skips_the_cells_that_would_heat_up():
    made = plan(t0=[1, 4], t_final=[0.5, 2])
    assert made.cell_count == 3 and "t_final is above t0" in made.notices[0]


def test_overrides_leave_the_spelling_of_a_users_arguments():
    spec = {"problem": {"kind": "python", "object": "model.py:make"}}
    changed = load_spec(spec, {"Args": {"N": 1}, "problem.args.Size": 2})
    assert changed.problem[0]["args"] == {"N": 1, "Size": 2}


def test_overrides_reach_into_components_and_problems():
    changes = {"schedule.alpha": [0.5], "problem.cities": 12, "restarts": 3, "settings.t0": 2}
    made = plan(overrides=changes, schedule="geometric")
    assert (made.spec.restarts, made.instances[0].problem.size) == (3, 12)
    assert labels(TSP, changes, schedule="geometric") == ["geometric(alpha=0.5) t0=2"]


WIDE = {"low": 1, "high": 1e6, "count": 1_000_000}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"t0": []}, "t0: the list is empty"),
        ({"t0": ["johnson", "state-variation"]}, "needs a continuous problem"),
        ({"steps": [10, -1]}, "steps is -1"),
        ({"t0": {"low": 1, "high": 2}}, "needs a count"),
        ({"t0": {"low": 2, "high": 1, "count": 2}}, "must be below"),
        ({"t0": WIDE, "steps": WIDE}, "1,000,000,000,000 settings"),
        ({"schedule": "fast", "t_final": 1}, "no schedule uses t_final"),
        ({"shedule": "fast"}, "Did you mean 'schedule'"),
        ({"alpha": 0.9}, "belongs to a schedule"),
        ({"restarts": 4}, "belongs at the top"),
        ({"overrides": {"restarts": 0}}, "restarts is 0"),
        ({"problem": []}, "problem"),
        ({"problem": {"cities": 5}}, "needs a kind"),
        ({"problem": {"kind": "tsp"}}, "either file or cities"),
        ({"problem": {"kind": "tsp", "cities": 10**9}}, "cities is 1000000000"),
        ({"problem": {"kind": "tsp", "file": "none*.tsp"}}, "no file matches"),
        ({"problem": TSP | {"cities": [5, 6], "target": 1}}, "one target cannot fit 2"),
        ({"problem": [TSP, TSP]}, "two instances are called"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        plan(**arguments)


def test_a_problem_is_no_spec():
    with pytest.raises(InputError, match="must be a file or a dict, not object"):
        load_spec(object())


def test_a_range_from_a_number_to_itself_is_that_number():
    assert labels(t0={"low": 3, "high": 3}) == ["geometric t0=3"]
