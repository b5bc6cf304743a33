import os
import socket
import subprocess
import time

import psutil
import pytest
import ray

import sweep
from sweep.execution import batcher, membership, ray_internals, ray_pool

ONE = {"restarts": 1, "problem": {"kind": "queens", "size": 8}, "settings": {"steps": 100}}


def fail_with(monkeypatch, errors):
    get = ray.get

    def failing_get(reference):
        if errors:
            raise errors.pop()
        return get(reference)

    monkeypatch.setattr(ray, "get", failing_get)
    monkeypatch.setattr(ray_pool, "SETTLING_SECONDS", 0)


@pytest.mark.parametrize(
    ("error", "times", "status"),
    [
        (ray.exceptions.NodeDiedError("gone"), 4, "ok"),
        (ray.exceptions.WorkerCrashedError(), 4, "crashed"),
        (ray.exceptions.NodeDiedError("gone"), 100, "crashed"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*restarts failed")
def test_lost_nodes_count_against_a_restart_only_when_they_never_stop(
    shared_ray, tmp_path, monkeypatch, error, times, status
):
    fail_with(monkeypatch, [error] * times)
    assert sweep.run(ONE, tmp_path, workers=2, progress=False).runs["status"].tolist() == [status]


def out_of_memory(ours):
    return ray.exceptions.OutOfMemoryError(
        "Memory on the node (IP: 10.0.0.1, ID: 5f) was 15.20GB used / 16.00GB limit (0.95)\n"
        f"Top 10 memory users: PID\tMEM(GB)\tCOMMAND\n7\t{15 - ours:.2f}\ttrain --key hunter2\n"
        f"9\t{ours:.2f}\tray::run_task\n"
    )


@pytest.mark.parametrize("separator", ["\n", "; "])
def test_the_use_of_memory_is_read_as_each_release_writes_it(separator):
    message = str(out_of_memory(0.5)).replace("\n", separator)
    assert ray_internals.memory_use(message, "run_task") == (15.2, 14.5, 0.5)


@pytest.mark.parametrize(("ours", "error"), [(0.2, None), (9, "it ran out of memory")])
@pytest.mark.filterwarnings("ignore:.*restarts failed", "ignore:other programs")
def test_running_out_of_memory_counts_only_against_a_restart_that_took_it(
    shared_ray, tmp_path, monkeypatch, ours, error
):
    fail_with(monkeypatch, [out_of_memory(ours)] * 7)
    results = sweep.run(ONE, tmp_path, workers=2, progress=False)
    assert results.read(["error"])["error"].to_pylist() == [error]


@pytest.mark.filterwarnings("ignore:other programs")
def test_memory_that_never_comes_free_stops_the_sweep_without_a_row(
    shared_ray, tmp_path, monkeypatch
):
    monkeypatch.setattr(ray_pool, "MEMORY_PATIENCE", 0)
    fail_with(monkeypatch, [out_of_memory(0.2)] * 100)
    with pytest.raises(sweep.InputError, match="other programs have taken the memory"):
        sweep.run(ONE, tmp_path, workers=2, progress=False)
    assert sweep.load(tmp_path).runs.empty


def test_sigterm_to_a_worker_and_its_child_does_not_count_against_a_restart(
    shared_ray, tmp_path, monkeypatch
):
    def cost(x):
        if not (tmp_path / "once").exists() and "ray::" in psutil.Process().cmdline()[0]:
            (tmp_path / "once").touch()
            subprocess.Popen(["sh", "-c", f"kill {os.getpid()}; sleep 0.1; kill {os.getppid()}"])
            time.sleep(60)
        return float(x[0])

    monkeypatch.setattr(ray_pool, "SETTLING_SECONDS", 0)
    spec = ONE | {"problem": {"kind": "function", "object": cost, "bounds": [[0, 1]]}}
    results = sweep.run(spec, tmp_path / "out", workers=2, progress=False)
    assert results.runs["status"].tolist() == ["ok"] and (tmp_path / "once").exists()


@pytest.mark.parametrize("role", ray_internals.NAMES)
def test_ray_still_has_each_private_name(role):
    ray_internals.find(role)


def test_a_private_name_that_is_gone_is_named(monkeypatch):
    monkeypatch.delattr(ray_internals.NAMES["api server"])
    with pytest.raises(sweep.InputError, match=r"has no .*start_api_server"):
        ray_internals.find("api server")


def test_a_worker_with_another_release_stops_the_sweep(shared_ray, tmp_path, monkeypatch):
    monkeypatch.setattr(ray_pool, "release", lambda: "0.0.1")
    with pytest.raises(sweep.InputError, match=r"the driver has 0\.0\.1"):
        sweep.run(ONE, tmp_path, workers=2, progress=False)
    assert sweep.load(tmp_path).runs.empty


def test_wrong_addresses_are_refused_before_ray_is_asked(monkeypatch):
    monkeypatch.setattr(ray, "init", pytest.fail)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(sweep.InputError, match="Is its head running"):
            membership.join(address)
        with pytest.raises(sweep.InputError, match="sweep submit"):
            membership.join(f"http://{address}")


def test_batches_grow_with_the_cluster():
    assert batcher.batch_seconds(0) == batcher.batch_seconds(64) == batcher.BATCH_SECONDS
    assert 2000 / batcher.batch_seconds(2000) <= 200
