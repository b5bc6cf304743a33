"""Decides, on seeds that the search never saw, whether tuning beat the default.

A playoff picks one of the finalists. A final, on new seeds again, measures that one against the
default, so no figure is flattered by having been the best of several.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from solvers.scores import is_judged
from sweep.analysis.costs import efforts, median_parts, with_full_effort, with_losses
from sweep.analysis.drift import clock_luck
from sweep.analysis.objectives import CLOCK_FIELDS, SUMMARY, Objective, successes
from sweep.analysis.significance import backed_by_ranks, beyond_the_clock, tested_here
from sweep.analysis.statistics import ERROR_RATE, Pairing, divide
from sweep.analysis.summaries import metric_columns
from sweep.experiment.instances import Instance
from sweep.tuning.plan import TuningPlan
from sweep.tuning.race import Trial, usual_cost
from sweep.tuning.run_cache import Candidate, Need, RunCache
from sweep.verdict.recommendation import (
    FINAL_START,
    PLAYOFF_START,
    Figure,
    InstanceResult,
    Measured,
    Recommendation,
    usable,
)

FINALISTS = 3
#: A final that looks promising but is undecided is lengthened to these multiples.
LOOKS = (1, 2, 4)
# However few restarts the spec has, the first look has so many in all: more after a longer search.
_FEWEST_RUNS, _ENOUGH_RUNS, _SEARCH_PER_FINAL = 8, 32, 16


class Confirmation:
    def __init__(
        self, plan: TuningPlan, cache: RunCache, default: Candidate, finalists: Sequence[Trial]
    ) -> None:
        self._plan, self._cache = plan, cache
        self.default = default
        self.finalists = [trial.candidate for trial in finalists if trial.candidate]
        #: The round of the search that all finalists ran.
        self._shared = plan.rounds[
            min((len(trial.summaries) for trial in finalists), default=1) - 1
        ]
        self._names = [instance.name for instance in plan.instances]
        self.judges = plan.test or plan.train
        self.restarts = final_restarts(plan)
        self.winner: Candidate | None = None
        #: The winner's lead: in standard deviations of a restart, or the logarithm of a speed-up.
        self.gain: Figure | None = None
        self._lengths = dict.fromkeys(self._names, self.restarts)

    @property
    def is_gain(self) -> bool:
        if self.winner is None or self.gain is None or self.gain.low <= 0:
            return False
        judges = (one for one in self._plan.instances if one.name in self.judges)
        return usable(self._measured(self.winner, instance) for instance in judges)

    def needs(self) -> Iterator[list[Need]]:
        """Yield the restarts to run next, or none while it waits for the cache to get some."""
        restarts = range(PLAYOFF_START, PLAYOFF_START + -(-self.restarts // 2))
        entrants = [*self.finalists, self.default]
        yield from self._stage([Need(e, name, restarts) for name in self._names for e in entrants])
        pair = [self.default]
        if self.finalists:
            self.winner = self._playoff_winner(restarts)
            pair.append(self.winner)
        for look in LOOKS:
            self._lengths |= dict.fromkeys(self.judges, look * self.restarts)
            yield from self._stage([self._final(one, n) for n in self._names for one in pair])
            if self.winner is None:
                return
            runs = [[self._cache.runs(self._final(one, n)) for one in pair] for n in self.judges]
            self.gain = paired_gain(runs, self._plan.objective)
            reach = (self.gain.value - self.gain.low) * math.sqrt(look / LOOKS[-1])
            if self.gain.low > 0 or self.gain.value <= reach / 2:
                return

    def recommendation(self) -> Recommendation:
        winner = self.winner
        results = [
            InstanceResult(
                instance=instance.name,
                role=instance.source.role,
                default=self._measured(self.default, instance),
                tuned=winner and self._measured(winner, instance),
            )
            for instance in self._plan.instances
        ]
        return Recommendation(
            settings=_used(winner if winner and self.is_gain else self.default),
            improved=self.is_gain,
            objective=self._plan.options.objective,
            default_label=self.default.setting.label(),
            tuned_settings=winner and _used(winner),
            tuned_label=winner and winner.setting.label(),
            trial=winner and winner.forms[0].trial,
            gain=self.gain,
            instances=results,
            is_scored=any(is_judged(instance.problem) for instance in self._plan.instances),
        )

    def _measured(self, candidate: Candidate, instance: Instance) -> Measured:
        objective, runs = (
            self._plan.objective,
            self._cache.runs(self._final(candidate, instance.name)),
        )
        good, figure = successes(runs), None
        if objective.is_known(good) and len(good) > 1:
            figure = _figure(runs, objective, instance.problem.sign)
        infeasible = int(runs["infeasible"].sum())
        return Measured(figure, len(runs), len(runs) - len(good) - infeasible, infeasible)

    def _stage(self, needs: list[Need]) -> Iterator[list[Need]]:
        yield needs
        for need in needs:
            while not self._cache.has(need):
                yield []

    def _final(self, candidate: Candidate, instance: str) -> Need:
        return Need(candidate, instance, range(FINAL_START, FINAL_START + self._lengths[instance]))

    def _playoff_winner(self, restarts: range) -> Candidate:
        """The search's restarts count as well. Test instances have no say."""
        objective, searched = self._plan.objective, dict.fromkeys(*self._shared)

        def summary(finalist: Candidate, name: str) -> tuple[float, ...]:
            parts = (range(searched.get(name, 0)), restarts)
            runs = [self._cache.runs(Need(finalist, name, part)) for part in parts]
            return objective.summarise(np.concatenate(runs))

        table = [[summary(one, name) for name in self._plan.train] for one in self.finalists]
        return self.finalists[int(objective.scores(np.array(table, SUMMARY)).argmin())]


def final_restarts(plan: TuningPlan) -> int:
    """The restarts per instance at the first look."""
    searched = plan.options.most_trials * usual_cost(plan.rounds)
    runs = min(max(searched / _SEARCH_PER_FINAL, _FEWEST_RUNS), _ENOUGH_RUNS)
    enough = max(math.ceil(runs / len(plan.test or plan.train)), 2)
    return plan.options.confirm or max(plan.spec.restarts, enough)


def usual_restarts(plan: TuningPlan) -> int:
    """The restarts of a confirmation that ends at its first look."""
    return round(((FINALISTS + 1) / 2 + 2) * final_restarts(plan) * len(plan.instances))


def paired_gain(runs: Sequence[Sequence[np.ndarray]], objective: Objective) -> Figure:
    """How much better the second of each instance's two sets of restarts is than the first.

    This is the test of `compare`, with an interval that holds at every one of the `LOOKS` at once.
    """
    table = np.array(runs).swapaxes(0, 1)
    pairing, both = Pairing.full(*table.shape), table.ravel()
    hits = None
    if objective.counts_moves:
        spent = with_full_effort(both["spent"], pairing.stratum)
        _, hits, costs = efforts(spent, both["hit"].astype(float), pairing)
    else:
        costs = with_losses(both["cost"], pairing.stratum).reshape(table.shape)
        costs = costs - costs.max(axis=(0, 2), keepdims=True)
        costs = divide(costs, costs.std(axis=(0, 2), keepdims=True), 0.0).ravel()
    order, test = np.array([1, 0]), partial(tested_here, error_rate=ERROR_RATE / len(LOOKS))
    metric = objective.metric
    parts = median_parts(costs, pairing.cell) if metric.kind == "median" else costs
    values = {name: both[name] for name in ("hit", *CLOCK_FIELDS)}
    luck = clock_luck(values, parts, pairing, metric)
    found = test(parts, pairing, order, metric, hits, luck)
    if metric.kind == "median":
        found = backed_by_ranks(found, costs, pairing, order, test)
    elif objective.counts_moves:
        found = beyond_the_clock(found, values, spent, pairing, order, metric, test)
    return Figure(*(float(part[0]) for part in found))


def _figure(runs: np.ndarray, objective: Objective, sign: float) -> Figure:
    """One setting's objective on one instance, as `compare` would give it."""
    pairing = Pairing.full(1, 1, len(runs))
    value = sign * runs["cost"]
    if objective.metric.kind == "median":
        value = median_parts(value, pairing.cell)
    spent = with_full_effort(runs["spent"], pairing.stratum)
    values = {"value": value, "cost": spent, "hit": runs["hit"].astype(float)}
    columns, _ = metric_columns(values, pairing, objective.metric)
    return Figure(*(float(columns[name][0]) for name in ("mean", "ci_low", "ci_high")))


def _used(candidate: Candidate) -> dict[str, Any]:
    """Its keys, without those that were drawn but make no difference."""
    setting = candidate.setting
    return {key: value for key, value in setting.given().items() if setting.uses(key)}
