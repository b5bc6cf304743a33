"""Kubernetes mounts each file as a link into a folder whose name differs from pod to pod."""

import shutil

import pytest

import sweep

FILES = {
    "sweep.toml": """
        restarts = 1
        [[problem]]
        kind = "function"
        object = "model.py:cost"
        bounds = [[-1, 1]]
        [settings]
        steps = 20
        schedule = { object = "model.py:cooling" }
    """.replace("  ", ""),
    "model.py": """
import sys
from pathlib import Path
HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE))
from helper import square
CENTRE = float((HERE / "centre.txt").read_text())
def cost(x):
    return square(x[0] - CENTRE) + 0 * len(HERE.name)
def cooling(progress, t0, t_final):
    return t0 + 0 * len(HERE.name) * progress
""",
    "helper.py": "def square(x):\n    return x * x\n",
    "centre.txt": "0.25",
}


def mount(folder, stamp, files):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / stamp).mkdir(parents=True)
    (folder / "..data").symlink_to(stamp)
    for name, text in files.items():
        (folder / stamp / name).write_text(text)
        (folder / name).symlink_to(f"..data/{name}")
    return folder / "sweep.toml"


def test_another_pod_resumes_the_sweep_unless_a_file_has_changed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # so that what the model appends is undone

    def run(stamp, restarts, files=FILES):
        spec, more = mount(tmp_path / "spec", stamp, files), {"restarts": restarts}
        return sweep.run(spec, tmp_path / "out", workers=0, overrides=more, progress=False)

    run("..2030_01_01_00_00_00.111", 1)
    assert run("..2030_01_01_00_05_00.222", 2).status().done == 2
    copies = {file.name for file in (tmp_path / "out/inputs/model").iterdir()}
    assert copies == {"model.py", "helper.py", "centre.txt"}
    with pytest.raises(sweep.InputError, match="has changed"):
        run("..2030_01_01_00_09_00.333", 3, FILES | {"centre.txt": "0.5"})
