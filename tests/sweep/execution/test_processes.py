"""Sweeps as real processes, each with a Ray of its own."""

import io
import ipaddress
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import sweep
from solvers.cpus import usable_cpus
from sweep.execution.signals import Terminated, interrupts
from sweep.store.segment import Segment
from sweep.store.writer import Store
from tests.sweep.specs import assert_same_results, rows, small, wait_for_rows

ENDLESS = small(restarts=10**6, steps=500_000, schedule="geometric", t0="auto", move="mixed")


def assert_all_end(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 40
    while any(map(lives, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not list(filter(lives, processes))


def ray_folders(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found.update(re.findall(r"=(/\S+)/r/session_", " ".join(process.cmdline())))
    return set(map(Path, found))


def addresses(processes):
    for process in processes:
        try:
            connections = process.net_connections()
        except psutil.NoSuchProcess:
            continue
        for end in (end for connection in connections for end in connection[3:5] if end):
            address = ipaddress.ip_address(end.ip)
            yield getattr(address, "ipv4_mapped", None) or address


@pytest.mark.parametrize(
    ("number", "workers", "code"),
    [
        (signal.SIGKILL, 2, -signal.SIGKILL),
        (signal.SIGINT, 1, 130),
        pytest.param(signal.SIGTERM, 2, 143, marks=pytest.mark.slow),
        pytest.param(signal.SIGINT, 0, 130, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_sweep_leaves_nothing_and_resumes_to_the_same_rows(
    tmp_path, start_sweep, write_spec, number, workers, code
):
    home = tmp_path / "home"
    home.mkdir()
    environment = os.environ | {"HOME": str(home)}
    environment.pop("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", None)
    arguments = ("run", write_spec(ENDLESS), "--out", "out", "--workers", workers)
    process = start_sweep(*arguments, env=environment)
    wait_for_rows(tmp_path / "out", process)
    assert sweep.load(tmp_path / "out").status().state == "running"
    driver = psutil.Process(process.pid)
    family = driver.children(recursive=True)
    used = list(addresses([driver, *family]))
    assert bool(used) == bool(workers) and all(address.is_loopback for address in used)
    for member in family:
        with suppress(psutil.NoSuchProcess):
            assert "dashboard.py" not in " ".join(member.cmdline())

    scratch = ray_folders(family)
    assert all(folder.stat().st_mode & 0o077 == 0 for folder in scratch)
    assert len(scratch) == bool(workers)

    os.killpg(process.pid, number)  # as a terminal and `timeout` do
    assert process.wait(60) == code
    assert_all_end(family)
    assert "Traceback" not in process.stderr.read() and not (home / ".ray").exists()
    assert not any(folder.exists() for folder in scratch)
    stopped = sweep.load(tmp_path / "out")
    assert stopped.status().state == "interrupted"

    finite = ENDLESS | {"restarts": int(stopped.runs.restart.max()) + 5}
    kept = set(stopped.runs.seconds)
    assert kept < set(sweep.run(finite, tmp_path / "out", workers=0).runs.seconds)
    sweep.run(finite, tmp_path / "unbroken", workers=0)
    assert_same_results(tmp_path / "out", tmp_path / "unbroken")


@pytest.mark.slow
@pytest.mark.parametrize(("command", "number"), [("run", signal.SIGTERM), ("tune", signal.SIGINT)])
def test_a_signal_while_ray_starts_ends_as_any_other(
    tmp_path, start_sweep, write_spec, command, number
):
    process = start_sweep(
        command, write_spec(ENDLESS | {"restarts": 64}), "-o", "out", "--workers=1"
    )
    while not (scratch := ray_folders(family := psutil.Process(process.pid).children(True))):
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, number)
    assert process.wait(60) == 128 + number and "Traceback" not in process.stderr.read()
    assert_all_end(family)
    assert not any(folder.exists() for folder in scratch)
    assert json.loads((tmp_path / "out/status.json").read_text())["state"] == "interrupted"


def test_a_sweep_goes_on_without_its_terminal(tmp_path, start_sweep, write_spec):
    terminal, line = os.openpty()
    arguments = ("run", write_spec(small()), "--out", "out", "--workers", 0)
    process = start_sweep(*arguments, stdout=line, stderr=line)
    os.read(terminal, 1)
    os.close(terminal)
    os.close(line)
    process.send_signal(signal.SIGHUP)
    assert process.wait(120) == 0
    assert sweep.load(tmp_path / "out").status().state == "finished"


@pytest.mark.slow
def test_closed_pipes_and_full_devices(tmp_path, start_sweep, write_spec):
    reader, pipe = os.pipe()
    os.close(reader)
    arguments = ("run", write_spec(small()), "--out", "out", "--workers", 0)
    assert start_sweep(*arguments, stdout=pipe, stderr=pipe).wait(120) == 0
    assert sweep.load(tmp_path / "out").status().state == "finished"
    assert start_sweep("best", "out", stdout=pipe, stderr=pipe).wait(120) == 141
    os.close(pipe)
    with Path("/dev/full").open("w") as full:
        process = start_sweep("compare", "out", "--csv", stdout=full)
    assert process.wait(120) == 2
    assert process.stderr.read() == "error: the output cannot be written: No space left on device\n"


def test_progress_that_cannot_be_shown_does_not_stop_a_sweep_in_python(tmp_path, monkeypatch):
    with open("/dev/full", "wb", buffering=0) as full:  # noqa: PTH123
        monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(full, write_through=True))
        assert sweep.run(small(), tmp_path, workers=0).status().state == "finished"


def test_a_signal_while_saving_loses_no_returned_batch(tmp_path, monkeypatch):
    add, returned = Store.add, []

    def interrupted_add(store, tables, best):
        returned.append(len(tables["runs"]))
        signal.raise_signal(signal.SIGTERM)
        add(store, tables, best)

    monkeypatch.setattr(Store, "add", interrupted_add)
    monkeypatch.setattr(Segment, "seal", signalling(Segment.seal))
    with pytest.raises(KeyboardInterrupt):
        sweep.run(small(), tmp_path, workers=0, progress=False)
    assert [len(rows(tmp_path))] == returned


def test_a_first_signal_during_the_last_save_waits_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr("sweep.store.writer.SAVE_SECONDS", 1000)
    monkeypatch.setattr(Segment, "seal", signalling(Segment.seal))
    with pytest.raises(KeyboardInterrupt):
        sweep.run(small(), tmp_path, workers=0, progress=False)
    assert len(rows(tmp_path)) == 40 and not (tmp_path / ".lease").exists()


def signalling(function):
    def signalled(*arguments):
        signal.raise_signal(signal.SIGINT)
        return function(*arguments)

    return signalled


def test_a_signal_that_a_finaliser_swallows_is_raised_again():
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Terminated), interrupts():
        Doomed()
        time.sleep(60)
        pytest.fail("the signal was lost")


@pytest.mark.slow
def test_the_command_has_one_hash_seed(tmp_path, start_sweep):
    (tmp_path / "f.py").write_text("def f(x):\n    raise ValueError(hash('a'))")
    (tmp_path / "f.toml").write_text(
        '[[problem]]\nkind = "function"\nobject = "f.py:f"\nbounds = [[0, 1]]'
    )
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONHASHSEED"}
    shown = start_sweep("run", "f.toml", "--workers=0", env=environment).communicate()[1]
    command, fixed = [sys.executable, "-c", "print(hash('a'))"], {"PYTHONHASHSEED": "0"}
    assert subprocess.check_output(command, env=fixed, text=True).strip() in shown


def test_a_second_run_compiles_nothing_and_a_small_one_needs_no_ray(tmp_path):
    sweep.run(small(), tmp_path / "first", workers=0)
    script = f"""
import sys, sweep
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    sweep.run({small()}, {str(tmp_path / "second")!r})
print(len(recorder.buffer), "ray" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "0",
        "False",
    ]


def test_help_imports_nothing_heavy():
    script = (
        "import sys, sweep.cli; print(*{'numpy', 'numba', 'pydantic', 'ray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_affinity_and_quotas_limit_the_default_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    for quota, expected in (("max 100000", 8), ("250000 100000", 2), ("50000 100000", 1)):
        (tmp_path / "cpu.max").write_text(quota)
        assert usable_cpus(tmp_path) == expected
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3})
    assert usable_cpus(tmp_path / "none") == 1
