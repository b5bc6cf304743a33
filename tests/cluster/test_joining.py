"""Sweeps in a process that has joined a cluster by itself, or that has a Ray of its own."""

import json
import re
from pathlib import Path

import sweep
from tests.cluster.stack import until

_JOINED = """
import os, time, ray, sweep
def cost(x):
    if os.getpid() != driver:
        open("/srv/hash-seed", "w").write(os.environ.get("PYTHONHASHSEED", "none"))
        time.sleep(0.1)
    return float(x[0])
driver = os.getpid()
ray.init("head:6379")
problem = {"kind": "function", "object": cost, "bounds": [[0, 1]]}
sweep.run({"restarts": 1000, "problem": problem}, "joined")
"""
_CLIENT = """
import ray, sweep
ray.init("ray://head:10001")
try:
    sweep.run({"problem": {"kind": "queens", "size": 8}}, "client", workers=2)
except sweep.InputError as error:
    print(error)
"""
_STARVED = """
import sweep
from sweep.execution import ray_pool
ray_pool.MEMORY_PATIENCE = 5
spec = {"problem": {"kind": "queens", "size": 8}, "settings": {"steps": 10**9}}
try:
    sweep.run(spec, "starved", workers=1)
except sweep.InputError as error:
    print(error)
"""


def test_a_joined_process_shows_its_demand_and_sets_the_workers_environment(stack):
    stack["head"].start("python", "-c", _JOINED, log="joined.log")

    def demand():
        shown = re.search(r"1.0\}: (\d+)\+ pending", stack["head"].run("ray", "status").stdout)
        return shown and int(shown[1]) > 8

    until(demand, "the autoscaler sees the backlog")
    notes = [stack[name].disk / "hash-seed" for name in ("worker1", "worker2")]
    assert until(lambda: "".join(n.read_text() for n in notes if n.exists()), "work")[0] == "0"
    for process in stack["head"].processes("python"):
        if process.cmdline()[-1] == _JOINED:
            process.terminate()
    stack["head"].started[-1].wait(60)


def test_a_client_session_is_told_what_to_use(stack):
    assert "Use sweep.submit" in stack.client.check("python", "-c", _CLIENT)


def test_memory_that_others_have_taken_counts_against_no_restart(hosts):
    """With so low a threshold, Ray finds this machine full before any task has begun."""
    ballast = "import time; held = b'1' * 2**30; time.sleep(240)"
    host = hosts.network.boot("worker3")
    host.start("python", "-c", ballast)
    shown = host.check("python", "-c", _STARVED, RAY_memory_usage_threshold="0.001")
    hosts.network.switch_off("worker3")
    assert "other programs have taken the memory" in shown
    assert sweep.load(host.disk / "starved").runs.empty


def test_a_read_only_install_and_home_run_on_ray(hosts, instances):
    host, install = hosts.network.boot("worker3"), Path(sweep.__file__).parents[1]
    script = """
        for folder in "$1/solvers" "$1/sweep" "$HOME"; do
            mount --bind "$folder" "$folder" && mount -o remount,ro,bind "$folder" || exit
        done
        sweep run "$2" -o berlin --workers 2 --set restarts=8 --set steps=200000 >&2 &&
        sweep best berlin --json
    """
    # Another processor's name, so that no kernel is found ready.
    arguments = ("sh", install, instances / "tsplib/berlin52.tsp")
    shown = host.check("sh", "-c", script, *arguments, NUMBA_CPU_NAME="nehalem")
    hosts.network.switch_off("worker3")
    assert json.loads(shown)[0]["best"] == 7542
