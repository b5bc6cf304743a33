"""Turns a setting into the numbers that the loop runs on."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from solvers.acceptance import Greedy
from solvers.engine.records import Budget
from solvers.errors import InputError
from solvers.pace import moves_within, rough_range
from solvers.problems.base import Executor, Problem, directly
from solvers.schedules import Ramp
from solvers.setting import Setting
from solvers.temperatures.auto import Auto
from solvers.temperatures.method import Fixed, Method
from solvers.temperatures.pilot import FlatLandscapeError, Memo, Pilot

FALLBACK_T0, FALLBACK_T_FINAL = 1.0, 0.001
# More than any restart makes, so that the clock alone decides how far it has cooled.
_ENDLESS_STEPS = 1 << 50
# Of the moves that there is time for: the share that pilots plan by, and the fewest for a pilot.
_PILOTS_SHARE, _FEWEST_FOR_A_PILOT = 1 / 6, 5000
# The share of moves that climb, below which a walk has little left to gain from cooling.
_FROZEN_RATE = 5e-4


class Cooling(NamedTuple):
    """The fields of `RESTART` that a setting decides."""

    t0: float
    t_final: float
    gain: float
    fixed_size: float
    size_per_degree: float
    settled: float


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
    problem: Problem,
    setting: Setting,
    memo: Memo,
    execute: Executor = directly,
    seconds: float | None = None,
    width: int | None = None,
) -> Resolved:
    """Estimate the temperatures, reusing and adding to the findings in `memo`.

    Given all the `seconds` that the caller has, pilots on a user's code take only a part of them.
    `width` is the number of restarts that will run together.
    """
    move, move_scale = setting.move_on(problem)
    budget = _budget(problem, setting)
    width = None if setting.duration else width  # there a pilot times a lone restart
    pilot_for = partial(Pilot, problem, move, move_scale, memo=memo, execute=execute, width=width)
    pilot, rough = pilot_for(budget), None
    if seconds and problem.runs_user_code and _has_pilot(setting):
        # Under a mere cap the pilot is the usual one if that fits, so that results repeat.
        ample = 4 * pilot.allowance / _PILOTS_SHARE if _is_capped(setting) else math.inf
        moves = moves_within(pilot, seconds, by_wall_clock=True, ample=ample)
        if moves < ample:
            planned = budget._replace(steps=int(moves * _PILOTS_SHARE), max_seconds=math.inf)
            pilot = pilot_for(planned)
            rough = rough_range(pilot, max(3, moves // 25)) if moves < _FEWEST_FOR_A_PILOT else None
    if setting.duration and setting.cool_every:  # how many levels fit then depends on the pace
        find = partial(moves_within, pilot, setting.duration, by_wall_clock=False)
        steps = max(setting.cycles, pilot.remember(f"moves in {setting.duration} s", find))
        budget = _budget(problem, setting.model_copy(update={"steps": steps}))
    notices: list[str] = []

    def estimate(method: Method, is_final: bool = False) -> float:
        fallback = FALLBACK_T_FINAL if is_final else FALLBACK_T0
        if rough and isinstance(method, Auto):
            return method.factor * rough[is_final]
        try:
            return method.estimate_final(pilot) if is_final else method.estimate(pilot)
        except FlatLandscapeError:
            notices.append(
                f"{method.kind} saw no change of cost to measure (a flat landscape, or a move "
                f"that changes nothing), so the temperature {fallback:g} stands in"
            )
            return fallback

    schedule, final = setting.schedule, setting.t_final
    t0, gain, t_final = schedule.own_t0, 1.0, math.nan
    if t0 is None:
        t0 = estimate(setting.t0)
        if accept := setting.t0.cost_method():
            gain = estimate(accept) / t0

    if schedule.uses_t_final:
        t_final = estimate(final, is_final=True)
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
    settled = -math.inf if schedule.react else gain * reached * (1 + 1e-9)
    if setting.patience and not schedule.react:  # a schedule of the user's may end warm
        levels = np.linspace(0, ramp.last, min(ramp.last + 1, 1024)).round()
        settled = min(settled, gain * float(schedule.levels(levels, ramp).min()) * (1 + 1e-9))
    never_climbs = isinstance(setting.acceptance, Greedy)
    cooling = Cooling(t0, t_final, gain, *sizes, math.inf if never_climbs else settled)
    resolved = Resolved(
        setting, move, move_scale, budget, cooling, reached, pilot.steps, tuple(notices[:1])
    )
    return timed(resolved, duration=setting.duration) if setting.duration else resolved


def timed(resolved: Resolved, **limits: Any) -> Resolved:
    """The same cooling curve, stretched to last for a `duration` or `max_seconds`."""
    budget = resolved.budget
    factor = max(1, _ENDLESS_STEPS // budget.steps)
    cycle = budget.cycle_steps * factor
    stretched: dict[str, Any] = {
        "steps": cycle * resolved.setting.cycles,
        "cycle_steps": cycle,
        "cool_every": min(budget.cool_every * factor, cycle),
    }
    return resolved._replace(budget=budget._replace(**stretched | limits))


def _is_capped(setting: Setting) -> bool:
    return bool(setting.max_seconds) and not setting.duration


def _has_pilot(setting: Setting) -> bool:
    ends = (getattr(setting, key) for key in ("t0", "t_final") if setting.uses(key))
    return not all(isinstance(end, Fixed) for end in ends)


def _ramp(t0: float, t_final: float, budget: Budget) -> Ramp:
    last = (budget.cycle_steps - 1) // budget.cool_every
    return Ramp(t0, t_final, last, budget.cool_every / budget.cycle_steps)


def _budget(problem: Problem, setting: Setting) -> Budget:
    bound, steps = problem.bound_cost, setting.steps_on(problem)
    budget = Budget(
        steps=steps,
        cool_every=setting.cool_every_on(problem),
        cycle_steps=setting.cycle_steps_on(problem),
        hit_cost=problem.hit_cost,
        stop_cost=max(bound, problem.hit_cost) if setting.stop_at_target else bound,
        bound=bound,
        max_seconds=setting.max_seconds or math.inf,
    )
    if not setting.patience:
        return budget
    moves = max(100, min(max(10_000, 4 * problem.size), budget.cycle_steps // 20))
    climbs = int(_FROZEN_RATE * moves)
    return budget._replace(patience=setting.patience, frozen_moves=moves, frozen_climbs=climbs)
