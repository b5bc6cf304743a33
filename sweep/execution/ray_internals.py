"""Every private name of Ray's that we use, each for something that Ray has no setting for."""

import pkgutil
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import ray

from solvers.errors import InputError

_PRIVATE = "ray._private"
NAMES = {
    "api server": f"{_PRIVATE}.services.start_api_server",
    "process class": f"{_PRIVATE}.services.ConsolePopen",
    "SIGTERM handler": f"{_PRIVATE}.utils.set_sigterm_handler",
    "no crash handler": f"{_PRIVATE}.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER",
    "all interfaces": f"{_PRIVATE}.ray_constants.ENABLE_RAY_CLUSTER",
    "uv hook": f"{_PRIVATE}.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV",
    "token mode": f"{_PRIVATE}.authentication.authentication_utils.is_token_auth_enabled",
    "token loader": "ray._raylet.AuthenticationTokenLoader.instance",
    "configuration": "ray._config.initialize",
    "head client": "ray._raylet.GcsClient",
    "command line": "ray.scripts.scripts.main",
}


def find(role: str) -> Any:
    try:
        return pkgutil.resolve_name(NAMES[role])
    except (ImportError, AttributeError):
        raise InputError(
            f"Ray {ray.__version__} has no {NAMES[role]}, so this anneal-sweep cannot use it. "
            "Install a Ray that pip accepts beside it, or use 0 workers"
        ) from None


def _replaced(role: str, value: Any) -> AbstractContextManager[Any]:
    find(role)
    return patch(NAMES[role], value)


def reread_environment() -> None:
    """Ray keeps the token and the settings that it first saw."""
    find("configuration")("")
    find("token loader")().reset_cache()


def wants_token() -> bool:
    """The default differs between releases."""
    return bool(find("token mode")())


@contextmanager
def signals_left_alone() -> Iterator[None]:
    """Keep `ray.init` from putting in SIGTERM handlers, which exit without saving."""
    with _replaced("SIGTERM handler", lambda handler: None), _replaced("no crash handler", True):
        yield


def without_dashboard() -> AbstractContextManager[Any]:
    """Its process starts even when it is turned off, and asks cloud metadata addresses."""
    return _replaced("api server", lambda *_, **__: (None, None))


@contextmanager
def kept_to_itself(on_process: Callable[[int], None]) -> Iterator[None]:
    """Make `ray.init` start a Ray on loopback that contacts nothing.

    Each of its processes leads a group, whose number goes to `on_process`. So a signal to our own
    group reaches only the driver, which ends Ray once the rows are saved.
    """
    process_class = find("process class")

    def start_process(*arguments: Any, **options: Any) -> Any:
        process = process_class(*arguments, **options | {"start_new_session": True})
        on_process(process.pid)
        return process

    replacements = {
        "process class": start_process,
        # Ray read these from the environment when it was imported.
        "all interfaces": False,
        "uv hook": False,
    }
    with without_dashboard(), ExitStack() as stack:
        for role, value in replacements.items():
            stack.enter_context(_replaced(role, value))
        yield


class Node(NamedTuple):
    id: bytes
    cpus: float
    socket: Path


class Head:
    """Asks a cluster's head, with the time limit that `ray.nodes` lacks."""

    def __init__(self, address: str, seconds: float) -> None:
        self._client, self._seconds = find("head client")(address=address), seconds

    def live_nodes(self) -> list[Node]:
        return [
            Node(node.node_id, node.resources_total.get("CPU", 0), Path(node.raylet_socket_name))
            for node in self._client.get_all_node_info(timeout=self._seconds).values()
            if node.state == node.ALIVE
        ]


class MemoryUse(NamedTuple):
    """In GB, when Ray killed a task for want of memory."""

    node: float
    largest_process: float
    largest_task: float


def memory_use(message: str, task_name: str) -> MemoryUse | None:
    """Ray tells this only in the text of its `OutOfMemoryError`."""
    node = re.search(r"Memory on the node .*? was (\d+\.?\d*)GB", message)
    processes = re.findall(r"(?:\n|; )\d+\t(\d+\.?\d*)\t([^\s;]*)", message)
    if not node or not processes:
        return None
    tasks = [float(size) for size, name in processes if name == f"ray::{task_name}"]
    largest = max(float(size) for size, _ in processes)
    return MemoryUse(float(node[1]), largest, max(tasks, default=0.0))
