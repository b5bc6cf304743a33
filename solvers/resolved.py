"""Turns a setting into the numbers that the loop runs on."""

import math
from collections.abc import Callable
from typing import NamedTuple

from solvers.acceptance import ACCEPTANCES
from solvers.components import MAX_COUNT
from solvers.engine.records import Budget
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.schedules import SCHEDULES, Level
from solvers.setting import Setting
from solvers.temperatures.auto import Auto
from solvers.temperatures.method import Fixed, Method
from solvers.temperatures.pilot import FlatLandscapeError, Memo, Pilot

FALLBACK_T0, FALLBACK_T_FINAL = 1.0, 0.001


class Cooling(NamedTuple):
    """The fields of `RESTART` that a setting decides."""

    schedule: int
    t0: float
    rate: float
    gain: float
    fixed_size: float
    size_per_degree: float


class Resolved(NamedTuple):
    setting: Setting
    move: str
    move_scale: str
    budget: Budget
    cooling: Cooling
    t_final: float  # of the last level; NaN for an adaptive schedule
    pilot_steps: int
    notices: tuple[str, ...]


def resolve(problem: Problem, setting: Setting, memo: Memo) -> Resolved:
    """Estimate the temperatures, reusing and adding to the findings in `memo`."""
    move, move_scale = setting.move_on(problem)
    budget = _budget(problem, setting)
    pilot = Pilot(problem, move, move_scale, budget, memo)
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

    t0 = estimate(setting.t0, setting.t0.estimate, FALLBACK_T0)
    gain = 1.0
    if accept := setting.t0.cost_method():
        gain = estimate(accept, accept.estimate, FALLBACK_T0) / t0

    schedule, final = setting.schedule, setting.t_final
    last_level = -(-budget.cycle_steps // budget.cool_every) - 1
    rate = schedule.rate or 0.0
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
        rate = schedule.rate_to_reach(t0, t_final, max(1, last_level))
    level = Level(float(last_level), math.nan, 1.0, math.nan, 0.0)

    is_absolute = setting.t0.sets_move_size or move in problem.absolute_moves
    size = t0 if is_absolute else problem.move_size
    sizes = (0.0, size / (t0 * gain)) if move_scale == "temperature" else (size, 0.0)
    cooling = Cooling(SCHEDULES.code(schedule), t0, rate, gain, *sizes)
    reached = schedule.temperature(t0, rate, level)
    return Resolved(
        setting, move, move_scale, budget, cooling, reached, pilot.steps, tuple(notices[:1])
    )


def _budget(problem: Problem, setting: Setting) -> Budget:
    bound = problem.bound_cost
    return Budget(
        steps=setting.steps_on(problem),
        cool_every=setting.cool_every_on(problem),
        cycle_steps=setting.cycle_steps_on(problem),
        acceptance=ACCEPTANCES.code(setting.acceptance),
        hit_cost=problem.hit_cost,
        stop_cost=max(bound, problem.hit_cost) if setting.stop_at_target else bound,
        bound=bound,
        patience=setting.patience or 2 * MAX_COUNT,
        max_seconds=setting.max_seconds or math.inf,
        trace_points=1,
    )
