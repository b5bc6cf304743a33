"""Optuna's ask and tell, in an order that neither workers nor interruptions can change.

Trials are asked in waves, and two waves run at a time. A wave sees only what was known when it
was asked, and waves are told in order. The study is thus a function of the seed and the restarts'
outcomes, and resuming it is replaying it from the stored rows.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.distributions import distribution_to_json

from solvers.errors import InputError
from sweep.tuning import standings
from sweep.tuning.outcomes import Book, Candidate, Key, Need
from sweep.tuning.plan import TuningPlan
from sweep.tuning.race import Rivals, Trial, enter, race
from sweep.verdict.tuning_record import Record, TrialRecord

_WAVES_AT_ONCE = 2
_SMALLEST_WAVE, _LARGEST_WAVE = 4, 32
_FAILURES_TO_GIVE_UP = 32
_FAILED = 2.0  # what a failed trial is told as; ranks lie between 0 and 1


@dataclass
class _Wave:
    trials: list[Trial]
    rounds: Iterator[list[Need]]
    awaited: list[Need] = field(default_factory=list)
    is_over: bool = False


class Search:
    def __init__(self, plan: TuningPlan, book: Book) -> None:
        self._plan, self._book = plan, book
        self.rounds = plan.rounds
        self._sign = plan.problems[plan.train[0]].sign
        seed = int(np.random.SeedSequence(plan.spec.seed).generate_state(1)[0])
        sampler = plan.options.make_sampler(seed, plan.space.is_conditional)
        self._study = optuna.create_study(sampler=sampler)
        self.most = plan.options.most_trials
        # A grid sampler calls this when it has run out, which otherwise only `optimize` allows.
        self._study.stop = self.stop  # type: ignore[method-assign]
        for params in plan.opening:
            self._study.enqueue_trial(params)
        self.asked = 0
        self.trials: list[Trial] = []  # those that are over
        #: For each setting that gave a result, its longest race.
        self._tried: dict[Key, Trial] = {}
        self._rivals: list[Rivals] = [{} for _ in self.rounds]
        self._proposals: Counter[Key] = Counter()
        self._ranks: dict[Key, float] = {}

    def stop(self) -> None:
        """Ask for no further trials."""
        self.most = self.asked

    def needs(self, on_asked: Callable[[list[Trial]], None]) -> Iterator[list[Need]]:
        """Yield the restarts to run next, or none while it waits for the book to get some."""
        waves: deque[_Wave] = deque()
        while waves or self.asked < self.most:
            if self.asked < self.most and len(waves) < _WAVES_AT_ONCE:
                waves.append(self._ask())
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
        order = sorted(self._tried, key=self._ranks.__getitem__)
        return [self._tried[key] for key in order if key != default.key][:count]

    def record(self) -> Record:
        """The trials that are over."""
        plan, distributions = self._plan, self._plan.distributions
        tried = list(self._tried.values())
        found = standings.values(tried, plan.objective).tolist() if tried else []
        scores = dict(zip(self._tried, found, strict=True))
        return Record(
            objective=plan.options.objective,
            planned_trials=plan.options.trials or (None if plan.options.max_seconds else self.most),
            scale_instance=plan.train[0],
            maximise=self._sign < 0 and not plan.objective.counts_moves,
            distributions={name: distribution_to_json(d) for name, d in distributions.items()},
            trials=[TrialRecord(**self._facts(trial, scores)) for trial in self.trials],
        )

    def _facts(self, trial: Trial, scores: dict[Key, float]) -> dict[str, Any]:
        facts = {"trial": trial.number, "params": trial.params}
        if trial.candidate is None:
            return facts | {"state": "invalid", "error": trial.error}
        key, (setting, setting_id, _) = trial.candidate.key, trial.candidate.forms[0]
        longest = self._tried.get(key, trial)
        size, last = self.rounds[len(longest.summaries) - 1].size, longest.summaries[-1]
        facts |= {"setting": setting.label(), "setting_id": setting_id, "restarts": size}
        if key not in self._tried:
            return facts | {"state": "failed"}
        if np.isfinite(last["value"]).all() and not last["failed"].any():
            score, counts_moves = scores[key], self._plan.objective.counts_moves
            facts["value"] = math.exp(score) if counts_moves else self._sign * score
        state = "complete" if len(longest.summaries) == self._furthest else "dropped"
        return facts | {"state": state, "rank": self._ranks[key]}

    @property
    def _furthest(self) -> int:
        """The rounds that any trial has run. A short study does not get to the last."""
        return sum(map(bool, self._rivals))

    def _can_go_on(self, wave: _Wave) -> bool:
        while wave.awaited and self._book.has(wave.awaited[-1]):
            wave.awaited.pop()
        return not wave.awaited and not wave.is_over

    def _ask(self) -> _Wave:
        # The more the sampler knows, the less it misses the results of the latest trials.
        smallest = _SMALLEST_WAVE * (2 if self._plan.lanes > 1 else 1)
        size = min(smallest * max(1, self.asked // (8 * smallest)), _LARGEST_WAVE)
        count = min(self._plan.options.parallel or size, self.most - self.asked)
        trials = [self._ask_one() for _ in range(count)]
        rivals = [dict(of_round) for of_round in self._rivals]
        return _Wave(trials, race(trials, self.rounds, rivals, self._book, self._plan.objective))

    def _ask_one(self) -> Trial:
        asked = self._study.ask()
        self.asked += 1
        params, values = self._plan.space.draw(lambda parameter: parameter.suggest(asked))
        try:
            candidate = self._book.candidate(self._plan.setting(values), asked.number)
        except InputError as error:
            return Trial(asked.number, params, None, str(error))
        self._proposals[candidate.key] += 1
        return Trial(asked.number, params, candidate, repeats=self._proposals[candidate.key] - 1)

    def _tell(self, wave: list[Trial]) -> None:
        self.trials += wave
        for trial in wave:
            if trial.candidate and not trial.has_failed:
                self._take(trial, trial.candidate)
        if self._tried:
            shares = standings.ranks(list(self._tried.values()), self._plan.objective)
            self._ranks = dict(zip(self._tried, shares.tolist(), strict=True))
        elif sum(bool(trial.candidate) for trial in self.trials) >= _FAILURES_TO_GIVE_UP:
            self.stop()
        for trial in wave:
            self._study.tell(trial.number, self._value(trial))
        # Each wave changes the ranks of earlier trials too, and the sampler should see that.
        for told, trial in zip(self._study.get_trials(deepcopy=False), self.trials, strict=False):
            told.value = self._value(trial)

    def _take(self, trial: Trial, candidate: Candidate) -> None:
        for rivals, summary in zip(self._rivals, trial.summaries, strict=False):
            enter(rivals, candidate, summary)
        if len(trial.summaries) > len(self._tried.setdefault(candidate.key, trial).summaries):
            self._tried[candidate.key] = trial

    def _value(self, trial: Trial) -> float:
        """Samplers ignore a trial that is told as failed, but they avoid the worst ones."""
        return self._ranks.get(trial.candidate.key, _FAILED) if trial.candidate else _FAILED
