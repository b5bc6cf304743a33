"""Reports and figures as files."""

import asyncio
import struct
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import sweep
from benchmarks.synthetic import write_sweep

COSTS = np.random.default_rng(0).normal(100, 1, (2, 2, 8))


@pytest.fixture
def folder(tmp_path):
    return write_sweep(tmp_path / "sweep", COSTS, traced=2, instances=["berlin52", "../$a$ <b>"])


@pytest.fixture
def exporter():
    chromium = pytest.importorskip("choreographer.browsers").Chromium
    if not chromium.find_browser(skip_local=False):
        pytest.skip("chromium is not installed")


@pytest.mark.slow
def test_each_figure_is_a_file_that_names_its_instance_metric_and_settings(
    cli, folder, tmp_path, exporter
):
    code, out, _ = cli("figures", folder, "--out", (tmp_path / "a b").as_uri(), "--format", "svg")
    files = sorted((tmp_path / "a b").iterdir())
    assert code == 0 and sorted(out.splitlines()) == list(map(str, files))
    texts = [" | ".join(ElementTree.parse(file).getroot().itertext()) for file in files]
    assert len(files) == len(sweep.figures(folder))
    for file, text in zip(files, texts, strict=True):
        assert "berlin52" in text or "../$a$ <b>" in text or "2 instances" in text, file
        assert ("s0" in text and "s1" in text) or file.name.startswith("parameter"), file
    assert "share of runs that did better" in texts[files.index(tmp_path / "a b/ranking.svg")]


@pytest.mark.slow
def test_pdf_and_png_are_what_they_say_also_from_a_notebook(folder, tmp_path, exporter):
    async def cell():
        return sweep.write_figures(folder, tmp_path, only="convergence/berlin52")

    (pdf,) = asyncio.run(cell())
    assert pdf == tmp_path / "convergence-berlin52.pdf" and pdf.read_bytes().startswith(b"%PDF")
    (png,) = sweep.write_figures(folder, tmp_path, "PNG", only=["ranking"])
    assert struct.unpack(">4s12xI", png.read_bytes()[:20]) == (b"\x89PNG", 2100)


def test_the_browser_can_resolve_no_address(cli, folder, monkeypatch, tmp_path):
    pytest.importorskip("kaleido")
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.flags"\n')
    browser.chmod(0o700)
    monkeypatch.setenv("BROWSER_PATH", str(browser))
    code, _, err = cli("figures", folder, "--only", "ranking")
    assert code == 2 and "browser" in err
    assert "--host-resolver-rules=MAP * ^NOTFOUND" in (tmp_path / "browser.flags").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["report", "--out", "r.pdf"], ".html"),
        (["report", "--out", "nosuch://KEY:SECRET@bucket/r.html"], "nosuch://bucket/r.html"),
        (["report", "--out", "sweep"], "cannot be written"),
        (["figures", "--out", "nosuch://KEY:SECRET@bucket/figures"], "nosuch://bucket/figures"),
        (["figures", "--out", "r.pdf"], "Name a folder"),
        (["figures", "--format", "eps"], "pdf"),
        (["figures", "--only", "convergance"], "convergence"),
        (["figures", "--setting", "s7"], "s1"),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(cli, folder, tmp_path, arguments, words):
    code, out, err = cli(arguments[0], folder, *arguments[1:])
    assert code == 2 and words in err and "SECRET" not in out + err
    assert [path.name for path in tmp_path.iterdir()] == ["sweep"]


def test_a_report_goes_to_a_uri(cli, folder, tmp_path):
    code, out, _ = cli("report", folder, "--out", (tmp_path / "new/r.html").as_uri())
    assert (code, out) == (0, f"{tmp_path}/new/r.html\n")
    assert "berlin52" in (tmp_path / "new/r.html").read_text("utf-8")


def test_a_missing_exporter_is_named(cli, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaleido", None)
    code, _, err = cli("figures", folder)
    assert code == 2 and "pip install kaleido" in err


def test_a_missing_browser_is_named(cli, folder, monkeypatch, tmp_path):
    pytest.importorskip("kaleido")
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "none"))
    code, _, err = cli("figures", folder)
    assert code == 2 and "Chromium" in err
