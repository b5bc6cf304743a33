"""The grid of a sweep: each instance with each setting that makes sense on it."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from solvers.engine.fingerprint import digest
from solvers.errors import InputError, unknown
from solvers.setting import Setting
from sweep.experiment.instances import Instance, load_instances
from sweep.experiment.space import MAX_SETTINGS, count_values, expand
from sweep.experiment.spec import Spec

MAX_CELLS, MAX_ROWS = 10_000_000, 10_000_000_000
# These vary fastest, because settings that differ only in them can share vector lanes.
_INNERMOST = ("schedule", "t0", "t_final")


class Identity(NamedTuple):
    id: str
    spec: str  # JSON of the keys that are not defaults


@lru_cache(maxsize=1 << 16)
def identify(setting: Setting) -> Identity:
    """Name a canonical setting. Keys at their defaults don't count, so new keys keep old ids."""
    spec = json.dumps(setting.given(), sort_keys=True, separators=(",", ":"))
    return Identity(digest(spec)[:12], spec)


class Plan:
    """Validates a spec at once, and makes its cells only when asked."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        try:
            self.axes = _axes(spec.settings)
        except InputError as error:
            raise InputError(f"settings: {error}") from None
        self.instances = load_instances(spec)
        cells = count_values(self.axes) * len(self.instances)
        if cells > MAX_CELLS or cells * spec.restarts > MAX_ROWS:
            raise InputError(
                f"the sweep has {cells:,} pairs of instance and setting and "
                f"{cells * spec.restarts:,} restarts; the limits are {MAX_CELLS:,} and {MAX_ROWS:,}"
            )
        self.notices: list[str] = []
        self.cell_count = self._check()

    def cells(self) -> Iterator[tuple[Instance, Setting]]:
        for instance in self.instances:
            for _, outcome in self._outcomes(instance):
                if isinstance(outcome, Setting):
                    yield instance, outcome

    def _outcomes(self, instance: Instance) -> Iterator[tuple[Setting, Setting | str | None]]:
        """Each combination with its canonical form, or why it is unfit, or None for a repeat."""
        seen = set()
        blank = Setting.parse({})
        for values in itertools.product(*self.axes.values()):
            setting = blank.model_copy(update=dict(zip(self.axes, values, strict=True)))
            try:
                setting.check(instance.problem)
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
        count = 0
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


def check_t_final_is_used(axes: dict[str, list[Any]]) -> None:
    """`axes` holds validated values."""
    schedules = axes.get("schedule")
    if "t_final" in axes and schedules and not any(s.uses_t_final for s in schedules):
        raise InputError(
            "no schedule uses t_final, which only sets a rate that is left out. "
            "Remove t_final, or the schedule's alpha or beta"
        )


def check_keys(settings: dict[str, Any]) -> None:
    for key in settings.keys() - Setting.model_fields.keys():
        if key in ("alpha", "beta"):
            raise InputError(
                f"{key} belongs to a schedule: schedule = {{ kind = ..., {key} = ... }}"
            )
        raise InputError(unknown("key", key, Setting.model_fields))


def _axes(settings: dict[str, Any]) -> dict[str, list[Any]]:
    """Each key's validated values."""
    check_keys(settings)
    count = count_values(settings)
    if count > MAX_SETTINGS:
        raise InputError(
            f"the grid has {count:,} settings, and the most is {MAX_SETTINGS:,}. "
            "`sweep tune` searches a large space without running all of it"
        )
    keys = sorted(settings, key=lambda key: key in _INNERMOST)
    axes = {
        key: [getattr(Setting.parse({key: value}), key) for value in expand(settings[key], key)]
        for key in keys
    }
    check_t_final_is_used(axes)
    return axes
