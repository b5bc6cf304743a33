"""Reads a folder's manifest."""

from typing import Any

from sweep.store import layout
from sweep.store.copies import read_copies
from sweep.store.folder import Folder, StoreError

_KINDS = {"format": int, "spec": dict, "earlier_specs": list, "instances": dict, "versions": dict}


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    """From the spare copy, if the file itself is lost or damaged."""
    for manifest in read_copies(folder, layout.MANIFEST):
        if not isinstance(manifest, dict):
            continue
        version = manifest.get("format")
        if isinstance(version, int) and version > layout.FORMAT_VERSION:
            raise StoreError(
                f"{folder.location} was written by a newer anneal-sweep; upgrade to read it"
            )
        if all(isinstance(manifest.get(key), kind) for key, kind in _KINDS.items()):
            return manifest
    if folder.read(layout.MANIFEST) is None:
        return None
    raise StoreError(
        f"{folder.describe(layout.MANIFEST)} is damaged, or is not a sweep's, and has no spare "
        "copy. Use another folder; pandas can still read any rows in runs/"
    )
