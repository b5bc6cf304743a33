"""Figures of what happened during the runs on one instance."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweep.analysis.statistics import row_means
from sweep.report.chart import Chart, rounded
from sweep.report.featured import Featured
from sweep.report.shortfall import Shortfall
from sweep.report.style import faded, titled

Traced = list[tuple[Featured, dict[str, np.ndarray]]]

_MOVES = titled("moves") | {"rangemode": "tozero"}


def _steps(curves: dict[str, np.ndarray]) -> np.ndarray:
    return np.fmax.reduce(curves["step"], axis=0)


def convergence(
    traced: Traced,
    outside: list[Featured],
    shortfall: Shortfall,
    note: str,
    origin: Callable[[Featured], float],
) -> Chart:
    """Draw the anneals' curves, and where the solvers that have none ended.

    A setting's costs are counted from its `origin`.
    """
    bands = []
    for setting, curves in traced:
        # A run that stopped keeps its best; one that has no feasible state yet is not drawn.
        distance = np.fmin.accumulate(shortfall(curves["best"] - origin(setting)), axis=1)
        distance[~np.isfinite(distance)] = np.nan
        bands.append(np.quantile(distance, [0.25, 0.5, 0.75], axis=0))
    levels = np.array([np.median(shortfall(s.runs.values["best"] - origin(s))) for s in outside])
    axis, floor = shortfall.axis(np.concatenate([levels, *(band.ravel() for band in bands)]))
    areas, lines = [], []
    for (setting, curves), band in zip(traced, bands, strict=True):
        drawn = ~np.isnan(_steps(curves) + band[1])
        steps = _steps(curves)[drawn]
        low, median, high = rounded(np.maximum(band[:, drawn], floor))
        outline = setting.line(np.r_[steps, steps[::-1]], np.r_[low, high[::-1]], width=0)
        fill = {"fill": "toself", "fillcolor": faded(setting.pen.colour, 0.14), "meta": "band"}
        areas.append(outline | fill | {"hoverinfo": "skip", "showlegend": False})
        lines.append(setting.line(steps, median))
    end = max(np.nanmax(curves["step"]) for _, curves in traced)
    for setting, level in zip(outside, np.maximum(levels, floor), strict=True):
        lines.append(setting.line([0, end], np.full(2, level)))
    caption = "The best value so far: the median of the traced restarts and, for a few settings, "
    caption += "their middle half."
    caption += " A level line is the median result of an outside solver." * bool(outside)
    return Chart("Convergence", caption + note, areas + lines, {"xaxis": _MOVES, "yaxis": axis})


def _lines(traced: Traced, name: str) -> list[dict[str, Any]]:
    return [
        setting.line(_steps(curves), rounded(row_means(curves[name].T)))
        for setting, curves in traced
    ]


def temperature(traced: Traced) -> Chart:
    values = np.concatenate([curves["temperature"].ravel() for _, curves in traced])
    logs = np.log10(values[np.isfinite(values) & (values > 0)])
    axis = titled("temperature") | {"exponentformat": "power"}
    if len(logs):
        # A schedule that plunges towards 0 must not flatten the others.
        lowest = min(logs.max() - 8, np.median(logs) - 2)
        axis |= {"type": "log", "autorangeoptions": {"clipmin": 10**lowest}}
        if (decades := logs.max() - max(lowest, logs.min())) > 2:
            axis["dtick"] = 1 + decades // 7
        else:
            axis |= {"dtick": "D2", "minorloglabels": "complete", "exponentformat": "e"}
    return Chart(
        "Temperature",
        "Progress happens in a narrow range. A good schedule spends its moves there.",
        _lines(traced, "temperature"),
        {"xaxis": _MOVES, "yaxis": axis},
    )


def acceptance(traced: Traced) -> Chart:
    axis = titled("share accepted") | {"tickformat": ".3~p", "rangemode": "tozero"}
    return Chart(
        "Moves accepted",
        "Near 100% the search is a random walk; at 0 it has frozen.",
        _lines(traced, "acceptance_rate"),
        {"xaxis": _MOVES, "yaxis": axis},
    )
