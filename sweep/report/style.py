"""The look that all figures share."""

import colorsys
import html
from typing import Any, NamedTuple

import numpy as np

from sweep.text import printable

INK, MUTED, GRID = "#1c2430", "#5f6b7a", "#e8ebef"
GREY = "#8b96a5"
PALETTE = (
    *("#0b8a6b", "#2f6fdb", "#e39400", "#8a55c9", "#29b3d8", "#d9548f", "#7a6652", "#d4432c"),
    *("#7fb800", "#1b2f7a", "#f2906f", "#6d1a5c", "#a39b12", "#7d8fa6", "#c79bf2", "#14503c"),
)
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")

_AXIS = {
    "gridcolor": GRID,
    "linecolor": "#c5ccd6",
    "zeroline": False,
    "automargin": True,
    "exponentformat": "SI",
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 8},
    "tickfont": {"size": 11, "color": MUTED},
}
TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "colorway": PALETTE,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 12, "r": 16, "b": 12},
        "legend": {"font": {"size": 10}},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
        "xaxis": _AXIS | {"showline": True},
        "yaxis": _AXIS,
    }
}


class Pen(NamedTuple):
    """How one setting is drawn, in every figure."""

    colour: str
    dash: str

    @classmethod
    def numbered(cls, number: int) -> "Pen":
        if number < len(PALETTE):
            return cls(PALETTE[number], "solid")
        # Steps of the golden ratio keep neighbours far apart in hue.
        colour = _written(number * 0.618034 % 1, (0.3, 0.42, 0.55)[number % 3], 0.68)
        return cls(colour, DASHES[number // len(PALETTE) % len(DASHES)])

    def line(self, width: float = 1.7, **more: Any) -> dict[str, Any]:
        return {"color": self.colour, "dash": self.dash, "width": width} | more


def shaded(pen: Pen, depth: float) -> Pen:
    """Return a pen's hue from light, at depth 0, to dark, at 1."""
    hue, _, saturation = colorsys.rgb_to_hls(
        *(part / 255 for part in bytes.fromhex(pen.colour[1:]))
    )
    return Pen(_written(hue, 0.72 - 0.58 * depth, min(saturation, 0.7)), "solid")


def _written(hue: float, lightness: float, saturation: float) -> str:
    parts = colorsys.hls_to_rgb(hue, lightness, saturation)
    return "#" + bytes(round(255 * part) for part in parts).hex()


def inert(text: str) -> str:
    """Keep plotly from reading a user's text as markup, LaTeX or a template."""
    escaped = html.escape(printable(text), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "%&#123;")


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def titled(text: str) -> dict[str, Any]:
    """Return an axis with this title."""
    return {"title": {"text": inert(text)}}


def log_axis(title: str, lowest: float, highest: float) -> dict[str, Any]:
    """Return a logarithmic axis with a few ticks, each with its whole value."""
    decades = np.arange(np.floor(np.log10(lowest)), np.log10(highest) + 1)
    within = (1, 2, 3, 5, 7) if highest < 5 * lowest else (1, 2, 5) if highest < 100 * lowest else 1
    ticks = np.outer(10 ** decades[:: 1 + len(decades) // 9], within).ravel().tolist()
    axis = titled(title) | {"type": "log", "tickvals": ticks}
    if lowest < 1e-4:
        return axis | {"exponentformat": "power", "minexponent": 1}
    return axis | {"tickformat": ".3~s" if lowest >= 1 else ".3~g"}


def swept_axis(title: str, values: np.ndarray, is_log: bool) -> dict[str, Any]:
    """Return an axis with its ticks at the values that were tried, if there is room."""
    values = np.unique(values)
    axis = log_axis(title, values[0], values[-1]) if is_log else titled(title)
    gaps = np.diff(np.log(values) if is_log else values)
    has_room = (gaps > 0.08 * gaps.sum()).all()
    return axis | {"tickvals": values.tolist(), "tickformat": ",.6~g"} if has_room else axis


def labelled_rows(labels: dict[str, str]) -> dict[str, Any]:
    """Lay out one row per key, with its label above it, so that it fits a phone as well."""
    return {
        "meta": {"rows": True},
        "yaxis": {"visible": False, "range": [len(labels) - 0.5, -0.8], "fixedrange": True},
        "annotations": [
            {
                "name": key,
                "text": inert(label),
                "xref": "paper",
                "x": 0,
                "y": row,
                "yshift": 6,
                "xanchor": "left",
                "yanchor": "bottom",
                "showarrow": False,
                "font": {"size": 11},
            }
            for row, (key, label) in enumerate(labels.items())
        ],
    }
