"""Figures for a paper, on made-up runs whose time to solution is known."""

import json

import numpy as np
import pytest

import sweep
from benchmarks.synthetic import write_sweep

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SIZES, BUDGETS, EACH = (16, 32, 64, 128), (1_000, 4_000, 16_000, 64_000, 256_000), 5


def write_glasses(folder, sizes=SIZES):
    """A run's hazard grows with its length, then levels off. `linear` needs n², `geometric` n³."""
    specs = [{"schedule": kind, "steps": n} for kind in ("linear", "geometric") for n in BUDGETS]
    size = np.repeat(sizes, EACH)
    needed = np.repeat([20.0 * size**2, 2.0 * size**3], len(BUDGETS), axis=0)
    needed *= np.random.default_rng(0).lognormal(0, 0.3, len(size))
    length = np.array(BUDGETS * 2)[:, None] / needed
    chance = 1 - np.exp(-(length**2) / (1 + length**1.5))
    costs = 100.0 + (np.random.default_rng(1).random((*chance.shape, 200)) > chance[..., None])
    labels = np.array([f"{spec['schedule']} steps={spec['steps']}" for spec in specs])
    names = [f"n{n}-{i % EACH}" for i, n in enumerate(size)]
    columns = {"setting": labels[:, None, None], "size": size[:, None]}
    columns = {name: np.broadcast_to(values, costs.shape) for name, values in columns.items()}
    write_sweep(folder, costs, specs=specs, instances=names, target=100, **columns)
    manifest = json.loads((folder / "manifest.json").read_text())
    for name, n in zip(names, size.tolist(), strict=True):
        manifest["instances"][name]["size"] = n
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_glasses(tmp_path_factory.mktemp("glasses"))


@pytest.fixture(scope="module")
def figures(folder):
    return sweep.figures(folder, only=["scaling", "tts-by-size", "tts/n32-0", "profile"])


def named(figure, start):
    (trace,) = (trace for trace in figure.data if (trace.name or "").startswith(start))
    return trace


def test_time_to_solution_is_the_textbook_formula_at_each_budget(folder, figures):
    runs = sweep.load(folder).read(["instance", "schedule", "steps", "best"]).to_pandas()
    runs = runs.query("instance == 'n32-0' and schedule == 'linear'")
    share = (runs["best"] == 100).groupby(runs["steps"]).mean()
    with np.errstate(divide="ignore"):
        expected = share.index * 1e-6 * np.maximum(np.log(0.01) / np.log1p(-share), 1)
    line = named(figures["tts/n32-0"], "linear")
    assert list(line.x) == list(BUDGETS)
    assert line.y == pytest.approx(expected.where(share > 0).to_numpy(), nan_ok=True)
    assert (line.error_y.array[share > 0] >= 0).all()
    assert "n32-0" in figures["tts/n32-0"].layout.title.text


def test_the_scaling_figure_draws_the_medians_and_the_fit_that_compare_gives(folder, figures):
    scaling, figure = sweep.scaling(folder), figures["scaling"]
    sizes = scaling.sizes.query("setting == 'linear'")
    fit = next(scaling.fits.query("setting == 'linear' and model == 'power'").itertuples())
    dots = named(figure, "linear")
    assert list(dots.x) == list(SIZES) and dots.y == pytest.approx(sizes["tts"].to_numpy())
    line = next(t for t in figure.data if t.mode == "lines" and t.line.color == dots.marker.color)
    slope = np.diff(np.log(line.y))[0] / np.diff(np.log(line.x))[0]
    assert slope == pytest.approx(fit.exponent) == pytest.approx(2, abs=0.4)
    assert f"b = {fit.exponent:.2f}" in dots.name
    assert figures["scaling/exponential"].layout.xaxis.type is None
    assert len([t for t in figures["tts-by-size/linear"].data if "size" in (t.name or "")]) == 4


def test_what_was_not_solved_or_lies_at_the_edge_is_marked(figures):
    figure = figures["tts-by-size/geometric"]
    assert {"unsolved", "best budget, at the edge of those tried"} <= {t.name for t in figure.data}
    assert "a better one may lie beyond" in figure.layout.meta["caption"]


def test_a_profile_counts_the_instances_on_which_each_setting_wins(tmp_path):
    means = np.array([[10.0, 20, 30, 44], [11, 22, 36, 40]])
    figure = sweep.figures(write_sweep(tmp_path, np.dstack([means] * 2)), only="profile")["profile"]
    first, second = named(figure, "s0"), named(figure, "s1")
    assert first.x[:2] == pytest.approx([1, 1.1]) and list(first.y) == [0.75, 1, 1]
    assert second.x[:3] == pytest.approx([1, 1.1, 1.2]) and list(second.y) == [0.25, 0.75, 1, 1]
