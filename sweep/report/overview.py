"""Figures of a whole ranking: each setting's distance from the leader, and their profile."""

from typing import Any

import numpy as np

from sweep.analysis.profile import performance_profile
from sweep.analysis.ranking import Ranking
from sweep.report.chart import Chart, rounded
from sweep.report.content import Content
from sweep.report.style import GREY, MUTED, inert, labelled_rows, log_axis, titled
from sweep.text import counted, percent
from sweep.verdict.tables import behind_and_interval, mean_and_interval
from sweep.verdict.wording import short_label

MOST_ROWS = 10
VERDICT_MARKS: dict[str, dict[str, Any]] = {
    "best": {"symbol": "star", "size": 14},
    "tied": {"symbol": "circle", "size": 9},
    "worse": {"symbol": "circle-open", "size": 9, "line": {"width": 1.6}},
}


def metric_axis(ranking: Ranking, title: str) -> dict[str, Any]:
    if ranking.in_percent:
        return titled(title) | {"tickformat": ".3~p"}
    return titled(title) | ({"tickformat": ",.8~g"} if ranking.metric.in_problem_units else {})


def reach(distances: np.ndarray) -> float:
    """Return how far an axis goes: a far-off loser must not squeeze the contenders to a point."""
    distances = distances[np.isfinite(distances) & (distances > 0)]
    return distances[distances <= 6 * np.median(distances)].max() if len(distances) else 0.0


def outcome(ranking: Ranking, record: dict[str, Any]) -> str:
    """Write a row's mean, and the share of its runs that count if some do not."""
    share = record.get("feasible")
    if share == 0:
        return "never feasible"
    mean = mean_and_interval(ranking, record)[0]
    return mean if share in (None, 1) else f"{mean}, {percent(share, 2)} feasible"


def intervals(content: Content, ranking: Ranking) -> Chart:
    """Draw how far the leading settings are behind the first, which the verdicts rest on."""
    ranking, is_ratio = ranking.by_verdict, ranking.behind_unit == "ratio"
    if is_final := ranking.is_final:
        ranking = ranking.take(np.arange(min(len(ranking), 2)))
    records = content.comparison.records(ranking, MOST_ROWS)
    ends = np.array([ranking.columns[f"behind{end}"][:MOST_ROWS] for end in ("", "_low", "_high")])
    with np.errstate(divide="ignore", invalid="ignore"):
        behind, low, high = np.log10(ends) if is_ratio else ends
    right = reach(np.fmax(behind, np.where(np.isfinite(high), high, np.nan)))
    left = -reach(-np.fmin(behind, np.where(np.isfinite(low), low, np.nan)))
    pad = 0.06 * (right - left) or 0.1
    left, right = left - pad, right + pad

    def placed(value: Any) -> Any:
        value = np.clip(value, left + pad / 2, right - pad / 2)
        return 10**value if is_ratio else value

    traces = []
    for row, (code, record) in enumerate(zip(ranking.columns["code"], records, strict=False)):
        colour, (distance, interval) = (
            content.pen(code).colour,
            behind_and_interval(ranking, record),
        )
        said = outcome(ranking, record) + f"; distance: {distance} ({interval})" * bool(row)
        shared = {"name": inert(record["setting"]), "showlegend": False}
        is_beyond = not behind[row] <= right
        if not np.isnan(low[row]) and low[row] < right:
            bar = placed(np.array([low[row], np.nan_to_num(high[row], nan=right)]))
            line = {"mode": "lines", "line": {"color": colour, "width": 2.5}, "hoverinfo": "skip"}
            traces.append(shared | line | {"x": bar, "y": [row, row]})
        mark = {"symbol": "triangle-right", "size": 10} if is_beyond else {}
        traces.append(
            shared
            | {
                "x": [placed(right if is_beyond else behind[row])],
                "y": [row],
                "mode": "markers+text" if is_beyond else "markers",
                "text": [inert(outcome(ranking, record) if np.isnan(behind[row]) else distance)],
                "textposition": "top left",
                "textfont": {"size": 11, "color": MUTED},
                "marker": VERDICT_MARKS[record["verdict"]] | mark | {"color": colour},
                "hovertext": [inert(f"{record['verdict']}: {said}")],
                "hoverinfo": "text",
            }
        )
    title = ranking.metric.title
    if is_ratio:
        axis = log_axis(f"{title}, as a multiple of the leader's", 10**left, 10**right)
    elif is_final:
        axis = titled("behind the leader, in standard deviations of a restart")
    else:
        axis = metric_axis(ranking, f"behind the leader in {title}")
    labels = {
        record["setting_id"]: short_label(record["setting"], ranking)
        + (f" ({percent(share, 2)} feasible)" if (share := record.get("feasible", 1)) < 1 else "")
        for record in records
    }
    level = {"type": "line", "x0": ranking.level, "x1": ranking.level, "y0": 0, "y1": 1}
    level |= {"yref": "paper", "layer": "below", "line": {"color": GREY, "width": 1}}
    some = f"The first {len(records)} of {len(ranking):,}. " * (len(ranking) > len(records))
    some += "The default leads unless it is clearly beaten. " * is_final
    return Chart(
        "The tuning's final" if is_final else "Behind the leader",
        f"{some}A star marks the leader, a full dot a tied setting, and a ring a worse one, "
        "whose 95% interval lies wholly right of the leader.",
        traces,
        {"xaxis": axis | {"range": [left, right]}, "shapes": [level]} | labelled_rows(labels),
        content.subject(ranking),
    )


def profile(content: Content, ranking: Ranking) -> Chart | None:
    """Draw for each setting the share of instances on which it is within a factor of the best."""
    if len(ranking.instances) < 2:
        return None
    found = performance_profile(ranking)
    ratios = np.sort(found.ratios[:MOST_ROWS], axis=1)
    if not np.isfinite(ratios).any():
        return None
    largest = ratios[np.isfinite(ratios)].max()
    end = largest**1.06 if largest > 1 else 2.0
    lines = []
    for code, row in zip(ranking.columns["code"], ratios, strict=False):
        solved, pen = row[np.isfinite(row)], content.pen(code)
        x = np.unique([1.0, *solved, end])
        lines.append(
            {
                "name": inert(short_label(content.full_label(code), ranking)),
                "x": rounded(x, 5),
                "y": np.searchsorted(solved, x, side="right") / len(row),
                "mode": "lines",
                "line": pen.line(3.2 if code == content.recommended else 1.7, shape="hv"),
            }
        )
    some = f" The first {len(lines)} of {counted(len(ranking), 'setting')}."
    share = titled("share of instances") | {"tickformat": ".0%", "range": [-0.03, 1.03]}
    return Chart(
        "Performance profile",
        "The share of instances on which a setting is within a factor of the best one there. "
        "Higher and further left is better." + some * (len(ranking) > len(lines)),
        lines,
        {
            "xaxis": log_axis(found.title, 1, end) if end > 3 else titled(found.title),
            "yaxis": share,
        },
        content.subject(ranking),
    )
