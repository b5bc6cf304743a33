import json

import pytest

from tests.cluster.network import DISK
from tests.cluster.stack import DASHBOARD, WORKERS, until
from tests.sweep.specs import assert_same_results

MIXED = "study/mixed.toml"
_FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"


def texts(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    return b"\n".join(file.read_bytes() for file in files).decode("latin-1")


def test_a_submitted_sweep_has_a_laptops_rows_and_every_command_reads_them(stack):
    (stack.client.disk / "study/.gitignore").write_text("*\n")
    (stack.client.disk / "study/private.txt").write_text("not for the cluster")
    key, secret = stack.secrets["AWS_ACCESS_KEY_ID"], stack.secrets["AWS_SECRET_ACCESS_KEY"]
    out = f"s3://{key}:{secret}@sweeps/mixed"

    job = stack.succeed("submit", MIXED, "--address", DASHBOARD, "--out", out).strip()
    shown = stack.succeed("logs", job, "--follow")
    status = stack.status("s3://sweeps/mixed/")
    assert (status["state"], status["done"]) == ("finished", 48)
    assert (status["job"]["id"], status["job"]["state"]) == (job, "succeeded")
    copy, laptop = stack.download(out), stack.on_laptop(MIXED)
    assert_same_results(copy, laptop)
    assert (copy / "manifest.json").read_text() == (laptop / "manifest.json").read_text()
    assert stack.succeed("best", out) == stack.succeed("best", laptop.name)
    assert len(json.loads(stack.succeed("compare", out, "--json"))["settings"]) == 2
    replayed = stack.succeed("replay", out, "--instance", "model", "--run-code", "--json")
    assert json.loads(replayed)["matches"]

    stack.succeed("report", out, "--out", "report.html")
    page = stack.services["page"]
    stack.client.start(*page["command"], **page["environment"])
    fetch = ("python", "-c", _FETCH, "http://client:8050/report?sweep=mixed")
    live = until(lambda: stack["head"].run(*fetch).stdout, "the page is served")
    assert "towns" in live

    report = (stack.client.disk / "report.html").read_text()
    ray_logs = "".join(map(texts, stack["head"].disk.glob("ray/session_2*/logs")))
    assert job in ray_logs
    for text in (shown, json.dumps(status), texts(copy), report, live, ray_logs):
        assert key not in text and secret not in text
    assert not list(stack["head"].disk.rglob("private.txt"))
    for name in WORKERS:
        assert not list(stack[name].disk.rglob("model.py"))
        assert stack[name].run("ls", stack.client.disk, f"{DISK}/study").stdout == ""


def test_a_path_on_the_head_is_extended_and_refuses_another_seed(stack):
    out = f"{DISK}/results/it's $(here)"
    stack.succeed("submit", MIXED, "--out", out, "--wait", "--set", "restarts=5", "--workers", "1")
    stack.succeed("submit", MIXED, "--out", out, "--wait")
    assert_same_results(stack["head"].disk / "results/it's $(here)", stack.on_laptop(MIXED))
    assert "succeeded" in stack.succeed("status", out)

    refused = stack.sweep("submit", MIXED, "--out", out, "--set", "seed=4")
    assert refused.returncode == 2 and "they have seed 3" in refused.stderr


def test_tuning_is_submitted_from_python(stack):
    script = f"""
import sweep
out = "s3://sweeps/tuned"
job = sweep.submit("study/tune.toml", out, address="{DASHBOARD}", tune=True, wait=True)
assert job.state().state == sweep.status(out).job.state == "succeeded", job.logs()
assert sweep.logs(job.id) == job.logs()
"""
    stack.client.check("python", "-c", script)
    copy, laptop = stack.download("s3://sweeps/tuned"), stack.on_laptop("study/tune.toml", "tune")
    assert_same_results(copy, laptop)
    assert (copy / "best.toml").read_text() == (laptop / "best.toml").read_text()


@pytest.mark.parametrize(
    ("address", "token", "message"),
    [
        (DASHBOARD, {"RAY_AUTH_TOKEN": None}, "needs a token"),
        (DASHBOARD, {"RAY_AUTH_TOKEN": "wrong"}, "refuses the token"),
        ("http://127.0.0.1:9", {}, "no Ray cluster answers"),
        ("head:6379", {}, "address of the head's dashboard"),
    ],
)
def test_submitting_is_refused(stack, address, token, message):
    ended = stack.sweep("submit", MIXED, "--address", address, "--out", "s3://sweeps/no", **token)
    assert ended.returncode == 2 and message in ended.stderr, ended.stderr


@pytest.mark.parametrize(
    ("host", "address", "token", "message"),
    [
        ("worker1", "head:6379", {"RAY_AUTH_TOKEN": None}, "token is missing or wrong"),
        ("worker1", "head:6379", {"RAY_AUTH_TOKEN": "wrong"}, "token is missing or wrong"),
        ("worker1", "head:8265", {}, "use `sweep submit`"),
        ("client", "head:6379", {}, "use `sweep submit`"),
    ],
)
def test_joining_is_refused(stack, host, address, token, message):
    (stack[host].disk / "queens.toml").write_text('[[problem]]\nkind = "queens"\nsize = 8')
    ended = stack[host].run("sweep", "run", "queens.toml", "--address", address, **token)
    assert ended.returncode == 2 and message in ended.stderr, ended.stderr


def test_wrong_keys_are_refused_and_not_shown(stack):
    ended = stack.sweep("run", MIXED, "--out", "s3://someone:hunter2@sweeps/no")
    assert ended.returncode == 2 and "s3://sweeps/no" in ended.stderr
    assert "hunter2" not in ended.stderr


def test_a_package_that_workers_lack_stops_the_sweep_with_its_name(stack):
    head = stack["head"]
    packages = head.disk / "lib/site-packages"
    packages.mkdir(parents=True)
    (packages / "headonly.py").write_text("def square(x):\n    return x[0] ** 2\n")
    (head.disk / "f.py").write_text(
        "import headonly\ndef cost(x):\n    return headonly.square(x)\n"
    )
    spec = '[[problem]]\nkind = "function"\nobject = "f.py:cost"\nbounds = [[-1, 1]]'
    (head.disk / "f.toml").write_text(spec)
    command = ("sweep", "run", "f.toml", "--address", "auto")
    ended = head.run(*command, PYTHONPATH=f"{DISK}/lib/site-packages")
    assert ended.returncode == 2 and "No module named 'headonly'" in ended.stderr, ended.stderr
