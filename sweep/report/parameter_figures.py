"""A ranking's means against the parameters that its settings vary, whatever those are."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from sweep.analysis.factors import NOT_SET, varying
from sweep.analysis.ranking import Ranking
from sweep.analysis.statistics import Pairing, percentile_ranks
from sweep.report.chart import Chart
from sweep.report.content import Content
from sweep.report.overview import MOST_ROWS, VERDICT_MARKS, metric_axis, outcome, reach
from sweep.report.style import DASHES, GREY, INK, inert, log_axis, swept_axis, titled
from sweep.text import NOTHING, percent
from sweep.verdict.tables import write_mean

MOST_LEVELS, MOST_LABELLED_COLUMNS = 60, 6
MOST_PARAMETERS, MOST_DOTS, MOST_LINES = 8, 500, 40
_NUMBER = r"-?\d+\.?\d*(?:e[-+]?\d+)?"

Factors = dict[str, list[str]]


def _natural(label: str) -> list[Any]:
    """Order the numbers within labels by value."""
    parts = re.split(rf"((?<![a-z]){_NUMBER})", label)
    return [float(part) if position % 2 else part for position, part in enumerate(parts)]


def _folded(factors: Factors) -> Factors:
    """Where the kind of a component varies, write its parameters into its levels."""
    folded: Factors = {}
    for key in sorted(factors, key=lambda key: key.count(".")):
        head, _, tail = key.partition(".")
        if not tail or head not in factors:
            folded[key] = factors[key]
            continue
        values = defaultdict(set)
        for kind, value in zip(factors[head], factors[key], strict=True):
            values[kind].add(value)
        folded[head] = [
            f"{level} {tail}={value}" if value != NOT_SET and len(values[kind]) > 1 else level
            for level, kind, value in zip(folded[head], factors[head], factors[key], strict=True)
        ]
    return folded


def _crossed(factors: Factors) -> tuple[str, str] | None:
    """Choose the two factors that fill the most cells, the one with more levels first."""
    sizes = {key: len(set(levels)) for key, levels in factors.items()}
    keys = sorted((key for key in factors if sizes[key] <= MOST_LEVELS), key=lambda k: -sizes[k])
    filled = {
        (down, across): len(set(zip(factors[down], factors[across], strict=True)))
        for down, across in combinations(keys, 2)
    }
    crossed = [pair for pair in filled if filled[pair] > sizes[pair[0]]]
    return max(crossed, key=filled.__getitem__, default=None)


def _places(levels: list[str], last: set[str] | None = None) -> tuple[np.ndarray, list[str]]:
    """Return each level's position on an axis, and the levels in that order."""
    names = sorted(set(levels), key=lambda name: (name in (last or ()), _natural(name)))
    position = {name: index for index, name in enumerate(names)}
    return np.array([position[level] for level in levels]), names


def _ticks(names: list[str], title: str, separator: str = " ") -> dict[str, Any]:
    step = 1 + (len(names) - 1) // 25
    labels = [inert(name).replace(" ", separator) for name in names[::step]]
    return titled(title) | {"tickvals": list(range(0, len(names), step)), "ticktext": labels}


def heat_map(content: Content, ranking: Ranking) -> Chart | None:
    """Cross two factors. An outside solver that lacks one gets a row or column of its own."""
    factors = _folded(varying(content.sample, ranking))
    if (pair := _crossed(factors)) is None:
        return None
    down, across = (list(factors[key]) for key in pair)
    apart, rows = {NOTHING}, content.sample.rows
    outside = set(rows.setting[np.isnan(rows.values["steps_done"])].tolist())
    for i, code in enumerate(ranking.columns["code"]):
        rest = (levels[i] for key, levels in factors.items() if key not in pair)
        name = " ".join(level for level in rest if level != NOT_SET) or NOTHING
        for axis in (down, across):
            if code in outside and axis[i] == NOT_SET:
                axis[i], name = name, NOTHING
                apart.add(axis[i])
    (row, row_names), (column, column_names) = _places(down, apart), _places(across, apart)
    grid = Pairing(row, column, np.zeros_like(row))
    means, filled = grid.means(ranking.columns["mean"]), grid.counts > 0
    bounds = grid.sums(ranking.is_lower_bound) > 0
    feasible = grid.means(ranking.columns.get("feasible", np.ones(len(ranking))))

    # Colour follows the ranking, which a few terrible cells cannot flatten, nor a few feasible
    # restarts flatter.
    keys = np.nan_to_num(grid.means(ranking.columns["behind"])[filled], nan=np.inf)
    shade = np.full(means.shape, np.nan)
    shade[filled] = 1 - percentile_ranks(keys, np.zeros(len(keys), dtype=int))
    write = write_mean(ranking, content.comparison.records(ranking, 1)[0])
    text = np.full(means.shape, "", dtype=object)
    text[filled] = [write(mean) for mean in means[filled]]
    text[bounds] = "&gt; " + text[bounds]
    text[feasible < 1] += [f"<br>{percent(share, 2)} feas." for share in feasible[feasible < 1]]
    key = {"tickvals": [0, 1], "ticktext": ["worst", "best"], "tickfont": {"size": 10}}
    cells = {
        "type": "heatmap",
        "z": shade,
        "zmin": 0,
        "zmax": 1,
        "text": text.tolist(),
        "customdata": [[inert(f"{one} × {other}") for other in column_names] for one in row_names],
        "texttemplate": "%{text}" if len(column_names) <= MOST_LABELLED_COLUMNS else "",
        "hovertemplate": "%{customdata}: %{text}<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, "#f8f8f4"], [0.6, "#bfe5d6"], [1, "#2fb08a"]],
        "colorbar": key | {"thickness": 7, "outlinewidth": 0, "xpad": 3, "x": 1, "len": 0.6},
        "textfont": {"color": INK},
        "xgap": 2,
        "ygap": 2,
    }
    others = " Each cell averages the other parameters." if grid.counts.max() > 1 else ""
    outline = {"x0": column[0] - 0.5, "x1": column[0] + 0.5, "y0": row[0] - 0.5, "y1": row[0] + 0.5}
    bare = {"showgrid": False, "showline": False}
    return Chart(
        f"By {pair[0]} and {pair[1]}",
        f"The {ranking.metric.title}. Darker is better; the leader is framed.{others}",
        [cells],
        {
            "xaxis": _ticks(column_names, pair[1], "<br>") | bare,
            "yaxis": _ticks(row_names, pair[0], "<br>") | bare | {"autorange": "reversed"},
            "shapes": [outline | {"type": "rect", "line": {"color": INK, "width": 2}}],
            "height": max(320, 60 + 38 * min(len(ranking), MOST_ROWS), 80 + 26 * len(row_names)),
        },
        content.subject(ranking),
    )


def _are_numbers(levels: Iterable[str]) -> bool:
    return all(re.fullmatch(_NUMBER, level) for level in levels)


def _parameter_axis(key: str, levels: list[str]) -> tuple[np.ndarray, dict[str, Any]]:
    if not _are_numbers(levels):
        places, names = _places(levels)
        return places, _ticks(names, key) | {"range": [-0.5, len(names) - 0.5], "showgrid": False}
    values = np.array(levels, dtype=float)
    is_wide = values.min() > 0 and values.max() > 15 * values.min()
    return values, swept_axis(key, values, is_wide)


def _lines(key: str, factors: Factors, rows: list[int], x: np.ndarray, y: np.ndarray) -> list[Any]:
    """Join the settings that differ in nothing else."""
    alike = defaultdict(list)
    others = {k: levels for k, levels in factors.items() if len({levels[i] for i in rows}) > 1}
    for place, row in enumerate(rows):
        rest = (f"{k}={v[row]}" for k, v in others.items() if k != key and v[row] != NOT_SET)
        alike[" ".join(rest)].append(place)
    joined = [(name, places) for name, places in alike.items() if len(places) > 1][:MOST_LINES]
    named = 1 < len(joined) <= len(DASHES)
    return [
        {
            "x": np.sort(x[places]),
            "y": y[places][np.argsort(x[places])],
            "name": inert(name),
            "showlegend": named,
            "mode": "lines",
            "line": {"color": GREY, "width": 1.2, "dash": DASHES[number * named]},
            "hoverinfo": "skip",
        }
        for number, (name, places) in enumerate(joined)
    ]


def _effect(content: Content, ranking: Ranking, key: str, factors: Factors) -> dict[str, Chart]:
    rows = [row for row, level in enumerate(factors[key]) if level != NOT_SET]
    some = f" These are the best {MOST_DOTS} of {len(rows):,}." * (len(rows) > MOST_DOTS)
    rows = rows[:MOST_DOTS]
    records = content.comparison.records(ranking, rows[-1] + 1)
    x, x_axis = _parameter_axis(key, [factors[key][row] for row in rows])
    mean = np.where(ranking.is_lower_bound, np.nan, ranking.columns["mean"])[rows]
    costs, y_axis = ranking.sign * mean, metric_axis(ranking, ranking.metric.title)
    best, worst = np.fmin.reduce(costs), np.fmax.reduce(costs)
    if ranking.behind_unit == "ratio" and best > 0:
        edge, y_axis = 1.5 * worst, log_axis(ranking.metric.title, best, 1.5 * worst)
    else:
        edge = np.nan_to_num(best + 1.15 * (reach(costs - best) or abs(best) / 10 or 1))
    y = ranking.sign * np.fmin(costs, edge)

    marks: dict[str, dict[str, Any]] = VERDICT_MARKS | {
        "off the scale": {
            "symbol": "triangle-up" if ranking.sign > 0 else "triangle-down",
            "size": 9,
        },
        "worse, partly infeasible": {"symbol": "diamond-open", "size": 8},
        "no hit": {"symbol": "x-thin-open", "size": 8},
        "never feasible": {"symbol": "x-thin-open", "size": 8},
    }
    sorts = np.array([records[row]["verdict"] for row in rows], dtype=object)
    sorts[costs > edge] = "off the scale"
    sorts[np.isnan(costs)] = "no hit" if ranking.metric.kind == "effort" else "never feasible"
    feasible = ranking.columns.get("feasible", np.ones(len(ranking)))[rows]
    sorts[(feasible > 0) & (feasible < 1) & (sorts == "worse")] = "worse, partly infeasible"
    said = np.array([inert(f"{r['setting']}: {outcome(ranking, r)}") for r in records])[rows]
    dots = [
        {"x": x[chosen], "y": y[chosen], "name": sort, "marker": mark | {"color": INK}}
        | {"mode": "markers", "hovertext": said[chosen].tolist(), "hoverinfo": "text"}
        for sort, mark in marks.items()
        if (chosen := sorts == sort).any()
    ]
    lines = _lines(key, factors, rows, x, np.where(np.isnan(costs), np.nan, y))
    joined = " A line joins settings that differ in nothing else." * bool(lines)
    caption = f"One mark per setting. {'Lower' if ranking.sign > 0 else 'Higher'} is better.{some}"
    caption += joined + " Means are of the feasible runs." * bool((feasible < 1).any())
    layout, subject = {"xaxis": x_axis, "yaxis": y_axis, "height": 280}, content.subject(ranking)
    charts = {
        f"parameter/{key}": Chart(f"The effect of {key}", caption, lines + dots, layout, subject)
    }
    if (feasible < 1).any() and _are_numbers(factors[key][row] for row in rows):
        shares = {"x": x, "y": feasible, "mode": "markers", "marker": {"color": INK, "size": 7}}
        shares |= {"hovertext": said.tolist(), "hoverinfo": "text"}
        y_axis = titled("feasible runs") | {"tickformat": ".0%", "range": [-0.05, 1.05]}
        charts[f"feasible/{key}"] = Chart(
            f"Feasible runs by {key}",
            f"One mark per setting.{some}{joined}",
            [*_lines(key, factors, rows, x, feasible), shares],
            layout | {"yaxis": y_axis},
            subject,
        )
    return charts


def effects(content: Content, ranking: Ranking) -> dict[str, Chart]:
    """Draw each number that was swept, and each choice that the heat map does not show."""
    factors = varying(content.sample, ranking)
    charts: dict[str, Chart] = {}
    folded = _folded(factors)
    mapped = _crossed(folded) or ()
    for key, levels in factors.items():
        if sum(name.startswith("parameter/") for name in charts) == MOST_PARAMETERS:
            break
        chosen = set(levels) - {NOT_SET}
        if len(chosen) > 1 and _are_numbers(chosen):
            others = _folded({name: factors[name] for name in factors if name != key})
            charts |= _effect(content, ranking, key, others | {key: levels})
        elif key in folded and key not in mapped and len(set(folded[key]) - {NOT_SET}) > 1:
            charts |= _effect(content, ranking, key, folded)
    return charts
