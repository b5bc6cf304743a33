from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks.synthetic import ABSENT, FAILED, write_sweep
from solvers.errors import InputError
from sweep import compare
from sweep.report import report


@pytest.fixture(scope="module")
def url(results, tmp_path_factory):
    return report(results, tmp_path_factory.mktemp("report") / "report.html").as_uri()


def all_drawn(page):
    page.wait_for_selector(".closeup:visible figure:last-child .main-svg")
    return page.locator(".plot:visible").count() == page.locator(".js-plotly-plot:visible").count()


@pytest.mark.parametrize("width", [1280, 390])
def test_the_report_draws_offline_and_names_stay_text(visit, url, results, hostile_names, width):
    page = visit(url, width)
    assert page.inner_text("#sentence") == compare(results).sentence
    assert page.locator("#instance option").all_text_contents() == hostile_names
    for name in hostile_names:
        page.select_option("#instance", name)
        assert all_drawn(page)
    assert page.evaluate("window.broken") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.text_content("#spec") == results.spec_text


def test_a_saved_figure_has_a_title_and_the_settings_left_on(visit, url):
    page = visit(url)
    buttons = page.locator(".closeup:visible .legend button")
    hidden, kept = (buttons.nth(n).inner_text().splitlines()[0] for n in (0, 1))
    buttons.first.click()
    with page.expect_download() as download:
        page.click("figure:visible:has(h3:text('Convergence')) [data-format=svg]")
    texts = list(ElementTree.parse(download.value.path()).getroot().itertext())
    assert "Convergence" in texts and kept in texts and hidden not in texts


def test_500_settings_can_be_searched_and_their_labels_stay_text(visit, tmp_path, hostile_names):
    costs = 100 + np.random.default_rng(0).random((500, 1, 8)) + np.arange(500)[:, None, None]
    labels = np.array([*hostile_names, *(f"label{i}" for i in range(2, 500))])
    write_sweep(
        tmp_path, costs, traced=8, setting=np.broadcast_to(labels[:, None, None], costs.shape)
    )
    path = report(tmp_path, tmp_path / "report.html")
    assert path.stat().st_size < 10e6
    page = visit(path.as_uri())
    assert all_drawn(page) and page.locator(".listing tbody tr").count() == 500
    drawn = page.locator("[data-name=ranking] .annotation-text").all_text_contents()
    assert drawn[:2] == hostile_names and page.evaluate("window.broken") is None
    page.fill("input[type=search]", "label499")
    assert page.locator(".listing tbody tr:visible").count() == 1


@pytest.mark.parametrize(("cost", "words"), [(FAILED, "Every restart"), (ABSENT, "No restart")])
def test_a_sweep_without_results_has_a_report(tmp_path, cost, words):
    write_sweep(tmp_path, np.full((2, 1, 4), cost))
    assert words in report(tmp_path, tmp_path / "report.html").read_text("utf-8")


def test_a_file_that_cannot_be_written_is_explained(results, tmp_path):
    with pytest.raises(InputError, match="cannot write the report"):
        report(results, tmp_path)
