"""The saved report, in a browser."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import sweep
from benchmarks.synthetic import ABSENT, FAILED, write_sweep
from sweep.report import page as pages
from sweep.report import report
from tests.sweep.report.browsing import add, curves, look_at, switch

STORED = Path(__file__).parents[1] / "store"


def costs(settings, instances, restarts=8, seed=0):
    """Setting i is about i behind the first."""
    noise = np.random.default_rng(seed).random((settings, instances, restarts))
    return 100 + noise + np.arange(settings)[:, None, None]


@pytest.fixture(scope="module")
def url(results, tmp_path_factory):
    return report(results, tmp_path_factory.mktemp("report") / "report.html").as_uri()


@pytest.fixture
def open_report(visit, tmp_path):
    return lambda results, **how: visit(report(results, tmp_path / "r.html").as_uri(), **how)


@pytest.mark.parametrize("width", [1280, pytest.param(390, marks=pytest.mark.slow)])
def test_the_report_draws_offline_and_names_stay_text(visit, url, results, hostile_names, width):
    page = visit(url, width)
    assert page.inner_text("#sentence") == sweep.compare(results).sentence
    assert page.locator("#instance option").all_text_contents() == hostile_names
    page.click("#other-budgets summary")
    page.wait_for_selector("#other-budgets .js-plotly-plot")
    for name in hostile_names:
        look_at(page, name)
        assert page.locator(".plot").count() == page.locator(".js-plotly-plot").count() > 8
    assert page.evaluate("window.broken") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.text_content("#spec") == results.spec_text


@pytest.mark.slow
def test_a_saved_figure_names_its_instance_and_the_settings_left_on(visit, url, hostile_names):
    page = visit(url)
    look_at(page, hostile_names[1])
    buttons = page.locator(".switches button")
    hidden, kept = (buttons.nth(n).locator(".label").inner_text() for n in (0, 1))
    switch(page, buttons.first.get_attribute("data-setting"))
    with page.expect_download() as download:
        page.click("#figure-convergence [data-format=svg]")
    texts = list(ElementTree.parse(download.value.path()).getroot().itertext())
    assert f"Convergence on {hostile_names[1]}" in texts and kept in texts and hidden not in texts


@pytest.mark.slow
def test_on_a_phone_a_key_is_beside_its_curves_and_names_stay_in_view(open_report, tmp_path):
    page = open_report(write_sweep(tmp_path / "a", costs(15, 1), traced=2, target=99), width=390)
    look_at(page, "i0")
    assert curves(page).keys() == {f"s{i}" for i in range(15)}
    for kind in ("convergence", "temperature", "acceptance", "restarts"):
        plot, key = (page.locator(f"#figure-{kind} {part}") for part in (".plot", ".key"))
        assert key.locator("li:visible").count() == 15
        assert (
            key.bounding_box()["y"] + key.bounding_box()["height"] < plot.bounding_box()["y"] + 800
        )
    table = page.locator(".listing .scroll").first
    assert table.evaluate("table => (table.scrollLeft = 1e4, table.scrollLeft)") > 100
    name = table.locator("td.name").first.bounding_box()
    assert name["x"] >= table.bounding_box()["x"] - 1


@pytest.mark.slow
def test_any_of_40_settings_and_30_instances_is_drawn_and_linked(open_report, visit, tmp_path):
    values = costs(40, 30)
    values[0, 29] += 17  # the recommended setting is middling on the last instance
    page = open_report(write_sweep(tmp_path / "a", values, traced=2))
    look_at(page, "i0")
    colours = curves(page)
    look_at(page, "i29")
    assert {"s0", "s1"} <= curves(page).keys() and "s25" not in curves(page)
    assert "recommended" in page.inner_text("#switch-s0")
    add(page, "s25")
    switch(page, "s1")
    chosen = curves(page)
    assert "s25" in chosen and "s1" not in chosen and len(set(chosen.values())) == len(chosen)
    assert all(colours[name] == chosen[name] for name in colours.keys() & chosen.keys())
    assert curves(page, "distributions") == curves(page, "temperature") == chosen
    assert page.locator("#figure-distributions .annotation-text").count() == len(chosen)

    again = visit(page.url)
    assert curves(again) == chosen and again.input_value("#instance") == "i29"


@pytest.mark.slow
def test_each_instances_verdict_is_that_of_the_instance_alone(open_report, tmp_path):
    rng = np.random.default_rng(1)
    values = 100 + rng.integers(0, 3, (4, 6, 12)) * rng.random((4, 6, 1)) * rng.random((6, 1)) * 9
    folder = write_sweep(tmp_path / "a", values, target=100)
    page = open_report(folder)
    for name in (f"i{i}" for i in range(6)):
        alone = sweep.compare(folder, instance=name)
        look_at(page, name)
        assert page.inner_text("#alone").endswith(alone.sentence)
        for row in alone.table.itertuples():
            assert page.inner_text(f"#switch-{row.setting_id} small b") == row.verdict
        listed = page.locator("#listing-other-1 tbody tr", has_text=name)
        assert listed.locator("td.name").inner_text() == alone.table["setting"][0]


@pytest.mark.slow
def test_a_report_says_what_it_had_no_room_for(open_report, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MOST_STORED_CELLS", 30)
    page = open_report(write_sweep(tmp_path / "a", costs(40, 6), traced=1))
    look_at(page, "i3")
    assert "the first 4 of 6 instances" in page.inner_text("#left-out")
    assert f"curves of {40 - len(curves(page))} further settings" in page.inner_text("#remarks")
    page.evaluate("location.hash = 'instance=i5&settings=s0+s7'")
    page.wait_for_selector("#absent")
    assert page.is_visible("#unknown-instance") and list(curves(page)) == ["s0"]


@pytest.mark.slow
def test_500_settings_are_all_held_and_their_labels_stay_text(open_report, tmp_path, hostile_names):
    values = costs(500, 1)
    labels = np.array([*hostile_names, *(f"label{i}" for i in range(2, 500))])
    setting = np.broadcast_to(labels[:, None, None], values.shape)
    page = open_report(write_sweep(tmp_path / "a", values, traced=8, setting=setting))
    assert (tmp_path / "r.html").stat().st_size < 7e6
    assert page.locator(".listing tbody tr").count() == 500
    drawn = page.locator("[data-name=ranking] .annotation-text").all_text_contents()
    assert drawn[:2] == hostile_names and page.evaluate("window.broken") is None
    add(page, "s498")
    assert "s498" in curves(page)
    page.fill("input[type=search]", "label499")
    assert page.locator(".listing tbody tr:visible").count() == 1


@pytest.mark.slow
def test_a_few_failures_are_shown_with_their_message_and_place(open_report):
    page = open_report(STORED / "format1-grid")
    assert page.inner_text("#progress .badge") == "finished"
    assert page.inner_text("#progress .failures") == "4 failed"
    assert page.locator(".failure h3").all_inner_texts() == ["RuntimeError: an unlucky start"]
    facts = page.locator(".failure dd").all_inner_texts()
    assert facts[:3] == ["4", "model.py, line 9, in start", "heaps"]
    assert "/tmp/" not in page.text_content(".failure")
    assert re.search(
        r"sweep replay DIR --instance heaps --setting \w+", page.text_content(".failure")
    )
    for name in ("heaps", "plant", "ring"):
        look_at(page, name)
        assert len(curves(page, "distributions")) == 4


@pytest.mark.slow
def test_a_tunings_page_agrees_with_its_recommendation_and_names_best_toml(open_report):
    folder = STORED / "format1-tuning"
    page = open_report(folder)
    said = (folder / "best.toml").read_text().splitlines()[0]
    assert ("Keep the default" in said) == ("Keep the default" in page.inner_text("#sentence"))
    first = page.locator(".listing tbody tr").first
    assert first.locator(".badge").inner_text() == "best"
    assert first.locator("td.name").inner_text() in page.inner_text(".switches button")
    assert "recommended" in page.inner_text(".switches button")
    assert "sweep run DIR/best.toml" in page.inner_text("#best-spec")
    assert page.locator("#tuning .js-plotly-plot").count() >= 3


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["inputs", "traces", "best"])
def test_a_folder_that_lacks_a_part_loses_only_what_needs_it(open_report, tmp_path, lost):
    (tmp_path / "five.tsp").write_text(
        "TYPE: TSP\nDIMENSION: 5\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n"
        + "".join(f"{i} {10 * i} {i * i % 7}\n" for i in range(1, 6))
    )
    spec = {"restarts": 2, "problem": [str(tmp_path / "five.tsp")], "settings": {"steps": 50}}
    sweep.run(spec, tmp_path / "a", workers=0, progress=False)
    shutil.rmtree(tmp_path / "a" / lost)
    page = open_report(tmp_path / "a")
    look_at(page, "five")
    assert page.is_visible("#figure-convergence") == (lost != "traces")
    if lost == "inputs":
        assert "The best solution is not drawn" in page.inner_text("#remarks")
        assert str(tmp_path) not in page.inner_text("main") and page.is_visible("#solution")


def test_an_interrupted_sweep_gets_no_final_verdict(tmp_path):
    values = costs(15, 1)
    values[3:] = ABSENT
    write_sweep(tmp_path, values)
    status = tmp_path / "status.json"
    status.write_text(status.read_text().replace("finished", "interrupted"))
    text = report(tmp_path, tmp_path / "r.html").read_text("utf-8")
    assert "No verdict: the sweep stopped early" in text and 'class="card verdict open"' in text
    assert "24 of 120 restarts" in text and "The leading setting, for a spec" not in text


@pytest.mark.parametrize(("cost", "words"), [(FAILED, "Every restart"), (ABSENT, "No restart")])
def test_a_sweep_without_results_has_a_report(tmp_path, cost, words):
    write_sweep(tmp_path, np.full((2, 1, 4), cost))
    assert words in report(tmp_path, tmp_path / "report.html").read_text("utf-8")
