"""The services of deploy/compose.yaml, each run by its very command on a test host."""

import json
import os
import secrets
import shutil
import subprocess
import time
from pathlib import Path

from tests.cluster.network import DISK, Network

DEPLOY = Path(__file__).parents[2] / "deploy"
DASHBOARD = "http://head:8265"
SECRETS = ("RAY_AUTH_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
WORKERS = ("worker1", "worker2")

_COPY = """
import sys, pyarrow.fs
pyarrow.fs.copy_files(*sys.argv[1:])
"""
_WRITE = """
from sweep.store.folder import Folder
Folder("s3://sweeps").write("probe", b"1")
"""


def compose_config(variables):
    command = ["docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.5)
    return outcome


class Stack:
    def __init__(self, folder):
        self.secrets = {name: secrets.token_hex(16) for name in SECRETS}
        config = compose_config(self.secrets | {"WORKER_CPUS": "1"})
        self.services = json.loads(config.stdout)["services"]
        self.network = Network(folder)
        self.client = self.network.boot("client")
        self.client.environment |= self.services["head"]["environment"]
        shutil.copytree(Path(__file__).with_name("project"), self.client.disk, dirs_exist_ok=True)

    def __getitem__(self, name):
        return self.network.hosts[name]

    def start(self, name, command=None, **variables):
        service = self.services[name.rstrip("123")]
        host = self.network.boot(name)
        host.environment |= service["environment"] | variables
        host.start(*(["weed"] if name == "store" else []), *(command or service["command"]))
        return host

    def start_store(self):
        self.start("store")
        until(lambda: not self.client.run("python", "-c", _WRITE).returncode, "the store is up")

    def start_head(self, command=None):
        self.network.switch_off(*WORKERS, "worker3")
        head = self.start("head", command)
        check = self.services["head"]["healthcheck"]["test"][1:]
        until(lambda: not head.run(*check).returncode, "the head is healthy")
        until(lambda: not self.sweep("logs", "/none").stderr.count("answers"), "it takes jobs")

    def start_cluster(self):
        """Start whatever is not running."""
        if "store" not in self.network.hosts:
            self.start_store()
        if "head" not in self.network.hosts:
            self.start_head()
        for name in WORKERS:
            if name not in self.network.hosts:
                self.start(name)

    def sweep(self, *arguments, **variables):
        return self.client.run("sweep", *arguments, RAY_API_SERVER_ADDRESS=DASHBOARD, **variables)

    def succeed(self, *arguments):
        ended = self.sweep(*arguments)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    def status(self, out):
        return json.loads(self.succeed("status", out, "--json"))

    def await_rows(self, out, beyond=0):
        """Wait until more than so many rows are stored, and return the count."""
        done = until(lambda: max(0, self.status(out).get("done", 0) - beyond), "rows are stored")
        return beyond + done

    def slow_down(self, is_slow):
        """While it is slow, the long sweep cannot finish under a test's hands."""
        for name in (*WORKERS, "worker3"):
            disk = self.network.folder / "disks" / name
            disk.mkdir(exist_ok=True)
            (disk / "pid").unlink(missing_ok=True)
            (disk / "slow").touch()
            if not is_slow:
                (disk / "slow").unlink()

    def await_work(self, name):
        """Wait until a node runs a restart of the slowed sweep, and return its worker's pid."""
        note = self[name].disk / "pid"
        note.unlink(missing_ok=True)
        return until(lambda: note.exists() and note.read_text(), f"{name} has work")

    def download(self, out):
        name = f"copy-{secrets.token_hex(4)}"
        (self.client.disk / name).mkdir()
        self.client.check("python", "-c", _COPY, out, f"{DISK}/{name}")
        return self.client.disk / name

    def on_laptop(self, spec, command="run"):
        """The folder that the same spec gives with no cluster."""
        folder = self.client.disk / f"laptop-{Path(spec).stem}"
        if not folder.exists():
            self.succeed(command, spec, "--out", folder.name, "--workers", "0")
        return folder
