"""Figures of how the runs on one instance ended."""

import numpy as np

from sweep.analysis.statistics import expected_best
from sweep.report.chart import Chart, rounded
from sweep.report.featured import Featured
from sweep.report.shortfall import Shortfall
from sweep.report.style import faded, labelled_rows, log_axis, titled
from sweep.text import percent

MOST_POINTS = 101
_SHORTEST_SECONDS = 1e-7


def _thinned(count: int) -> np.ndarray:
    """Return evenly spaced positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int)


def distributions(featured: list[Featured], shortfall: Shortfall) -> Chart:
    distances = [np.sort(shortfall(s.scores[np.isfinite(s.scores)])) for s in featured]
    axis, floor = shortfall.axis(np.concatenate(distances))
    boxes, labels = [], {}
    for row, (setting, distance) in enumerate(zip(featured, distances, strict=True)):
        share, colour = setting.feasible_share, setting.pen.colour
        labels[setting.setting_id] = setting.label + f" ({percent(share, 2)} feasible)" * (
            share < 1
        )
        dots = {"boxpoints": "all", "pointpos": 0, "jitter": 0.8, "hoveron": "points"}
        box = {"type": "box", "orientation": "h", "y0": row, "width": 0.32, "whiskerwidth": 0}
        boxes.append(
            setting.trace(
                x=rounded(np.maximum(distance, floor)[_thinned(len(distance))], 5),
                line={"color": colour, "width": 1.2},
                marker={"color": faded(colour, 0.5), "size": 5},
                fillcolor=faded(colour, 0.08),
                hoverinfo="x",
                **box | dots,
            )
        )
    run = "feasible restart" if any(s.feasible_share < 1 for s in featured) else "restart"
    thinned = max(map(len, distances)) > MOST_POINTS
    dot = f"Each dot is a percentile of the {run}s" if thinned else f"Each dot is a {run}"
    return Chart(
        "Where the runs ended",
        f"{dot}; a box spans the middle half and marks the median. Left is better.",
        boxes,
        {"xaxis": axis, "showlegend": False} | labelled_rows(labels),
    )


def _effort(featured: list[Featured]) -> tuple[str, str, str, float]:
    """Return a unit that all have, its columns up to a hit and for a whole run, and its least."""
    if all(setting.counts_moves for setting in featured):
        return "moves", "moves", "steps_done", 1.0
    return "CPU seconds", "time", "seconds", _SHORTEST_SECONDS


def hits(featured: list[Featured]) -> Chart | None:
    """Draw the share of runs that had hit the target after each amount of effort."""
    if not any(setting.runs.values["hit"].any() for setting in featured):
        return None
    unit, to_hit, whole, least = _effort(featured)
    reached = [np.sort(s.runs.values[to_hit][s.runs.values["hit"] > 0]) for s in featured]
    start = max(min(spent[0] for spent in reached if len(spent)) / 2, least)
    lines = []
    for setting, spent in zip(featured, reached, strict=True):
        chosen, values = _thinned(len(spent)), setting.runs.values
        end = np.fmax(values[whole], values["steps"] if unit == "moves" else 0).max()
        x = np.maximum([start, *spent[chosen], end], start)
        y = np.array([0, *(chosen + 1), len(spent)]) / setting.restarts
        lines.append(setting.line(rounded(x, 5), y, shape="hv"))
    return Chart(
        "Reaching the target",
        "The share of restarts that had hit the target by then. Higher and further left is better.",
        lines,
        {
            "xaxis": log_axis(unit, start, max(line["x"][-1] for line in lines)),
            "yaxis": titled("runs that hit") | {"tickformat": ".0%", "range": [-0.03, 1.03]},
        },
    )


def long_or_short(featured: list[Featured], shortfall: Shortfall) -> Chart | None:
    """Draw the expected best of several restarts against the effort that they cost together."""
    unit, _, whole, least = _effort(featured)
    featured = [setting for setting in featured if setting.feasible_share]
    curves = []
    for setting in featured:
        distance = shortfall(setting.scores[np.isfinite(setting.scores)])
        # The best of nearly all the restarts would rest on a single run.
        draws = np.unique(np.geomspace(1, max(len(distance) // 2, 1), 10).round().astype(int))
        expected = np.array([expected_best(distance, k) for k in draws])
        # The infeasible restarts are paid for too.
        each = max(setting.runs.values[whole].mean(), least) / setting.feasible_share
        curves.append((draws, draws * each, expected))
    if max((len(draws) for draws, _, _ in curves), default=0) < 2:
        return None
    _, totals, expectations = map(np.concatenate, zip(*curves, strict=True))
    # An expectation far below any gap that a run had only says that the target is hit.
    gaps = shortfall(np.concatenate([setting.scores for setting in featured]))
    resolution = gaps.min(where=gaps > 0, initial=np.inf) / 10
    axis, floor = shortfall.axis(np.where(expectations < resolution, 0.0, expectations))
    lines = [
        setting.line(rounded(spent), rounded(np.maximum(expected, floor)))
        | {"mode": "lines+markers", "marker": {"size": 5}}
        | {"hovertext": [f"best of {k:,}" for k in draws]}
        for setting, (draws, spent, expected) in zip(featured, curves, strict=True)
    ]
    run = "feasible restarts" if any(s.feasible_share < 1 for s in featured) else "restarts"
    effort = log_axis(f"{unit} of all restarts together", totals.min(), totals.max())
    return Chart(
        "Few long runs or many short ones",
        f"The expected best of 1, 2, 3… {run}. For a given total of {unit}, take the lowest line.",
        lines,
        {"xaxis": effort, "yaxis": axis},
    )
