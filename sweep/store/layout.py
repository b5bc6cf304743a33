"""Where each thing lies in a results folder."""

import hashlib
import re
from collections.abc import Iterable

from sweep.store.folder import Folder

FORMAT_VERSION = 2
MANIFEST, STATUS = "manifest.json", "status.json"
#: What only our own commands read: the latest rows, and copies of the small files.
PENDING, SPARE = "pending", "spare"
#: The parts that tell more about some successful rows of `runs/`.
COMPANIONS = ("traces", "solutions")


class Series:
    """Files whose names differ in a number."""

    def __init__(self, subfolder: str, stem: str, suffix: str = ".parquet") -> None:
        self.subfolder, self._start, self._suffix = subfolder, f"{subfolder}/{stem}-", suffix

    def name(self, number: int) -> str:
        return f"{self._start}{number:05}{self._suffix}"

    def among(self, names: Iterable[str]) -> list[int]:
        pattern = re.compile(rf"{re.escape(self._start)}(\d+){re.escape(self._suffix)}")
        return sorted(int(match[1]) for name in names if (match := pattern.fullmatch(name)))

    def numbers(self, folder: Folder) -> list[int]:
        return self.among(folder.names(self.subfolder))


#: A segment is the files of one number. It is sealed once its file of `runs` exists.
SEGMENTS = {part: Series(part, "part") for part in ("runs", *COMPANIONS)}
#: Failed rows lie apart, so that a retry never has to touch a file of successful ones.
FAILED = Series("runs", "failed")
#: Failed rows that were taken out of `runs/` because some of them are being retried.
WITHDRAWN = Series(PENDING, "failed", ".rows")


def segment_name(part: str, number: int) -> str:
    return SEGMENTS[part].name(number)


def file_stem(instance: str) -> str:
    """A safe file name for an instance: its own, where that is safe."""
    safe = re.sub(r"[^a-z0-9_+-]", "_", instance.lower())[:80]
    return (
        safe if safe == instance else f"{safe}-{hashlib.sha256(instance.encode()).hexdigest()[:6]}"
    )


def best_name(instance: str) -> str:
    return f"best/{file_stem(instance)}.json"
