"""What proposes a wave of points, from the ranks of earlier trials.

Each wave changes those ranks, and Optuna's finished trials must stay as they are. So a named
sampler gets a new, small study for every wave, which also bounds its cost per trial.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cmaes
import numpy as np
import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import TrialState, create_trial

from sweep.experiment.space import Interval, Point
from sweep.tuning.plan import TuningPlan

#: The rank of a trial without any result. The others lie between 0, the best, and 1.
NO_RESULT = 2.0
_RANDOM_TRIALS = 8
_FIRST_SPREAD = 0.25  # of each range


class Known(NamedTuple):
    number: int
    point: Point
    rank: float | None  # None while it runs


class Sampler:
    """Proposes at random. What it proposes depends on what it is given, not on earlier calls."""

    waves_at_once = 2
    #: Whether a wave whose points are stored need not be proposed again.
    may_skip = True

    def __init__(self, plan: TuningPlan, stop: Callable[[], None]) -> None:
        self._plan = plan

    def wave_size(self, usual: int) -> int:
        return self._plan.options.parallel or usual

    def propose(self, numbers: range, known: Sequence[Known]) -> list[Point]:
        """A shorter wave is the beginning of a longer one."""
        study, distributions = (
            optuna.create_study(sampler=self._optuna(numbers)),
            self._plan.distributions,
        )
        for _, point, rank in self._lessons(known):
            study.add_trial(
                create_trial(
                    state=TrialState.RUNNING if rank is None else TrialState.COMPLETE,
                    value=rank,
                    params=point,
                    distributions={name: distributions[name] for name in point},
                )
            )
        points = []
        for number, settled in zip(numbers, self._settled(numbers), strict=True):
            study.enqueue_trial(settled | self._opening(number))
            points.append(self._asked(study))
        return points

    def learn(self, wave: Sequence[Known], known: Sequence[Known]) -> None:
        """A wave is over. `known` has the present ranks of some trials from before it."""

    def _optuna(self, numbers: range) -> BaseSampler:
        return RandomSampler(self._seed(numbers.start))

    def _lessons(self, known: Sequence[Known]) -> list[Known]:
        return []

    def _settled(self, numbers: range) -> list[Point]:
        """The values that Optuna has no say in."""
        return [{} for _ in numbers]

    def _opening(self, number: int) -> Point:
        return self._plan.opening[number] if number < len(self._plan.opening) else {}

    def _asked(self, study: optuna.Study) -> Point:
        trial = study.ask()
        return self._plan.space.draw(lambda dimension: dimension.suggest(trial))[0]

    def _seed(self, number: int) -> int:
        return int(np.random.SeedSequence([self._plan.spec.seed, number]).generate_state(1)[0])


class Sobol(Sampler):
    def _settled(self, numbers: range) -> list[Point]:
        from scipy.stats import qmc

        dimensions = self._plan.space.dimensions
        engine = qmc.Sobol(len(dimensions), rng=self._seed(0))
        rows = engine.random_base2(numbers.stop.bit_length())[numbers.start : numbers.stop]
        return [
            {
                name: one.at(share)
                for (name, one), share in zip(dimensions.items(), row, strict=True)
            }
            for row in rows.tolist()
        ]


class Tpe(Sampler):
    def _optuna(self, numbers: range) -> BaseSampler:
        seed, is_conditional = self._seed(numbers.start), self._plan.space.is_conditional
        return TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS, group=is_conditional)

    def _settled(self, numbers: range) -> list[Point]:
        """People lay a range around what they think plausible, so its middle is tried first."""
        middle = {one.name: one.at(0.5) for one in self._plan.space.unconditional_intervals()}
        return [middle if number == 0 else {} for number in numbers]

    def _lessons(self, known: Sequence[Known]) -> list[Known]:
        """TPE seeks more like its best tenth, which must hold no trial without a result."""
        lost = [one.number for one in known if one.rank == NO_RESULT]
        results = sum(one.rank is not None for one in known) - len(lost)
        surplus = set(lost[: max(0, len(lost) - 9 * results)])
        return [one for one in known if one.number not in surplus]


class CmaEs(Tpe):
    """A wave is one generation of the intervals that every trial has. TPE chooses the rest."""

    waves_at_once = 1  # a second would be drawn before the first had taught anything

    def __init__(self, plan: TuningPlan, stop: Callable[[], None]) -> None:
        super().__init__(plan, stop)
        self._intervals: list[Interval] = plan.space.unconditional_intervals()
        usual = 4 + int(3 * math.log(max(1, len(self._intervals))))
        self._population = max(plan.options.parallel or 0, usual)
        self._strategy = self._fresh()

    def wave_size(self, usual: int) -> int:
        return self._population

    def learn(self, wave: Sequence[Known], known: Sequence[Known]) -> None:
        ranks = [one.rank for one in wave]
        if self._intervals and len(wave) == self._population and min(ranks) != max(ranks):  # type: ignore[type-var]
            shares = [
                [one.share_of(told.point[one.name]) for one in self._intervals] for told in wave
            ]
            self._strategy.tell(list(zip(np.array(shares), ranks, strict=True)))
            self._strategy = self._fresh() if self._strategy.should_stop() else self._strategy

    def _fresh(self) -> cmaes.CMA:
        size = max(1, len(self._intervals))
        bounds = np.tile([0.0, 1.0], (size, 1))
        return cmaes.CMA(
            np.full(size, 0.5), _FIRST_SPREAD, bounds, population_size=self._population
        )

    def _settled(self, numbers: range) -> list[Point]:
        self._strategy.reseed_rng(self._seed(numbers.start))
        drawn = (zip(self._intervals, self._strategy.ask().tolist(), strict=False) for _ in numbers)
        return [{one.name: one.at(share) for one, share in pairs} for pairs in drawn]


class OwnSampler(Sampler):
    """Any Optuna sampler. It may keep notes in its study, which therefore lasts."""

    may_skip = False

    def __init__(self, plan: TuningPlan, stop: Callable[[], None]) -> None:
        super().__init__(plan, stop)
        self._lasting = optuna.create_study(sampler=plan.options.sampler)
        # A grid sampler calls this when it has run out, which otherwise only `optimize` allows.
        self._lasting.stop = stop  # type: ignore[method-assign]
        self._told: dict[int, float] = {}
        for point in plan.opening:
            self._lasting.enqueue_trial(point)

    def propose(self, numbers: range, known: Sequence[Known]) -> list[Point]:
        return [self._asked(self._lasting) for _ in numbers]

    def learn(self, wave: Sequence[Known], known: Sequence[Known]) -> None:
        """Tell each trial once, with a value between those of its neighbours in rank."""
        earlier = [one for one in known if one.number in self._told and one.rank != NO_RESULT]
        ranks = sorted(one.rank or 0.0 for one in earlier)
        told = sorted(self._told[one.number] for one in earlier)
        ends = (told[0] - 1, told[-1] + 1) if told else (-1.0, 1.0)
        for one in wave:
            value = np.interp(one.rank or 0.0, [-1, *ranks, 1], [ends[0], *told, ends[1]])
            self._told[one.number] = float(value) + 100 * (one.rank == NO_RESULT)
            self._lasting.tell(one.number, self._told[one.number])


_NAMED = {"tpe": Tpe, "cma-es": CmaEs, "qmc": Sobol, "random": Sampler}


def sampler_for(plan: TuningPlan, stop: Callable[[], None]) -> Sampler:
    chosen = plan.options.sampler
    return (OwnSampler if isinstance(chosen, BaseSampler) else _NAMED[chosen])(plan, stop)
