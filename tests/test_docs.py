"""Runs the docs: every `python` block, page by page, and every example spec."""

import re
import runpy
import shutil
import tomllib
from pathlib import Path

import pytest

import sweep
from solvers.acceptance import ACCEPTANCES
from solvers.problems.base import SOURCES
from solvers.schedules import SCHEDULES
from solvers.setting import Setting
from solvers.temperatures import METHODS
from sweep.store.schema import RUNS, TRACES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative(path):
    return str(path.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=relative)
def test_python_blocks_run(page, tmp_path, monkeypatch, shared_ray):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(blocks(page, "python")))
    names = runpy.run_path("page.py", run_name="__main__")  # the blocks make their own assertions
    assert [name for name in names if not name.startswith("__")]


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_links_lead_somewhere_and_toml_parses(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)


@pytest.mark.parametrize(
    "spec", [f for f in sorted(ROOT.glob("examples/*.toml")) if "tune" not in f.name], ids=relative
)
def test_example_specs_run(spec, tmp_path):
    changes = {"restarts": 1, "steps": 1000}
    status = sweep.run(spec, tmp_path, workers=0, overrides=changes, progress=False).status()
    assert status.done == status.planned > 0


def test_the_reference_names_every_component_key_and_column():
    text = "".join(page.read_text() for page in PAGES)
    names = [*Setting.model_fields, *RUNS.names, *TRACES.names]
    for family in (SOURCES, SCHEDULES, METHODS, ACCEPTANCES):
        for member in family:
            names += [member.kind, *member.model_fields] if member.kind != "fixed" else []
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []
