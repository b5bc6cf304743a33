"""One way to anneal: everything about a restart except the problem and the seed."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from solvers.acceptance import ACCEPTANCES, Acceptance, Metropolis
from solvers.components import Count, Model, Positive, describe, plain_name
from solvers.errors import InputError, unknown
from solvers.problems.base import Problem
from solvers.schedules import SCHEDULES, Geometric, Schedule
from solvers.temperatures.auto import Auto
from solvers.temperatures.method import AnyMethod, Fixed

MoveScale = Literal["fixed", "temperature", "adaptive"]
_AUTO = Auto.model_construct()


class Setting(Model):
    """The keys of a spec's `[settings]` table, with one value each."""

    steps: Count | None = Field(
        default=None,
        description="proposed moves per restart; by default it grows with the instance",
    )
    schedule: Annotated[Schedule, BeforeValidator(SCHEDULES.parse)] = Field(
        default=Geometric.model_construct(), description="how the temperature falls"
    )
    t0: AnyMethod = Field(default=_AUTO, description="the first temperature: a number or a method")
    t_final: AnyMethod = Field(
        default=_AUTO, description="the last temperature, for a schedule whose rate is left out"
    )
    cool_every: Count | None = Field(
        default=None, description="moves per temperature level; by default steps // 100"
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
    stop_at_target: bool = Field(default=False, description="end a restart once it hits the target")
    patience: Count | None = Field(
        default=None, description="end a restart after this many moves without a new best"
    )
    max_seconds: Positive | None = Field(default=None, description="end a restart after this long")

    @model_validator(mode="after")
    def _t_final_is_a_cost(self) -> Self:
        if self.t_final.sets_move_size:
            raise InputError(f"t_final cannot be {self.t_final.kind}, which only gives a start")
        return self

    def steps_on(self, problem: Problem) -> int:
        return self.steps or problem.default_steps

    def cool_every_on(self, problem: Problem) -> int:
        return self.cool_every or max(1, self.steps_on(problem) // 100)

    def cycle_steps_on(self, problem: Problem) -> int:
        return -(-self.steps_on(problem) // self.cycles)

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
        problem.check_move(self.move_on(problem)[0])
        self.t0.check(problem)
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
        return both_given and self.schedule.uses_t_final and last.spec() > first.spec()

    def canonical(self, problem: Problem) -> Self:
        """The same setting without what is ignored or is the default anyway.

        Settings that anneal alike are then equal, however they were written.
        """
        move, scale = self.move_on(problem)
        changes: dict[str, Any] = {}
        if not self.schedule.uses_t_final and self.t_final != _AUTO:
            changes["t_final"] = _AUTO
        if self.move == next(iter(problem.moves)):
            changes["move"] = None
        if self.move_scale and scale == problem.moves[move][0]:
            changes["move_scale"] = None
        if self.steps and self.cool_every == max(1, self.steps // 100):
            changes["cool_every"] = None
        return self.model_copy(update=changes) if changes else self

    def label(self) -> str:
        """A readable name: the schedule, T0, and whatever else is not the default."""
        others = [key for key in self.given() if key not in ("schedule", "t0", "steps")]
        keys = ["t0", *others, *(["steps"] if self.steps else [])]
        return " ".join([str(self.schedule), *(f"{k}={describe(getattr(self, k))}" for k in keys)])
