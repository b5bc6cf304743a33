"""Dolan and Moré's performance profile: how near the best each setting is, instance by instance."""

from typing import NamedTuple

import numpy as np

from sweep.analysis.ranking import Ranking


class Profile(NamedTuple):
    """`ratios[setting, instance]` is 1 for the best there, and infinite if it was not solved."""

    ratios: np.ndarray
    title: str


def performance_profile(ranking: Ranking) -> Profile:
    """Results may be negative or maximised, so their ratio is 1 plus the relative shortfall.

    Where the best is 0 the shortfall is a plain distance, as a gap is. A setting that is feasible
    in under half its restarts has not solved the instance.
    """
    cells, metric = ranking.cells, ranking.metric
    solved = np.isfinite(cells)
    best = np.where(solved.any(axis=0), cells.min(axis=0), 0.0)
    ratios = 1 + (cells - best) / np.where(best == 0, 1.0, np.abs(best))
    if metric.kind == "share":
        return Profile(ratios, "the best setting's hits, as a multiple of its own")
    if metric.kind == "effort":
        return Profile(ratios, f"{metric.title}, as a multiple of the best setting's")
    return Profile(ratios, "1 + relative shortfall from the best setting's mean value")
