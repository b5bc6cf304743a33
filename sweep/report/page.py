"""Render pages. The report file and the live page are the same template."""

import html
import json
import os
import posixpath
from importlib.resources import files
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from plotly.offline import get_plotlyjs

from solvers.errors import InputError
from sweep.analysis.diagnosis import REMEDIES
from sweep.report.content import gather
from sweep.results import Results
from sweep.store.folder import Folder
from sweep.text import duration
from sweep.verdict import tables as display
from sweep.verdict.comparison import Comparison, compare

MOST_INSTANCES_LISTED = 200


def _figure_json(figure: go.Figure) -> str:
    """Return JSON that is safe inside an attribute in single quotes."""
    return htmlsafe_json_dumps(json.loads(figure.to_json()))


_TEMPLATES = Environment(
    loader=PackageLoader("sweep.report", "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "figure_json": _figure_json,
    "unescape": html.unescape,
    "thousands": "{:,}".format,
}


def render(template: str, **values: Any) -> str:
    assets = files("sweep.report") / "assets"
    style, script = ((assets / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return _TEMPLATES.get_template(template).render(style=style, script=script, **values)


def folder_name(folder: Folder) -> str:
    """Return the last part of a path. The rest, and a URI's options, stay off a shared page."""
    return posixpath.basename(posixpath.normpath(folder.root or "/"))


def _winning_spec(comparison: Comparison) -> str:
    """Write the largest budget's best setting as it would stand in a spec."""
    contested = [ranking for ranking in comparison.rankings if len(ranking) > 1]
    if comparison.recommendation:
        setting = comparison.recommendation.settings
    elif contested:
        code = contested[-1].columns["code"][0]
        setting = json.loads(comparison.sample.settings["setting_spec"][code])
    else:
        return ""
    return tomli_w.dumps({"settings": setting}).strip() + "\n# the defaults" * (not setting)


def report_page(comparison: Comparison, live: bool) -> str:
    """Render a report. A live one links to plotly and follows the sweep; a file embeds it."""
    results, content = comparison.results, gather(comparison)
    limit = content.rows_per_budget
    instances = results.manifest["instances"]
    tables = display.tables(comparison, limit, content.diagnoses)
    budgets = sum("verdict" in table.columns for table in tables)
    return render(
        "report.html",
        live=live,
        plotly="" if live else get_plotlyjs(),
        name=folder_name(results.folder),
        status=results.status(),
        content=content,
        sample=comparison.sample,
        annealing_time=duration(float(comparison.sample.rows.values["seconds"].sum())),
        sentence=comparison.sentence,
        decided=comparison.recommendation.improved
        if comparison.recommendation
        else any(ranking.count("worse") for ranking in comparison.rankings),
        notes=display.notes(comparison, limit),
        winning_spec=_winning_spec(comparison),
        budget_tables=tables[:budgets][::-1],
        other_tables=tables[budgets:],
        remedies=REMEDIES,
        spec=results.spec_text,
        versions=results.manifest["versions"],
        instances=dict(list(instances.items())[:MOST_INSTANCES_LISTED]),
        instance_count=len(instances),
    )


def report(
    results: Results | str | os.PathLike[str],
    out: str | os.PathLike[str] = "report.html",
    metric: str | None = None,
    instance: str | None = None,
) -> Path:
    """Write a sweep's report as one HTML file that works offline, and return its path.

    `metric` and `instance` are as in `compare`.
    """
    if "://" in str(out):
        raise InputError(f"cannot write the report to {out}: give the path of a local file.")
    page = report_page(compare(results, metric=metric, instance=instance), live=False)
    path = Path(out)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"cannot write the report to {path}: {error.strerror}. Name another file."
        ) from error
    return path
