"""Races trials on shared instances and seeds, and gives more restarts only to the good ones.

A trial's fate depends on no later trial. So a longer study begins with exactly the restarts of a
shorter one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sweep.analysis.objectives import SUMMARY, Objective
from sweep.experiment.space import Point
from sweep.tuning.run_cache import Candidate, Key, Need, RunCache

#: A trial goes on if it is in about this share of the latest `RIVALS` to run its round. Against
#: all earlier ones, the luckiest would bar the way.
PROMOTED, RIVALS = 0.35, 16

#: For one round, the summaries of each setting that has run it, oldest first.
Rivals = dict[Key, np.ndarray]


class Round(NamedTuple):
    """All that a trial has run by the end of a round: so many restarts on each instance."""

    instances: list[str]
    restarts: int

    @property
    def size(self) -> int:
        return len(self.instances) * self.restarts


@dataclass(eq=False)
class Trial:
    number: int
    params: Point
    candidate: Candidate | None  # None for an invalid setting
    error: str | None = None
    #: A setting that is proposed again gets one more round each time, unless it is far behind.
    repeats: int = 0
    #: By round, the summary on each of its instances.
    summaries: list[np.ndarray] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return not self.summaries or bool((self.summaries[-1]["failed"] == 1).all())


def plan_rounds(instances: list[str], restarts: int, lanes: int, fewest: int) -> list[Round]:
    """Each round doubles the one before: first in instances, then in restarts."""
    total = len(instances) * restarts
    first = max(total // 8, fewest)
    if lanes > 1:  # eight trials of eight restarts on one instance fill the lanes
        breadth, depth = 1, min(first, 8)
    else:
        breadth = min(len(instances), first, 4)
        depth = min(first, 4) // breadth
    rounds = [Round(instances[:breadth], min(depth, restarts))]
    while rounds[-1].size < total:
        taken, depth = rounds[-1]
        if len(taken) < len(instances):
            rounds.append(Round(instances[: 2 * len(taken)], depth))
        else:
            rounds.append(Round(instances, min(2 * depth, restarts)))
    return rounds


def usual_cost(rounds: Sequence[Round]) -> float:
    """The restarts of an average trial."""
    added = np.diff([one.size for one in rounds], prepend=0)
    return float(added @ PROMOTED ** np.arange(len(rounds)))


def race(
    trials: Sequence[Trial],
    rounds: Sequence[Round],
    rivals: Sequence[Rivals],
    cache: RunCache,
    objective: Objective,
) -> Iterator[list[Need]]:
    """Yield what each round needs, and go on once the cache has it. Adds to `rivals`."""
    running = [(trial, trial.candidate) for trial in trials if trial.candidate]
    for level, (instances, restarts) in enumerate(rounds):
        needs = [[Need(one, name, range(restarts)) for name in instances] for _, one in running]
        # Instance by instance, so that the trials share batches and vector lanes.
        yield [need for column in zip(*needs, strict=True) for need in column]
        promoted = []
        for (trial, candidate), own in zip(running, needs, strict=True):
            summary = np.array([objective.summarise(cache.runs(need)) for need in own], SUMMARY)
            trial.summaries.append(summary)
            if trial.has_failed:
                continue
            enter(rivals[level], candidate, summary)
            if _goes_on(rivals[level], objective, rounds[level], trial.repeats > level):
                promoted.append((trial, candidate))
        running = promoted


def enter(rivals: Rivals, candidate: Candidate, summary: np.ndarray) -> None:
    """Make a setting the newest of a round's rivals."""
    rivals.pop(candidate.key, None)
    rivals[candidate.key] = summary
    if len(rivals) > RIVALS:
        del rivals[next(iter(rivals))]


def _goes_on(rivals: Rivals, objective: Objective, ran: Round, is_repeat: bool) -> bool:
    """Whether the newest is among the best. A tie goes on, since more restarts may break it."""
    table = np.array(list(rivals.values()), SUMMARY)
    scores = objective.scores(table)
    if np.count_nonzero(scores < scores[-1]) < int(PROMOTED * (len(scores) + 1)):
        return True
    if not is_repeat or objective.counts_moves or ran.restarts < 2 or ran.size < 4:
        return is_repeat
    own, leader = table[-1], table[scores.argmin()]
    is_far_behind = own["value"] - leader["value"] > 3 * (own["spread"] + leader["spread"])
    return not is_far_behind.all()
