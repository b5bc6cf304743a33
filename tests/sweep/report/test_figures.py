from pathlib import Path

import numpy as np
import pytest

import sweep
from benchmarks.synthetic import write_sweep

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def figures(results):
    return sweep.figures(results)


def test_every_kind_of_figure_is_there(figures, hostile_names):
    kinds = ["distributions", "solution", "convergence", "temperature", "acceptance", "restarts"]
    expected = {f"{kind}/{name}" for kind in kinds for name in hostile_names}
    overview = {f"{k}{budget}" for k in ("ranking", "heatmap") for budget in ("", "/2000")}
    overview |= {"profile", "parameter/schedule.alpha"}
    assert figures.keys() == expected | overview | {f"hits/{hostile_names[1]}"}


def test_the_drawn_tour_has_the_best_length(results, figures, hostile_names):
    line = figures[f"solution/{hostile_names[0]}"].data[0]
    best = results.runs.groupby("instance")["best"].min()[hostile_names[0]]
    assert np.hypot(np.diff(line.x), np.diff(line.y)).sum() == pytest.approx(best, rel=1e-5)


def test_the_share_that_hit_ends_at_the_success_rate(results, figures, hostile_names):
    runs = results.runs[results.runs["instance"] == hostile_names[1]]
    success = runs["hit_step"].notna().groupby(runs["setting"]).mean()
    assert all(
        line.y[-1] == success[line.name] for line in figures[f"hits/{hostile_names[1]}"].data
    )


def test_failed_restarts_are_misses_in_the_figure_too(tmp_path):
    write_sweep(tmp_path, np.array([[[1, 1, 1, np.inf]]]), target=1.0)
    assert sweep.figures(tmp_path)["hits/i0"].data[0].y[-1] == 0.75


def test_a_penalty_that_lowers_every_cost_does_not_seem_to_converge_better(tmp_path):
    energies = np.array([[[100.0, 102, 104]], [[10.0, 13, 16]]])
    specs = [{"params": {"penalty": penalty}} for penalty in (1, 9)]
    write_sweep(tmp_path, energies, specs=specs, score=5.0, traced=3)
    lines = sweep.figures(tmp_path)["convergence/i0"].data
    assert {line.name: line.y[-1] for line in lines if line.showlegend} == pytest.approx(
        {"s0": 2, "s1": 3}
    )


def test_the_heat_map_puts_each_mean_in_its_cell(tmp_path):
    alphas, t0s = (0.9, 0.95, 0.995), (2.0, 10.0)
    specs = [{"schedule": {"kind": "geometric", "alpha": a}, "t0": t} for a in alphas for t in t0s]
    costs = np.repeat([40.0, 30, 60, 90, 50, 10], 2).reshape(6, 1, 2)
    figure = sweep.figures(write_sweep(tmp_path, costs, specs=specs, sense="max"))["heatmap"]
    assert figure.layout.yaxis.ticktext == ("0.9", "0.95", "0.995")
    assert figure.layout.xaxis.ticktext == ("2", "10")
    assert np.array(figure.data[0].text, float).tolist() == [[40, 30], [60, 90], [50, 10]]
    assert np.argmax(figure.data[0].z) == 3


@pytest.mark.parametrize(
    "problem",
    [
        {"kind": "function", "function": "rastrigin", "dimension": 2},
        {"kind": "queens", "size": 4},
        {"kind": "tsp", "cities": 5},
    ],
)
def test_one_short_run_still_gets_its_figures(tmp_path, problem):
    spec = {"restarts": 1, "problem": [problem | {"name": "x"}], "settings": {"steps": 5}}
    figures = sweep.figures(sweep.run(spec, tmp_path, workers=0, progress=False))
    assert {"solution/x", "convergence/x"} <= figures.keys()


def test_a_tuning_shows_its_search(tmp_path):
    spec = {
        "problem": [{"kind": "tsp", "cities": 20}],
        "settings": {"steps": 1000, "t0": {"low": 0.01, "high": 10.0, "log": True}},
        "tune": {"trials": 4},
    }
    sweep.tune(spec, tmp_path, workers=0, progress=False)
    assert {"ranking", "history"} <= sweep.figures(tmp_path).keys()
    assert "<h2>Tuning</h2>" in sweep.write_report(tmp_path, tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("metric", ["best", "moves"])
def test_the_intervals_are_those_that_the_verdicts_rest_on(tmp_path, metric):
    chances = np.array([0.8, 0.75, 0.6, 0.4])[:, None, None]
    costs = 100.0 + (np.random.default_rng(0).random((4, 1, 100)) > chances)
    folder = write_sweep(tmp_path, costs, target=100)
    table = sweep.compare(folder, metric=metric).table
    figure = sweep.figures(folder, metric, only="ranking")["ranking"]
    assert {"tied", "worse"} <= set(table["verdict"])
    for row in table[1:].itertuples():
        bar, dot = (trace for trace in figure.data if trace.name == row.setting)
        assert [*bar.x, *dot.x] == pytest.approx([row.behind_low, row.behind_high, row.behind])
        assert (bar.x[0] > figure.layout.shapes[0].x0) == (row.verdict == "worse")
        assert (dot.marker.symbol == "circle-open") == (row.verdict == "worse")


def test_figures_and_settings_can_be_chosen_past_the_usual(tmp_path):
    costs = 100 + np.random.default_rng(0).random((20, 14, 2))
    folder = write_sweep(tmp_path, costs, instances=[f"i[{i:02}]" for i in range(14)], traced=1)
    found = sweep.figures(folder, only=["convergence/i[13]", "temperature"], settings=["s7", "s19"])
    assert len(found) == 1 + 14
    assert {trace.name for trace in found["convergence/i[13]"].data} == {"s7", "s19"}


@pytest.mark.parametrize("name", ["format1", "format1-grid", "format1-tuning"])
def test_a_folder_of_format_1_gets_every_instances_figures(name):
    results = sweep.load(Path(__file__).parents[1] / "store" / name)
    expected = {
        f"{kind}/{i}"
        for kind in ("convergence", "distributions")
        for i in results.manifest["instances"]
    }
    assert expected <= sweep.figures(results).keys()


def test_rounding_does_not_stretch_a_logarithmic_axis(tmp_path):
    costs = np.array([[[10, 10 + 2e-15, 10.01, 10.02, 10.1, 11, 12, 20]]])
    axis = sweep.figures(write_sweep(tmp_path, costs))["distributions/i0"].layout.xaxis
    assert axis.type == "log" and min(axis.tickvals) >= 1e-4
