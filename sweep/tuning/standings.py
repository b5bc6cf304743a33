"""Puts trials in one order, although they ran different numbers of restarts."""

from collections.abc import Sequence

import numpy as np

from sweep.analysis.objectives import NOT_RUN, SUMMARY, Objective
from sweep.analysis.statistics import percentile_ranks
from sweep.tuning.race import Trial

_REFERENCES = 12


def ranks(trials: Sequence[Trial], objective: Objective) -> np.ndarray:
    """For each trial, about what share of all are better.

    A trial is compared only in its last round, where its rivals had the same seeds and instances.
    The trials that never got that far count as behind it.
    """
    depths = np.array([len(trial.summaries) for trial in trials])
    shares = np.empty(len(trials))
    for level in range(depths.max()):
        present = np.flatnonzero(depths > level).tolist()
        scores = objective.scores(np.array([trials[i].summaries[level] for i in present], SUMMARY))
        among_present = percentile_ranks(scores, np.zeros(len(scores), int))
        shares[present] = among_present * len(present) / len(trials)
    return shares


def values(trials: Sequence[Trial], objective: Objective) -> np.ndarray:
    """Each trial's objective over all that it ran, on the scale of the first instance."""
    breadths = np.array([len(trial.summaries[-1]) for trial in trials])
    table = np.full((len(trials), breadths.max()), NOT_RUN)
    for row, trial in zip(table, trials, strict=True):
        row[: len(trial.summaries[-1])] = trial.summaries[-1]
    broadest = np.flatnonzero(breadths == breadths.max())
    leading = np.argsort(objective.scores(table[broadest]), kind="stable")
    return objective.scores(table, broadest[leading[: min(_REFERENCES, len(leading) // 2 + 2)]])
