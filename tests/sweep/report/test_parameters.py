"""Whatever is swept gets drawn: a user's schedule, a penalty, an outside solver."""

import numpy as np
import pytest

import sweep

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MODEL = '''
import random
import numpy as np

VALUES = [3, 9, 4, 8, 6, 7, 5, 2]

class Pick:
    """Pick three of the values, for the largest sum. Too low a penalty picks more."""

    def __init__(self, penalty=20.0):
        self.penalty = penalty

    def start(self, rng):
        return [rng.randrange(2) for _ in VALUES]

    def cost(self, x):
        return 100 - sum(v * b for v, b in zip(VALUES, x)) + self.penalty * abs(sum(x) - 3)

    def neighbour(self, x, rng):
        x[rng.randrange(len(x))] ^= 1

def score(x):
    return 100 - sum(v * b for v, b in zip(VALUES, x)) if sum(x) == 3 else None

def cosine(progress, t0, t_final, power=1):
    return t_final + (t0 - t_final) * np.cos(progress * np.pi / 2) ** power

def guess(problem, seed, budget):
    return random.Random(seed).sample([1, 1, 1, 0, 0, 0, 0, 0], 8)
'''


def run_picking(folder):
    (folder / "model.py").write_text(MODEL)
    model = f"{folder}/model.py"
    problem = {"kind": "python", "name": "pick", "object": f"{model}:Pick", "target": 76}
    settings = {
        "steps": 150,
        "t0": 8.0,
        "t_final": 0.5,
        "schedule": ["geometric", {"object": f"{model}:cosine", "power": [1, 4]}],
        "params": {"penalty": [0.5, 6, 12, 100]},
        "solver": ["anneal", {"object": f"{model}:guess"}],
    }
    spec = {"restarts": 16, "problem": [problem | {"score": f"{model}:score"}]}
    return sweep.run(spec | {"settings": settings}, folder / "out", workers=0, progress=False)


@pytest.fixture(scope="module")
def picking(tmp_path_factory):
    return run_picking(tmp_path_factory.mktemp("picking"))


@pytest.fixture(scope="module")
def figures(picking):
    return sweep.figures(picking, metric="best")


def marks(figure):
    return [trace for trace in figure.data if "markers" in trace.mode]


def test_a_users_parameter_and_a_penalty_are_axes(picking, figures):
    drawn = {x for trace in marks(figures["parameter/schedule.power"]) for x in trace.x}
    assert drawn == {1, 4}
    by_name = {trace.name: trace for trace in marks(figures["parameter/params.penalty"])}
    assert set(by_name["never feasible"].x) == {0.5}
    leader = sweep.compare(picking, metric="best").table.iloc[0]
    assert by_name["best"].y[0] == pytest.approx(leader["mean"])
    layout = figures["heatmap"].layout
    assert {"0.5", "6", "12", "100"} <= {*layout.xaxis.ticktext, *layout.yaxis.ticktext}


def test_a_few_lucky_feasible_runs_do_not_darken_the_heat_map(picking, figures):
    figure = figures["heatmap"]
    shades, frame = figure.data[0].z, figure.layout.shapes[0]
    assert shades[round(frame.y0 + 0.5), round(frame.x0 + 0.5)] == np.nanmax(shades)
    shares = picking.runs.groupby("setting_id")["feasible"].mean()
    assert sorted(figures["feasible/params.penalty"].data[-1].y) == pytest.approx(sorted(shares))
    assert ((shares > 0) & (shares < 1)).any()


def test_results_are_drawn_by_their_score_with_the_feasible_share(picking, figures):
    figure = figures["distributions/pick"]
    for box, label in zip(figure.data, figure.layout.annotations, strict=True):
        runs = picking.runs[picking.runs["setting_id"] == box.legendgroup]
        scores = runs["score"].dropna()
        assert len(box.x) == len(scores) and ("feasible)" in label.text) == (len(scores) < 16)
        if len(scores) and scores.max() > 76:
            assert max(box.x) == pytest.approx(scores.max() / 76 - 1, rel=1e-3)
    assert "not the score" in figures["convergence/pick"].layout.meta["caption"]


def test_an_outside_solver_is_drawn_beside_the_anneals(picking, figures):
    outside = set(picking.runs.query("solver != 'anneal'")["setting_id"])

    def drawn(kind):
        return {t.legendgroup: t for t in figures[f"{kind}/pick"].data if t.legendgroup in outside}

    assert outside and not drawn("temperature")
    for kind in ("distributions", "convergence", "hits", "restarts"):
        assert drawn(kind).keys() == outside
    assert all(np.ptp(line.y) == 0 for line in drawn("convergence").values())
    assert "seconds" in figures["hits/pick"].layout.xaxis.title.text
    assert "guess" in figures["parameter/solver"].layout.xaxis.ticktext
