"""One call of `minimize`: which stages it runs, its anneals, its callback and its limits."""

import math
import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from solvers.engine.intrinsics import now
from solvers.engine.launch import precompile
from solvers.engine.records import OUT_OF_TIME
from solvers.engine.rng import restart_seeds
from solvers.problems.continuous.function import Function
from solvers.problems.continuous.polish import POLISH_SHARE, Found
from solvers.problems.continuous.searches import Searches
from solvers.problems.continuous.stages import Stages
from solvers.problems.continuous.tally import DEADLINE, Tally, new_tally
from solvers.resolved import Resolved, resolve
from solvers.restarts import run
from solvers.setting import BUDGET_KEYS, Setting
from solvers.temperatures.pilot import Memo

_LIMITS = {"stop_at_target", "max_seconds"}  # the keys that do not ask for anneals
_LONGEST_POLISH = 10_000  # iterations
_SEARCHING, _POLISHING = 0, 1  # scipy's numbers for where a minimum was found
_OUT_OF_CALLS, _OUT_OF_TIME = (
    "Maximum number of function calls reached",
    "The time limit was reached",
)
_SEEDS = 2**53


class Ending(BaseException):
    """Ends the search from any depth. A pilot would take an `Exception` for bad luck."""

    def __init__(self, message: str, success: bool = True) -> None:
        self.message, self.success = message, success


class TalliedFunction(Function):
    """The function of one call: its evaluations go into one tally, and its errors are final."""

    tally: Tally

    def open_tally(self, most_calls: float, enough: float) -> None:
        self.tally = new_tally(super().objective, self.size, most_calls, enough)

    @property
    def objective(self) -> Tally:
        return self.tally

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        try:
            with super().surroundings():
                yield
        except Exception as error:
            raise Ending("") from error


class Minimization:
    """`keys` are a setting's. `polishing` has the keywords of the local search, if there is one."""

    def __init__(
        self,
        problem: TalliedFunction,
        keys: dict[str, Any],
        *,
        budget: float,
        most_calls: float,
        restarts: int | None,
        rng: Any,
        polishing: dict[str, Any] | None,
        callback: Callable[[np.ndarray, float, int], Any] | None,
    ) -> None:
        self.problem, self.most_calls, self.restarts = problem, most_calls, restarts
        self.polishing, self.callback = polishing, callback
        self.keys = {"stop_at_target": problem.target is not None, **keys}
        self.only_anneals = bool(restarts) or not self.keys.keys() <= _LIMITS
        self.setting = Setting.parse(self.keys)
        self.setting.check(problem)
        self.enough = problem.hit_cost if self.setting.stop_at_target else -math.inf
        problem.open_tally(np.floor(most_calls), self.enough)
        self.searches = Searches(problem, np.random.default_rng(rng))
        self.stages = Stages(self.searches, budget, self._anneal, self._finish)
        self.ends: list[Found] = []  # of the finished stages
        self.latest: Found | None = None  # of the stage under way
        # A number gives the restarts of a sweep with that seed.
        is_seed = isinstance(rng, numbers.Integral) and int(rng) < _SEEDS
        self._seed, self._anneals = int(rng) if is_seed else None, 0
        self._memos: dict[bool, Memo] = {False: {}, True: {}}  # `auto` is cooler from a start
        self._reported = self._deadline = math.inf
        self._shortage: str | None = None  # the limit that an anneal was shortened to fit

    def run(self) -> Ending:
        try:
            with self.problem.surroundings():
                self._search()
            ending = Ending("Maximum number of iterations reached")
        except Ending as early:
            ending = early
        if ending.__cause__ is not None:
            raise ending.__cause__
        return ending

    def _search(self) -> None:
        if self.setting.max_seconds or not self.only_anneals:
            self.searches.prepare()
        if self.setting.max_seconds:
            if self.only_anneals or self.stages.anneals_after(self.stages.budget):
                precompile(self.problem.engine(*self.setting.move_on(self.problem), 1))
            self._deadline = now() + self.setting.max_seconds
            self.searches.tally.figures[DEADLINE] = self._deadline
        for end in self._stages():
            self.ends.append(end)
            self.latest = None
            self._check_limits()
            if self._shortage:
                break
        if self.polishing == {} and self._reported < math.inf:
            self._polish_the_best()
        if self._shortage:
            raise Ending(self._shortage, success=False)

    def _polish_the_best(self) -> None:
        """A long, curved valley takes more iterations than every stage can be given.

        Anneals are left as a sweep would leave them, unless a pilot chanced on a better point.
        """
        best = self.searches.best
        if not self.only_anneals:
            iterations = min(int(self.stages.budget) // self.problem.size, _LONGEST_POLISH)
            self.searches.polish(best, iterations)
        elif not any(self.stages.is_same_minimum(best, end) for end in self.ends):
            self.searches.polish(best)
        self._take_stock(_POLISHING)

    def _stages(self) -> Iterator[Found]:
        has_length = any(getattr(self.setting, key) for key in BUDGET_KEYS)
        if has_length or self.restarts:
            count = self.restarts or 1
            steps = None if has_length else max(1, int(self.stages.budget // count))
            return (self._finish(self._anneal(steps, from_start=True)) for _ in range(count))
        if self.only_anneals:
            return self.stages.anneals()
        return self.stages.mixed(self.polishing is not None)

    def _anneal(self, steps: int | None, from_start: bool = False) -> Found:
        from_start = from_start or self.searches.calls == 0
        problem = self.problem if from_start else self.problem.without_start()
        share = 1.0 if self.polishing is None else 1 - POLISH_SHARE
        keys = self.keys | ({} if steps is None else {"steps": steps})
        if self.setting.duration:
            keys["duration"] = share * self.setting.duration
        memo = self._memos[problem.start is None]
        resolved = resolve(problem, Setting.parse(keys), memo)
        self._take_stock(_SEARCHING)
        if self._seed is None:
            self._seed = int(self.searches.chance.integers(_SEEDS))
        seeds, none = restart_seeds(self._seed, np.array([self._anneals])), np.zeros(1, int)
        self._anneals += 1
        runs = run(problem, [self._fitted(resolved, share)], none, seeds, none > 0, 1, True)
        if runs.columns["stop"][0] == OUT_OF_TIME:
            self._shortage = _OUT_OF_TIME
        return Found(runs.states[0].x, float(runs.columns["best"][0]))

    def _fitted(self, resolved: Resolved, share: float) -> Resolved:
        """The same cooling, within this share of the time and calls that its pilot has left."""
        budget = resolved.budget._replace(max_seconds=max(share * (self._deadline - now()), 1e-6))
        squeeze = share * (self.most_calls - self.searches.calls) / budget.steps
        if squeeze < 1 and not self.setting.duration:
            self._shortage = _OUT_OF_CALLS
            cycle = max(1, int(squeeze * budget.cycle_steps))
            budget = budget._replace(
                steps=cycle * self.setting.cycles,
                cycle_steps=cycle,
                cool_every=min(math.ceil(squeeze * budget.cool_every), cycle),
            )
        return resolved._replace(budget=budget)

    def _finish(self, found: Found) -> Found:
        self.latest = found
        self._take_stock(_SEARCHING)
        if self.polishing is None or found.cost == math.inf:
            return found
        if self.polishing:
            self.latest = self.searches.polish_with_scipy(found, self.polishing, self.problem.args)
        else:
            self.latest = self.searches.polish(found)
        self._take_stock(_POLISHING)
        return self.latest

    def _take_stock(self, context: int) -> None:
        x, lowest = self.searches.best
        if lowest < self._reported:
            self._reported = lowest
            values = self.problem.variables.values(x)
            if self.callback is not None and self.callback(values, lowest, context):
                message = "Callback function requested to stop early by returning True"
                raise Ending(message, success=False)
        self._check_limits()

    def _check_limits(self) -> None:
        if not self.searches.tally.is_closed():
            return
        if self.searches.best.cost <= self.enough:
            raise Ending("The target was reached")
        if self.searches.calls + 1 > self.most_calls:
            raise Ending(_OUT_OF_CALLS, success=False)
        raise Ending(_OUT_OF_TIME, success=False)
