"""Faults and leases of object storage, on a local folder that is made to act like it.

tests/cluster does the same against a real S3 server.
"""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.fs
import pytest

from sweep.store import lease
from sweep.store.folder import Folder, StoreError
from sweep.store.location import without_secrets


class Remote:
    """Raises each of `faults` for one request, and gives each of `torn` for one read."""

    def __init__(self):
        self.disk, self.faults, self.torn, self.is_down = (
            pyarrow.fs.LocalFileSystem(),
            [],
            [],
            False,
        )

    def __getattr__(self, request):
        if self.faults or self.is_down:
            raise OSError(self.faults.pop() if self.faults else "AWS Error NETWORK_CONNECTION")
        if request == "open_input_file" and self.torn:
            return lambda path: pa.BufferReader(self.torn.pop())
        return self._create if request == "open_output_stream" else getattr(self.disk, request)

    def _create(self, path, **options):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return self.disk.open_output_stream(path, **options)


@pytest.fixture
def remote(tmp_path):
    def connect():
        folder = Folder(tmp_path)
        folder.files, folder.is_local = Remote(), False
        return folder

    return connect


def age_claims(tmp_path, seconds):
    for claim in tmp_path.glob(".lease/claims/*"):
        os.utime(claim, (time.time() - seconds,) * 2)


def test_a_passing_fault_is_retried_and_a_refusal_is_not(remote):
    folder = remote()
    folder.patience = 600
    folder.files.faults = ["AWS Error SLOW_DOWN", "AWS Error NETWORK_CONNECTION"]
    folder.write("a", b"1")
    assert folder.read("a") == b"1"
    folder.files.faults = ["AWS Error ACCESS_DENIED"]
    with pytest.raises(StoreError, match="cannot be written: AWS Error ACCESS_DENIED"):
        folder.write("a", b"2")


def test_a_lasting_fault_is_reported(remote):
    folder = remote()
    folder.files.is_down, folder.patience = True, 0.2
    with pytest.raises(StoreError, match="cannot be listed: AWS Error NETWORK_CONNECTION"):
        folder.names("runs")


def test_a_torn_copy_is_read_again_but_damage_is_reported(remote):
    folder = remote()
    folder.write_table("t", pa.table({"instance": ["a"], "setting_id": ["b"], "restart": [7]}))
    folder.write_json("j", {"done": 12})
    torn = folder.read("t")[:-9]
    folder.files.torn = [b'{"done": 1', torn]
    assert folder.read_table("t")["restart"].to_pylist() == [7]
    assert folder.read_json("j") == {"done": 12}
    folder.write("t", torn)
    with pytest.raises(StoreError, match="is damaged"):
        folder.read_table("t")


def test_a_live_writer_keeps_out_the_next_until_it_ends(remote):
    with lease.leased(remote()):
        assert lease.is_held(remote())
        with pytest.raises(StoreError, match="another sweep is writing"), lease.leased(remote()):
            pass
    assert not lease.is_held(remote())
    with lease.leased(remote()):
        assert lease.is_held(remote())


def test_a_dead_writers_claim_is_waited_out_and_removed(remote, tmp_path):
    remote().write(".lease/claims/dead", b"")
    age_claims(tmp_path, lease.LEASE_SECONDS - 1)
    with lease.leased(remote()):
        assert not (tmp_path / ".lease/claims/dead").exists()


def test_of_writers_that_begin_together_no_two_overlap(remote):
    gate, inside, crowds = Barrier(4), [], []

    def write(number):
        folder = remote()
        gate.wait()
        with suppress(StoreError), lease.leased(folder):
            inside.append(number)
            time.sleep(0.1)
            crowds.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert set(crowds) == {1}


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_writer_out_of_touch_goes_on_unless_another_has_come(
    remote, tmp_path, monkeypatch, is_replaced
):
    first = remote()
    with lease.leased(first):
        first.files.is_down = True
        age_claims(tmp_path, 60)
        if is_replaced:
            with lease.leased(second := remote()):
                second.write("rows", b"second")
        later = SimpleNamespace(time=lambda: time.time() + 60, sleep=time.sleep)
        monkeypatch.setattr(lease, "time", later)
        first.files.is_down = False
        if is_replaced:
            with pytest.raises(StoreError, match="took over"):
                first.write("rows", b"first")
        else:
            first.write("rows", b"first")
    assert first.read("rows") == (b"second" if is_replaced else b"first")


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("s3://key:secret@bucket/a", "s3://bucket/a"),
        ("s3://key:se/c?r@et@bucket/a?region=x", "s3://bucket/a?region=x"),
        ("abfs://host/a?sv=1&sig=secret", "abfs://host/a"),
        ("s3://bucket/me@home", "s3://bucket/me@home"),
        ("abfs://box@account.example/a", "abfs://box@account.example/a"),
        ("abfss://box:se/c@ret@account.example/a", "abfss://box@account.example/a"),
        ("hdfs://ann@head:8020/me@home", "hdfs://ann@head:8020/me@home"),
        ("hdfs://head:8020/me@home", "hdfs://head:8020/me@home"),
        ("results/a?b@c", "results/a?b@c"),
    ],
)
def test_locations_are_shown_without_credentials(location, shown):
    assert without_secrets(location) == shown


def test_an_unreadable_uri_is_explained_without_its_credentials():
    with pytest.raises(StoreError, match="Percent-encode") as refusal:
        Folder("unknown://key:hun/ter2@bucket/a")
    assert "ter2" not in str(refusal.value)


@pytest.mark.slow
@pytest.mark.parametrize("is_listening", [False, True])
def test_google_storage_that_does_not_answer_is_reported(is_listening, monkeypatch):
    monkeypatch.setattr("sweep.store.location.REQUEST_SECONDS", 3)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        endpoint = f"endpoint_override=127.0.0.1:{server.getsockname()[1]}&scheme=http"
        with pytest.raises(StoreError, match=r"gs://bucket/a.* cannot be"):
            Folder(f"gs://anonymous@bucket/a?{endpoint}").read("manifest.json")
