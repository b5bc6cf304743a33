"""Figures of a whole ranking: its intervals, and a heat map of two factors."""

import json
import re
from typing import Any

import numpy as np
import plotly.graph_objects as go

from sweep.analysis.factors import NOT_SET, written
from sweep.analysis.ranking import Ranking
from sweep.analysis.statistics import Pairing, percentile_ranks
from sweep.report.style import INK, MUTED, VERDICT_COLOURS, figure, labelled_rows, plain
from sweep.verdict.comparison import Comparison
from sweep.verdict.tables import mean_and_interval, write_mean
from sweep.verdict.wording import budget_name, short_label

MOST_ROWS = 10
MOST_LEVELS = 60
MOST_LABELLED_COLUMNS = 6
_DEFAULT_NAMED_BY = {"schedule": "schedule", "t0": "t0_method"}


def intervals(comparison: Comparison, ranking: Ranking) -> go.Figure:
    """Draw the leading settings' means with their intervals."""
    records = comparison.records(ranking, MOST_ROWS)
    mean = ranking.columns["mean"][:MOST_ROWS]
    low, high = (ranking.columns[end][:MOST_ROWS] for end in ("ci_low", "ci_high"))
    low, high = (np.where(np.isfinite(low + high), end, mean) for end in (low, high))
    # One far-off loser must not squeeze the contenders into a point.
    near = np.abs(mean - mean[0]) <= 6 * np.median(np.abs(mean - mean[0]) + high - low)
    left, right = low[near].min(), high[near].max()
    pad = 0.08 * (right - left) or 0.01 * abs(right) or 0.01
    shown = mean.clip(left - pad / 2, right + pad / 2)
    beyond = np.sign(mean - shown).astype(int)

    bound = ranking.is_lower_bound
    traces = []
    for row, record in enumerate(records):
        colour, (value, interval) = (
            VERDICT_COLOURS[record["verdict"]],
            mean_and_interval(ranking, record),
        )
        bars = {"array": [high[row] - mean[row]], "arrayminus": [mean[row] - low[row]]}
        symbol = ("circle", "triangle-right", "triangle-left")[beyond[row] or int(bound[row])]
        traces.append(
            go.Scatter(
                x=[shown[row]],
                y=[row],
                name=plain(record["setting"]),
                mode="markers+text" if beyond[row] or bound[row] else "markers",
                text=[plain(value)],
                textposition="middle right" if beyond[row] < 0 else "middle left",
                textfont={"size": 11, "color": MUTED},
                marker={"color": colour, "size": 10, "symbol": symbol},
                error_x=None
                if beyond[row]
                else bars | {"color": colour, "width": 0, "thickness": 3},
                hovertext=[plain(f"{record['verdict']}: {value} ({interval})")],
                hoverinfo="text",
            )
        )
    axis: dict[str, Any] = {"title": ranking.metric.title, "range": [left - pad, right + pad]}
    if ranking.in_percent:
        axis["tickformat"] = ".3~p"
    elif ranking.metric.in_problem_units:
        axis["tickformat"] = ",.8~g"
    return figure(
        f"The leaders at {budget_name(ranking)}",
        "Means with 95% intervals. Green is best, blue is tied with it, grey is worse.",
        traces,
        xaxis=axis,
        **labelled_rows([short_label(record["setting"], ranking) for record in records]),
    )


def _natural(label: str) -> list[Any]:
    """Order the numbers within labels by value."""
    parts = re.split(r"(\d+\.?\d*(?:e[-+]?\d+)?)", label)
    return [float(part) if position % 2 else part for position, part in enumerate(parts)]


def _factors(comparison: Comparison, ranking: Ranking) -> dict[str, list[str]]:
    """Return each setting's level of the keys that vary, the schedule and T0 first."""
    settings, code = comparison.sample.settings, ranking.columns["code"]
    specs = [json.loads(text) for text in settings["setting_spec"][code]]
    keys = dict.fromkeys([*_DEFAULT_NAMED_BY, *sorted({key for spec in specs for key in spec})])
    factors = {}
    for key in keys:
        column = _DEFAULT_NAMED_BY.get(key)
        defaults = settings[column][code] if column else [NOT_SET] * len(code)
        levels = [written(spec.get(key, name)) for spec, name in zip(specs, defaults, strict=True)]
        if 1 < len(set(levels)) <= MOST_LEVELS:
            factors[key] = levels
    return factors


def _axis(key: str, levels: list[str], separator: str) -> tuple[np.ndarray, list[str], str]:
    """Return each level's position, the tick labels and the axis title."""
    names = sorted(set(levels), key=_natural)
    position = {name: index for index, name in enumerate(names)}
    stem = names[0].partition("=")[0] + "="
    if all(name.startswith(stem) and name.count("=") == 1 for name in names):
        key = stem.removesuffix("=").replace("(", " ")
        names = [name.removeprefix(stem).removesuffix(")") for name in names]
    ticks = [plain(name).replace("(", separator).replace(")", "") for name in names]
    ticks = [tick.replace("alpha=", "α=") for tick in ticks]
    return np.array([position[level] for level in levels]), ticks, plain(key)


def heat_map(comparison: Comparison, ranking: Ranking) -> go.Figure | None:
    """Cross two factors, by preference the schedule with its α and the T0 method."""
    factors = _factors(comparison, ranking)
    if len(factors) < 2:
        return None
    down, across = list(factors)[:2]
    row, row_ticks, row_title = _axis(down, factors[down], " ")
    column, column_ticks, column_title = _axis(across, factors[across], "<br>")
    grid = Pairing(row, column, np.zeros_like(row))
    means = grid.means(ranking.columns["mean"])
    filled = ~np.isnan(means)
    if filled.sum() == max(filled.shape):  # The factors are not crossed.
        return None
    bounds = grid.sums(ranking.is_lower_bound) > 0

    # Colour follows the order, which a few terrible cells cannot flatten.
    keys = np.where(bounds, np.inf, ranking.sign * means)[filled]
    shade = np.full(means.shape, np.nan)
    shade[filled] = 1 - percentile_ranks(keys, np.zeros(len(keys), dtype=int))
    write = write_mean(ranking, comparison.records(ranking, 1)[0])
    text = np.full(means.shape, "", dtype=object)
    text[filled] = [write(mean) for mean in means[filled]]
    text[bounds] = "&gt; " + text[bounds]
    labelled = len(column_ticks) <= MOST_LABELLED_COLUMNS
    places = [[f"{one} × {other}" for other in column_ticks] for one in row_ticks]

    def ticks(labels: list[str], title: str) -> dict[str, Any]:
        step = 1 + (len(labels) - 1) // 25
        placed = {"tickvals": list(range(0, len(labels), step)), "ticktext": labels[::step]}
        return placed | {"title": title, "showgrid": False, "showline": False}

    others = " Each cell averages the other factors." if grid.counts.max() > 1 else ""
    outline = {"x0": column[0] - 0.5, "x1": column[0] + 0.5, "y0": row[0] - 0.5, "y1": row[0] + 0.5}
    return figure(
        f"{row_title[0].upper()}{row_title[1:]} against {column_title}",
        f"The {ranking.metric.title}. Darker is better; the best setting is framed.{others}",
        [
            go.Heatmap(
                z=shade,
                text=text.tolist(),
                customdata=places,
                texttemplate="%{text}" if labelled else None,
                hovertemplate="%{customdata}: %{text}<extra></extra>",
                hoverongaps=False,
                colorscale=[[0, "#f8f8f4"], [0.6, "#bfe5d6"], [1, "#2fb08a"]],
                textfont={"color": INK},
                showscale=False,
                xgap=2,
                ygap=2,
            )
        ],
        xaxis=ticks(column_ticks, column_title),
        yaxis=ticks(row_ticks, row_title) | {"autorange": "reversed"},
        shapes=[outline | {"type": "rect", "line": {"color": INK, "width": 2}}],
        height=max(340, 90 + 38 * min(len(ranking), MOST_ROWS), 110 + 16 * len(row_ticks)),
    )
