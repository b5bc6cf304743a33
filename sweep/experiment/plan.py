"""The grid of a sweep: each instance with each setting that makes sense on it."""

import itertools
import json
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from solvers.engine.fingerprint import digest
from solvers.errors import InputError
from solvers.setting import SHARED_KEYS, Setting, check_keys, check_one_budget
from solvers.usercode.arguments import whole_parameters
from solvers.usercode.component import Own
from sweep.experiment.functions import functions_in
from sweep.experiment.instances import Instance, load_instances
from sweep.experiment.space import Space
from sweep.experiment.spec import Spec, blaming_part

MAX_SETTINGS, MAX_CELLS, MAX_ROWS = 1_000_000, 10_000_000, 10_000_000_000
# These vary fastest, because settings that differ only in them can share vector lanes.
_INNERMOST = ("schedule", "t0", "t_final")
# These vary slowest, because each value builds the problem anew or is batched apart.
_OUTERMOST = ("params", "solver")


class Identity(NamedTuple):
    id: str
    spec: str  # JSON of the keys that are not defaults


@lru_cache(maxsize=1 << 16)
def identify(setting: Setting) -> Identity:
    """Name a canonical setting. Keys at their defaults don't count, so new keys keep old ids."""
    given = setting.given()
    # A user's 2 is handed over as 2.0 once 2.5 joins its list, and must stay the same setting.
    own = [key for key in given if key == "params" or isinstance(getattr(setting, key), Own)]
    named = given | {key: json.loads(_json(given[key]), parse_float=_whole_if_so) for key in own}
    return Identity(digest(_json(named))[:12], _json(given))


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _whole_if_so(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


class Plan:
    """Validates a spec at once, and makes its cells only when asked."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        with blaming_part("settings"):  # before the instances, which may take long to load
            self.axes = _axes(spec.settings, ())
        with noting_warnings() as self.notices:
            self.instances = load_instances(spec)
        if "params" in self.axes:
            self.axes = _axes(spec.settings, self.instances)
        cells = math.prod(map(len, self.axes.values())) * len(self.instances)
        if cells > MAX_CELLS or cells * spec.restarts > MAX_ROWS:
            raise InputError(
                f"the sweep has {cells:,} pairs of instance and setting and "
                f"{cells * spec.restarts:,} restarts; the limits are {MAX_CELLS:,} and {MAX_ROWS:,}"
            )
        self.cell_count = self._check()

    def cells(self) -> Iterator[tuple[Instance, Setting]]:
        for instance in self.instances:
            for _, outcome in self._outcomes(instance):
                if isinstance(outcome, Setting):
                    yield instance, outcome

    def cells_with_own_code(self) -> Iterator[tuple[Instance, Setting]]:
        """`cells`, unless none has params or a function of the user's."""
        return (
            self.cells() if "params" in self.axes or functions_in(self.spec.settings) else iter(())
        )

    def _outcomes(self, instance: Instance) -> Iterator[tuple[Setting, Setting | str | None]]:
        """Each combination with its canonical form, or why it is unfit, or None for a repeat."""
        seen = set()
        blank = Setting.parse({})
        for values in itertools.product(*self.axes.values()):
            setting = blank.model_copy(update=dict(zip(self.axes, values, strict=True)))
            try:
                instance.check(setting)
            except InputError as error:
                yield setting, str(error)
                continue
            canonical = setting.canonical(instance.problem)
            key = identify(canonical).id
            yield setting, None if key in seen else canonical
            seen.add(key)

    def _check(self) -> int:
        """Count the cells. An axis value must fit somewhere, and so must an instance."""
        unused = {(key, id(value)): "" for key, values in self.axes.items() for value in values}
        count, anneals = 0, any(one.anneals for one in self.axes.get("solver", ()))
        for instance in self.instances:
            reasons: Counter[str] = Counter()
            before = count
            for setting, outcome in self._outcomes(instance):
                count += isinstance(outcome, Setting)
                if isinstance(outcome, str):
                    reasons["t_final is above t0" if setting.heats_up else outcome] += 1
                for key in self.axes if unused else ():
                    value = (key, id(getattr(setting, key)))
                    if not isinstance(outcome, str):
                        if key in SHARED_KEYS or not setting.is_foreign or not anneals:
                            unused.pop(value, None)
                    elif value in unused and not unused[value]:
                        unused[value] = f"{outcome} (on {instance.name})"
            what = instance.name if count == before else None
            for reason, times in reasons.items():
                left_out = what or f"{times} setting{'s' * (times > 1)} on {instance.name}"
                self.notices.append(f"Left out {left_out}: {reason}")
        for reason in unused.values():
            raise InputError(f"settings: {reason}")
        return count


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """What readers warn of becomes notices."""
    notices: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notices
    notices += dict.fromkeys(str(warning.message) for warning in caught)


def check_temperatures_are_used(axes: dict[str, list[Any]]) -> None:
    """`axes` holds validated values."""
    schedules = axes.get("schedule")
    if "t_final" in axes and schedules and not any(s.uses_t_final for s in schedules):
        raise InputError(
            "no schedule uses t_final, which only sets a rate that is left out. "
            "Remove t_final, or the schedule's alpha or beta"
        )
    if "t0" in axes and schedules and all(s.own_t0 is not None for s in schedules):
        raise InputError("no schedule uses t0, since a table has its own temperatures. Remove t0")


def space_of(settings: Mapping[str, Any], instances: Sequence[Instance]) -> Space:
    check_keys(settings)
    check_one_budget(settings)
    whole = {name for instance in instances for name in whole_parameters(instance.signature)}
    return Space(settings, [Setting], whole)


def _axes(settings: dict[str, Any], instances: Sequence[Instance]) -> dict[str, list[Any]]:
    """Each key's validated values."""
    space = space_of(settings, instances)
    if (count := space.count()) > MAX_SETTINGS:
        raise InputError(
            f"the grid has {count:,} settings, and the most is {MAX_SETTINGS:,}. "
            "`sweep tune` searches a large space without running all of it"
        )
    keys = sorted(settings, key=lambda key: (key in _INNERMOST) - (key in _OUTERMOST))
    axes = {
        key: [getattr(Setting.parse({key: value}), key) for value in space.values(key)]
        for key in keys
    }
    check_temperatures_are_used(axes)
    return axes
