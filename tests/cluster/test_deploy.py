"""deploy/ against its linters and schemas, and its commands on the test hosts."""

import shlex
import shutil
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from tests.cluster.network import DISK
from tests.cluster.stack import DASHBOARD, DEPLOY, SECRETS, compose_config, until
from tests.sweep.specs import assert_same_results

PINS = dict(
    line.split("==")
    for line in (DEPLOY / "requirements.txt").read_text().split("\n")
    if "==" in line
)
RAY_JOB = yaml.safe_load((DEPLOY / "kuberay/rayjob.yaml").read_text())["spec"]
RAY_CLUSTER = yaml.safe_load((DEPLOY / "kuberay/raycluster.yaml").read_text())["spec"]


@pytest.mark.parametrize("command", ["hadolint Dockerfile", "shellcheck slurm.sbatch"])
def test_linters_are_content(needs, command):
    needs(command.split()[0])
    subprocess.run(command.split(), cwd=DEPLOY, check=True)


def test_the_image_pins_what_the_package_needs():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        advice = f"{needed}: run the command at the top of deploy/requirements.txt"
        assert needed.name in PINS and PINS[needed.name] in needed.specifier, advice


def test_compose_has_no_default_secret_and_publishes_only_on_loopback(needs):
    needs("docker-compose")
    given = dict.fromkeys(SECRETS, "something")
    for name in SECRETS:
        assert name in compose_config(given | {name: ""}).stderr
    services = yaml.safe_load(compose_config(given).stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("cluster", [RAY_CLUSTER, RAY_JOB["rayClusterSpec"]])
def test_kuberay_has_valid_pods_and_a_token(cluster):
    validator = pytest.importorskip("kubernetes_validate")
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["rayVersion"] == PINS["ray"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", **group["template"]}
        validator.validate(pod, "1.33", strict=True)


def test_the_rayjob_runs_on_a_cluster_that_starts_without_workers(stack):
    def flags(group):
        return [f"--{key}={value}" for key, value in group["rayStartParams"].items()]

    cluster = RAY_JOB["rayClusterSpec"]
    start = ["ray", "start", "--block"]
    stack.start_head(
        [*start, "--head", "--dashboard-host=0.0.0.0", *flags(cluster["headGroupSpec"])]
    )
    shutil.copytree(stack.client.disk / "study", stack["head"].disk / "spec")
    shutil.copy(stack.client.disk / "study/long.toml", stack["head"].disk / "spec/sweep.toml")
    entrypoint = shlex.split(RAY_JOB["entrypoint"].replace(" /spec/", f" {DISK}/spec/"))
    submitter = stack.client.start(
        "ray", "job", "submit", "--address", DASHBOARD, "--", *entrypoint, log="submitter.log"
    )
    log = stack.client.disk / "submitter.log"
    until(lambda: "waiting for a node" in log.read_text(), "the job waits for workers")
    stack.start("worker1")
    assert submitter.wait(240) == 0, log.read_text()
    assert_same_results(stack.download("s3://sweeps/rayjob"), stack.on_laptop("study/long.toml"))
