"""A comparison as tables of text, which the terminal, Markdown and the report all show."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.analysis.diagnosis import findings, summarise
from sweep.analysis.ranking import Ranking
from sweep.analysis.traces import read_traces
from sweep.text import (
    NOTHING,
    compact,
    counted,
    duration,
    for_markdown,
    number,
    percent,
)
from sweep.verdict.wording import budget_name, short_label

if TYPE_CHECKING:
    from sweep.verdict.comparison import Comparison

USUAL_LIMIT = 20
BUDGETS_UNDER_A_LIMIT = 12

MOST_BRIEFED_CELLS = 4000
"""Past this many pairs of setting and instance, a table does without the diagnosis, whose
traces would take far longer to read than the runs."""

# Heading, and how to write a value. In a narrow terminal the last ones go first.
_DETAILS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "failed": ("failed", "{:,}".format),
    "missing": ("missing", "{:,}".format),
    "settings": ("settings", "{:,}".format),
    "diagnosis": ("diagnosis", str),
    "lost": ("worse on", str),
    "gap": ("gap", percent),
    "success": ("hit", lambda share: percent(share, 2)),
    "effect": ("behind", lambda effect: f"{number(round(effect, 1), 1 + (effect >= 1))} σ"),
    "expected_moves": ("moves to hit", compact),
    "time_to_solution": ("99% hit in", duration),
    "t0": ("T0", lambda t0: number(t0, 2)),
    "t_final": ("final T", lambda t_final: number(t_final, 2)),
    "seconds": ("per run", duration),
}
_SAME_AS_METRIC = {"moves": "expected_moves"}
_TEXT_HEADINGS = ("verdict", "diagnosis", "instance", "budget", "best setting", "ranked by")


@dataclass(frozen=True)
class TextTable:
    """Unescaped text by heading. The first `essential` columns are always shown."""

    title: str
    columns: dict[str, list[str]]
    essential: int
    names: str
    footnote: str = ""

    def is_text(self, heading: str) -> bool:
        return heading == self.names or heading in _TEXT_HEADINGS

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))


def write_mean(ranking: Ranking, record: dict[str, Any]) -> Callable[[float | None], str]:
    """Choose a format for a row's mean, with the digits that its interval makes meaningful."""
    if ranking.in_percent:
        return percent
    if ranking.metric.name == "moves":
        return compact
    if ranking.metric.name in ("time", "seconds"):
        return duration
    width = (record["ci_high"] or 0) - (record["ci_low"] or 0)
    digits = 2 + math.log10(abs(record["mean"]) / width) if width > 0 and record["mean"] else 6
    return lambda value: number(value, min(max(round(digits), 3), 8))


def mean_and_interval(ranking: Ranking, record: dict[str, Any]) -> tuple[str, str]:
    write = write_mean(ranking, record)
    if record.get("mean_is_lower_bound"):
        return f"> {write(record['mean'])}", "no hit"
    if record["ci_low"] is None:
        return write(record["mean"]), NOTHING
    ends = write(record["ci_low"]), write(record["ci_high"])
    return write(record["mean"]), (" to " if "-" in "".join(ends) else "–").join(ends)


def _losses(comparison: Comparison, ranking: Ranking, limit: int | None) -> list[str]:
    """Say on how many of the instances, each taken alone, a setting is worse."""
    codes, count = ranking.columns["code"][:limit], len(ranking.instances)
    if not 1 < count <= len(comparison.by_instance) or len(ranking) == 1:
        return [""] * len(codes)
    lost = np.zeros(len(codes), dtype=int)
    for alone in chain.from_iterable(comparison.by_instance.values()):
        if alone.budget == ranking.budget:
            lost += np.isin(codes, alone.columns["code"][alone.columns["verdict"] == "worse"])
    return [f"{losses} of {count}" for losses in lost]


def ranking_table(
    comparison: Comparison, ranking: Ranking, limit: int | None, diagnoses: Mapping[str, str]
) -> TextTable:
    records = comparison.records(ranking, limit)
    for record, lost in zip(records, _losses(comparison, ranking, limit), strict=True):
        record |= {"diagnosis": diagnoses.get(record["setting_id"], ""), "lost": lost}
    means, intervals = zip(*(mean_and_interval(ranking, row) for row in records), strict=True)
    names, metric = comparison.by or "setting", ranking.metric
    columns = {
        "verdict": [record["verdict"] for record in records],
        names: [short_label(record["setting"], ranking) for record in records],
        metric.name if metric.name != "best" else "mean": list(means),
        "95% interval": list(intervals),
    }
    for key, (heading, write) in _DETAILS.items():
        values = [record.get(key) for record in records]
        if key == "gap" and not ranking.relative_gaps:
            write = number
        if key != _SAME_AS_METRIC.get(metric.name, metric.name) and any(values):
            columns[heading] = [NOTHING if value is None else write(value) for value in values]

    count = len(ranking.instances)
    where = comparison.sample.instances[ranking.instances[0]]
    where = where if count == 1 else counted(count, "instance")
    hidden = ranking.columns["verdict"][len(records) :]
    tied = int((hidden == "tied").sum())
    footnotes = [f"Not shown: {tied:,} tied, {len(hidden) - tied:,} worse."] * bool(len(hidden))
    if any("%" in record["diagnosis"] for record in records):
        footnotes.append("A diagnosis gives the share of the budget that was wasted.")
    return TextTable(
        title=f"{', '.join([where, budget_name(ranking), *ranking.shared])}: {metric.title}",
        columns=columns,
        essential=4 + sum(heading in columns for heading in ("failed", "missing")),
        names=names,
        footnote=" ".join(footnotes),
    )


def instance_table(comparison: Comparison, budgets: list[int]) -> TextTable:
    """List the best setting on each instance."""
    rows = []
    for name, rankings in comparison.by_instance.items():
        for ranking in rankings:
            if ranking.budget in budgets:
                leader = comparison.records(ranking, 1)[0]
                mean = mean_and_interval(ranking, leader)[0]
                counts = (f"{ranking.count(verdict):,}" for verdict in ("tied", "worse"))
                label = short_label(leader["setting"], ranking)
                budget, metric = budget_name(ranking), ranking.metric.name
                rows.append((name, budget, label, *counts, metric, mean))
    headings = ("instance", "budget", "best setting", "tied", "worse", "ranked by", "mean")
    columns = dict(zip(headings, map(list, zip(*rows, strict=True)), strict=False))
    if len(budgets) == 1:
        columns.pop("budget", None)
    hidden = len(comparison.sample.instances) - len(comparison.by_instance)
    footnote = f"Not shown: {counted(hidden, 'instance')}." if hidden else ""
    return TextTable("Each instance alone", columns, len(columns), "best setting", footnote)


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
        found.append(instance_table(comparison, [ranking.budget for ranking in rankings]))
    return found


def notes(comparison: Comparison, limit: int | None) -> list[str]:
    hidden = len(comparison.rankings) - BUDGETS_UNDER_A_LIMIT if limit else 0
    return [f"Not shown: {counted(hidden, 'smaller budget')}."] * (hidden > 0) + comparison.notes


def markdown(comparison: Comparison, limit: int | None) -> str:
    blocks = []
    for table in tables(comparison, limit):
        rule = [":--" if table.is_text(heading) else "--:" for heading in table.columns]
        heading, *rows = (map(for_markdown, row) for row in (table.columns, *table.rows))
        lines = "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows))
        blocks += [f"**{for_markdown(table.title)}**", lines, table.footnote]
    blocks.append("\n".join(f"- {for_markdown(note)}" for note in notes(comparison, limit)))
    blocks.append(f"**{for_markdown(comparison.sentence)}**")
    return "\n\n".join(filter(None, blocks)) + "\n"
