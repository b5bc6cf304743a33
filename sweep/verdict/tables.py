"""A comparison as tables of text, which the terminal, Markdown and the report all show."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.analysis.diagnosis import findings, summarise
from sweep.analysis.ranking import Ranking
from sweep.analysis.sample import RunLength
from sweep.analysis.traces import read_traces
from sweep.text import (
    NOTHING,
    compact,
    counted,
    duration,
    number,
    percent,
    share,
)
from sweep.verdict.text_table import DIAGNOSIS_NOTE, INTERVAL_NOTE, TextTable
from sweep.verdict.wording import budget_name, ranking_name, short_label

if TYPE_CHECKING:
    from sweep.verdict.comparison import Comparison

BUDGETS_UNDER_A_LIMIT = 12

MOST_BRIEFED_CELLS = 4000
"""Past this many pairs of setting and instance, a table does without the diagnosis, whose
traces would take far longer to read than the runs."""

# Heading, and how to write a value. In a narrow terminal the last ones go first.
_DETAILS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "feasible": ("feasible", share),
    "failed": ("failed", "{:,}".format),
    "missing": ("missing", "{:,}".format),
    "settings": ("settings", "{:,}".format),
    "gap": ("gap", percent),
    "diagnosis": ("diagnosis", str),
    "lost": ("worse on", str),
    "success": ("hit", share),
    "unsolved": ("unsolved", "{:,}".format),
    "effect": ("effect", lambda effect: f"{number(round(effect, 1), 1 + (effect >= 1))} σ"),
    "expected_moves": ("moves to hit", compact),
    "time_to_solution": ("99% hit in", duration),
    "t0": ("T0", lambda t0: number(t0, 2)),
    "t_final": ("final T", lambda t_final: number(t_final, 2)),
    "seconds": ("per run", duration),
}
_ESSENTIAL = ("feasible", "failed", "missing")
_SAME_AS_METRIC = {"moves": "expected_moves"}


def write_mean(ranking: Ranking, record: dict[str, Any]) -> Callable[[float | None], str]:
    """Choose a format for a row's mean, with the digits that its interval makes meaningful."""
    if ranking.in_percent:
        return percent
    if ranking.metric.name == "moves":
        return compact
    if ranking.metric.name in ("time", "seconds"):
        return duration
    if record["mean"] is None:
        return number
    width = (record["ci_high"] or 0) - (record["ci_low"] or 0)
    if not width > 0 and record["mean"].is_integer():
        return lambda value: number(value, 1)
    digits = 2 + math.log10(abs(record["mean"]) / width) if width > 0 and record["mean"] else 6
    return lambda value: number(value, min(max(round(digits), 3), 8))


def mean_and_interval(ranking: Ranking, record: dict[str, Any]) -> tuple[str, str]:
    write = write_mean(ranking, record)
    if record.get("mean_is_lower_bound"):
        return f"> {write(record['mean'])}", "no hit"
    return write(record["mean"]), interval(write, record["ci_low"], record["ci_high"])


def interval(write: Callable[[Any], str], low: float | None, high: float | None) -> str:
    if low is None:
        return NOTHING
    ends = write(low), "∞" if high is None else write(high)
    return (" to " if "-" in "".join(ends) else "–").join(ends)


def behind_and_interval(ranking: Ranking, record: dict[str, Any]) -> tuple[str, str]:
    """Write how far a row is behind the first, and the interval that its verdict rests on."""
    behind, low, high = (record[name] for name in ("behind", "behind_low", "behind_high"))
    if record["verdict"] == "best":
        return "", ""
    if not record["usable"]:
        return "no result", NOTHING
    if behind is None:
        return "no hit" if record.get("mean_is_lower_bound") else NOTHING, NOTHING
    unit = {"ratio": "×", "sigma": " σ"}.get(ranking.behind_unit, "")
    is_share = ranking.in_percent and not unit

    def write(value: Any) -> str:
        if ranking.behind_unit == "ratio":
            return compact(value)
        return percent(value, 2) if is_share else number(value, 2)

    if behind < ranking.level:  # Only a tuning's default leads without being ahead.
        lead, low, high = (
            None if x is None else 1 / max(x, 1e-300) if ranking.level else -x
            for x in (behind, high, low)
        )
        return f"{write(lead)}{unit} ahead", interval(write, low, high)
    return write(behind) + unit, interval(write, low, high)


def _losses(comparison: Comparison, ranking: Ranking, limit: int | None) -> list[str]:
    """Say on how many of the instances, each taken alone, a setting is worse."""
    codes, count = ranking.columns["code"][:limit], len(ranking.instances)
    names = [comparison.sample.instances[code] for code in ranking.instances]
    if count == 1 or len(ranking) == 1 or not comparison.by_instance.keys() >= set(names):
        return [""] * len(codes)
    lost = np.zeros(len(codes), dtype=int)
    for alone in chain.from_iterable(comparison.by_instance[name] for name in names):
        if alone.budget == ranking.budget:
            lost += np.isin(codes, alone.columns["code"][alone.columns["verdict"] == "worse"])
    return [f"{losses} of {count}" for losses in lost]


def _all_lost(key: str, values: list[Any]) -> bool:
    return key == "feasible" and 0 in values


def ranking_table(
    comparison: Comparison, ranking: Ranking, limit: int | None, diagnoses: Mapping[str, str]
) -> TextTable:
    records = comparison.records(ranking, limit)
    for record, lost in zip(records, _losses(comparison, ranking, limit), strict=True):
        record |= {"diagnosis": diagnoses.get(record["setting_id"], ""), "lost": lost}
    means, own = zip(*(mean_and_interval(ranking, row) for row in records), strict=True)
    behind, intervals = zip(*(behind_and_interval(ranking, row) for row in records), strict=True)
    names, metric = comparison.by or "setting", ranking.metric
    columns = {
        "verdict": [record["verdict"] for record in records],
        names: [short_label(record["setting"], ranking) for record in records],
        metric.name if metric.name != "best" else "mean": list(means),
    }
    if len(ranking) > 1:
        columns["behind"] = list(behind)
    columns["95% interval"] = list(intervals if len(ranking) > 1 else own)
    essential = len(columns)
    for key, (heading, write) in _DETAILS.items():
        values = [record.get(key) for record in records]
        if key == "gap" and not ranking.relative_gaps:
            if comparison.sample.targets[ranking.instances].any():  # shares and distances mixed
                continue
            write = number
        if key != _SAME_AS_METRIC.get(metric.name, metric.name) and (
            any(values) or _all_lost(key, values)
        ):
            columns[heading] = [NOTHING if value is None else write(value) for value in values]

    where = ranking_name(comparison.sample, ranking)
    hidden = ranking.columns["verdict"][len(records) :]
    tied = int((hidden == "tied").sum())
    footnotes = [f"Not shown: {tied:,} tied, {len(hidden) - tied:,} worse."] * bool(len(hidden))
    if len(ranking) > 1:
        footnotes.append(INTERVAL_NOTE)
    if ranking.behind_unit == "metric" and any(0 < row["usable"] < 1 for row in records[1:]):
        footnotes.append("That distance includes the restarts that gave no result.")
    if any("%" in record["diagnosis"] for record in records):
        footnotes.append(DIAGNOSIS_NOTE)
    return TextTable(
        title=f"{', '.join([where, *ranking.shared])}: {metric.title}",
        columns=columns,
        essential=essential + sum(heading in columns for heading in _ESSENTIAL),
        names=names,
        footnote=" ".join(footnotes),
        setting_ids=tuple(record["setting_id"] for record in records),
    )


def instance_table(comparison: Comparison, budgets: set[RunLength], limit: int | None) -> TextTable:
    """List the best setting on each instance: for all budgets, or else for the verdict's."""
    rows, ids, title = [], [], "Each instance alone"
    is_long = limit and len(budgets) * len(comparison.by_instance) > limit
    if is_long and len(budgets) > 1 and (main := comparison.main):
        budgets, title = {main.budget}, f"{title}, at {budget_name(main)}"
    tuning = comparison.evidence.tuning
    roles = {result.instance: result.role for result in tuning.instances} if tuning else {}
    for name, rankings in comparison.by_instance.items():
        for ranking in rankings:
            if ranking.budget in budgets:
                leader = comparison.records(ranking, 1)[0]
                mean = mean_and_interval(ranking, leader)[0]
                counts = (f"{ranking.count(verdict):,}" for verdict in ("tied", "worse"))
                label = short_label(leader["setting"], ranking)
                budget, metric = budget_name(ranking), ranking.metric.name
                label = label if leader["verdict"] == "best" else "none is feasible"
                rows.append((name, roles.get(name, ""), budget, label, *counts, metric, mean))
                ids.append(leader["setting_id"])
    headings = ("instance", "role", "budget", "best setting", "tied", "worse", "ranked by", "mean")
    columns = dict(zip(headings, map(list, zip(*rows, strict=True)), strict=False))
    if len(budgets) == 1:
        columns.pop("budget", None)
    if len(set(roles.values())) < 2:
        columns.pop("role", None)
    hidden = len(comparison.sample.present) - len(comparison.by_instance)
    footnote = f"Not shown: {counted(hidden, 'instance')}." if hidden else ""
    return TextTable(title, columns, len(columns), "best setting", footnote, tuple(ids))


def brief_diagnoses(
    comparison: Comparison, rankings: list[Ranking], limit: int | None
) -> dict[str, str]:
    """Diagnose the settings that a table shows."""
    sample = comparison.sample
    cells = len(sample.settings["setting_id"]) * len(sample.instances)
    if comparison.by or not rankings or cells > MOST_BRIEFED_CELLS:
        return {}
    shown = np.concatenate([ranking.columns["code"][:limit] for ranking in rankings])
    traces = read_traces(comparison.results, sample.settings["setting_id"][shown].tolist())
    instances = {sample.instances[code] for ranking in rankings for code in ranking.instances}
    return summarise(findings(sample, traces), instances)


def tables(
    comparison: Comparison, limit: int | None, diagnoses: Mapping[str, str] | None = None
) -> list[TextTable]:
    """Return a table per budget, and one of the instances where there are several."""
    shown = comparison.rankings[-BUDGETS_UNDER_A_LIMIT if limit else 0 :]
    rankings = [ranking.by_verdict for ranking in shown]
    if diagnoses is None:
        diagnoses = brief_diagnoses(comparison, rankings, limit)
    found = [ranking_table(comparison, ranking, limit, diagnoses) for ranking in rankings]
    if any(len(ranking.instances) > 1 and len(ranking) > 1 for ranking in rankings):
        found.append(instance_table(comparison, {ranking.budget for ranking in rankings}, limit))
    return found


def notes(comparison: Comparison, limit: int | None) -> list[str]:
    hidden = len(comparison.rankings) - BUDGETS_UNDER_A_LIMIT if limit else 0
    return [f"Not shown: {counted(hidden, 'more table')}."] * (hidden > 0) + comparison.notes
