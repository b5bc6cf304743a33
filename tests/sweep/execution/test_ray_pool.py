import socket

import pytest
import ray

import sweep
from sweep.execution import batcher, membership, ray_pool

ONE = {"restarts": 1, "problem": {"kind": "queens", "size": 8}, "settings": {"steps": 100}}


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
    errors, get = [error] * times, ray.get

    def failing_get(reference):
        if errors:
            raise errors.pop()
        return get(reference)

    monkeypatch.setattr(ray, "get", failing_get)
    assert sweep.run(ONE, tmp_path, workers=2, progress=False).runs["status"].tolist() == [status]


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
