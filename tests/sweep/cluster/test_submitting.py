"""What the client sends and refuses, against a stand-in for the Jobs API on loopback.

tests/cluster submits to a real one.
"""

import io
import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import metadata
from pathlib import Path

import pytest

import sweep
from solvers import schedules
from sweep.cli.job import command_line
from tests.sweep.specs import assert_same_results, small

MODEL = "from helper import shift\ndef cost(x):\n    return (x[0] - shift) ** 2\n"


class Dashboard(BaseHTTPRequestHandler):
    def answer(self):
        head, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        head.requests.append(body)
        if self.command == "PUT":
            head.archive = zipfile.ZipFile(io.BytesIO(body))
        if self.command == "POST":
            head.jobs.append(json.loads(body) | head.ending)
        answers = {"/api/version": {"ray_version": head.ray_version}, "/api/jobs/": head.jobs}
        for job in head.jobs:
            path = f"/api/jobs/{job['submission_id']}"
            answers |= {path: job, f"{path}/logs": {"logs": head.log}}
        self.send_response(200 if self.headers["Authorization"] == "Bearer token" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(answers.get(self.path, {})).encode())

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def head(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Dashboard) as server:
        server.ray_version, server.jobs, server.requests = metadata.version("ray"), [], []
        server.ending, server.log = {"status": "RUNNING"}, "Running on 2 Ray workers\n\x1b[2J\n"
        server.address = f"http://127.0.0.1:{server.server_port}"
        for name in ("RAY_API_SERVER_ADDRESS", "RAY_AUTH_TOKEN_PATH", "XDG_STATE_HOME"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", "token")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_archive_holds_what_the_spec_needs_and_gives_the_same_rows(head, tmp_path):
    files = {"code/model.py": MODEL, "lib/real.py": "shift = 0.3", "code/diary.txt": "private"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "code/helper.py").symlink_to(tmp_path / "lib/real.py")
    spec = {
        "folder": tmp_path / "lib",
        "restarts": 2,
        "problem": {"kind": "function", "object": "../code/model.py:cost", "bounds": [[-1, 1]]},
        "settings": {"steps": 50, "schedule": [schedules.Geometric(alpha=0.9), "linear"]},
    }
    sweep.submit(spec, "/results", address=head.address, workers=3)
    expected = ["inputs/model/helper.py", "inputs/model/model.py", "order.json", "spec.toml"]
    assert sorted(head.archive.namelist()) == expected

    head.archive.extractall(tmp_path / "job")
    command = ["run", "spec.toml", "--out=/results", "--address=auto", "--workers=3"]
    assert command_line(tmp_path / "job") == command
    sweep.run(tmp_path / "job/spec.toml", tmp_path / "there", workers=0, progress=False)
    sweep.run(spec, tmp_path / "here", workers=0, progress=False)
    assert_same_results(tmp_path / "here", tmp_path / "there")


def test_own_schedules_scores_and_params_travel_too(head, tmp_path):
    examples = Path(__file__).parents[3] / "examples"
    changes = {"restarts": 2, "sweeps": 5, "params.penalty": [20, 200]}
    changes["schedule"] = {"object": "../own-schedule/mine.py:cosine", "power": [1, 2]}
    spec = examples / "assignment/sweep.toml"
    sweep.submit(spec, "/results", address=head.address, overrides=changes)
    head.archive.extractall(tmp_path / "job")
    sweep.run(tmp_path / "job/spec.toml", tmp_path / "there", workers=0, progress=False)
    sweep.run(spec, tmp_path / "here", workers=0, overrides=changes, progress=False)
    assert_same_results(tmp_path / "here", tmp_path / "there")
    changes["schedule"] = lambda progress, t0, t_final: t0
    with pytest.raises(sweep.InputError, match="given in Python, so it cannot be submitted"):
        sweep.submit(spec, "/other", address=head.address, overrides=changes)


def test_the_job_refuses_another_release_and_a_folder_that_ray_deletes(head, tmp_path):
    folder = tmp_path / "session/runtime_resources/working_dir_files/package"
    sweep.submit(small(), tmp_path / "session/out", address=head.address)
    head.archive.extractall(folder)
    with pytest.raises(sweep.InputError, match="would vanish"):
        command_line(folder)
    (folder / "order.json").write_text('{"release": "0.0.1", "new key": 1}')
    with pytest.raises(sweep.InputError, match=r"version mismatch.* the client has 0\.0\.1"):
        command_line(folder)


def test_credentials_stay_out_of_what_ray_logs(head):
    sweep.submit(small(), "s3://key:hunter2@bucket/a", address=head.address)
    assert "s3://bucket/a" in json.dumps(head.jobs) and "hunter2" not in json.dumps(head.jobs)


def test_later_commands_find_the_job_from_its_folder(head, cli, write_spec, tmp_path):
    out, spec = tmp_path / "far", write_spec(small())
    code, job, _ = cli("submit", spec, "--out", out, "--address", head.address)
    assert code == 0
    assert cli("status", "far")[1] == f"job {job.strip()} at {head.address}: running\n"
    assert cli("logs", job.strip())[1] == "Running on 2 Ray workers\n\\x1b[2J\n"
    code, _, message = cli("submit", spec, "--out", f"{out}/", "--address", head.address)
    assert code == 2 and job.strip() in message
    assert "--address" in cli("cancel", "elsewhere")[2]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("error: they have seed 3\n", "on the cluster: they have seed 3"),
        ("ModuleNotFoundError: No module named 'sweep'\n", "Install anneal-sweep"),
    ],
)
def test_a_job_that_cannot_begin_is_reported_by_submit(head, log, message):
    head.ending, head.log = {"status": "FAILED", "driver_exit_code": 2}, log
    with pytest.raises(sweep.InputError, match=message):
        sweep.submit(small(), "/results", address=head.address)


def test_waiting_ends_with_the_jobs_code(head, cli, write_spec):
    head.ending = {"status": "FAILED", "driver_exit_code": 1}
    arguments = ("--out", "/results", "--address", head.address, "--wait")
    code, _, shown = cli("submit", write_spec(small()), *arguments)
    assert code == 1 and "Running on 2" in shown and "failed" in shown


@pytest.mark.parametrize("out", ["results", "./a", "~/a", "mock:///a"])
def test_a_folder_that_would_vanish_is_refused(head, out):
    with pytest.raises(sweep.InputError, match="would vanish"):
        sweep.submit(small(), out, address=head.address)
    assert not head.requests


def test_a_python_object_is_refused(head):
    spec = {"problem": {"kind": "function", "object": lambda x: x[0], "bounds": [[0, 1]]}}
    with pytest.raises(sweep.InputError, match="Make it in a file"):
        sweep.submit(spec, "/results", address=head.address)


def test_another_ray_is_refused(head):
    head.ray_version = "2.9.3"
    with pytest.raises(sweep.InputError, match=r"version mismatch.* Ray 2\.9\.3"):
        sweep.submit(small(), "/results", address=head.address)


def test_the_token_is_found_in_the_home_folder(head, tmp_path, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    with pytest.raises(sweep.InputError, match="needs a token"):
        sweep.submit(small(), "/results", address=head.address)
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray/auth_token").write_text("token\n")
    assert sweep.submit(small(), "/results", address=head.address).state().state == "running"


def test_a_wrong_address_is_explained(head, cli, write_spec):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        for given, message in ((address, "no Ray cluster answers"), (f"ray://{address}", "Jobs")):
            code, _, shown = cli("submit", write_spec(small()), "-o", "/out", "--address", given)
            assert code == 2 and message in shown
