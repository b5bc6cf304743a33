"""Reads a results folder, finished or not. Nothing stored in it is ever run from here."""

from __future__ import annotations

import json
import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from solvers.errors import InputError, unknown
from sweep.plain_values import to_toml, with_keys
from sweep.store import layout
from sweep.store.bests import read_bests
from sweep.store.folder import Folder
from sweep.store.manifest import read_manifest
from sweep.store.output import export_solution
from sweep.store.parts import scan_part
from sweep.store.restart_set import KEYS
from sweep.store.schema import PARTS, column_of
from sweep.store.solutions import decoder
from sweep.store.status import Status, read_status

if TYPE_CHECKING:
    import pandas as pd

    from solvers.problems.base import Problem
    from sweep.experiment.instances import Instance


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
        runs = self._frame("runs")
        return runs.join(_spread_parameters(runs))

    @cached_property
    def traces(self) -> pd.DataFrame:
        """One row per checkpoint of each traced restart."""
        return self._frame("traces")

    @cached_property
    def solutions(self) -> pd.DataFrame:
        """Under `solutions = "all"`: instance, setting_id, restart and solution of each restart."""
        import pandas as pd

        frame = self._frame("solutions", keeps_codes=["encoding"])
        if frame.empty and self.manifest["spec"].get("solutions") != "all":
            raise InputError(
                f'{self.location} keeps only each instance\'s best solution. Put solutions = "all" '
                "at the top of the spec, and run it into another folder"
            )
        encodings = frame.pop("encoding").cat
        decoders = [decoder(encoding) for encoding in encodings.categories]
        pairs = zip(encodings.codes, frame["solution"], strict=True)
        decoded = np.fromiter((decoders[code](content) for code, content in pairs), object)
        return frame.assign(solution=pd.Series(decoded, dtype=object))

    def _frame(self, part: str, keeps_codes: Sequence[str] = ()) -> pd.DataFrame:
        table = self.read(None, part)
        fields = [
            f.with_type(pa.large_string()) if _is_text(f) and f.name not in keeps_codes else f
            for f in table.schema
        ]
        return (
            table.cast(pa.schema(fields)).sort_by([(key, "ascending") for key in KEYS]).to_pandas()
        )

    def read(
        self,
        columns: Sequence[str] | None,
        part: str = "runs",
        settings: Sequence[str] | None = None,
    ) -> pa.Table:
        """Some columns of a part of the folder, for all settings or those with the given ids.

        Text is dictionary-encoded, and each column is one chunk.
        """
        tables = list(self.scan(columns, part, settings))
        if not tables:
            empty = PARTS[part].empty_table()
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
        found = read_bests(self.folder, self.manifest)
        return [best | {"solution": with_keys(best["solution"])} for best in found]

    def export_best(self, folder: str | os.PathLike[str]) -> list[Path | str]:
        """Write each best solution in its field's own format (TSPLIB, QAPLIB), or as JSON."""
        target, written = Folder(folder), []
        for best in self.best():
            name = best["instance"]
            is_own = "object" in self.manifest["instances"][name]["source"]
            problem = None if is_own else self.problem(name)
            written.append(export_solution(target, name, problem, best["solution"], best["best"]))
        return written

    @property
    def spec_text(self) -> str:
        """A spec that repeats the latest command when it is saved in the folder."""
        return to_toml(self.manifest["spec"])

    def problem(self, instance: str, run_code: bool = False) -> Problem:
        """Rebuild an instance from `inputs/`. A user's own problem needs `run_code`."""
        with self.stored_instance(instance, run_code) as rebuilt:
            return rebuilt.problem

    @contextmanager
    def stored_instance(
        self, name: str, run_code: bool, params: Mapping[str, Any] | None = None, given: Any = None
    ) -> Iterator[Instance]:
        """Its files are there within the block. Without `run_code` it has no score function.

        `given` is the finished problem, or else stands for the table's `object`.
        """
        from sweep.experiment.instances import example_params, load_instance, sources
        from sweep.store.inputs import left_behind

        if name not in self.manifest["instances"]:
            raise InputError(unknown("instance", name, self.manifest["instances"]))
        table = dict(self.manifest["instances"][name]["source"])
        if not run_code or "score" in left_behind(table):
            table.pop("score", None)
        if given is not None and not (callable(given) and "object" in table):
            start = None if "start" in left_behind(table) else table.get("start")
            table = {"kind": "python", "name": name, "start": start}
        if lacking := [key for key in left_behind(table) if given is None or key != "object"]:
            what = "same object" if lacking == ["object"] else "finished problem"
            raise InputError(
                f"{name} was given as a Python object, which the folder cannot hold. "
                f"Pass the {what} as `problem` to sweep.replay"
            )
        if given is not None:
            table["object"] = given
        elif "object" in table:
            self.allow_code(name, run_code)
        params = params or example_params(self.manifest["spec"].get("settings", {}))
        with self.local_copy(f"inputs/{layout.file_stem(name)}") as root:
            with warnings.catch_warnings(
                action="ignore", category=UserWarning
            ):  # the run gave them
                instance = load_instance(next(sources(table, root)), params=params)
            yield instance

    def allow_code(self, what: str, run_code: bool) -> None:
        if not run_code:
            raise InputError(
                f"{what} is defined by Python code stored in {self.location}. "
                "If you trust it, allow it to run with --run-code (run_code=True)"
            )

    def coordinates(self, instance: str) -> np.ndarray | None:
        """Where a TSP's cities lie, if that is known."""
        if self.manifest["instances"][instance]["source"]["kind"] != "tsp":
            return None
        cities = self.problem(instance).cities  # type: ignore[attr-defined]
        # Geographic files give the latitude first.
        is_geographic = cities.metric in ("GEO", "GLOBE")
        return cities.coordinates[:, ::-1] if is_geographic else cities.coordinates

    @contextmanager
    def local_copy(self, subfolder: str) -> Iterator[Path]:
        """A local folder that has `subfolder` in the same place as this one."""
        if self.folder.is_local:
            yield Path(self.folder.root)
            return
        with tempfile.TemporaryDirectory() as scratch:
            copy = Folder(scratch)
            for name in self.folder.names(subfolder, recursive=True):
                if ".." not in name.split("/"):
                    copy.write(name, self.folder.read(name) or b"")
            yield Path(scratch)


def _spread_parameters(runs: pd.DataFrame) -> pd.DataFrame:
    """A column for each parameter that is not stored in one, under its shortest free name."""
    import pandas as pd

    codes, distinct = pd.factorize(runs["parameters"])
    found = pd.DataFrame([json.loads(text) for text in distinct])
    firsts = runs.iloc[np.unique(codes, return_index=True)[1]].reset_index()

    def is_stored(name: str) -> bool:  # a user's `alpha` may be text, which that column cannot hold
        column = column_of(name)
        if column is None or column == name:
            return column is not None
        return bool(firsts[column][found[name].notna()].notna().all())

    names = [name for name in found.columns if not is_stored(name)]
    short = [re.sub(r"^(schedule|solver|params)\.", "", name).replace(".", "_") for name in names]
    taken = {*runs.columns, *(brief for brief in short if short.count(brief) > 1)}
    titles = []
    for name, brief in zip(names, short, strict=True):
        titles.append(next((t for t in (brief, name.replace(".", "_")) if t not in taken), name))
        taken.add(titles[-1])
    return found[names].set_axis(titles, axis=1).take(codes).set_axis(runs.index)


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
