import runpy
import shutil
from pathlib import Path

import pytest

import sweep


@pytest.mark.slow
def test_every_solver_reaches_the_planted_ground_of_the_files_and_none_passes_it(tmp_path):
    examples = shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    folder = examples / "scaling/glasses"
    shutil.rmtree(folder, ignore_errors=True)
    runpy.run_path(str(examples / "scaling/glass.py"))["write_files"](folder, sides=[4], each=2)
    spec, changes = examples / "scaling/paper.toml", {"restarts": 4, "sweeps": 1024}
    runs = sweep.run(spec, tmp_path / "out", workers=0, overrides=changes, progress=False).runs
    assert runs.groupby(["instance", "setting"]).gap.min().tolist() == [0] * 8
