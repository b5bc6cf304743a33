"""The archive that a job gets: a spec, the files that it names, and the order to run it."""

import io
import json
import tomllib
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

from solvers.errors import InputError
from sweep.experiment.functions import functions_in
from sweep.experiment.instances import Instance
from sweep.experiment.spec import Spec
from sweep.plain_values import to_toml
from sweep.store.inputs import left_behind, portable_source, portable_spec

SPEC, ORDER = "spec.toml", "order.json"
MAX_BYTES = 100 * 1024**2  # what Ray's Jobs API accepts


class Order(NamedTuple):
    """Travels in the archive, since Ray logs a job's command, and `out` may hold credentials."""

    release: str
    command: str
    out: str
    workers: int | None


def pack(spec: Spec, instances: Sequence[Instance], order: Order) -> bytes:
    content, sources = io.BytesIO(), {}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for instance in instances:
            sources[instance], files = portable_source(instance)
            _check_travels(instance, sources[instance])
            for name, file in files.items():
                archive.write(file, name)
                if content.tell() > MAX_BYTES:
                    raise InputError(
                        f"its files exceed {MAX_BYTES >> 20} MiB compressed, the most that a job "
                        "takes. Copy them to the head, and there use `sweep run --address auto`"
                    )
        for function in functions_in(spec.settings):
            if not function.files:
                raise InputError(
                    f"{function.name} was given in Python, so it cannot be submitted. Put it in a "
                    f'file, and name that: "mine.py:{function.name}"'
                )
            for name, stored in function.stored_files().items():
                archive.writestr(name, stored)
        archive.writestr(SPEC, to_toml(portable_spec(spec, sources)))
        archive.writestr(ORDER, json.dumps(order._asdict()))
    return content.getvalue()


def _check_travels(instance: Instance, table: dict[str, Any]) -> None:
    written = tomllib.loads(to_toml(table))
    changed = [
        key
        for key, value in table.items()
        if json.dumps(value, sort_keys=True) != json.dumps(written.get(key), sort_keys=True)
    ]
    for key in left_behind(table) + changed:
        raise InputError(
            f"the {key} of {instance.name} is a Python value that a spec file cannot hold, so it "
            'cannot be submitted. Make it in a file, and name that: object = "model.py:make"'
        )
