"""Time to solution against budget and against size, from the tables of a `Scaling`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.report.chart import Chart
from sweep.report.content import Content
from sweep.report.style import INK, Pen, inert, log_axis, shaded, swept_axis
from sweep.text import counted, number

if TYPE_CHECKING:
    import pandas as pd

    from sweep.verdict.scaling import Scaling

MOST_LINES, MOST_SETTINGS_BY_SIZE = 10, 4
_BUDGET_TITLES = {"steps": "moves per run", "sweeps": "sweeps per run"}
_MARKS: dict[str, dict[str, Any]] = {
    "best budget": {"symbol": "star", "size": 13},
    "best budget, at the edge of those tried": {"symbol": "star-open", "size": 14},
    "unsolved": {"symbol": "triangle-up", "size": 9},
}


class _Times:
    """The axis of the times in a table. What was never solved lines up at its top."""

    def __init__(self, scaling: Scaling, table: pd.DataFrame, lines: int, median: bool) -> None:
        values = table[["tts", "ci_low", "ci_high"]].to_numpy(float)
        known = values[np.isfinite(values) & (values > 0)]
        lowest, highest = (known.min(), known.max()) if len(known) else (1.0, 1.0)
        margin = max(highest / lowest, 10) ** 0.06
        # Each line's marks get a height of their own, so that none hides another.
        self._step = margin**0.55
        self.top = self._height = highest * margin
        ceiling = self.top * self._step ** (lines if np.isinf(values[:, 0]).any() else 0) * margin
        unit = "moves" if scaling.metric.name == "moves" else "CPU seconds"
        self.axis = log_axis(f"{'median ' * median}{unit} to a 99% hit", lowest / margin, self.top)
        self.axis["range"] = np.log10([lowest / margin, ceiling]).tolist()
        self._used: dict[str, None] = {}

    def series(self, name: str, pen: Pen, rows: pd.DataFrame, x: str, mode: str) -> list[Any]:
        """Draw estimates with their intervals. One that has no upper end runs to the top."""
        rows = rows.sort_values(x)
        tts, low, high = (rows[column].to_numpy(float) for column in ("tts", "ci_low", "ci_high"))
        y = np.where(np.isfinite(tts), tts, np.nan)
        bars = {"array": np.minimum(high, self.top) - y, "arrayminus": y - low}
        trace = {"x": rows[x].to_numpy(float), "y": y, "name": inert(name), "mode": mode}
        trace |= {"line": pen.line(), "marker": {"color": pen.colour, "size": 6}}
        trace["error_y"] = bars | {"color": pen.colour, "thickness": 1, "width": 2}
        self._height *= self._step ** np.isinf(tts).any()
        return [trace, *self.marks("unsolved", pen, rows[np.isinf(tts)], x)]

    def marks(self, sort: str, pen: Pen, rows: pd.DataFrame, x: str) -> list[Any]:
        if rows.empty:
            return []
        self._used[sort] = None
        place = {
            "x": rows[x].to_numpy(float),
            "y": np.minimum(rows["tts"].to_numpy(float), self._height),
        }
        marker = _MARKS[sort] | {"color": pen.colour}
        hover = {"hovertext": sort, "hoverinfo": "text"}
        return [place | hover | {"mode": "markers", "marker": marker, "showlegend": False}]

    def best(self, pen: Pen, rows: pd.DataFrame, x: str) -> list[Any]:
        solved = rows[np.isfinite(rows["tts"])]
        (inside, at_edge, _), is_inside = _MARKS, solved["edge"] == ""
        found = self.marks(inside, pen, solved[is_inside], x)
        return found + self.marks(at_edge, pen, solved[~is_inside], x)

    def key(self) -> list[Any]:
        """Explain the marks that were used."""
        return [
            {
                "x": [None],
                "y": [None],
                "name": sort,
                "mode": "markers",
                "marker": mark | {"color": INK},
            }
            for sort, mark in _MARKS.items()
            if sort in self._used
        ]


def _pen(content: Content, rows: pd.DataFrame) -> Pen:
    return content.pen(content.codes[rows["setting_id"].iloc[0]])


def _quickest(best: pd.DataFrame, most: int) -> tuple[list[str], str]:
    """Choose the settings to draw, by their time at the largest size, and say if some are not."""
    names = best.sort_values(["size", "tts"], ascending=[False, True])["setting"].unique().tolist()
    return names[:most], f" The quickest {most} of {len(names):,} settings." * (len(names) > most)


Line = tuple[str, Pen, "pd.DataFrame", "pd.DataFrame"]
"""A name, its pen, its rows for every budget, and its row for the best."""


def _against_budget(
    scaling: Scaling, lines: list[Line], caption: str, subject: str
) -> Chart | None:
    import pandas as pd

    # An axis has one unit, and the default budget has no place on it.
    table = pd.concat([rows for _, _, rows, _ in lines]).query("budget > 0")
    if table.empty:
        return None
    unit = table["unit"].mode()[0]
    caption += f" Only budgets in {unit} are drawn." * (table["unit"].nunique() > 1)
    table = table[table["unit"] == unit]
    if table["budget"].nunique() < 2:
        return None
    times, traces = _Times(scaling, table, len(lines), "unsolved" in table), []
    for name, pen, *both in lines:
        rows, best = (part[(part["unit"] == unit) & (part["budget"] > 0)] for part in both)
        if len(rows):
            traces += times.series(name, pen, rows, "budget", "lines+markers")
            traces += times.best(pen, best, "budget")
    if any(((best["edge"] != "") & np.isfinite(best["tts"])).any() for *_, best in lines):
        caption += " Where the best budget lies at the edge, a better one may lie beyond."
    title = _BUDGET_TITLES.get(unit, "CPU seconds per run")
    x_axis = swept_axis(title, table["budget"].to_numpy(float), is_log=True)
    layout = {"xaxis": x_axis, "yaxis": times.axis}
    return Chart("Time to solution", caption, traces + times.key(), layout, subject)


def _per_setting(
    content: Content, rows: pd.DataFrame, best: pd.DataFrame
) -> tuple[list[Line], str]:
    names, some = _quickest(best, MOST_LINES)
    parts = {name: (rows[rows["setting"] == name], best[best["setting"] == name]) for name in names}
    return [(name, _pen(content, both[0]), *both) for name, both in parts.items()], some


def instance_times(content: Content, instance: str) -> Chart | None:
    """Draw each setting's time to solution on an instance against its budget."""
    if (scaling := content.scaling) is None:
        return None
    rows, best = (t[t["instance"] == instance] for t in (scaling.budgets, scaling.instances))
    lines, some = _per_setting(content, rows, best)
    caption = f"What repeated runs of each length need, with 95% intervals. Lower is better.{some}"
    return _against_budget(scaling, lines, caption, instance) if lines else None


def _medians(content: Content, scaling: Scaling) -> dict[str, Chart | None]:
    curves, sizes = scaling.curves, sorted(scaling.sizes["size"].unique())
    caption = "The median over the instances of a size, unsolved ones included, with 95% intervals."
    if len(sizes) == 1:
        lines, some = _per_setting(content, curves, scaling.sizes)
        subject = f"{counted(len(content.instances), 'instance')} of size {sizes[0]:,}"
        return {"tts": _against_budget(scaling, lines, caption + some, subject)}
    charts, step = {}, 1 + (len(sizes) - 1) // MOST_LINES
    shown = sizes[::-step][::-1]
    names, some = _quickest(scaling.sizes, MOST_SETTINGS_BY_SIZE)
    caption += f" One size in {step} is drawn." * (step > 1)
    caption += f" The {len(names)} quickest settings have such a figure." * bool(some)
    for name in names:
        rows, best = (table[table["setting"] == name] for table in (curves, scaling.sizes))
        lines = []
        for place, size in enumerate(shown):
            pen = shaded(_pen(content, rows), place / (len(shown) - 1))
            parts = rows[rows["size"] == size], best[best["size"] == size]
            lines.append((f"size {size:,}", pen, *parts))
        chart = _against_budget(scaling, lines, caption, f"{len(content.instances):,} instances")
        charts[f"tts-by-size/{name}"] = chart and replace(chart, title=f"{chart.title} of {name}")
    return charts


def _against_size(content: Content, scaling: Scaling, model: str) -> Chart | None:
    (names, some), is_power = _quickest(scaling.sizes, MOST_LINES), model == "power"
    table, fits = (t[t["setting"].isin(names)] for t in (scaling.sizes, scaling.fits))
    fits = fits[(fits["model"] == model) & np.isfinite(fits["exponent"].astype(float))]
    if table["size"].nunique() < 2 or (fits.empty and not is_power):
        return None
    times, traces = _Times(scaling, table, len(names), median=True), []
    for (name, unit), rows in table.groupby(["setting", "unit"], sort=False):
        label, pen = name + f" by {unit}" * (table["unit"].nunique() > 1), _pen(content, rows)
        for fit in fits[(fits["setting"] == name) & (fits["unit"] == unit)].itertuples():
            n = rows["size"][np.isfinite(rows["tts"])].agg(["min", "max"]).to_numpy(float)
            y = fit.prefactor * (n**fit.exponent if is_power else np.exp(fit.exponent * n))
            line = {"line": pen.line(1.4), "hoverinfo": "skip", "showlegend": False}
            traces.append({"x": n, "y": y, "mode": "lines"} | line)
            label += f": b = {number(fit.exponent)} ({number(fit.ci_low)} to {number(fit.ci_high)})"
        traces += times.series(label, pen, rows, "size", "markers")
        traces += times.best(pen, rows[rows["edge"].isin(["smallest", "largest"])], "size")
    budget = "the one budget tried" if (table["edge"] == "only").all() else "its best budget"
    caption = f"The median over the instances of each size at {budget}, with 95% intervals."
    caption += f" Lines are fits of {'a·nᵇ' if is_power else 'a·exp(b·n)'}." * (not fits.empty)
    title = "Scaling" if fits.empty else "Power-law scaling" if is_power else "Exponential scaling"
    layout = {
        "xaxis": swept_axis("size n", table["size"].to_numpy(), is_power),
        "yaxis": times.axis,
    }
    subject = counted(len(content.instances), "instance")
    return Chart(title, caption + some, traces + times.key(), layout, subject)


def scaling_charts(content: Content) -> dict[str, Chart | None]:
    """Draw what takes several instances of one kind."""
    if len(content.instances) < 2 or (scaling := content.scaling) is None:
        return {}
    if scaling.sizes.empty or len(scaling.kinds) > 1:
        return {}
    return {
        "scaling": _against_size(content, scaling, "power"),
        "scaling/exponential": _against_size(content, scaling, "exponential"),
    } | _medians(content, scaling)
