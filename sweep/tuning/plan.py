"""A spec as a study: its space, its instances and the setting to beat. Checked at once."""

import itertools
import random
import statistics
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from solvers.errors import InputError
from solvers.setting import BUDGET_KEYS, Setting
from sweep.analysis.objectives import OBJECTIVES
from sweep.experiment.instances import Instance, load_instances
from sweep.experiment.plan import MAX_CELLS, check_temperatures_are_used, noting_warnings, space_of
from sweep.experiment.space import Choice, Dimension, Point
from sweep.experiment.spec import Spec
from sweep.plain_values import plain
from sweep.tuning.options import MAX_RESTARTS, Options
from sweep.tuning.race import plan_rounds

MAX_CHOICES = 1_000
_PROBES, _SMALL_GRID, _EXAMPLES = 1000, 32, 32


def _around_auto(low: float, high: float) -> dict[str, Any]:
    return {"kind": "auto", "factor": {"low": low, "high": high, "log": True}}


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.labels)
    kind: Any = IntDistribution if dimension.is_whole else FloatDistribution
    return kind(dimension.low, dimension.high, log=dimension.log)


def _first(dimension: Dimension) -> Any:
    return dimension.at(0)


def _untuned(dimension: Dimension) -> Any:
    """The point of the default space that is the default setting, or nearest to it."""
    if dimension.name.endswith(".factor"):
        return 1.0
    return dimension.at(0.75 if dimension.name == "steps" else 0)


class TuningPlan:
    def __init__(self, spec: Spec) -> None:
        try:
            self.options = Options.parse(spec.tune)
        except InputError as error:
            raise InputError(f"tune: {error}") from None
        # The manifest gets the name of a sampler, never the object.
        named = {"sampler": self.options.sampler_name} if "sampler" in spec.tune else {}
        self.spec = spec.model_copy(update={"tune": spec.tune | named})
        self.objective = OBJECTIVES[self.options.objective]
        with noting_warnings() as self.notices:
            self.instances = load_instances(spec)
        # Early rounds of a race take the first few, so these must not be the smallest or alike.
        self.train = sorted(self._with_role("train"))
        random.Random(spec.seed).shuffle(self.train)
        self.test = self._with_role("test")
        self._check_instances()
        self.problems = {instance.name: instance.problem for instance in self.instances}
        self.lanes = min(self.problems[name].lanes for name in self.train)
        # One miss says next to nothing about a running time.
        fewest = 4 if self.objective.counts_moves else 1
        self.rounds = plan_rounds(self.train, spec.restarts, self.lanes, fewest)
        #: The points that are tried before the sampler has its say.
        self.opening: list[Point] = []
        try:
            self.settings = self._completed(spec.settings)
            self.space = space_of(self.settings, self.instances)
            self._check_space()
        except InputError as error:
            raise InputError(f"settings: {error}") from None
        #: Whether different trials run side by side, which they do on one and the same problem.
        self.shares_lanes = self.lanes > 1 and "params" not in self.space.searched
        self.opening = self.space.points(_SMALL_GRID) or self.opening
        self.default = self._default()

    def setting(self, values: dict[str, Any]) -> Setting:
        """The setting for a point of the space. Raises `InputError` if it is unfit anywhere."""
        setting = Setting.parse(values)
        for instance in self.instances:
            instance.check(setting)
        return setting

    @cached_property
    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: _distribution(one) for name, one in self.space.dimensions.items()}

    def examples(self) -> Iterator[tuple[Instance, Setting]]:
        """Some settings from all over the space, on some of the instances."""
        chance = random.Random(0)
        for instance in itertools.islice(itertools.cycle(self.instances), _EXAMPLES):
            with suppress(InputError):
                values = self.space.draw(lambda one: one.at(chance.random()))[1]
                yield instance, self.setting(values).canonical(instance.problem)

    def usual_steps(self) -> int:
        """The moves of an average restart, as far as that can be told beforehand."""
        return round(statistics.mean(map(self.default.steps_on, self.problems.values())))

    @property
    def signature(self) -> dict[str, Any]:
        """What steers the search. A folder's study goes on only while all of this stays."""
        return {
            "space": plain(self.settings),
            "sampler": self.options.sampler_name,
            "objective": self.options.objective,
            "parallel": self.options.parallel,
            "restarts": self.spec.restarts,
            "training": self.train,
        }

    def _with_role(self, role: str) -> list[str]:
        return [instance.name for instance in self.instances if instance.source.role == role]

    def _check_instances(self) -> None:
        if not self.train:
            raise InputError('every problem has role = "test", so none is left to tune on')
        if self.spec.restarts > MAX_RESTARTS:
            raise InputError(f"restarts is {self.spec.restarts:,}; `tune` takes {MAX_RESTARTS:,}")
        if (self.options.trials or 0) * len(self.instances) > MAX_CELLS:
            raise InputError(f"trials times instances may be at most {MAX_CELLS:,}")
        for instance in self.instances:
            if self.objective.counts_moves and instance.problem.target is None:
                raise InputError(
                    f'tune: objective "ert" counts the moves to a target, and {instance.name} has '
                    "none. Give its [[problem]] a target"
                )

    def _completed(self, given: dict[str, Any]) -> dict[str, Any]:
        """The settings in a fixed order, with the default space if they leave nothing open."""
        settings = dict(given)
        if not (written := space_of(given, self.instances)).dimensions:
            settings = self._default_space(Setting.parse(written.draw(_first)[1])) | given
            self.opening = [space_of(settings, self.instances).draw(_untuned)[0]]
        if self.objective.counts_moves:
            settings.setdefault("stop_at_target", True)
        return _sorted(settings)

    def _default_space(self, fixed: Setting) -> dict[str, Any]:
        problems = list(self.problems.values())
        # A continuous problem never freezes, so its temperatures are far less certain.
        is_continuous = any(problem.widest_range for problem in problems)
        space: dict[str, Any] = {
            "schedule": ["geometric", "linear", "lundy-mees"],
            "t0": _around_auto(0.01, 10) if is_continuous else _around_auto(0.125, 8),
        }
        if fixed.is_foreign:
            return {}
        if not fixed.uses("t0"):
            del space["t0"]
        if fixed.uses("t_final"):
            space["t_final"] = _around_auto(0.01, 1e6) if is_continuous else _around_auto(0.2, 5)
        moves = [move for move in problems[0].moves if self._fits({"move": move}, fixed)]
        if len(moves) > 1:
            space["move"] = moves
        if self.objective.counts_moves and not (fixed.sweeps or fixed.duration):
            usual = statistics.median(problem.default_steps for problem in problems)
            space["steps"] = {"low": max(1, usual // 100), "high": 4 * usual, "log": True}
        return space

    def _fits(self, values: dict[str, Any], base: Setting) -> bool:
        try:
            self.setting(base.given() | values)
        except InputError:
            return False
        return True

    def _check_space(self) -> None:
        if not self.space.dimensions:
            raise InputError("all that could be tuned is fixed; give a list or a range")
        for name, dimension in self.space.dimensions.items():
            if len(getattr(dimension, "labels", ())) > MAX_CHOICES:
                raise InputError(f"{name} lists more than {MAX_CHOICES:,} values; use a range")
        if set(BUDGET_KEYS) & set(self.space.searched) and not self.objective.counts_moves:
            raise InputError(
                "more steps always give a better result, so there is nothing to search. Give "
                'steps one value, or set objective = "ert" under [tune] to count the moves'
            )
        values = {key: self._valid_values(key) for key in self.settings}
        check_temperatures_are_used(values)
        if self.objective.counts_moves and not all(one.anneals for one in values.get("solver", ())):
            raise InputError(
                'objective "ert" counts moves, which only an anneal has. Tune an outside solver '
                'with a duration and objective "mean"'
            )
        reasons: Counter[str] = Counter()
        chance = random.Random(0)
        for _ in range(_PROBES):
            try:
                self.setting(self.space.draw(lambda dimension: dimension.at(chance.random()))[1])
            except InputError as error:
                reasons[str(error)] += 1
            else:
                return
        raise InputError(reasons.most_common(1)[0][0])

    def _valid_values(self, key: str) -> list[Any]:
        """Part of a range may be invalid, but an option that is never valid is a mistake."""
        valid = []
        for values in self.space.alternatives(key):
            errors = []
            for value in values:
                try:
                    valid.append(getattr(Setting.parse({key: value}), key))
                except InputError as error:
                    errors.append(error)
            if len(errors) == len(values):
                raise errors[0]
        return valid

    def _default(self) -> Setting:
        """What the spec gives with every searched key left out."""
        fixed = self.space.fixed()
        for instance in self.instances:  # an argument without a default needs some value
            fixed["params"] = instance.borrowed | fixed.get("params", {})
        try:
            return self.setting(fixed)
        except InputError:  # a fixed key needs one of the searched ones
            return self.setting(
                {key: fixed[key] for key in fixed.keys() & {*BUDGET_KEYS, "params"}}
            )


def _sorted(value: Any) -> Any:
    """The order of keys decides which random number each gets, so it must not be the writer's."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
