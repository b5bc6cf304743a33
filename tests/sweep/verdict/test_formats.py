import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

from benchmarks.synthetic import write_sweep
from sweep import compare
from sweep.cli import app

HOSTILE = ["<script>alert(1)</script>", "=1+1", "[red]a|b[/blue]", "\x1b]0;title\x07"]
COSTS = np.random.default_rng(0).normal(size=(4, 4, 16)) + 10 * np.arange(1, 5)[:, None, None]


@pytest.fixture
def hostile(tmp_path):
    labels = np.broadcast_to(np.array(HOSTILE)[:, None, None], COSTS.shape)
    return write_sweep(tmp_path, COSTS, instances=HOSTILE, setting=labels, traced=2)


def printed(*arguments):
    result = CliRunner().invoke(app, ["compare", *arguments], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_json_keeps_the_contract(hostile):
    content = json.loads(printed(hostile, "--json"))
    assert content["metric"] == "rank"
    assert [row["setting"] for row in content["settings"]] == HOSTILE
    promised = {"setting_id", "setting", "steps", "mean", "ci_low", "ci_high", "verdict"}
    assert promised <= content["settings"][0].keys()


def test_names_stay_text_in_the_terminal(hostile):
    console = Console(file=io.StringIO(), width=200, force_terminal=True)
    console.print(compare(hostile))
    output = console.file.getvalue()
    assert all(output.count(name) >= 2 for name in HOSTILE[:3])
    assert "\x1b]" not in output and "\x07" not in output and r"\x1b]0;title\x07" in output


def test_names_stay_text_in_a_spreadsheet(hostile):
    rows = list(csv.DictReader(io.StringIO(printed(hostile, "--csv", "--metric", "best"))))
    assert [row["setting"] for row in rows[:2]] == [HOSTILE[0], "'=1+1"]
    assert [float(row["mean"]) for row in rows] == pytest.approx(COSTS.mean(axis=(1, 2)))


def test_names_stay_text_in_markdown(hostile):
    from markdown_it import MarkdownIt

    html = MarkdownIt("commonmark").enable("table").render(printed(hostile, "--markdown"))
    assert "<script>" not in html and "&lt;script&gt;" in html
    assert ">[red]a|b[/blue]</td>" in html


def test_names_stay_text_in_latex(tmp_path):
    names = [r"\input{x}", "50% a_b & #1 $^~", "[é]", "*α日\n"]
    write_sweep(tmp_path, COSTS, instances=names, setting=np.reshape(names, (-1, 1, 1)))
    tables = printed(str(tmp_path), "--latex")
    assert tables.isascii() and r"\input" not in tables and r"50\% a\_b \& \#1" in tables


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_without_a_package(tmp_path):
    names = [chr(code) * 2 for code in [*range(1, 384), *range(0x391, 0x3CA), 0x65E5]]
    costs = np.random.default_rng(0).normal(size=(len(names), 2, 4))
    labels = np.reshape(names, (-1, 1, 1))
    write_sweep(tmp_path, costs, instances=HOSTILE[2:], setting=labels, target=-1.0)
    tables = "".join(
        printed(str(tmp_path), "--latex", *options)
        for options in ([], ["--metric", "time"], ["--scaling"])
    )
    document = rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.parametrize("width", [60, 80, 200])
def test_the_table_fits_and_ends_with_the_sentence(tmp_path, width):
    costs = (
        np.random.default_rng(0).normal(size=(30, 1, 16)) + 1000 + 9 * np.arange(30)[:, None, None]
    )
    comparison = compare(write_sweep(tmp_path, costs, target=990.0, traced=2))
    console = Console(file=io.StringIO(), width=width)
    console.print(comparison.render(limit=5))
    output = console.file.getvalue()
    assert "Not shown: 0 tied, 25 worse." in output and "…" not in output
    assert output.rstrip().endswith("Use s0: it beats the 29 other settings.")


def test_the_terminal_needs_no_heavy_library(hostile):
    code = (
        f"import sys, sweep; repr(sweep.compare({hostile!r}));"
        "print({'scipy.stats', 'plotly', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_long_list_of_instances_is_kept_to_the_verdicts_budget(tmp_path):
    specs = [{"steps": steps, "t0": t0} for steps in (10, 100) for t0 in (1.0, 2.0)]
    values = np.random.default_rng(0).normal(size=(4, 12, 4))
    comparison = compare(write_sweep(tmp_path, values, specs=specs))
    short, whole = (comparison.text_tables(limit)[-1] for limit in (20, None))
    assert (short.title, len(short.columns["instance"])) == (
        "Each instance alone, at 100 steps",
        12,
    )
    assert len(whole.columns["instance"]) == 24
