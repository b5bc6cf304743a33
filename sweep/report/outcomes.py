"""Figures of how the runs on one instance ended."""

import numpy as np
import plotly.graph_objects as go

from sweep.analysis.statistics import expected_best
from sweep.report.closeup import Featured, Shortfall
from sweep.report.style import faded, figure, labelled_rows, moves_axis, plain

MOST_POINTS = 200


def _thinned(count: int) -> np.ndarray:
    """Return evenly spaced positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int)


def distributions(featured: list[Featured], shortfall: Shortfall) -> go.Figure:
    distances = [np.sort(shortfall(setting.runs.values["best"])) for setting in featured]
    axis, floor = shortfall.axis(np.concatenate(distances))
    traces = []
    for row, (setting, distance) in enumerate(zip(featured, distances, strict=True)):
        distance = np.maximum(distance, floor)
        low, median, high = np.quantile(distance, [0.25, 0.5, 0.75])
        dots = distance[_thinned(len(distance))]
        # Multiples of the golden ratio scatter evenly, and the same way every time.
        jitter = (np.arange(len(dots)) * 0.618 % 1 - 0.5) * 0.26
        shared = {"name": plain(setting.label), "legendgroup": setting.colour}
        traces += [
            go.Scatter(
                x=[low, high, high, low, low, None, median, median],
                y=row + np.array([-1, -1, 1, 1, -1, 0, -1, 1]) * 0.17 + 0.04,
                mode="lines",
                line={"color": setting.colour, "width": 1.2},
                hoverinfo="skip",
                **shared,
            ),
            go.Scatter(
                x=dots,
                y=(row + jitter + 0.04).astype(np.float32),
                mode="markers",
                marker={"color": faded(setting.colour, 0.5), "size": 5},
                hoverinfo="x",
                **shared,
            ),
        ]
    thinned = max(map(len, distances)) > MOST_POINTS
    dot = f"Dots are {MOST_POINTS} evenly spaced quantiles" if thinned else "Each dot is a restart"
    return figure(
        "Where the runs ended",
        f"{dot}; a box spans the middle half and marks the median. Left is better.",
        traces,
        xaxis=axis,
        **labelled_rows([setting.label for setting in featured]),
    )


def hits(featured: list[Featured]) -> go.Figure | None:
    """Draw the share of runs that had hit the target after each number of moves."""
    if not any(setting.runs.values["hit"].any() for setting in featured):
        return None
    reached = [np.sort(s.runs.values["moves"][s.runs.values["hit"] > 0]) for s in featured]
    start = max(min(moves[0] for moves in reached if len(moves)) / 2, 1)
    traces = []
    for setting, moves in zip(featured, reached, strict=True):
        chosen, count = _thinned(len(moves)), len(setting.runs)
        end = setting.runs.values["steps"].max()
        x = np.maximum([start, *moves[chosen], end], start)
        y = np.array([0, *(chosen + 1), len(moves)]) / count
        traces.append(go.Scatter(x=x, y=y, **setting.line(shape="hv")))
    return figure(
        "Reaching the target",
        "The share of restarts that had hit the target by then. Higher and further left is better.",
        traces,
        xaxis=moves_axis("moves", start, max(trace.x[-1] for trace in traces)),
        yaxis={"title": "runs that hit", "tickformat": ".0%", "range": [-0.03, 1.03]},
    )


def long_or_short(featured: list[Featured], shortfall: Shortfall) -> go.Figure | None:
    """Draw the expected best of several restarts against the moves that they cost together."""
    curves = []
    for setting in featured:
        values, count = setting.runs.values, len(setting.runs)
        # The best of nearly all the restarts would rest on a single run.
        draws = np.unique(np.geomspace(1, max(count // 2, 1), 10).round().astype(int))
        distance = np.sort(shortfall(values["best"]))
        expected = np.array([expected_best(distance, k) for k in draws])
        curves.append((draws, draws * max(values["steps_done"].mean(), 1), expected))
    if max(len(draws) for draws, _, _ in curves) < 2:
        return None
    _, totals, expectations = map(np.concatenate, zip(*curves, strict=True))
    # An expectation far below any gap that a run had only says that the target is hit.
    gaps = shortfall(np.concatenate([setting.runs.values["best"] for setting in featured]))
    resolution = gaps.min(where=gaps > 0, initial=np.inf) / 10
    axis, floor = shortfall.axis(np.where(expectations < resolution, 0.0, expectations))
    traces = [
        go.Scatter(
            x=moves,
            y=np.maximum(expected, floor),
            hovertext=[f"best of {k:,}" for k in draws],
            marker={"size": 5},
            **setting.line() | {"mode": "lines+markers"},
        )
        for setting, (draws, moves, expected) in zip(featured, curves, strict=True)
    ]
    one_budget = len({setting.runs.values["steps"][0] for setting in featured}) == 1
    return figure(
        "Few long runs or many short ones",
        "The expected best of 1, 2, 3… restarts. For a total number of moves, take the lowest line."
        + (" Sweep over steps to see longer runs here." if one_budget else ""),
        traces,
        xaxis=moves_axis("moves of all restarts together", totals.min(), totals.max()),
        yaxis=axis,
    )
