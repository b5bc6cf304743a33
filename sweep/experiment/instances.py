"""Loads the instances that a spec's `[[problem]]` tables name."""

import os
import pickle
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from inspect import Signature
from pathlib import Path
from typing import Any

import cloudpickle

from solvers.engine.fingerprint import content_digest
from solvers.errors import InputError, unknown
from solvers.problems.base import SOURCES, Problem, Source
from solvers.problems.custom.source import CodeSource
from solvers.readers.solutions import read_solution
from solvers.readers.targets import read_targets
from solvers.scores import ByFunction, ByOriginal, is_judged
from solvers.setting import Setting
from solvers.usercode.arguments import Arguments, check_call
from solvers.usercode.function import UserFunction
from solvers.usercode.loader import Origin, anchored
from sweep.experiment.instance_files import (
    absolute,
    admitting_guess,
    matching_files,
    told_apart,
    with_kind,
)
from sweep.experiment.loading import counted_off
from sweep.experiment.shelf import Shelf, Shelved
from sweep.experiment.space import Space
from sweep.experiment.spec import OPAQUE_KEYS, Spec, blaming_part

MAX_INSTANCES = 100_000
_KEPT_VARIANTS = 32


@dataclass(frozen=True, eq=False)
class Instance:
    name: str
    problem: Problem
    source: Source
    params: Arguments = field(default_factory=Arguments)  # those that it is a variant for
    shelved: Shelved | None = None

    @property
    def key(self) -> str:
        """Tells the variants of an instance apart."""
        return f"{self.name} {self.params.text}" if self.params else self.name

    @cached_property
    def digest(self) -> str:
        source = self.source
        if isinstance(source, CodeSource) and self.borrowed:  # which values they are is chance
            files = [file.read_bytes() for file in source.origin.files] or source.object
            return content_digest([files, source.args, self.problem.start])
        return self.working_problem().digest()

    @cached_property
    def lanes(self) -> int:
        return self.working_problem().lanes  # finding it may lay out the data

    def working_problem(self) -> Problem:
        """To read the data or to anneal, use this and then drop it. `problem` is for its facts."""
        return self.problem if self.shelved is None else self.shelved.problem()

    @property
    def borrowed(self) -> dict[str, Any]:
        """The params that it was built with because its `args` lack them."""
        return self.source.taken if isinstance(self.source, CodeSource) else {}

    @property
    def signature(self) -> Signature | None:
        return self.source.signature if isinstance(self.source, CodeSource) else None

    def check(self, setting: Setting) -> None:
        """Raise `InputError` if the setting makes no sense on this instance."""
        setting.check(self.problem)
        if not setting.params:
            return
        listed = list(self.signature.parameters.values()) if self.signature else []
        names = [*(p.name for p in listed if p.kind != p.VAR_POSITIONAL), *self.problem.parameters]
        if not names:
            raise InputError("params needs a problem whose object takes arguments")
        for name in setting.params if all(p.kind != p.VAR_KEYWORD for p in listed) else ():
            if name not in names:
                raise InputError(f"params: {unknown('parameter', name, names)}")

    def variant(self, params: Arguments) -> "Instance":
        """The instance that a setting with these `params` runs on."""
        return _variant(self, params) if params else self

    def pickled(self) -> bytes:
        try:
            return cloudpickle.dumps(self.working_problem())
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{self.name} cannot be sent to workers: {error}. Create such things inside the "
                "problem's methods, or use 0 workers"
            ) from None


@lru_cache(maxsize=_KEPT_VARIANTS)
def _variant(original: Instance, params: Arguments) -> Instance:
    source, base, problem, rest = original.source, original.problem, original.problem, dict(params)
    if isinstance(source, CodeSource) and original.signature is not None:
        changed = source.with_params(original.borrowed | params)
        with warnings.catch_warnings(action="ignore"):  # the original has given them
            problem = changed.load(base.sense)
        _check_same_files(original.name, source.origin, changed.origin)
        if problem.sense != base.sense:
            raise InputError(f"params must not change whether {original.name} is minimised")
        problem = problem.having(_start_of(source), base.target, base.tolerance)
        # A `**keywords` takes every name, but must not swallow the problem's own.
        shared = set(problem.parameters) - set(original.signature.parameters)
        rest = {k: value for k, value in params.items() if k in shared or k not in changed.taken}
    problem = problem.with_parameters(rest) if rest else problem
    keeps_its_score = problem.has_score and len(rest) == len(params)
    problem.judge = base.judge or (None if keeps_its_score else ByOriginal(base.without_start()))
    return Instance(original.name, problem, source, params)


def _check_same_files(name: str, original: Origin, variant: Origin) -> None:
    """A folder copies and watches only the original's files."""
    usual, read = set(original.inputs), set(variant.inputs)
    for file in sorted(read - usual | {file for file in usual - read if file.suffix == ".py"}):
        raise InputError(
            f"{name} reads {file.name} under some params only, so an edit to that file would go "
            "unnoticed. Read it under all of them, or give each file a [[problem]] of its own"
        )
    if variant.digest != original.digest:
        raise InputError(f"the code of {name} was edited while the sweep ran")


def example_params(settings: Mapping[str, Any]) -> Arguments:
    """One value of `params`, from the middle of those that a `[settings]` table gives."""
    with blaming_part("settings"):
        space = Space({"params": settings.get("params", {})}, [])
        example = space.draw(lambda one: one.at(0.5))[1]["params"]
        with blaming_part("params"):
            return Arguments.parse(example)


def load_instances(spec: Spec) -> list[Instance]:
    params = example_params(spec.settings)
    listed: list[tuple[int, Source]] = []
    for place, table in enumerate(spec.problem):
        with _blaming_table(spec, place):
            listed += [(place, source) for source in sources(table, spec.folder)]
    named = told_apart([source for _, source in listed])

    instances: dict[str, Instance] = {}
    targets, shelf = cache(read_targets), Shelf()
    for (place, _), source in zip(listed, counted_off(named), strict=True):
        with _blaming_table(spec, place), admitting_guess(spec.problem[place], source):
            instance = load_instance(source, targets, params)
            _check_one_measure(instance)
            if len(named) > 1 and (shelved := shelf.put(instance.problem)):
                instance = replace(instance, problem=shelved.problem(), shelved=shelved)
            if instances.setdefault(instance.name, instance) is not instance:
                raise InputError(
                    f"two instances are called {instance.name!r}; give each a [[problem]] "
                    "table with a name of its own"
                )
    return list(instances.values())


def _blaming_table(spec: Spec, place: int) -> AbstractContextManager[None]:
    return blaming_part("problem" if len(spec.problem) == 1 else f"problem {place + 1}")


def precompile(instances: Iterable[Instance]) -> None:
    """Find code that numba refuses before anything starts. Local workers reuse the kernels."""
    for instance in instances:
        instance.problem.precompile()


def sources(table: dict[str, Any], folder: Path) -> Iterator[Source]:
    """One validated source, with absolute paths, for each file and each listed value."""
    fixed = {key: table[key] for key in OPAQUE_KEYS if key in table}
    swept = {key: value for key, value in table.items() if key not in fixed}
    if "file" in swept:
        patterns = Space({"file": swept["file"]}, []).values("file")
        swept["file"] = [path for pattern in patterns for path in matching_files(pattern, folder)]
    if "targets" in swept:
        swept["targets"] = absolute(swept["targets"], folder)
    if isinstance(fixed.get("start"), str | os.PathLike):
        fixed["start"] = absolute(fixed["start"], folder)
    for key in ("object", "score"):
        if isinstance(fixed.get(key), str):
            fixed[key] = anchored(fixed[key], folder)

    space = Space(swept, SOURCES)
    count = space.count()
    if count > MAX_INSTANCES:
        raise InputError(f"it makes {count:,} instances, and the most is {MAX_INSTANCES:,}")
    if count > 1 and not isinstance(swept.get("target", []), list):
        raise InputError(f"one target cannot fit {count} instances; use a targets file")
    if isinstance(swept.get("target"), list):
        raise InputError("target takes one number; for several instances, use a targets file")
    for values in space.values():
        source = SOURCES.parse(with_kind(values | fixed))
        if source.name and count > 1:
            source = source.model_copy(update={"name": f"{source.name}-{source.default_name()}"})
        yield source


def load_instance(
    source: Source, targets: Any = read_targets, params: Mapping[str, Any] | None = None
) -> Instance:
    """`params` make up for arguments that the object needs and `args` lacks."""
    if params and isinstance(source, CodeSource):
        source = source.with_params(params, only_if_lacking=True)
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
    problem = problem.having(_start_of(source), target, source.tolerance)
    if source.score is not None:
        with blaming_part("score"):
            function = UserFunction(source.score)
            problem.judge = ByFunction(function)
            if function.signature:
                check_call(function.signature, function.name, ("solution",), {})
    return Instance(name, problem, source)


def _check_one_measure(instance: Instance) -> None:
    if instance.borrowed and not is_judged(instance.problem):
        raise InputError(
            "solutions that were found under different params need one measure. Give the "
            f"[[problem]] a score, or a value for {', '.join(instance.borrowed)} in its args"
        )


def _start_of(source: Source) -> Any:
    return read_solution(source.start) if isinstance(source.start, Path) else source.start
