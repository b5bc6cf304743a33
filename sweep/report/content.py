"""Gather what a report shows."""

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from sweep.analysis.diagnosis import Ailment, findings, summarise
from sweep.analysis.statistics import partition
from sweep.analysis.traces import Traces, read_traces
from sweep.report import curves, drawings, outcomes, overview
from sweep.report.closeup import Featured, Shortfall, featured_codes
from sweep.report.style import PALETTE
from sweep.results import Results
from sweep.verdict.comparison import Comparison, compare
from sweep.verdict.wording import short_label

MOST_TABLE_ROWS = 500
MOST_INSTANCES = 12
MOST_BUDGETS_DRAWN = 4
MOST_DIAGNOSED_CELLS = 10_000
MOST_SOLUTION_CHARACTERS = 2000


@dataclass(frozen=True)
class InstanceView:
    name: str
    featured: list[tuple[Featured, list[Ailment]]]
    figures: dict[str, go.Figure]
    solution: str


@dataclass(frozen=True)
class Content:
    comparison: Comparison
    rows_per_budget: int
    diagnoses: dict[str, str]
    overview: list[dict[str, go.Figure]]
    instances: list[InstanceView]
    tuning: dict[str, go.Figure]


def _drawn(candidates: dict[str, go.Figure | None]) -> dict[str, go.Figure]:
    return {name: drawn for name, drawn in candidates.items() if drawn is not None}


def _overview(comparison: Comparison) -> list[dict[str, go.Figure]]:
    """Draw each budget, largest first. The first gets plain names, and others name/steps."""
    drawn: list[dict[str, go.Figure]] = []
    for ranking in comparison.rankings[::-1][:MOST_BUDGETS_DRAWN]:
        suffix = f"/{ranking.budget or 'default'}" if any(drawn) else ""
        candidates = {"ranking": overview.intervals, "heatmap": overview.heat_map}
        kinds = candidates.items() if len(ranking) > 1 else ()
        drawn.append(_drawn({kind + suffix: draw(comparison, ranking) for kind, draw in kinds}))
    return drawn


def _featured(
    comparison: Comparison, name: str, rows: np.ndarray, traces: Traces
) -> list[Featured]:
    sample, rankings = comparison.sample, comparison.by_instance[name]
    labels = sample.settings["setting"]
    verdicts = {
        code: verdict
        for ranking in rankings
        for code, verdict in zip(ranking.columns["code"], ranking.columns["verdict"], strict=True)
    }
    return [
        Featured(
            label=short_label(labels[code], rankings[0]) if len(rankings) == 1 else labels[code],
            setting_id=sample.settings["setting_id"][code],
            colour=colour,
            verdict=verdicts[code],
            runs=sample.rows.take(rows[sample.rows.setting[rows] == code]),
            curves=traces.of(name, sample.settings["setting_id"][code]),
        )
        for code, colour in zip(featured_codes(rankings), PALETTE, strict=False)
    ]


def _instance_figures(
    featured: list[Featured], shortfall: Shortfall
) -> dict[str, go.Figure | None]:
    traced = [(setting, setting.curves) for setting in featured if setting.curves is not None]
    return {
        "distributions": outcomes.distributions(featured, shortfall),
        "solution": None,
        "convergence": curves.convergence(traced, shortfall) if traced else None,
        "temperature": curves.temperature(traced) if traced else None,
        "acceptance": curves.acceptance(traced) if traced else None,
        "hits": outcomes.hits(featured),
        "restarts": outcomes.long_or_short(featured, shortfall),
    }


def _tuning(results: Results) -> dict[str, go.Figure]:
    if "tuning" not in results.manifest:
        return {}
    from sweep.report.tuning_figures import tuning_figures  # Imports Optuna.

    return tuning_figures(results)


def _shortened(solution: Any) -> str:
    text = json.dumps(solution)
    return text[:MOST_SOLUTION_CHARACTERS] + "…" * (len(text) > MOST_SOLUTION_CHARACTERS)


def gather(comparison: Comparison) -> Content:
    results, sample, rankings = comparison.results, comparison.sample, comparison.rankings
    ids = sample.settings["setting_id"]
    groups = partition(sample.rows.instance)
    names = [sample.instances[sample.rows.instance[rows[0]]] for rows in groups]
    rows_per_budget = max(2 * MOST_TABLE_ROWS // max(len(rankings), 2), 50)

    shown = names[:MOST_INSTANCES]
    diagnosed = min(rows_per_budget, MOST_DIAGNOSED_CELLS // max(len(names) * len(rankings), 1))
    wanted = {code for name in shown for code in featured_codes(comparison.by_instance[name])}
    wanted |= {
        code for ranking in rankings for code in ranking.by_verdict.columns["code"][:diagnosed]
    }
    traces = read_traces(results, ids[sorted(wanted)].tolist())
    found = findings(sample, traces)

    bests = {best["instance"]: best for best in results.best()}
    labels = dict(zip(ids, sample.settings["setting"], strict=True))
    views = []
    for name, rows in zip(shown, groups, strict=False):
        featured = _featured(comparison, name, rows, traces)
        sign = sample.signs[sample.instances.index(name)]
        target = results.manifest["instances"][name]["target"]
        shortfall = Shortfall.of(sample.rows.values["best"][rows], sign, target)
        candidates = _instance_figures(featured, shortfall)
        if best := bests.get(name):
            found_by = labels.get(best["setting_id"], f"setting {best['setting_id']}")
            candidates["solution"] = drawings.solution(results, best, found_by)
        views.append(
            InstanceView(
                name=name,
                featured=[(one, found.get((name, one.setting_id), [])) for one in featured],
                figures={f"{kind}/{name}": drawn for kind, drawn in _drawn(candidates).items()},
                solution=_shortened(best["solution"]) if best else "",
            )
        )
    diagnoses = summarise(found, set(names))
    return Content(
        comparison, rows_per_budget, diagnoses, _overview(comparison), views, _tuning(results)
    )


def figures(
    results: Results | str | os.PathLike[str],
    metric: str | None = None,
    instance: str | None = None,
) -> dict[str, go.Figure]:
    """Return the report's figures by name: "ranking", "heatmap", "convergence/INSTANCE" and so on.

    A figure that has nothing to show is left out. `metric` and `instance` are as in `compare`.
    """
    content = gather(compare(results, metric=metric, instance=instance))
    groups = [*content.overview, content.tuning, *(view.figures for view in content.instances)]
    return {name: drawn for group in groups for name, drawn in group.items()}
