"""Estimates how good each tried setting is, from its own restarts and from its neighbours'.

A trial that was dropped after two restarts says little alone, but fifty of them outline a valley.
A Gaussian process pools them, and trusts each by its number of restarts.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from sweep.tuning.objectives import NOT_RUN, Objective
from sweep.tuning.racing import Round, Trial

_REFERENCES, _MOST_MODELLED = 12, 160
_LENGTHS, _NOISES = (0.35, 0.7, 1.4), (0.1, 0.4, 1.6)
_ROUGHNESS = 0.01  # the share of the variance that neighbours do not explain


def raw_scores(trials: Sequence[Trial], objective: Objective) -> np.ndarray:
    """Score each trial on all that it ran, against the leaders of those that ran everywhere."""
    breadths = np.array([len(trial.summaries[-1]) for trial in trials])
    table = np.full((len(trials), breadths.max()), NOT_RUN)
    for row, trial in zip(table, trials, strict=True):
        row[: len(trial.summaries[-1])] = trial.summaries[-1]
    broadest = np.flatnonzero(breadths == breadths.max())
    leading = np.argsort(objective.scores(table[broadest]), kind="stable")
    return objective.scores(table, broadest[leading[: min(_REFERENCES, len(leading) // 2 + 2)]])


def estimates(
    trials: Sequence[Trial], scores: np.ndarray, positions: np.ndarray, rounds: Sequence[Round]
) -> np.ndarray:
    """Return for each trial the share of all trials that are likely to be better."""
    ordered = np.sort(scores)
    places = np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right")
    # Only the order of the scores counts, since bad settings are bad by any amount.
    values = special.ndtri(places / (2 * len(scores)))
    restarts = np.array([rounds[len(trial.summaries) - 1].size for trial in trials])
    modelled = np.lexsort((values, -restarts))[:_MOST_MODELLED]
    values[modelled] = _smoothed(positions[modelled], values[modelled], restarts[modelled])
    # Rounding keeps a processor's last digits from deciding between equals.
    return special.ndtr(values).round(8)


def _smoothed(positions: np.ndarray, values: np.ndarray, restarts: np.ndarray) -> np.ndarray:
    """The posterior mean under the Matérn kernel and the noise that fit the values best."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.spatial.distance import cdist

    distances, centred = cdist(positions, positions), values - values.mean()
    if not centred.any():
        return values
    fits = []
    for length in _LENGTHS:
        reach = 5**0.5 / length * distances
        kernel = (1 + reach + reach**2 / 3) * np.exp(-reach) + _ROUGHNESS * np.eye(len(values))
        for noise in _NOISES:
            factor = cho_factor(kernel + np.diag(noise / restarts), check_finite=False)
            weights = cho_solve(factor, centred, check_finite=False)
            misfit = (
                len(values) * np.log(weights @ centred) + 2 * np.log(factor[0].diagonal()).sum()
            )
            fits.append((misfit, values - noise / restarts * weights))
    return min(fits, key=lambda fit: fit[0])[1]
