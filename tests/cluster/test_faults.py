"""Whatever fails, at most a resubmit gives exactly the rows of an undisturbed run."""

import re
from contextlib import suppress

import psutil

from tests.cluster.network import DISK
from tests.cluster.stack import until
from tests.sweep.specs import assert_same_results

LONG = "study/long.toml"


def begin(stack, out):
    stack.slow_down(True)
    job = stack.succeed("submit", LONG, "--out", out).strip()
    stack.await_rows(out)
    return job


def finish(stack, out):
    """Let the running job end, and return its log."""
    stack.slow_down(False)
    log = stack.succeed("logs", out, "--follow")
    status = stack.status(out)
    assert (status["state"], status["job"]["state"]) == ("finished", "succeeded"), log
    assert_same_results(stack.download(out), stack.on_laptop(LONG))
    return log


def test_workers_and_nodes_die_and_a_node_joins(stack):
    out = "s3://sweeps/nodes"
    begin(stack, out)

    def demand():
        shown = stack["head"].run("ray", "status").stdout
        return re.search(r"\{'CPU': 1.0\}: (\d+)\+ pending", shown)

    assert int(until(demand, "the autoscaler sees demand")[1]) > 2
    stack["worker1"].check("sh", "-c", f"kill -KILL {stack.await_work('worker1')}")
    stack.await_work("worker2")
    stack.network.switch_off("worker2")
    stack.start("worker3")
    stack.await_work("worker3")
    stack.await_work("worker1")
    finish(stack, out)
    stack.network.switch_off("worker3")


def test_sigterm_to_a_whole_node_counts_against_no_restart(stack):
    out = "s3://sweeps/terminated"
    begin(stack, out)
    stack.await_work("worker2")
    for process in reversed(stack["worker2"].processes("ray")):
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    until(lambda: not stack["worker2"].processes("raylet"), "the node has left")
    stack.network.switch_off("worker2")
    finish(stack, out)


def test_the_store_goes_away_for_longer_than_the_lease(stack):
    out = "s3://sweeps/outage"
    job = begin(stack, out)
    stack.network.switch_off("store")
    until(lambda: "Trying again" in stack.succeed("logs", job), "the driver notices")
    stack.client.check("sleep", "20")
    assert stack.status(out)["job"]["state"] == "running"
    stack.start_store()
    finish(stack, out)


def test_a_second_writer_is_refused_and_a_cancelled_job_resumes(stack):
    out = "s3://sweeps/cancelled"
    job = begin(stack, out)
    for command in ("submit", "run"):
        second = stack.sweep(command, LONG, "--out", out)
        assert second.returncode == 2 and "another sweep is writing" in second.stderr
    assert "cancelled" in stack.succeed("cancel", out)
    status = stack.status(out)
    assert (status["state"], status["job"]["id"]) == ("interrupted", job)
    assert 0 < status["done"] < status["planned"]

    stack.succeed("submit", LONG, "--out", out)
    assert stack.status(out)["done"] >= status["done"]
    finish(stack, out)


def test_the_head_is_killed_and_restarted(stack):
    out = "s3://sweeps/head"
    begin(stack, out)
    # A driver on another node outlives the head, and must end rather than wait for ever.
    worker = stack["worker1"]
    spec = 'restarts = 100000\n[[problem]]\nkind = "queens"\nsize = 3\n[settings]\nsteps = 10000000'
    (worker.disk / "endless.toml").write_text(spec)
    command = ("sweep", "run", "endless.toml", "--address", "head:6379", "--workers", "1")
    driver, log = worker.start(*command, log="driver.log"), worker.disk / "driver.log"
    until(lambda: list(worker.disk.glob("results/endless/best/*")), "the second driver has rows")

    stack.network.switch_off("head")
    assert driver.wait(180) == 2, log.read_text()
    assert "no longer answers" in log.read_text()
    assert "job" not in stack.status(out)

    stack.start_cluster()
    stack.succeed("submit", LONG, "--out", out)
    finish(stack, out)


def test_workers_with_different_processors_each_compile_their_own(stack):
    """Both use one cache folder, as they would on a shared file system."""
    out, cache = "s3://sweeps/processors", f"{DISK}/numba"
    stack.network.switch_off("worker1", "worker2")
    compiled = []
    for restarts, processor in ((6, {}), (12, {"NUMBA_CPU_NAME": "generic"})):
        worker = stack.start("worker3", NUMBA_CACHE_DIR=cache, **processor)
        stack.succeed(
            "submit", "study/mixed.toml", "--out", out, "--wait", "--set", f"restarts={restarts}"
        )
        compiled.append(set((worker.disk / "numba").rglob("*.kernel")))
    stack.network.switch_off("worker3")
    assert set() < compiled[0] < compiled[1]
    assert_same_results(stack.download(out), stack.on_laptop("study/mixed.toml"))
