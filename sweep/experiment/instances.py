"""Loads the instances that a spec's `[[problem]]` tables name."""

import os
import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from solvers.errors import InputError
from solvers.problems.base import SOURCES, Problem, Source
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets
from sweep.experiment.instance_files import (
    absolute,
    admitting_guess,
    matching_files,
    told_apart,
    with_kind,
)
from sweep.experiment.space import count_values, expand
from sweep.experiment.spec import OPAQUE_KEYS, Spec

MAX_INSTANCES = 100_000


@dataclass(frozen=True, eq=False)
class Instance:
    name: str
    problem: Problem
    source: Source

    @cached_property
    def digest(self) -> str:
        return self.problem.digest()

    def pickled(self) -> bytes:
        try:
            return cloudpickle.dumps(self.problem)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{self.name} cannot be sent to workers: {error}. Create such things inside the "
                "problem's methods, or use 0 workers"
            ) from None


def load_instances(spec: Spec) -> list[Instance]:
    listed: list[tuple[int, Source]] = []
    for place, table in enumerate(spec.problem):
        with _blaming_table(spec, place):
            listed += [(place, source) for source in sources(table, spec.folder)]
    named = told_apart([source for _, source in listed])

    instances: dict[str, Instance] = {}
    targets = cache(read_targets)
    for (place, _), source in zip(listed, named, strict=True):
        with _blaming_table(spec, place), admitting_guess(spec.problem[place], source):
            instance = load_instance(source, targets)
            if instances.setdefault(instance.name, instance) is not instance:
                raise InputError(
                    f"two instances are called {instance.name!r}; give each a [[problem]] "
                    "table with a name of its own"
                )
    return list(instances.values())


@contextmanager
def _blaming_table(spec: Spec, place: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        where = "problem" if len(spec.problem) == 1 else f"problem {place + 1}"
        raise InputError(f"{where}: {error}") from None


def precompile(instances: Iterable[Instance]) -> None:
    """Find code that numba refuses before anything starts. Local workers reuse the kernels."""
    for instance in instances:
        instance.problem.precompile()


def sources(table: dict[str, Any], folder: Path) -> Iterator[Source]:
    """One validated source, with absolute paths, for each file and each listed value."""
    fixed = {key: table[key] for key in OPAQUE_KEYS if key in table}
    swept = {key: value for key, value in table.items() if key not in fixed}
    if "file" in swept:
        patterns = expand(swept["file"])
        swept["file"] = [path for pattern in patterns for path in matching_files(pattern, folder)]
    if "targets" in swept:
        swept["targets"] = absolute(swept["targets"], folder)
    if isinstance(fixed.get("start"), str | os.PathLike):
        fixed["start"] = absolute(fixed["start"], folder)
    if isinstance(reference := fixed.get("object"), str):
        file, colon, name = reference.rpartition(":")
        if file.endswith(".py"):
            fixed["object"] = f"{absolute(file, folder)}{colon}{name}"

    count = count_values(swept)
    if count > MAX_INSTANCES:
        raise InputError(f"it makes {count:,} instances, and the most is {MAX_INSTANCES:,}")
    if count > 1 and not isinstance(swept.get("target", []), list):
        raise InputError(f"one target cannot fit {count} instances; use a targets file")
    if isinstance(swept.get("target"), list):
        raise InputError("target takes one number; for several instances, use a targets file")
    for values in expand(swept):
        source = SOURCES.parse(with_kind(values | fixed))
        if source.name and count > 1:
            source = source.model_copy(update={"name": f"{source.name}-{source.default_name()}"})
        yield source


def load_instance(source: Source, targets: Any = read_targets) -> Instance:
    name = source.name or source.default_name()
    target, sense = source.target, None
    if source.targets is not None:
        file = getattr(source, "file", None)
        listed = targets(source.targets).find(file or name)
        if listed is None and target is None:
            raise InputError(
                f"{source.targets} has no best_known value for {file.name if file else name}. "
                "Add a row, or move the instance to a [[problem]] table without targets"
            )
        if listed is not None:
            target, sense = listed.value if target is None else target, listed.sense
    problem = source.load(sense)
    if sense not in (None, problem.sense):
        raise InputError(
            f"{source.targets} lists a {sense}imum for {name}, "
            f"but the problem is to be {problem.sense}imised"
        )
    start = read_solution(source.start) if isinstance(source.start, Path) else source.start
    return Instance(name, problem.having(start, target, source.tolerance), source)
