"""Turns a setting into the numbers that the loop runs on."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solvers.engine.records import Budget
from solvers.errors import InputError
from solvers.problems.base import Executor, Problem, directly
from solvers.schedules import Ramp
from solvers.setting import Setting
from solvers.temperatures.auto import Auto
from solvers.temperatures.method import Fixed, Method
from solvers.temperatures.pilot import FlatLandscapeError, Memo, Pilot

FALLBACK_T0, FALLBACK_T_FINAL = 1.0, 0.001


class Cooling(NamedTuple):
    """The fields of `RESTART` that a setting decides."""

    t0: float
    t_final: float
    gain: float
    fixed_size: float
    size_per_degree: float


class Resolved(NamedTuple):
    """It holds no address, so it can go to another process."""

    setting: Setting
    move: str
    move_scale: str
    budget: Budget
    cooling: Cooling
    t_final: float  # of the last level; NaN for an adaptive schedule
    pilot_steps: int
    notices: tuple[str, ...]

    @property
    def ramp(self) -> Ramp:
        return _ramp(self.cooling.t0, self.cooling.t_final, self.budget)


def resolve(
    problem: Problem, setting: Setting, memo: Memo, execute: Executor = directly
) -> Resolved:
    """Estimate the temperatures, reusing and adding to the findings in `memo`."""
    move, move_scale = setting.move_on(problem)
    budget = _budget(problem, setting)
    pilot = Pilot(problem, move, move_scale, budget, memo, execute)
    notices: list[str] = []

    def estimate(method: Method, rule: Callable[[Pilot], float], fallback: float) -> float:
        try:
            return rule(pilot)
        except FlatLandscapeError:
            notices.append(
                f"{method.kind} saw no change of cost to measure (a flat landscape, or a move "
                f"that changes nothing), so the temperature {fallback:g} stands in"
            )
            return fallback

    schedule, final = setting.schedule, setting.t_final
    t0, gain, t_final = schedule.own_t0, 1.0, math.nan
    if t0 is None:
        t0 = estimate(setting.t0, setting.t0.estimate, FALLBACK_T0)
        if accept := setting.t0.cost_method():
            gain = estimate(accept, accept.estimate, FALLBACK_T0) / t0

    if schedule.uses_t_final:
        t_final = estimate(final, final.estimate_final, FALLBACK_T_FINAL)
        if not isinstance(final, Fixed):
            t_final /= gain
            t_final = t_final if t_final < t0 else t0 / 10
        elif t_final > t0 and isinstance(setting.t0, Auto):
            t0 = 2 * t_final
        elif t_final > t0:
            raise InputError(
                f"t_final ({t_final:g}) is above the T0 that {setting.t0} gives ({t0:g}). "
                "Lower t_final, or leave it out"
            )

    ramp = _ramp(t0, t_final, budget)
    schedule.try_out(ramp)
    reached = (
        math.nan
        if schedule.react
        else float(schedule.levels(np.array([ramp.last], float), ramp)[0])
    )
    setting.acceptance.try_out(t0 * gain, gain * (t0 / 1000 if schedule.react else reached))
    is_absolute = setting.t0.sets_move_size or move in problem.absolute_moves
    size = t0 if is_absolute else problem.move_size
    per_degree = size / (t0 * gain) if t0 else float(is_absolute)
    sizes = (0.0, per_degree) if move_scale == "temperature" else (size, 0.0)
    cooling = Cooling(t0, t_final, gain, *sizes)
    return Resolved(
        setting, move, move_scale, budget, cooling, reached, pilot.steps, tuple(notices[:1])
    )


def _ramp(t0: float, t_final: float, budget: Budget) -> Ramp:
    last = (budget.cycle_steps - 1) // budget.cool_every
    return Ramp(t0, t_final, last, budget.cool_every / budget.cycle_steps)


def _budget(problem: Problem, setting: Setting) -> Budget:
    bound = problem.bound_cost
    return Budget(
        steps=setting.steps_on(problem),
        cool_every=setting.cool_every_on(problem),
        cycle_steps=setting.cycle_steps_on(problem),
        hit_cost=problem.hit_cost,
        stop_cost=max(bound, problem.hit_cost) if setting.stop_at_target else bound,
        bound=bound,
        patience=setting.patience or Budget().patience,
        max_seconds=setting.max_seconds or math.inf,
    )
