"""Time to solution as tables of text, with its notes and its sentence."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sweep.analysis.sample import RunLength
from sweep.analysis.solution_times import Row
from sweep.text import NOTHING, compact, counted, duration, number
from sweep.verdict.caveats import PRICED_NOTE
from sweep.verdict.tables import interval
from sweep.verdict.text_table import TextTable
from sweep.verdict.wording import length_name, listed

if TYPE_CHECKING:
    from sweep.verdict.scaling import Scaling

ENOUGH_INSTANCES = 8
_LAWS = {"power": "size^b", "exponential": "exp(b × size)"}
_REMEDIES = {
    "smallest": "Add smaller budgets: small sizes look too slow, which flattens the fit.",
    "largest": "Add larger budgets: large sizes look too slow, which steepens the fit.",
    "only": "Run several budgets: a time at one budget is only an upper bound.",
}

Columns = dict[str, Callable[[Row], str]]


def _writer(scaling: Scaling) -> Callable[[Any], str]:
    return duration if scaling.metric.is_timed else compact


def _budget(row: Row) -> str:
    if row["tts"] is None:
        return NOTHING
    budget = length_name(RunLength(row["unit"], row["budget"] or 0.0))
    return f"{budget} (edge)" if row["edge"] in ("smallest", "largest") else budget


def _table(title: str, rows: list[Row], columns: Columns, limit: int | None) -> TextTable:
    if len({row["setting"] for row in rows}) == 1:
        title = f"{rows[0]['setting']}: {title}"
    else:
        title, columns = title[0].upper() + title[1:], {"setting": lambda r: r["setting"]} | columns
    shown = rows[:limit]
    texts = {heading: [write(row) for row in shown] for heading, write in columns.items()}
    footnote = f"Not shown: {counted(len(rows) - len(shown), 'row')}." * (len(shown) < len(rows))
    return TextTable(title, texts, len(texts), "setting", footnote)


def tables(scaling: Scaling, limit: int | None) -> list[TextTable]:
    write, what = _writer(scaling), "time" if scaling.metric.is_timed else "moves"
    times: Columns = {
        "best budget": _budget,
        what: lambda row: "unsolved" if row["tts"] is None else write(row["tts"]),
        "95% interval": lambda row: interval(write, row["ci_low"], row["ci_high"]),
    }
    instances: Columns = {
        "instance": lambda row: row["instance"],
        "hits": lambda row: f"{row['hits']:,}/{row['runs']:,}",
    }
    sizes: Columns = {
        "size": lambda row: f"{row['size']:,}",
        "solved": lambda row: f"{row['instances'] - row['unsolved']:,}/{row['instances']:,}",
    }
    laws: Columns = {
        "model": lambda row: _LAWS[row["model"]],
        "b": lambda row: number(row["exponent"]),
        "95% interval": _slope_interval,
        "sizes": lambda row: str(row["sizes"]),
        "misfit": lambda row: f"{math.expm1(row['residual']):.0%}" if row["sizes"] > 2 else NOTHING,
    }
    parts = (
        (f"{what} to solution (99%) on each instance", "instances", instances | times),
        (f"{what} to solution (99%), median of the instances of each size", "sizes", sizes | times),
        (f"growth of the median {what} to solution", "fits", laws),
    )
    found = ((title, scaling.records(name), columns) for title, name, columns in parts)
    return [_table(title, rows, columns, limit) for title, rows, columns in found if rows]


def _slope_interval(fit: Row) -> str:
    low, high = fit["ci_low"], fit["ci_high"]
    return f"{'-∞' if low is None else number(low)} to {'∞' if high is None else number(high)}"


def notes(scaling: Scaling) -> list[str]:
    sizes, found = scaling.records("sizes"), []

    def named(rows: list[Row]) -> str:
        names = [str(size) for size in sorted({row["size"] for row in rows})]
        return f"size{'s' * (len(names) > 1)} {listed(names)}"

    if scaling.unfinished:
        found.append(f"Restarts planned but not yet finished: {scaling.unfinished:,}.")
    for edge, remedy in _REMEDIES.items():
        if rows := [row for row in sizes if row["edge"] == edge]:
            place = "" if edge == "only" else ", at the edge of the grid"
            found.append(f"At {named(rows)}, the best budget is the {edge} one{place}. {remedy}")
    instances = scaling.records("instances")
    if count := len(
        {row["instance"] for row in instances if row["edge"] in ("smallest", "largest")}
    ):
        found.append(f"Instances whose best budget is at the edge of the grid: {count:,}.")
    if unsolved := sorted({row["instance"] for row in instances if row["tts"] is None}):
        found.append(
            f"Unsolved by some setting, and counted as infinitely slow: {listed(unsolved)}."
        )
    if rows := [row for row in sizes if row["tts"] is None]:
        found.append(
            f"At {named(rows)}, half of the instances or more are unsolved. Such a size has "
            "no median and is left out of the fit, which may then be too flat."
        )
    if scaling.rows["fits"] and any(row["instances"] < ENOUGH_INSTANCES for row in sizes):
        found.append(
            f"With under {ENOUGH_INSTANCES} instances of a size, intervals understate how "
            "instances differ."
        )
    return found + [PRICED_NOTE] * scaling.is_priced


def sentence(scaling: Scaling) -> str:
    """Speak of the setting that is fastest at the largest size that any solved."""
    solved = [row for row in scaling.records("sizes") if row["tts"] is not None]
    if not solved:
        return (
            "No size has a time to solution: too few restarts hit the target. Add larger budgets."
        )
    best = min(solved, key=lambda row: (-row["size"], row["tts"]))
    cost = _writer(scaling)(best["tts"]) + " moves" * (not scaling.metric.is_timed)
    said = f"At size {best['size']:,}, {best['setting']} needs {cost} on the median instance."
    own = [
        fit
        for fit in scaling.records("fits")
        if (fit["setting"], fit["unit"]) == (best["setting"], best["unit"])
    ]
    if len(scaling.kinds) > 1:
        return f"{said} No growth is fitted across kinds of problem: {listed(scaling.kinds)}."
    if not own:
        return f"{said} A fit takes two solved sizes."
    fit = min(own, key=lambda fit: round(fit["residual"], 9))
    law = _LAWS[fit["model"]].replace("b", number(fit["exponent"]))
    return f"{said} That grows like {law} (95% interval {_slope_interval(fit)})."
