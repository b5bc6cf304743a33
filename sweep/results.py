"""Reads a results folder, finished or not. Nothing stored in it is ever run from here."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from solvers.errors import InputError, unknown
from sweep.plain_values import to_toml
from sweep.store import layout
from sweep.store.bests import read_bests
from sweep.store.folder import Folder
from sweep.store.manifest import read_manifest
from sweep.store.parts import scan_part
from sweep.store.status import Status, read_status

if TYPE_CHECKING:
    import pandas as pd

    from solvers.problems.base import Problem


def _why_no_sweep(folder: Folder) -> str:
    if folder.is_local:
        root = Path(folder.root)
        if not root.is_dir():
            return "there is no such folder. Name the one that `sweep run` wrote to"
        for near in (root.parent / layout.STATUS, *sorted(root.glob(f"*/{layout.STATUS}"))):
            if near.exists():
                return f"it has no {layout.MANIFEST}. Did you mean {near.parent}?"
    return f"it has no {layout.MANIFEST}. Name the folder that `sweep run` wrote to"


class Results:
    """A sweep's folder. `runs` and `traces` are read on first use."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.location = folder.location
        manifest = read_manifest(folder)
        if manifest is None:
            raise InputError(f"{folder.location} holds no sweep: {_why_no_sweep(folder)}")
        self.manifest: dict[str, Any] = manifest

    def __repr__(self) -> str:
        status = self.status()
        return f"<Results in {self.location}: {status.done:,} of {status.planned:,} restarts>"

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per restart, sorted by instance, setting and restart."""
        return self._frame("runs")

    @cached_property
    def traces(self) -> pd.DataFrame:
        """One row per checkpoint of each traced restart."""
        return self._frame("traces")

    def _frame(self, part: str) -> pd.DataFrame:
        table = self.read(None, part)
        fields = [f.with_type(pa.string()) if _is_text(f) else f for f in table.schema]
        order = [(name, "ascending") for name in ("instance", "setting_id", "restart")]
        return table.cast(pa.schema(fields)).sort_by(order).to_pandas()

    def read(
        self,
        columns: Sequence[str] | None,
        part: str = "runs",
        settings: Sequence[str] | None = None,
    ) -> pa.Table:
        """Some columns of `runs` or `traces`, for all settings or those with the given ids.

        Text is dictionary-encoded, and each column is one chunk.
        """
        tables = list(self.scan(columns, part, settings))
        if not tables:
            from sweep.store.schema import RUNS, TRACES

            empty = (RUNS if part == "runs" else TRACES).empty_table()
            tables = [empty.select(columns or empty.column_names)]
        return pa.concat_tables(tables).unify_dictionaries().combine_chunks()

    def scan(
        self,
        columns: Sequence[str] | None,
        part: str = "runs",
        settings: Sequence[str] | None = None,
    ) -> Iterator[pa.Table]:
        """As `read`, a file at a time."""
        needed = columns
        if settings is not None and columns is not None and "setting_id" not in columns:
            needed = [*columns, "setting_id"]
        for table in scan_part(self.folder, self.manifest, part, needed):
            if settings is not None:
                import pyarrow.compute as pc

                table = table.filter(pc.is_in(table["setting_id"], pa.array(settings, pa.string())))
            yield table.select(columns or table.column_names)

    def status(self) -> Status:
        return read_status(self.folder, self.manifest)

    def best(self) -> list[dict[str, Any]]:
        """For each instance that has a result: instance, best, setting_id, restart, solution."""
        return read_bests(self.folder, self.manifest)

    def export_best(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write each best solution in its field's own format (TSPLIB, QAPLIB), or as JSON."""
        target, written = Folder(folder), []
        for best in self.best():
            name, solution = best["instance"], best["solution"]
            native = None
            if "object" not in self.manifest["instances"][name]["source"]:
                native = self.problem(name).solution_file(name, solution, best["best"])
            suffix, text = native or (".json", json.dumps(solution) + "\n")
            target.write(layout.file_stem(name) + suffix, text.encode())
            written.append(Path(folder, layout.file_stem(name) + suffix))
        return written

    @property
    def spec_text(self) -> str:
        """A spec that repeats the latest command when it is saved in the folder."""
        return to_toml(self.manifest["spec"])

    def problem(self, instance: str, run_code: bool = False) -> Problem:
        """Rebuild an instance from `inputs/`. A user's own problem needs `run_code`."""
        from sweep.experiment.instances import load_instance, sources
        from sweep.store.inputs import left_behind

        with self._stored_source(instance) as (table, folder):
            if left_behind(table):
                raise InputError(
                    f"{instance} was given as a Python object, which the folder cannot hold. "
                    "Pass the same object as `problem` to sweep.replay"
                )
            if "object" in table and not run_code:
                raise InputError(
                    f"{instance} is defined by Python code stored in {self.location}. "
                    "If you trust it, allow it to run with --run-code (run_code=True)"
                )
            return load_instance(next(sources(table, folder))).problem

    def coordinates(self, instance: str) -> np.ndarray | None:
        """Where a TSP's cities lie, if that is known."""
        if self.manifest["instances"][instance]["source"]["kind"] != "tsp":
            return None
        cities = self.problem(instance).cities  # type: ignore[attr-defined]
        # Geographic files give the latitude first.
        return cities.coordinates[:, ::-1] if cities.metric == "GEO" else cities.coordinates

    @contextmanager
    def _stored_source(self, instance: str) -> Iterator[tuple[dict[str, Any], Path]]:
        """The instance's `[[problem]]` table, and a local folder that its paths start from."""
        if instance not in self.manifest["instances"]:
            raise InputError(unknown("instance", instance, self.manifest["instances"]))
        table = self.manifest["instances"][instance]["source"]
        if self.folder.is_local:
            yield table, Path(self.folder.root)
            return
        with tempfile.TemporaryDirectory() as scratch:
            copy = Folder(scratch)
            for name in self.folder.names(f"inputs/{layout.file_stem(instance)}", recursive=True):
                if ".." not in name.split("/"):
                    copy.write(name, self.folder.read(name) or b"")
            yield table, Path(scratch)


def _is_text(field: pa.Field) -> bool:
    return pa.types.is_dictionary(field.type)


def load(location: Results | str | os.PathLike[str]) -> Results:
    """Open the results in a folder or at a URI."""
    return location if isinstance(location, Results) else Results(Folder(location))


def find(root: str | os.PathLike[str]) -> list[str]:
    """The paths, relative to `root`, of the sweeps under it; "." for `root` itself."""
    names = set(Folder(root).names("", recursive=True))
    suffix = layout.MANIFEST
    prefixes = [name.removesuffix(suffix) for name in names if Path(name).name == suffix]
    return sorted(p.rstrip("/") or "." for p in prefixes if p + layout.STATUS in names)
