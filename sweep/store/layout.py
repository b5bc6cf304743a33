"""Where each thing lies in a results folder."""

import hashlib
import re

from sweep.store.folder import Folder

FORMAT_VERSION = 1
MANIFEST, STATUS, LOCK = "manifest.json", "status.json", ".lock"


def segment_name(part: str, number: int) -> str:
    """A segment is a file in `runs/` and, under the same number, its rows' traces."""
    return f"{part}/part-{number:05}.parquet"


def segment_numbers(folder: Folder, part: str) -> list[int]:
    matches = (re.fullmatch(rf"{part}/part-(\d+)\.parquet", name) for name in folder.names(part))
    return sorted(int(match[1]) for match in matches if match)


def file_stem(instance: str) -> str:
    """A safe file name for an instance: its own, where that is safe."""
    safe = re.sub(r"[^a-z0-9_+-]", "_", instance.lower())[:80]
    return (
        safe if safe == instance else f"{safe}-{hashlib.sha256(instance.encode()).hexdigest()[:6]}"
    )


def best_name(instance: str) -> str:
    return f"best/{file_stem(instance)}.json"
