"""The live pages, in a browser."""

import json
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from werkzeug.serving import make_server

import sweep
from benchmarks.synthetic import ABSENT, write_sweep
from sweep.report.server import create_app
from sweep.store import lease
from sweep.store.folder import Folder
from tests.sweep.report.browsing import add, curves, look_at, switch

COSTS = np.random.default_rng(0).normal(100, 1, (40, 30, 16)) + 4 * np.arange(40)[:, None, None]

HELD_BACK = '''
import pathlib, time

class Walk:
    """Its restarts are slow until the file `go` exists."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, rng):
        time.sleep(0 if pathlib.Path(self.folder, "go").exists() else 0.3)
        return rng.random()

    def cost(self, x):
        return x * x

    def neighbour(self, x, rng):
        return x + rng.random() - 0.5
'''


@pytest.fixture
def server(tmp_path):
    (tmp_path / "root").mkdir()
    server = make_server("127.0.0.1", 0, create_app(str(tmp_path / "root")), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def site(server):
    return f"http://127.0.0.1:{server.port}/"


@pytest.fixture
def publish(tmp_path):
    """Put a sweep under the root in one step, as running unless it is said to have ended."""
    with ExitStack() as leases:
        versions = []

        def put(costs, state="running", name="a"):
            folder, link = tmp_path / f"version{len(versions)}", tmp_path / "link"
            versions.append(write_sweep(folder, costs, traced=2))
            status = json.loads((folder / "status.json").read_text()) | {"state": state}
            (folder / "status.json").write_text(json.dumps(status))
            leases.enter_context(lease.leased(Folder(folder)))
            link.symlink_to(folder)
            (tmp_path / "root" / name).parent.mkdir(exist_ok=True)
            link.replace(tmp_path / "root" / name)

        yield put


def await_polls(page, count=2):
    for _ in range(count):
        with page.expect_response("**/report?*"):
            pass


def test_the_live_pages_follow_a_sweep_to_its_end(visit, site, publish):
    name = "group/<b>a & b#?"
    page = visit(site)
    assert "No sweeps yet" in page.inner_text("main")
    early = COSTS[:2, :2].copy()
    early[:, :, 1:] = ABSENT
    publish(early, name=name)
    page.wait_for_selector(".sweep")
    assert page.inner_text(".sweep h3") == name and "4 of 64" in page.inner_text(".sweep")

    page.click(".sweep")
    look_at(page, "i1")
    assert page.text_content("#verdict .eyebrow") == "Standing so far"
    publish(COSTS[:2, :2], "finished", name)
    page.wait_for_selector("#notice:has-text('The sweep has finished.')")
    assert page.inner_text("#sentence").startswith("Use s0")
    assert page.inner_text("#progress .badge") == "finished" and "finished" in page.title()
    page.wait_for_selector("#switch-s1 .worse")
    assert page.input_value("#instance") == "i1"


@pytest.mark.slow
def test_an_update_keeps_the_place_zoom_focus_and_colours(visit, site, publish):
    costs = COSTS[:14, :1].copy()
    costs[13] -= 60  # the last to arrive takes the lead
    early = costs.copy()
    early[3:] = ABSENT
    publish(early)
    page = visit(f"{site}report?sweep=a")
    look_at(page, "i0")
    colours, plot = curves(page), page.locator("#figure-temperature .plot")
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box = plot.bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 200, steps=4)
    page.mouse.up()
    page.wait_for_function("plot => !plot.layout.xaxis.autorange", arg=plot.element_handle())
    page.focus("#figure-temperature [data-format=png]")

    def view():
        zoom = plot.evaluate("plot => plot.layout.xaxis.range")
        return round(plot.bounding_box()["y"]), zoom, page.evaluate("document.activeElement.title")

    before = view()
    page.evaluate("""() => {
        window.changes = 0;
        const kinds = {subtree: true, childList: true, characterData: true};
        new MutationObserver(found => changes += found.length).observe(byId("ranking"), kinds);
    }""")
    await_polls(page, 3)
    assert view() == before and page.evaluate("changes") == 0

    publish(costs, "finished")
    page.wait_for_selector("#switch-s13")
    place, *rest = view()
    assert place == pytest.approx(before[0], abs=2) and rest == [before[1], "Save as PNG"]
    assert len(curves(page)) == 14 and curves(page).items() >= colours.items()


@pytest.mark.slow
def test_any_setting_and_instance_can_be_chosen_and_linked(visit, site, publish):
    publish(COSTS, "finished")
    page = visit(f"{site}report?sweep=a")
    look_at(page, "i29")
    add(page, "s25")
    switch(page, "s1")
    chosen = curves(page)
    assert {"s0", "s25"} <= chosen.keys() and "s1" not in chosen
    again = visit(page.url)
    assert curves(again) == chosen and again.input_value("#instance") == "i29"


@pytest.mark.slow
def test_a_moved_folder_is_told_from_a_silent_server(visit, site, server, publish, tmp_path):
    publish(COSTS[:2, :1], "finished")
    page = visit(f"{site}report?sweep=a")
    look_at(page, "i0")
    (tmp_path / "root/a").rename(tmp_path / "root/b")
    page.wait_for_selector("#notice:has-text('has been moved')")
    assert page.inner_text("#sentence").startswith("Use s0")
    (tmp_path / "root/b").rename(tmp_path / "root/a")
    page.wait_for_selector("#notice:empty", state="attached")
    server.shutdown()
    server.server_close()
    page.wait_for_selector("#notice:has-text('The server is not answering')")


def test_a_running_tunings_bar_counts_trials(tmp_path):
    folder = tmp_path / "a"
    shutil.copytree(Path(__file__).parents[1] / "store/format1-tuning", folder)
    record = json.loads((folder / "tuning.json").read_text())
    record |= {"trials": record["trials"][:2], "recommendation": None}
    (folder / "tuning.json").write_text(json.dumps(record))
    status = folder / "status.json"
    status.write_text(status.read_text().replace("finished", "running"))
    with lease.leased(Folder(folder)):
        client = create_app(str(tmp_path)).test_client()
        for text in (client.get("/").text, client.get("/report?sweep=a").text):
            assert "2 of 8 trials" in text and '<progress value="0.2' in text
            assert "best.toml" not in text


@pytest.mark.slow
def test_a_sweep_that_runs_on_ray_is_followed(visit, site, tmp_path, start_sweep, write_spec):
    (tmp_path / "model.py").write_text(HELD_BACK)
    problem = {"kind": "python", "object": "model.py:Walk", "name": "walk"}
    problem |= {"args": {"folder": str(tmp_path)}}
    settings = {"steps": 200, "t0": [0.1, 1000.0], "t_final": 0.05}
    spec = write_spec({"restarts": 300, "problem": [problem], "settings": settings})
    running = start_sweep("run", spec, "--out", "root/a", "--workers", 1)
    page = visit(site)
    page.click(".sweep:has(.running)")
    look_at(page, "walk")
    assert page.inner_text("#progress .badge") == "running"
    (tmp_path / "go").touch()
    page.wait_for_selector("#notice:has-text('The sweep has finished.')")
    assert running.wait(120) == 0
    assert page.inner_text("#sentence") == sweep.compare(tmp_path / "root/a").sentence
    assert "600 of 600" in page.inner_text("#progress")
