"""Reads a folder's manifest."""

from typing import Any

from sweep.store import layout
from sweep.store.folder import Folder, StoreError

_MANIFEST_KEYS = {"format", "algorithm", "spec", "earlier_specs", "instances", "versions"}


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    manifest = folder.read_json(layout.MANIFEST)
    if manifest is None:
        return None
    version = manifest.get("format") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > layout.FORMAT_VERSION:
        raise StoreError(
            f"{folder.location} was written by a newer anneal-sweep; upgrade to read it"
        )
    if version is None or not manifest.keys() >= _MANIFEST_KEYS:
        raise StoreError(f"{folder.describe(layout.MANIFEST)} is damaged, or is not a sweep's")
    return manifest
