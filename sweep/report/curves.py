"""Figures of what happened during the runs on one instance."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from sweep.analysis.statistics import row_means
from sweep.report.closeup import Featured, Shortfall
from sweep.report.style import faded, figure

Traced = list[tuple[Featured, dict[str, np.ndarray]]]

_MOVES: dict[str, Any] = {"title": "moves", "rangemode": "tozero"}


def _steps(curves: dict[str, np.ndarray]) -> np.ndarray:
    return np.fmax.reduce(curves["step"], axis=0)


def convergence(traced: Traced, shortfall: Shortfall) -> go.Figure:
    bands = []
    for _, curves in traced:
        # A run that stopped keeps its best; one that has no feasible state yet is not drawn.
        distance = np.fmin.accumulate(shortfall(curves["best"]), axis=1)
        distance[~np.isfinite(distance)] = np.nan
        bands.append(np.quantile(distance, [0.25, 0.5, 0.75], axis=0))
    axis, floor = shortfall.axis(np.concatenate([band.ravel() for band in bands]))
    areas, lines = [], []
    for (setting, curves), band in zip(traced, bands, strict=True):
        drawn = ~np.isnan(_steps(curves) + band[1])
        steps, (low, median, high) = _steps(curves)[drawn], np.maximum(band[:, drawn], floor)
        areas.append(
            go.Scatter(
                x=np.concatenate([steps, steps[::-1]]),
                y=np.concatenate([low, high[::-1]]),
                fill="toself",
                fillcolor=faded(setting.colour, 0.14),
                hoverinfo="skip",
                showlegend=False,
                **setting.line(width=0),
            )
        )
        lines.append(go.Scatter(x=steps, y=median, **setting.line()))
    return figure(
        "Convergence",
        "The best value so far: the median of the traced restarts, and their middle half.",
        areas + lines,
        xaxis=_MOVES,
        yaxis=axis,
    )


def _lines(traced: Traced, name: str) -> list[go.Scatter]:
    return [
        go.Scatter(x=_steps(curves), y=row_means(curves[name].T), **setting.line())
        for setting, curves in traced
    ]


def temperature(traced: Traced) -> go.Figure:
    values = np.concatenate([curves["temperature"].ravel() for _, curves in traced])
    logs = np.log10(values[np.isfinite(values) & (values > 0)])
    axis: dict[str, Any] = {"title": "temperature", "exponentformat": "power"}
    if len(logs):
        # A schedule that plunges towards 0 must not flatten the others.
        lowest = max(logs.min(), min(logs.max() - 8, np.median(logs) - 2))
        axis |= {"type": "log", "range": [lowest - 0.2, logs.max() + 0.2]}
        if logs.max() - lowest > 2:
            axis["dtick"] = 1 + (logs.max() - lowest) // 7
    return figure(
        "Temperature",
        "Progress happens in a narrow range. A good schedule spends its moves there.",
        _lines(traced, "temperature"),
        xaxis=_MOVES,
        yaxis=axis,
    )


def acceptance(traced: Traced) -> go.Figure:
    return figure(
        "Moves accepted",
        "Near 100% the search is a random walk; at 0 it has frozen.",
        _lines(traced, "acceptance_rate"),
        xaxis=_MOVES,
        yaxis={"title": "share accepted", "tickformat": ".3~p", "rangemode": "tozero"},
    )
