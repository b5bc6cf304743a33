"""What a submitted job runs on the head, in the folder that its archive was unpacked into."""

import json
import os
import sys
from pathlib import Path

from solvers.errors import InputError
from sweep import cli
from sweep.cluster.addresses import folder_key
from sweep.cluster.package import ORDER, SPEC, Order
from sweep.execution.release import release
from sweep.store.location import is_uri

_JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def command_line(folder: Path) -> list[str]:
    fields = json.loads((folder / ORDER).read_text())
    if fields["release"] != release():
        raise InputError(
            f"version mismatch: the cluster has anneal-sweep {release()}, and the client has "
            f"{fields['release']}. Install the same on both"
        )
    order = Order(**fields)
    out = folder_key(order.out)
    temporary = next((up.parent for up in folder.parents if up.name == "runtime_resources"), folder)
    if not is_uri(out) and Path(out).resolve().is_relative_to(temporary):
        raise InputError(f"--out {out} lies among Ray's temporary files, and would vanish")
    limit = [] if order.workers is None else [f"--workers={order.workers}"]
    return [order.command, SPEC, f"--out={order.out}", "--address=auto", *limit]


def _keep_files_from_workers() -> None:
    """Problems reach workers pickled, so no node needs to fetch the archive."""
    config = json.loads(os.environ[_JOB_CONFIG])
    os.environ[_JOB_CONFIG] = json.dumps(config | {"runtime_env": {}})


if __name__ == "__main__":
    with cli.explained():
        sys.argv[1:] = command_line(Path.cwd())
    _keep_files_from_workers()
    cli.main()
