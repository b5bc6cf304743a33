"""Decides, on seeds that the search never saw, whether tuning beat the default.

A playoff picks one of the finalists. A final, on new seeds again, measures that one against the
default, so no figure is flattered by having been the best of several.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from sweep.analysis.objectives import SUMMARY, Objective, successes
from sweep.analysis.statistics import ERROR_RATE, UPPER_TAIL, Pairing, estimate, margins
from sweep.experiment.instances import Instance
from sweep.tuning.outcomes import FINAL_START, PLAYOFF_START, Book, Candidate, Need
from sweep.tuning.plan import TuningPlan
from sweep.tuning.race import Trial, usual_cost
from sweep.verdict.recommendation import Figure, InstanceResult, Measured, Recommendation

FINALISTS = 3
#: A final that looks promising but is undecided is lengthened to these multiples.
LOOKS = (1, 2, 4)
# However few restarts the spec has, the first look has so many in all: more after a longer search.
_FEWEST_RUNS, _ENOUGH_RUNS, _SEARCH_PER_FINAL = 8, 32, 16
_JACKKNIFE_GROUPS = 64


class Confirmation:
    def __init__(
        self, plan: TuningPlan, book: Book, default: Candidate, finalists: Sequence[Trial]
    ) -> None:
        self._plan, self._book = plan, book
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
        return self.gain is not None and self.gain.low > 0

    def needs(self) -> Iterator[list[Need]]:
        """Yield the restarts to run next, or none while it waits for the book to get some."""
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
            runs = [[self._book.runs(self._final(one, n)) for one in pair] for n in self.judges]
            self.gain = paired_gain(runs, self._plan.objective)
            reach = (self.gain.value - self.gain.low) * math.sqrt(look / LOOKS[-1])
            if self.is_gain or self.gain.value <= reach / 2:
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
            settings=(winner if winner and self.is_gain else self.default).setting.given(),
            improved=self.is_gain,
            objective=self._plan.options.objective,
            default_label=self.default.setting.label(),
            tuned_settings=winner and winner.setting.given(),
            tuned_label=winner and winner.setting.label(),
            trial=winner and winner.forms[0].trial,
            gain=self.gain,
            instances=results,
        )

    def _measured(self, candidate: Candidate, instance: Instance) -> Measured:
        objective, sign = self._plan.objective, instance.problem.sign
        runs = self._book.runs(self._final(candidate, instance.name))
        good, figure = successes(runs), None
        if objective.is_known(good) and len(good) > 1:
            found = np.array(_interval(_pseudo_values(good, objective)[None], UPPER_TAIL))
            value, *ends = (np.exp(found) if objective.counts_moves else sign * found).tolist()
            figure = Figure(value, *sorted(ends))
        return Measured(figure, len(runs), len(runs) - len(good))

    def _stage(self, needs: list[Need]) -> Iterator[list[Need]]:
        yield needs
        for need in needs:
            while not self._book.has(need):
                yield []

    def _final(self, candidate: Candidate, instance: str) -> Need:
        return Need(candidate, instance, range(FINAL_START, FINAL_START + self._lengths[instance]))

    def _playoff_winner(self, restarts: range) -> Candidate:
        """The search's restarts count as well. Test instances have no say."""
        objective, searched = self._plan.objective, dict.fromkeys(*self._shared)

        def summary(finalist: Candidate, name: str) -> tuple[float, ...]:
            parts = (range(searched.get(name, 0)), restarts)
            runs = [self._book.runs(Need(finalist, name, part)) for part in parts]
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

    The interval is wide enough to hold at every one of the `LOOKS` at once.
    """
    leads = np.array([_leads(pair, objective) for pair in runs])
    return _interval(leads, 1 - ERROR_RATE / (2 * len(LOOKS)))


def _leads(pair: Sequence[np.ndarray], objective: Objective) -> np.ndarray:
    both = np.array(pair)
    good = successes(both.ravel())
    if len(good):
        # A failed restart counts as worse than any other, and as a miss that spent the most.
        worst, spread = good["cost"].max(), np.ptp(good["cost"]) or 1.0
        both[np.isnan(both["cost"])] = (worst + spread, good["spent"].max(), False)
        both["cost"] = (both["cost"] - worst) / spread
    else:
        both[:] = (0.0, 0.0, False)
    default, tuned = (_pseudo_values(runs, objective) for runs in both)
    if not objective.is_known(both[1]):  # a short run that never hits is not a fast one
        return np.full(len(default), min(0.0, (default - tuned).mean()))
    scale = 1.0 if objective.counts_moves else both["cost"].std() or 1.0
    return (default - tuned) / scale


def _pseudo_values(runs: np.ndarray, objective: Objective) -> np.ndarray:
    """Jackknife values: their mean is the statistic, and they vary as independent draws would."""
    count = min(len(runs), _JACKKNIFE_GROUPS)
    groups = np.arange(len(runs)) % count
    without = np.array([objective.statistic(runs[groups != group]) for group in range(count)])
    influence = (count - 1) * (without.mean() - without) if np.ptp(without) else np.zeros(count)
    return objective.statistic(runs) + influence


def _interval(values: np.ndarray, upper_tail: float) -> Figure:
    """The mean of `values[instance, restart]`."""
    found = estimate(values.ravel(), Pairing.full(1, *values.shape))
    widening = special.stdtrit(found.freedom, upper_tail) / special.stdtrit(
        found.freedom, UPPER_TAIL
    )
    below, above = (float(margin[0] * widening[0]) for margin in margins(found))
    mean = float(found.mean[0])
    return Figure(mean, mean - below, mean + above)
