"""Every figure of a sweep, by name."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import plotly.graph_objects as go

from solvers.errors import InputError, unknown
from sweep.report import overview, parameter_figures
from sweep.report.chart import Chart
from sweep.report.closeup import KINDS, Lineup, closeup
from sweep.report.content import Content
from sweep.report.scaling_figures import scaling_charts
from sweep.results import Results
from sweep.text import counted

MOST_BUDGETS_DRAWN = 4
USUAL_INSTANCES = 12
"""How many instances get their figures unless others are asked for."""


def _drawn(candidates: dict[str, Chart | None]) -> dict[str, Chart]:
    return {name: chart for name, chart in candidates.items() if chart is not None}


def ranking_charts(content: Content) -> dict[int, dict[str, Chart]]:
    """Draw the largest budgets, by their place in the rankings.

    The figures of the ranking that the sentence is about get plain names, and others name/budget.
    """
    rankings = content.comparison.rankings
    contested = [place for place in reversed(range(len(rankings))) if len(rankings[place]) > 1]
    contested.sort(key=lambda place: rankings[place] is not content.main)
    charts: dict[int, dict[str, Chart]] = {}
    suffixes = set()
    for place in contested[:MOST_BUDGETS_DRAWN]:
        ranking = rankings[place]
        suffix = f"/{ranking.budget}" if charts else ""
        suffix += f"/{place}" * (suffix in suffixes)  # one budget on other instances
        suffixes.add(suffix)
        kinds: dict[str, Callable[..., Chart | None]] = {"ranking": overview.intervals}
        if not content.sample.tuned:
            kinds["heatmap"] = parameter_figures.heat_map
            if not suffix:
                kinds["profile"] = overview.profile
        charts[place] = _drawn({k + suffix: draw(content, ranking) for k, draw in kinds.items()})
    return charts


def sections(content: Content) -> dict[str, dict[str, Chart]]:
    """Draw the rest of the whole sweep's figures, by their heading."""
    if content.sample.tuned:
        from sweep.report.tuning_figures import tuning_charts  # imports Optuna

        trained = [
            k for k, v in content.results.manifest["instances"].items() if v["role"] != "test"
        ]
        subject = trained[0] if len(trained) == 1 else counted(len(trained), "training instance")
        charts = tuning_charts(content.results).items()
        return {"Tuning": {name: replace(chart, subject=subject) for name, chart in charts}}
    return {
        "Time to solution": _drawn(scaling_charts(content)),
        "Parameters": parameter_figures.effects(content, content.main) if content.main else {},
    }


def _listed(names: Sequence[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _codes(content: Content, settings: list[str]) -> list[int]:
    """Find settings by their id, their label, or their label as a table shortens it."""
    everyone = range(len(content.ids)) if settings else ()
    labels = {name(code): code for name in (content.label, content.full_label) for code in everyone}
    known = labels | content.codes
    if strays := [name for name in settings if name not in known]:
        raise InputError(unknown("setting", strays[0], map(content.label, everyone)))
    return [known[name] for name in settings]


def _matches(name: str, pattern: str) -> bool:
    return pattern in (name, name.partition("/")[0]) or fnmatchcase(name, pattern)


def chosen_charts(
    content: Content, only: Sequence[str] | str | None, settings: Sequence[str] | str | None
) -> dict[str, Chart]:
    patterns, codes = _listed(only), _codes(content, _listed(settings))

    def is_wanted(name: str) -> bool:
        return not patterns or any(_matches(name, pattern) for pattern in patterns)

    instances = [i for i in content.instances if any(is_wanted(f"{kind}/{i}") for kind in KINDS)]
    lineups = [Lineup(content, name) for name in instances[: None if patterns else USUAL_INSTANCES]]
    shown = [lineup.among(codes) if codes else lineup.usual for lineup in lineups]
    traces = content.traces(code for some in shown for code in some)
    groups = [*ranking_charts(content).values(), *sections(content).values()]
    groups += [
        closeup(one, some, traces).charts for one, some in zip(lineups, shown, strict=True) if some
    ]
    charts = {name: chart for group in groups for name, chart in group.items()}
    for pattern in patterns:
        if not any(_matches(name, pattern) for name in charts):
            kinds = {name.partition("/")[0] for name in charts} | set(KINDS) - {pattern}
            raise InputError(
                f"this sweep has no figure named {pattern!r}. Give a kind, such as "
                f"{', '.join(sorted(kinds))}; or KIND/INSTANCE"
            )
    return {name: chart for name, chart in charts.items() if is_wanted(name)}


def figures(
    results: Results | str | os.PathLike[str],
    metric: str | None = None,
    instance: str | None = None,
    only: Sequence[str] | str | None = None,
    settings: Sequence[str] | str | None = None,
) -> dict[str, go.Figure]:
    """Return the report's figures by name: "ranking", "heatmap", "convergence/INSTANCE" and so on.

    A figure that has nothing to show is left out.

    Parameters
    ----------
    results, metric, instance
        As in `compare`.
    only
        Names, kinds or patterns, such as ``"scaling"``, ``"convergence"`` or ``"*/berlin52"``.
        Without it, the first 12 instances are drawn.
    settings
        The ids or labels of the settings to draw on each instance.
    """
    content = Content(results, metric, instance)
    return {name: chart.figure() for name, chart in chosen_charts(content, only, settings).items()}
