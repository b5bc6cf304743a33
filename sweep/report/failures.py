"""The restarts that failed, grouped by what went wrong and where."""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from sweep.results import Results

_COLUMNS = ("status", "error", "instance", "setting_id", "setting", "restart")
_FRAME = re.compile(r'^\s*File "(.+)", line (\d+)(?:, in (.+))?$', re.MULTILINE)
_FOLDER = re.compile(r'(?<=File ")/[^"\n]*/')
_NUMBER = re.compile(r"0x[\da-f]+|-?\d[\d.e+-]*")


@dataclass(frozen=True)
class Failure:
    """Restarts that failed alike. `message`, `text` and `replay` are those of the first."""

    message: str
    place: str
    text: str
    count: int
    instances: list[str]
    settings: list[str]
    replay: str


def _message_and_place(text: str) -> tuple[str, str]:
    """Take from a traceback what follows its last frame, and that frame."""
    frames = list(_FRAME.finditer(text))
    if not frames:
        return text.strip().partition("\n")[0], ""
    file, line, function = frames[-1].groups()
    after = (part for part in text[frames[-1].end() :].splitlines() if part[:1].strip())
    return next(after, ""), f"{file}, line {line}" + (f", in {function}" if function else "")


def _failure(groups: list[dict[str, Any]]) -> Failure:
    first = min(groups, key=lambda row: (row["instance"], row["setting"], row["restart_min"]))
    row = ["--instance", first["instance"], "--setting", first["setting_id"]]
    return Failure(
        *_message_and_place(first["error"]),
        text=first["error"],
        count=sum(group["restart_count"] for group in groups),
        instances=sorted({group["instance"] for group in groups}),
        settings=sorted({group["setting"] for group in groups}),
        replay=shlex.join(["sweep", "replay", "DIR", *row, "--restart", str(first["restart_min"])]),
    )


def failures(results: Results, instance: str | None = None) -> list[Failure]:
    """Return the commonest first. Messages that differ only in their numbers count as one."""
    table = results.read(_COLUMNS)
    table = table.filter(pc.field("status") != "ok")
    if instance is not None:
        table = table.filter(pc.field("instance") == instance)
    counted = table.group_by(_COLUMNS[:-1]).aggregate([("restart", "count"), ("restart", "min")])
    alike = defaultdict(list)
    for group in counted.to_pylist():
        # A page gets shared, and older folders hold their author's absolute paths.
        group["error"] = _FOLDER.sub("", group["error"] or f"{group['status']}, with no message")
        message, place = _message_and_place(group["error"])
        alike[_NUMBER.sub("", message), place].append(group)
    return sorted(map(_failure, alike.values()), key=lambda one: (-one.count, one.message))
