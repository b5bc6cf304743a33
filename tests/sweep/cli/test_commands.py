import json
import os

import pandas as pd
import pytest

from solvers.acceptance import ACCEPTANCES
from solvers.problems.base import SOURCES
from solvers.readers.solutions import read_solution
from solvers.schedules import SCHEDULES
from solvers.temperatures import METHODS
from tests.sweep.specs import small

SQUARE = "x,y\n0,0\n1,1\n0,1\n1,0\n0.5,0\n"


def test_an_instance_file_is_enough(cli, tmp_path):
    (tmp_path / "square.csv").write_text(SQUARE)
    code, out, err = cli("run", "square.csv", "--set", "steps=500", "--set", "restarts=4")
    assert code == 0 and "lundy-mees" in out and "48/48 restarts" in err
    (found,) = json.loads(cli("best", "results/square", "--json")[1])
    assert (found["instance"], found["best"], found["solution"]) == ("square", 4, [0, 2, 1, 3, 4])
    assert cli("best", "results/square", "--export", "tours")[0] == 0
    assert read_solution(tmp_path / "tours/square.tour") == found["solution"]
    assert "finished: 48 of 48" in cli("status", "results/square")[1]

    code, out, _ = cli("replay", "results/square", "--trace", "trace.csv", "--points", 500)
    assert code == 0 and "as stored" in out
    assert len(pd.read_csv(tmp_path / "trace.csv")) == 501


def test_dry_run_shows_the_settings_and_writes_nothing(cli, write_spec, tmp_path):
    code, out, _ = cli("run", write_spec(small()), "--out", "out", "--dry-run")
    assert code == 0 and "linear t0=0.5 move=2-opt" in out and "Estimated time" in out
    assert not (tmp_path / "out").exists()


def test_failed_restarts_exit_with_1_and_show_why(cli, write_spec):
    code, _, err = cli("run", write_spec(small(t0="johnson", t_final=1e6)), "--out", "out")
    assert code == 1 and "is above the T0 that johnson gives" in err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("seed = \n", (), "line 1"),
        ('steps = 9\n[problem]\nkind = "queens"', (), "steps belongs under [settings]"),
        ('[problem]\nkind = "queens"\nrestarts = 8', (), "restarts belongs at the top"),
        ('[problem]\nkind = "queens"\nsize = 8', ("--set", "step=1"), "Did you mean 'steps'"),
        ('[problem]\nkind = "queens"\nsize = 8', (".",), "is a folder"),
        ('problem = ["gone.tsp", { kind = "queens", size = 8 }]', (), "gone.tsp"),
        ('[[problem]]\nkind = "tps"', (), "Did you mean 'tsp'"),
        ('[[problem]]\nkind = "tsp"\nfile = "gone.tsp"', (), "gone.tsp"),
        ('[[problem]]\nkind = "tsp"\nfile = "bad.csv"', (), "bad.csv, line 7"),
        ('[problem]\nkind = "queens"\nsize = 8', ("--set", "steps=-1"), "steps is -1"),
        ('[problem]\nkind = "queens"\nsize = 8', ("--set", "steps"), "KEY=VALUE"),
        ('[problem]\nkind = "queens"\nsize = 8', ("--workers", "-1"), "workers is -1"),
        ('[problem]\nkind = "queens"\nsize = 8', ("--out", "bad.csv"), "cannot be written"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, tmp_path, monkeypatch, text, options, message):
    monkeypatch.delattr("sweep.execution.session.Session")  # nothing may get as far as Ray
    (tmp_path / "spec.toml").write_text(text)
    (tmp_path / "bad.csv").write_text(SQUARE + "1,oops\n")
    code, out, err = cli("run", "spec.toml", "--workers", 2, *options)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
    assert not (tmp_path / "results").exists()


def test_a_spec_as_windows_saves_it(cli, tmp_path):
    text = '\ufeffRestarts = 2\r\n\r\n[[Problem]]\r\nKind = "Queens"\r\nSize = 8\r\n'
    (tmp_path / "Q.TOML").write_bytes(text.encode())
    assert cli("run", "Q.TOML", "--out", "out")[0] == 0
    assert pd.read_parquet(tmp_path / "out/runs").best.tolist() == [0, 0]


def test_an_ascii_terminal_gets_escapes(start_sweep):
    process = start_sweep("--help", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "Usage" in process.communicate()[0] and process.returncode == 0
    process = start_sweep("list", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\u03b1" in process.communicate()[0] and process.returncode == 0


def test_list_shows_every_formula(cli):
    shown = " ".join(cli("list")[1].split())
    for family in (SOURCES, SCHEDULES, METHODS, ACCEPTANCES):
        for member in family:
            assert f"{member.kind}: {member.formula}" in shown


def test_several_instance_files_make_one_sweep(cli, tmp_path):
    (tmp_path / "maps").mkdir()
    for name in "ab":
        (tmp_path / f"maps/{name}.csv").write_text(SQUARE)
    (tmp_path / "known.csv").write_text("file,best_known\na,4\nb,2\n")
    options = ("--set", "targets=known.csv", "--set", "steps=500", "--set", "restarts=2")
    assert cli("run", "maps/a.csv", "maps/b.csv", *options)[0] == 0
    gaps = pd.read_parquet(tmp_path / "results/maps/runs").groupby("instance").gap.min()
    assert gaps.to_dict() == {"a": 0, "b": 1}
    for near in ("results", "results/maps/runs"):
        code, _, err = cli("compare", near)
        assert code == 2 and f"Did you mean {tmp_path}/results/maps?" in err


@pytest.mark.parametrize("new", ["new.qubo", "new.txt"])
def test_a_spec_runs_on_another_file_in_its_own_sense(cli, tmp_path, write_spec, new):
    (tmp_path / "tuned").mkdir()
    (tmp_path / new).write_text("p qubo 0 2 2 1\n0 0 3\n1 1 4\n0 1 -9\n")
    old = {"kind": "QUBO", "file": "old.qubo", "sense": "max", "name": "old", "target": 99}
    spec = write_spec({"problem": [old, old], "settings": {"steps": 100}}, "tuned/best.toml")
    assert cli("run", spec, new)[0] == 0
    runs = pd.read_parquet(tmp_path / "results/best-new/runs")
    assert (set(runs.instance), runs.best.max(), set(runs.steps)) == ({"new"}, 4, {100})
    assert runs.target.isna().all()


def test_what_every_setting_has_is_said_once(cli, write_spec):
    spec = small(restarts=2, t0="auto", move="2-opt", cycles=2, patience=[500, 5000])
    out = cli("run", write_spec(spec), "--out", "out")[1]
    assert out.count("cycles=2") == out.count("move=2-opt") == 1 and "t0=auto patience=500 " in out
    rows = json.loads(cli("compare", "out", "--json")[1])["settings"]
    assert all("cycles=2" in row["setting"] for row in rows)
