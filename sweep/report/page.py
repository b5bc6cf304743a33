"""Render pages. The report file and the live page are the same template."""

import base64
import gzip
import json
import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from solvers.errors import InputError, unknown
from sweep.analysis.diagnosis import REMEDIES, findings, summarise
from sweep.analysis.traces import Traces
from sweep.report import catalogue
from sweep.report.chart import Chart
from sweep.report.closeup import SWITCHED, Lineup, closeup
from sweep.report.content import Content, folder_name
from sweep.report.failures import failures
from sweep.results import Results
from sweep.store.output import OutputFile
from sweep.text import counted, duration
from sweep.verdict import tables

MOST_TABLE_ROWS, MOST_INSTANCES_LISTED, MOST_FAILURES = 500, 200, 10
MOST_DIAGNOSED_CELLS = 10_000
#: What a saved report spends on close looks: pairs of instance and setting, and bytes.
MOST_STORED_CELLS, MOST_STORED_BYTES = 3000, 5_000_000


@cache
def _asset(name: str) -> Markup:
    return Markup((files("sweep.report") / "assets" / name).read_text("utf-8"))


def _chart_json(chart: Chart) -> str:
    """Return JSON that is safe inside an attribute in single quotes."""
    return htmlsafe_json_dumps(chart, dumps=Chart.json)


_TEMPLATES = Environment(
    loader=PackageLoader("sweep.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"chart_json": _chart_json, "thousands": "{:,}".format, "counted": counted}
_TEMPLATES.globals |= {"asset": _asset, "remedies": REMEDIES}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def _closeup_html(
    lineup: Lineup, held: list[int], traces: Traces, ailments: Any, live: bool
) -> str:
    offered, listed = list(lineup.verdicts) if live else held, set(lineup.listed)
    return render(
        "closeup.html",
        closeup=closeup(lineup, held, traces),
        ailments=ailments,
        listed=listed,
        others=[code for code in offered if code not in listed],
        left_out=len(lineup.verdicts) - len(offered),
        switched=SWITCHED,
    )


def live_closeup(content: Content, instance: str, chosen: frozenset[str]) -> str:
    """Render the close look at an instance, with the settings whose ids were chosen."""
    if instance not in content.instances:
        raise InputError(unknown("instance", instance, content.instances))
    lineup = Lineup(content, instance)
    held = lineup.among([*lineup.listed, *map(content.codes.get, chosen)])
    traces = content.traces(held)
    return _closeup_html(lineup, held, traces, findings(content.sample, traces), live=True)


def _stored_closeups(content: Content) -> dict[str, str]:
    """Return as many instances' close looks as a file has room for, compressed."""
    share = MOST_STORED_CELLS // max(len(content.instances), 1)
    planned, cells = [], 0
    for name in content.instances:
        lineup = Lineup(content, name)
        held = lineup.at_most(share)
        if (cells := cells + len(held)) > MOST_STORED_CELLS:
            break
        planned.append((lineup, held))
    traces = content.traces(code for _, held in planned for code in held)
    ailments, size = findings(content.sample, traces), 0
    stored: dict[str, str] = {}
    for lineup, held in planned:
        html = _closeup_html(lineup, held, traces, ailments, live=False)
        packed = base64.b64encode(gzip.compress(html.encode(), 6, mtime=0)).decode()
        if (size := size + len(packed)) > MOST_STORED_BYTES and stored:
            break
        stored[lineup.instance] = packed
    return stored


def _winning_spec(content: Content) -> str:
    """Write the recommended setting as it would stand in a spec."""
    if recommendation := content.comparison.recommendation:
        setting = recommendation.settings
    elif content.sample.tuned:  # only its confirmation recommends
        return ""
    elif content.recommended is not None and len(content.main or ()) > 1:
        setting = json.loads(content.sample.settings["setting_spec"][content.recommended])
    else:
        return ""
    text = tomli_w.dumps({"settings": setting}).strip() + "\n# the defaults" * (not setting)
    return "# paths start from the results folder\n" * ('"inputs/' in text) + text


def _diagnoses(content: Content, limit: int) -> dict[str, str]:
    rankings = content.comparison.rankings
    each = min(limit, MOST_DIAGNOSED_CELLS // max(len(content.instances) * len(rankings), 1))
    traces = content.traces(
        c for ranking in rankings for c in ranking.by_verdict.columns["code"][:each]
    )
    return summarise(findings(content.sample, traces), set(content.instances))


def _tables(content: Content, limit: int) -> dict[str, Any]:
    """Return each ranking's table with its figures, and the other tables."""
    rankings, charts = content.comparison.rankings, catalogue.ranking_charts(content)
    found = tables.tables(content.comparison, limit, _diagnoses(content, limit))
    ranked = [table for table in found if "verdict" in table.columns]
    main: list[Any] = []
    others: list[Any] = []
    for place, table in zip(reversed(range(len(rankings))), ranked[::-1], strict=False):
        key = f"{rankings[place].budget}-{rankings[place].instances[0]}"
        is_main = content.main is not None and rankings[place].budget == content.main.budget
        (main if is_main else others).append((key, table, charts.get(place)))
    return {"main_budget": main, "other_budgets": others, "other_tables": found[len(ranked) :]}


def report_page(content: Content, live: bool) -> str:
    """Render a report. A live one asks the server for plotly and close looks; a file holds them."""
    comparison, results, sample = content.comparison, content.results, content.sample
    limit = max(2 * MOST_TABLE_ROWS // max(len(comparison.rankings), 2), 50)
    instances, how_far = results.manifest["instances"], content.progress
    listings, sections = _tables(content, limit), catalogue.sections(content)
    stored = {} if live else _stored_closeups(content)
    offered = content.instances if live else list(stored)
    return render(
        "report.html",
        live=live,
        plotly="" if live else get_plotlyjs(),
        name=folder_name(results.folder),
        progress=how_far,
        content=content,
        sample=sample,
        solving_time=duration(float(np.nansum(sample.rows.values["seconds"]))),
        notes=tables.notes(comparison, limit),
        winning_spec=_winning_spec(content) if how_far.state in ("running", "finished") else "",
        has_best_spec=sample.tuned and how_far.state == "finished",
        failures=failures(results, comparison.instance_asked)
        if how_far.failed or len(sample.failures)
        else [],
        most_failures=MOST_FAILURES,
        sections=sections,
        offered=offered,
        stored=stored,
        spec=results.spec_text,
        versions=results.manifest["versions"],
        instances=dict(list(instances.items())[:MOST_INSTANCES_LISTED]),
        instance_count=len(instances),
        **listings,
    )


def report(
    results: Results | str | os.PathLike[str],
    out: str | os.PathLike[str] = "report.html",
    metric: str | None = None,
    instance: str | None = None,
) -> Path | str:
    """Write a sweep's report as one HTML file that works offline. Return its path, or its URI.

    `metric` and `instance` are as in `compare`.
    """
    file = OutputFile(out, [".html", ".htm"])
    content = Content(results, metric, instance)
    return file.write(report_page(content, live=False).encode())
