"""Asks for trials and races them, in an order that neither workers nor interruptions can change.

Trials are asked in waves, and two waves run at a time. A wave sees only what was known when it
was asked, and waves are told in order. The study is thus a function of the seed and the restarts'
outcomes, and resuming it is replaying it from the stored rows.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna.distributions import distribution_to_json

from solvers.errors import InputError
from sweep.experiment.space import Point
from sweep.tuning import standings
from sweep.tuning.plan import TuningPlan
from sweep.tuning.race import Rivals, Trial, enter, race
from sweep.tuning.run_cache import Candidate, Key, Need, RunCache
from sweep.tuning.samplers import NO_RESULT, Known, sampler_for
from sweep.verdict.tuning_record import Record, TrialRecord

_SMALLEST_WAVE, _LARGEST_WAVE = 4, 32
_FAILURES_TO_GIVE_UP = 32
# The sampler sees so many of the best trials, and of the latest others.
_BEST_SEEN, _LATEST_SEEN = 32, 128


@dataclass
class _Wave:
    trials: list[Trial]
    rounds: Iterator[list[Need]]
    awaited: list[Need] = field(default_factory=list)
    is_over: bool = False


class Search:
    def __init__(self, plan: TuningPlan, cache: RunCache, stored: Sequence[Point] = ()) -> None:
        """`stored` has the points of the first trials, if an earlier command noted them."""
        self._plan, self._cache = plan, cache
        self.rounds = plan.rounds
        self._sign = plan.problems[plan.train[0]].sign
        self._sampler = sampler_for(plan, self.stop)
        self._stored = stored if self._sampler.may_skip else ()
        self.most = plan.options.most_trials
        self.asked = 0
        self.trials: list[Trial] = []  # those that are over
        #: For each setting that gave a result, its longest race.
        self._tried: dict[Key, Trial] = {}
        self._rivals: list[Rivals] = [{} for _ in self.rounds]
        self._proposals: Counter[Key] = Counter()
        self._seen: list[Known] = []

    def stop(self) -> None:
        """Ask for no further trials."""
        self.most = self.asked

    def needs(self, on_asked: Callable[[list[Trial]], None]) -> Iterator[list[Need]]:
        """Yield the restarts to run next, or none while it waits for the cache to get some."""
        waves: deque[_Wave] = deque()
        while waves or self.asked < self.most:
            if self.asked < self.most and len(waves) < self._sampler.waves_at_once:
                waves.append(self._ask([trial for wave in waves for trial in wave.trials]))
                on_asked(waves[-1].trials)
            elif ready := next(filter(self._can_go_on, waves), None):
                needs = next(ready.rounds, [])
                ready.awaited, ready.is_over = needs[::-1], not needs
                if needs:
                    yield needs
            elif waves[0].is_over:
                self._tell(waves.popleft().trials)
            else:
                yield []

    def finalists(self, count: int, default: Candidate) -> list[Trial]:
        """The trials whose settings are most likely to be best, other than the default."""
        order = sorted(self._tried, key=self._ranks(self._tried).__getitem__)
        return [self._tried[key] for key in order if key != default.key][:count]

    def record(self) -> Record:
        """The trials that are over."""
        plan, distributions = self._plan, self._plan.distributions
        tried = list(self._tried.values())
        found = standings.values(tried, plan.objective).tolist() if tried else []
        scores = dict(zip(self._tried, found, strict=True))
        ranks = self._ranks(self._tried)
        return Record(
            objective=plan.options.objective,
            planned_trials=plan.options.trials or (None if plan.options.max_seconds else self.most),
            scale_instance=plan.train[0],
            maximise=self._sign < 0 and not plan.objective.counts_moves,
            distributions={name: distribution_to_json(d) for name, d in distributions.items()},
            trials=[TrialRecord(**self._facts(trial, scores, ranks)) for trial in self.trials],
        )

    def _facts(
        self, trial: Trial, scores: dict[Key, float], ranks: dict[Key, float]
    ) -> dict[str, Any]:
        facts = {"trial": trial.number, "params": trial.params}
        if trial.candidate is None:
            return facts | {"state": "invalid", "error": trial.error}
        key, (setting, setting_id, _) = trial.candidate.key, trial.candidate.forms[0]
        longest = self._tried.get(key, trial)
        size, last = self.rounds[len(longest.summaries) - 1].size, longest.summaries[-1]
        facts |= {"setting": setting.label(), "setting_id": setting_id, "restarts": size}
        if key not in self._tried:
            return facts | {"state": "infeasible" if self._is_infeasible(trial) else "failed"}
        if np.isfinite(last["value"]).all() and not last["failed"].any():
            score, counts_moves = scores[key], self._plan.objective.counts_moves
            facts["value"] = math.exp(score) if counts_moves else self._sign * score
        state = "complete" if len(longest.summaries) == self._furthest else "dropped"
        return facts | {"state": state, "rank": ranks[key]}

    @property
    def _furthest(self) -> int:
        """The rounds that any trial has run. A short study does not get to the last."""
        return sum(map(bool, self._rivals))

    def _can_go_on(self, wave: _Wave) -> bool:
        while wave.awaited and self._cache.has(wave.awaited[-1]):
            wave.awaited.pop()
        return not wave.awaited and not wave.is_over

    def _ask(self, running: list[Trial]) -> _Wave:
        # The more the sampler knows, the less it misses the results of the latest trials.
        smallest = _SMALLEST_WAVE * (2 if self._plan.shares_lanes else 1)
        size = min(smallest * max(1, self.asked // (8 * smallest)), _LARGEST_WAVE)
        numbers = range(self.asked, min(self.asked + self._sampler.wave_size(size), self.most))
        points = list(self._stored[numbers.start : numbers.stop])
        if len(points) < len(numbers):
            known = self._seen + [Known(trial.number, trial.params, None) for trial in running]
            points += self._sampler.propose(numbers, known)[len(points) :]
        self.asked = numbers.stop
        trials = [self._trial(number, point) for number, point in zip(numbers, points, strict=True)]
        rivals = [dict(of_round) for of_round in self._rivals]
        return _Wave(trials, race(trials, self.rounds, rivals, self._cache, self._plan.objective))

    def _trial(self, number: int, point: Point) -> Trial:
        values = self._plan.space.draw(lambda dimension: point[dimension.name])[1]
        try:
            candidate = self._cache.candidate(self._plan.setting(values), number)
        except InputError as error:
            return Trial(number, point, None, str(error))
        self._proposals[candidate.key] += 1
        return Trial(number, point, candidate, repeats=self._proposals[candidate.key] - 1)

    def _tell(self, wave: list[Trial]) -> None:
        self.trials += wave
        for trial in wave:
            if trial.candidate and not trial.has_failed:
                self._take(trial, trial.candidate)
        if not self._tried:
            ran = [trial for trial in self.trials if trial.candidate]
            if len(ran) >= _FAILURES_TO_GIVE_UP and not any(map(self._is_infeasible, ran)):
                self.stop()
        trials = [self.trials[one.number] for one in self._seen] + wave
        keys = [trial.candidate.key if trial.candidate else () for trial in trials]
        ranks = self._ranks(key for key in keys if key in self._tried)
        known = [
            Known(trial.number, trial.params, ranks.get(key, NO_RESULT))
            for trial, key in zip(trials, keys, strict=True)
        ]
        self._sampler.learn(known[-len(wave) :], known[: -len(wave)])
        best = {one.number for one in sorted(known, key=lambda one: one.rank or 0.0)[:_BEST_SEEN]}
        oldest = len(self.trials) - _LATEST_SEEN
        self._seen = [one for one in known if one.number in best or one.number >= oldest]

    def _ranks(self, keys: Iterable[Key]) -> dict[Key, float]:
        """Of these settings, among themselves."""
        tried = {key: self._tried[key] for key in keys}
        if not tried:
            return {}
        shares = standings.ranks(list(tried.values()), self._plan.objective)
        return dict(zip(tried, shares.tolist(), strict=True))

    def _is_infeasible(self, trial: Trial) -> bool:
        """Of a trial without a result: whether it found solutions, though no feasible one."""
        if trial.candidate is None:
            return False
        instances, restarts = self.rounds[0]
        needs = [Need(trial.candidate, name, range(restarts)) for name in instances]
        return any(self._cache.runs(need)["infeasible"].any() for need in needs)

    def _take(self, trial: Trial, candidate: Candidate) -> None:
        for rivals, summary in zip(self._rivals, trial.summaries, strict=False):
            enter(rivals, candidate, summary)
        if len(trial.summaries) > len(self._tried.setdefault(candidate.key, trial).summaries):
            self._tried[candidate.key] = trial
