"""Reads the rows of a results folder, while they are being written too."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from sweep.store import layout
from sweep.store.folder import Folder


def scan_part(
    folder: Folder, manifest: dict[str, Any], part: str, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """Each row of `runs`, `traces` or `solutions` once, a file at a time."""
    for number in layout.segment_numbers(folder, part):
        table = folder.read_table(layout.segment_name(part, number), columns)
        if table is not None:
            yield table
