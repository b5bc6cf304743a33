"""Finds mistakes in a user's functions, and targets that mean nothing, before any restart runs."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress

from solvers.engine.fingerprint import reachable
from solvers.errors import InputError, OwnCodeError
from solvers.problems.base import directly
from solvers.random_starts import random_scores, target_notices
from solvers.resolved import resolve
from solvers.setting import Setting
from solvers.temperatures.pilot import Memo
from sweep.execution.isolation import Child
from sweep.experiment.instances import Instance, precompile

Pair = tuple[Instance, Setting]

_MOST_TRIED, _INSTANCES_TRIED = 2000, 8
_START_SECONDS = 10.0


def preflight(instances: Sequence[Instance], pairs: Iterable[Pair], isolated: bool) -> list[str]:
    """Raise `InputError` for a mistake, and return notices.

    Whatever else goes wrong here will do so again in a restart, whose row then explains it.
    """
    precompile(instances)
    memos: dict[str, Memo] = defaultdict(dict)
    notices = []
    with closing(Child()) as child:
        for instance, setting in itertools.islice(_telling(pairs), _MOST_TRIED):
            if setting.is_foreign or not setting.functions():
                continue
            is_risky = isolated and instance.problem.runs_user_code
            execute = child.executor(setting.max_seconds) if is_risky else directly
            try:
                resolve(instance.working_problem(), setting, memos[instance.key], execute)
            except OwnCodeError as error:
                raise InputError(f"on {instance.name}: {error}") from None
            except (Exception, SystemExit):
                continue
        for instance in filter(_has_given_target, instances):
            problem = instance.working_problem()
            is_risky = isolated and (problem.runs_user_code or problem.judge is not None)
            with suppress(Exception, SystemExit):
                execute = child.executor(_START_SECONDS) if is_risky else directly
                found = target_notices(problem, instance.name, execute(random_scores, problem))
                notices += [f"{notice}, so nothing is ranked by them" for notice in found]
    return notices


def hash_seed_notices(instances: Sequence[Instance]) -> list[str]:
    """For restarts in this process, whose hash seed was settled when it started."""
    if os.environ.get("PYTHONHASHSEED", "").isdecimal():
        return []
    own = (one for one in instances if one.problem.runs_user_code)
    return [
        f"{instance.name} holds a set of strings, whose order differs each time Python starts. If "
        "its moves follow that order, its rows cannot be repeated. Use 1 or more workers, or "
        "start Python with PYTHONHASHSEED=0"
        for instance in itertools.islice(filter(_holds_set_of_strings, own), 1)
    ]


def _holds_set_of_strings(instance: Instance) -> bool:
    # Not frozen sets, which is what code makes of `x in {"a", "b"}`.
    sets = (value for value in reachable(vars(instance.problem)) if type(value) is set)
    members = (one if type(one) is tuple else (one,) for members in sets for one in members)
    return any(isinstance(part, str | bytes) for parts in members for part in parts)


def _telling(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Each way to cool by a user's function once; each function, and params, on a few variants.

    Params that build no problem fail only their own restarts, unless there are no others.
    """
    seen: set[object] = set()
    tried: dict[object, set[str]] = defaultdict(set)
    refused: dict[object, str] = {}
    for instance, setting in pairs:
        parts = [*setting.functions(), *(["params"] if setting.params else [])]
        new = [
            p for p in parts if instance.name not in tried[p] and len(tried[p]) < _INSTANCES_TRIED
        ]
        cooling = (setting.schedule, setting.t0, setting.t_final, setting.acceptance)
        is_new = new or (setting.functions() and cooling not in seen)
        if not is_new or (instance.name, setting.params) in refused:
            continue
        try:
            variant = instance.variant(setting.params)
        except InputError as error:
            refused[instance.name, setting.params] = str(error)
            continue
        seen.add(cooling)
        for part in new:
            tried[part].add(instance.name)
        yield variant, setting
    if refused and not seen:
        raise InputError(next(iter(refused.values())))


def _has_given_target(instance: Instance) -> bool:
    source, problem = instance.source, instance.problem
    is_given = source.target is not None or source.targets is not None or problem.runs_user_code
    return is_given and problem.target is not None
