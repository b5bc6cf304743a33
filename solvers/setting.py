"""One way to solve: everything about a restart except the problem and the seed.

The keys are declared here and nowhere else. Planning, storage, statistics and tuning see a setting
as the flat mapping that `parameters` gives.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from solvers.acceptance import ACCEPTANCES, Acceptance, Metropolis
from solvers.components import (
    MAX_COUNT,
    Component,
    Count,
    Family,
    Model,
    Positive,
    describe,
    plain_name,
)
from solvers.errors import InputError, unknown
from solvers.problems.base import Problem
from solvers.schedules import SCHEDULES, Geometric, Schedule
from solvers.solver import SOLVERS, Anneal, Solver
from solvers.temperatures.auto import Auto
from solvers.temperatures.method import METHODS, AnyMethod, Fixed
from solvers.usercode.arguments import Arguments
from solvers.usercode.component import Own
from solvers.usercode.function import UserFunction

MoveScale = Literal["fixed", "temperature", "adaptive"]
_AUTO = Auto.model_construct()

#: Ways to say how long a restart is. A setting has one at most.
BUDGET_KEYS = ("steps", "sweeps", "duration")
#: The keys that mean something to every solver. The others are annealing's.
SHARED_KEYS = ("solver", "params", "max_seconds", *BUDGET_KEYS)
#: The keys whose values are components, and so may be the user's functions.
FAMILIES: dict[str, Family[Any]] = {
    "solver": SOLVERS,
    "schedule": SCHEDULES,
    "t0": METHODS,
    "t_final": METHODS,
    "acceptance": ACCEPTANCES,
}
#: Raise one whenever the same seed would give other results in settings that use the key.
KEY_VERSIONS = {"cycles": 2, "patience": 2, "max_seconds": 2}


class Setting(Model):
    """The keys of a spec's `[settings]` table, with one value each."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    solver: Annotated[Solver, BeforeValidator(SOLVERS.parse)] = Field(
        default=Anneal.model_construct(), description="annealing, or a function of your own"
    )
    params: Annotated[Arguments, BeforeValidator(Arguments.parse)] = Field(
        default=Arguments(), description="keyword arguments for the problem's object, over its args"
    )
    steps: Count | None = Field(
        default=None,
        description="proposed moves per restart; by default it grows with the instance",
    )
    sweeps: Positive | None = Field(
        default=None, description="steps, as a multiple of the instance's size"
    )
    duration: Positive | None = Field(
        default=None, description="CPU seconds per restart, which the whole schedule fits into"
    )
    schedule: Annotated[Schedule, BeforeValidator(SCHEDULES.parse)] = Field(
        default=Geometric.model_construct(), description="how the temperature falls"
    )
    t0: AnyMethod = Field(default=_AUTO, description="the first temperature: a number or a method")
    t_final: AnyMethod = Field(
        default=_AUTO, description="the last temperature, for a schedule whose rate is left out"
    )
    cool_every: Count | None = Field(
        default=None, description="moves per temperature level; by default 1% of a cycle"
    )
    cycles: Count = Field(
        default=1, description="anneals within the budget, reheating between them"
    )
    move: Annotated[str, BeforeValidator(plain_name)] | None = Field(
        default=None, description="the problem's neighbourhood"
    )
    move_scale: Annotated[MoveScale, BeforeValidator(plain_name)] | None = Field(
        default=None, description="what the size of a move follows"
    )
    acceptance: Annotated[Acceptance, BeforeValidator(ACCEPTANCES.parse)] = Field(
        default=Metropolis.model_construct(), description="the rule that takes or refuses a move"
    )
    polish: bool = Field(default=False, description="end a function's restart with a local search")
    stop_at_target: bool = Field(default=False, description="end a restart once it hits the target")
    patience: Count | None = Field(
        default=None,
        description="once a restart is cold, end it after so many moves without a best",
    )
    max_seconds: Positive | None = Field(
        default=None, description="a cap on wall time; a restart that would pass it cools faster"
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.t_final.sets_move_size:
            raise InputError(f"t_final cannot be {self.t_final.kind}, which only gives a start")
        check_one_budget(key for key in BUDGET_KEYS if getattr(self, key))
        return self

    @property
    def is_foreign(self) -> bool:
        """Whether its solver is one from outside."""
        return not self.solver.anneals

    @property
    def time_limit(self) -> float | None:
        """The lesser of `duration` and `max_seconds`, if there is either."""
        return min(filter(None, [self.duration, self.max_seconds]), default=None)

    def functions(self) -> list[UserFunction]:
        """The user's functions that it calls."""
        parts = [*(getattr(self, key) for key in FAMILIES), self.t0.cost_method()]
        return [part.function for part in parts if isinstance(part, Own)]

    def uses(self, key: str) -> bool:
        """Whether a key makes any difference, given the others."""
        if self.is_foreign:
            return key in SHARED_KEYS
        if key == "t0":
            return self.schedule.own_t0 is None
        return key != "t_final" or self.schedule.uses_t_final

    def steps_on(self, problem: Problem) -> int:
        if self.sweeps:
            return min(max(1, round(self.sweeps * problem.size)), MAX_COUNT)
        return self.steps or problem.default_steps

    def cycle_steps_on(self, problem: Problem) -> int:
        return max(1, self.steps_on(problem) // self.cycles)

    def cool_every_on(self, problem: Problem) -> int:
        return self.cool_every or self.schedule.default_cool_every(self.cycle_steps_on(problem))

    def move_on(self, problem: Problem) -> tuple[str, str]:
        """The move and its scale, with the problem's defaults filled in."""
        move = self.move or next(iter(problem.moves))
        if move not in problem.moves:
            raise InputError(unknown(f"{problem.kind} move", move, problem.moves))
        scales = problem.moves[move]
        if self.move_scale not in (None, *scales):
            raise InputError(
                f"move_scale is {self.move_scale!r}, but the {problem.kind} move {move!r} "
                f"can only be {' or '.join(scales)}"
            )
        return move, self.move_scale or scales[0]

    def check(self, problem: Problem) -> None:
        """Raise `InputError` if this setting makes no sense on the problem."""
        if self.is_foreign:
            return
        problem.check_move(self.move_on(problem)[0])
        if self.uses("t0"):
            self.t0.check(problem)
        if self.polish:
            problem.polishing()
        if self.stop_at_target and problem.target is None:
            raise InputError("stop_at_target needs the problem to have a target")
        if self.cycles > self.steps_on(problem):
            raise InputError(f"{self.cycles} cycles do not fit in {self.steps_on(problem)} steps")
        if self.heats_up:
            raise InputError(f"t_final ({self.t_final}) must not be above t0 ({self.t0})")

    @property
    def heats_up(self) -> bool:
        first, last = self.t0, self.t_final
        both_given = isinstance(first, Fixed) and isinstance(last, Fixed)
        return both_given and self.uses("t_final") and last.spec() > first.spec()

    def canonical(self, problem: Problem) -> Self:
        """The same setting without what is ignored or is the default anyway.

        Settings that solve alike are then equal, however they were written.
        """
        needless = [key for key in (_KEYS if self.is_foreign else _ENDS) if not self.uses(key)]
        if not self.is_foreign:
            move, scale = self.move_on(problem)
            if move == next(iter(problem.moves)):
                needless.append("move")
            if scale == problem.moves[move][0]:
                needless.append("move_scale")
            usual = self.schedule.default_cool_every(self.cycle_steps_on(problem))
            if self.steps and self.cool_every == usual:
                needless.append("cool_every")
        changes = {key: _KEYS[key] for key in needless if getattr(self, key) is not _KEYS[key]}
        return self.model_copy(update=changes) if changes else self

    def parameters(self, problem: Problem) -> dict[str, Any]:
        """Every choice that it makes on this problem, defaults included, under dotted names."""
        values = {key: getattr(self, key) for key in _KEYS if self.uses(key)}
        if not self.is_foreign:
            values["move"], values["move_scale"] = self.move_on(problem)
        flat: dict[str, Any] = {}
        for key, value in values.items():
            inner = value.flat() if isinstance(value, Arguments) else {}
            if isinstance(value, Fixed):
                flat[key] = value.value
            elif isinstance(value, Component):
                flat[key], inner = value.kind, value.parameters()
            elif value is not None and key != "params":
                flat[key] = value
            flat |= {f"{key}.{name}": item for name, item in inner.items()}
        return flat

    def label(self) -> str:
        """A readable name: the solver or schedule, T0, and whatever else is not the default."""
        first, given = "solver" if self.is_foreign else "schedule", self.given()
        others = [key for key in given if key not in (first, "t0", "params", *BUDGET_KEYS)]
        values = {key: getattr(self, key) for key in ["t0", *others] if self.uses(key)}
        for name, value in self.params.flat().items():
            values[f"params.{name}" if name in _KEYS else name] = value
        values |= {key: given[key] for key in BUDGET_KEYS if key in given}
        named = (f"{key}={describe(value)}" for key, value in values.items())
        return " ".join([str(getattr(self, first)), *named])


_KEYS = {key: field.default for key, field in Setting.model_fields.items()}
_ENDS = ("t0", "t_final")


def check_one_budget(keys: Iterable[str]) -> None:
    if len(given := [key for key in keys if key in BUDGET_KEYS]) > 1:
        raise InputError(f"{' and '.join(given)} each say how long a restart is; give one of them")


def check_keys(keys: Iterable[str], what: str = "key", others: Iterable[str] = ()) -> None:
    """Raise `InputError` for a key that no setting has, and say where it may belong."""
    for key in keys:
        if key in _KEYS:
            continue
        for home, family in FAMILIES.items():
            if any(key in member.model_fields for member in family):
                table = f"{{ kind = ..., {key} = ... }}"
                raise InputError(f"{key} belongs to a {family.what}: {home} = {table}")
        raise InputError(unknown(what, key, [*_KEYS, *others]))
