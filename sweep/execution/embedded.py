"""A private Ray for one sweep: on loopback only, it contacts nothing and leaves nothing."""

import logging
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import ray

from solvers.errors import InputError
from sweep.execution import ray_internals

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
_MARK = "ANNEAL_SWEEP_PRIVATE_RAY"

# Its input ends when this process does, however that comes about. Most of Ray dies by itself,
# but the node's agents would call for their head for a minute.
_JANITOR = """
trap "" HUP INT TERM
while read -r line && [ "$line" != done ]; do groups="$groups -$line"; done
kill -s KILL -- $groups
[ "$line" = done ] || sleep 2
rm -rf "$0" || { sleep 1; rm -rf "$0"; }
"""


def worker_environment() -> dict[str, str]:
    """Makes users' code that iterates over a set of strings do the same on every worker."""
    return {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED") or "0"}


def is_embedded() -> bool:
    """Whether the Ray that this process has joined is a private one."""
    return os.environ.get(_MARK) == str(os.getpid())


@contextmanager
def embedded_ray(workers: int) -> Iterator[None]:
    """Run Ray for the length of the block, and then put the process back as it was."""
    with ExitStack() as stack:
        parent = tempfile.gettempdir()
        parent = parent if len(os.fsencode(parent)) <= _LONGEST_TEMP_PATH else "/tmp"
        try:
            private = tempfile.mkdtemp(prefix="sweep", dir=parent)
        except OSError as error:
            raise InputError(
                f"Ray needs a temporary folder in {parent}: {error.strerror}"
            ) from None
        adopt = stack.enter_context(_janitor(private))
        scratch = Path(private, "r")  # Ray opens the folder that it is given to every user
        scratch.mkdir()
        stack.callback(ray_internals.reread_environment)
        own = {"RAY_AUTH_TOKEN": secrets.token_hex(32), _MARK: str(os.getpid())}
        stack.enter_context(patch.dict(os.environ, _ENVIRONMENT | own | worker_environment()))
        ray_internals.reread_environment()
        stack.callback(ray.shutdown)
        with ray_internals.kept_to_itself(adopt), ray_internals.signals_left_alone():
            ray.init(
                address="local",
                num_cpus=workers,
                num_gpus=0,
                include_dashboard=False,
                logging_level=logging.ERROR,
                _temp_dir=str(scratch),
                **_object_store(str(scratch)),
            )
        yield


@contextmanager
def _janitor(folder: str) -> Iterator[Callable[[int], None]]:
    """Remove the folder, and the process groups named meanwhile, even if this process is killed."""
    janitor = subprocess.Popen(
        ["sh", "-c", _JANITOR, folder],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def adopt(group: int) -> None:
        assert janitor.stdin is not None
        janitor.stdin.write(b"%d\n" % group)

    try:
        yield adopt
    finally:
        janitor.communicate(b"done\n")
        shutil.rmtree(folder, ignore_errors=True)  # the janitor may have been killed


def _object_store(scratch: str) -> dict[str, object]:
    """Containers often have too little shared memory, and then a file serves."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    size = min(_OBJECT_STORE_BYTES, memory // 8)
    shared = os.statvfs("/dev/shm") if Path("/dev/shm").is_dir() else None
    fits = shared is not None and shared.f_bavail * shared.f_frsize > 1.1 * size
    return {"object_store_memory": size} | ({} if fits else {"_plasma_directory": scratch})
