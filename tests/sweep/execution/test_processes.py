"""Sweeps as real processes, each with a Ray of its own."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import sweep
from sweep.execution.pool import usable_cpus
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

    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert process.wait(60) == code
    assert_all_end(family)
    assert "Traceback" not in process.stderr.read() and not (home / ".ray").exists()
    stopped = sweep.load(tmp_path / "out")
    assert stopped.status().state == "interrupted"

    finite = ENDLESS | {"restarts": int(rows(tmp_path / "out").restart.max()) + 5}
    kept = set(stopped.runs.seconds)
    assert kept < set(sweep.run(finite, tmp_path / "out", workers=0).runs.seconds)
    sweep.run(finite, tmp_path / "unbroken", workers=0)
    assert_same_results(tmp_path / "out", tmp_path / "unbroken")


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
