"""deploy/slurm.sbatch on a real Slurm, whose nodes are test hosts."""

import os
import shutil

import pytest

from tests.cluster.network import DISK
from tests.cluster.stack import DEPLOY, WORKERS, until
from tests.sweep.specs import assert_same_results

NODES = ("head", *WORKERS)
CONFIGURATION = f"""
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket={DISK}/munge
StateSaveLocation={DISK}/slurm-state
SlurmdSpoolDir={DISK}/slurm-spool
SlurmctldPidFile={DISK}/slurmctld.pid
SlurmdPidFile={DISK}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
NodeName={",".join(NODES)} CPUs=1 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture
def slurm(needs, hosts):
    needs("munged", "slurmctld", "slurmd", "sbatch")
    key = os.urandom(64)
    for name in NODES:
        host = hosts.network.boot(name)
        host.environment["SLURM_CONF"] = f"{DISK}/slurm.conf"
        (host.disk / "slurm.conf").write_text(CONFIGURATION)
        (host.disk / "munge.key").write_bytes(key)
        (host.disk / "munge.key").chmod(0o600)
        files = [f"--{kind}-file={DISK}/munge.{kind}" for kind in ("key", "pid", "seed")]
        host.start("munged", "-F", "-f", f"--socket={DISK}/munge", *files, log="munge.log")
        until((host.disk / "munge").exists, "munge is up")
        if name == "head":
            host.start("slurmctld", "-D", "-c", log="slurmctld.log")
        host.start("slurmd", "-D", log="slurmd.log")
    head = hosts["head"]
    idle = ("sinfo", "--noheader", "--states=idle", "--responding", "--format=%D")
    until(lambda: head.run(*idle).stdout.split() == ["3"], "the nodes are idle", 60)
    yield head
    hosts.network.switch_off(*NODES)


def test_the_script_runs_a_sweep_that_outlives_a_node(hosts, slurm):
    shutil.copytree(hosts.client.disk / "study", slurm.disk / "slurm")
    hosts.slow_down(True)
    (slurm.disk / "slow").touch()
    options = ("--wait", "--nodes=3", "--cpus-per-task=1", "--output=job.log")
    arguments = ("run", "slurm/long.toml", "--out", "slurm/results")
    job = slurm.start("sbatch", *options, DEPLOY / "slurm.sbatch", *arguments, log="sbatch.log")
    for name in WORKERS:
        hosts.await_work(name)
    assert "mem=12000M" in slurm.check("scontrol", "show", "job")
    assert not any("dashboard.py" in " ".join(p.cmdline()) for p in slurm.processes())

    hosts.network.switch_off("worker2")
    slurm.check("scontrol", "update", "nodename=worker2", "state=down", "reason=test")
    (slurm.disk / "slow").unlink()
    hosts.slow_down(False)
    assert job.wait(240) == 0, (slurm.disk / "job.log").read_text()
    assert_same_results(slurm.disk / "slurm/results", hosts.on_laptop("study/long.toml"))
    until(lambda: not hosts["worker1"].processes("raylet"), "Slurm has ended the steps")
