import re
import signal
import socket
import subprocess
import sys
import urllib.request
from urllib.error import HTTPError

import numpy as np
import pytest

from benchmarks.synthetic import write_sweep
from solvers.errors import InputError
from sweep.report import serve
from sweep.report.server import create_app

COSTS = np.random.default_rng(0).normal(100, 1, (2, 2, 16)) + np.array([[[0]], [[4]]])


@pytest.fixture
def site(tmp_path):
    command = [sys.executable, "-m", "sweep", "serve", str(tmp_path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGTERM)


def test_on_loopback_only_local_names_are_answered(site):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(site).status == 200
    with pytest.raises(HTTPError, match="400"):
        direct.open(urllib.request.Request(site, headers={"Host": "elsewhere.example"}))


def test_on_every_interface_too_a_foreign_name_is_refused(tmp_path):
    client = create_app(str(tmp_path), "0.0.0.0").test_client()
    hosts = {"192.0.2.7:8050": 200, "[::1]": 200, "localhost:1": 200, "1.2.3.4.example": 400}
    assert {h: client.get("/", headers={"Host": h}).status_code for h in hosts} == hosts


def test_only_sweeps_under_the_root_are_read_and_nothing_is_written(tmp_path):
    write_sweep(tmp_path / "root/inside", COSTS)
    write_sweep(tmp_path / "outside", COSTS)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    client = create_app(str(tmp_path / "root")).test_client()
    assert client.get("/report?sweep=inside").status_code == 200
    for name in ("../outside", str(tmp_path / "outside"), ""):
        assert client.get("/report", query_string={"sweep": name}).status_code == 404
    assert "switch-s1" in client.get("/closeup?sweep=inside&instance=i0&settings=x").text
    assert client.get("/closeup?sweep=inside&instance=other").status_code == 404
    assert client.post("/report?sweep=inside").status_code == 405
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


def test_a_uri_is_served_and_a_damaged_sweep_spoils_no_other(tmp_path):
    for name in ("sound one", "damaged"):
        write_sweep(tmp_path / name, COSTS)
    (tmp_path / "damaged/manifest.json").write_text("{")
    client = create_app(tmp_path.as_uri()).test_client()
    assert "is damaged" in client.get("/").text
    assert "is damaged" in client.get("/report?sweep=damaged").text
    assert "Use s0" in client.get("/report?sweep=sound+one").text


def test_a_busy_port_or_a_missing_folder_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(InputError, match="--port"):
        serve(tmp_path, port=busy.getsockname()[1])
    with pytest.raises(InputError, match="not a folder"):
        serve(tmp_path / "nowhere", port=0)
