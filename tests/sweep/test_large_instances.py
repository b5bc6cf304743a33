import gc

import numpy as np
import pytest

import sweep
from sweep.experiment import loading, plan, shelf
from sweep.experiment.instances import load_instances
from sweep.experiment.spec import load_spec
from tests.sweep.specs import assert_same_results, small

SPEC = small(restarts=2, move="mixed") | {"problem": {"kind": "tsp", "cities": [20, 21, 22]}}


def owned_bytes(problem):
    """Of the arrays that it refers to and that do not lie in a mapped file."""
    pending, seen, total = [problem], set(), 0
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, type) or callable(value):
            continue
        seen.add(id(value))
        if isinstance(value, np.ndarray):
            total += value.nbytes * (value.base is None)
            pending.append(value.base if isinstance(value.base, np.ndarray) else None)
        else:
            pending += gc.get_referents(value)
    return total


def test_instances_hold_no_arrays_in_memory_after_their_turn(tmp_path, monkeypatch):
    weights = np.random.default_rng(0).integers(1, 9, (2, 40, 40))
    (tmp_path / "plant.dat").write_text(f"40 {' '.join(map(str, weights.ravel()))}")
    ring = "".join(f"{i + 1} {(i + 1) % 300 + 1} 1\n" for i in range(300))
    (tmp_path / "ring.txt").write_text(f"300 300\n{ring}")
    problems = [
        {"kind": "qap", "file": tmp_path / "plant.dat", "target": 1},
        {"kind": "maxcut", "file": tmp_path / "ring.txt", "target": 300},
        {"kind": "tsp", "cities": 300, "target": 1},
    ]
    loaded = []
    monkeypatch.setattr(shelf, "_SMALLEST_BYTES", 1)
    monkeypatch.setattr(
        plan, "load_instances", lambda spec: loaded.extend(load_instances(spec)) or loaded
    )
    spec = {"restarts": 1, "problem": problems, "settings": {"steps": 100, "t0": 1, "t_final": 1}}
    assert sweep.run(spec, tmp_path / "out", workers=0, progress=False).status().done == 3
    assert [owned_bytes(instance.problem) for instance in loaded] == [0, 0, 0]


@pytest.mark.parametrize("is_disk_full", [False, True])
def test_rows_do_not_depend_on_where_the_arrays_lie(tmp_path, monkeypatch, is_disk_full):
    def pwrite(*_):
        raise OSError("full")

    sweep.run(SPEC, tmp_path / "held", workers=0, progress=False)
    monkeypatch.setattr(shelf, "_SMALLEST_BYTES", 1)
    monkeypatch.setattr(shelf, "_FILE_BYTES", 1)
    if is_disk_full:
        monkeypatch.setattr("os.pwrite", pwrite)
    assert {one.shelved is None for one in load_instances(load_spec(SPEC, None))} == {is_disk_full}
    sweep.run(SPEC, tmp_path / "shelved", workers=0, progress=False)
    assert_same_results(tmp_path / "held", tmp_path / "shelved")


def test_slow_loading_shows_progress(cli, write_spec, monkeypatch):
    monkeypatch.setattr(loading, "FIRST_SECONDS", 0)
    assert "Loading instance 1 of 3" in cli("run", write_spec(SPEC), "--workers", 0)[2]
