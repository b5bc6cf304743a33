"""A private Ray for one sweep: it listens on loopback only, contacts nothing, and leaves nothing.

Ray has no setting for some of this, so it takes some private names.
"""

import logging
import os
import re
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants, services
from ray._raylet import AuthenticationTokenLoader

_OBJECT_STORE_BYTES = 2 * 1024**3
_LONGEST_TEMP_PATH = 20  # Ray's socket paths must fit in about a hundred bytes

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_DISABLE_DOCKER_CPU_WARNING": "1",
    "RAY_task_oom_retries": "0",
    "RAY_AUTH_MODE": "token",
}


def worker_environment() -> dict[str, str]:
    """Makes users' code that iterates over a set of strings do the same on every worker."""
    return {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0")}


@contextmanager
def embedded_ray(workers: int) -> Iterator[None]:
    """Run Ray for the length of the block, and then put the process back as it was."""
    with ExitStack() as stack:
        parent = tempfile.gettempdir()
        parent = parent if len(os.fsencode(parent)) <= _LONGEST_TEMP_PATH else "/tmp"
        scratch = tempfile.TemporaryDirectory(
            prefix="sweep", dir=parent, ignore_cleanup_errors=True
        )
        stack.enter_context(scratch)
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        stack.callback(forget_token)
        token = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        stack.enter_context(patch.dict(os.environ, _ENVIRONMENT | token | worker_environment()))
        forget_token()
        # Ray has read these from the environment already, when it was imported.
        constants = {"ENABLE_RAY_CLUSTER": False, "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}
        stack.enter_context(patch.multiple(ray_constants, **constants))  # type: ignore[call-overload]
        stack.callback(ray.shutdown)
        # The dashboard process starts even when it is turned off, and asks cloud metadata
        # addresses where it runs.
        with patch.object(services, "start_api_server", return_value=(None, None)):
            ray.init(
                address="local",
                num_cpus=workers,
                num_gpus=0,
                include_dashboard=False,
                logging_level=logging.ERROR,
                _temp_dir=scratch.name,
                **_object_store(scratch.name),
            )
        stack.enter_context(_janitor(scratch.name))
        yield


@contextmanager
def _janitor(scratch: str) -> Iterator[None]:
    """Clear up after this process if it is killed within the block.

    Most of Ray dies with it, but the node's agents would call for their head for a minute.
    """
    raylet = ray._private.worker._global_node.all_processes["raylet"][0].process
    agents = []
    for child in psutil.Process(raylet.pid).children():
        with suppress(psutil.Error):
            if re.search(r"agent(/main)?\.py|^ray::\w+Agent", " ".join(child.cmdline()[:3])):
                agents.append(str(child.pid))
    script = 'read -r farewell || { kill -9 "$@"; sleep 2; rm -rf "$0"; }'
    janitor = subprocess.Popen(
        ["sh", "-c", script, scratch, *agents],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        janitor.communicate(b"\n")


def _object_store(scratch: str) -> dict[str, object]:
    """Containers often have too little shared memory, and then a file serves."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    size = min(_OBJECT_STORE_BYTES, memory // 8)
    shared = os.statvfs("/dev/shm") if Path("/dev/shm").is_dir() else None
    fits = shared is not None and shared.f_bavail * shared.f_frsize > 1.1 * size
    return {"object_store_memory": size} | ({} if fits else {"_plasma_directory": scratch})
