"""The look that all figures share."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go

from sweep.text import printable

INK, MUTED, GRID = "#1c2430", "#5f6b7a", "#e8ebef"
PALETTE = ("#0b8a6b", "#2f6fdb", "#e39400", "#8a55c9", "#29a8d8", "#d9548f", "#7a6652", "#d4432c")
VERDICT_COLOURS = {"best": PALETTE[0], "tied": PALETTE[1], "worse": "#8b96a5"}

_AXIS = {
    "gridcolor": GRID,
    "linecolor": "#c5ccd6",
    "zeroline": False,
    "automargin": True,
    "exponentformat": "SI",
    "title": {"font": {"size": 12, "color": MUTED}, "standoff": 8},
    "tickfont": {"size": 11, "color": MUTED},
}
_TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "colorway": PALETTE,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "title": {"x": 0.01, "font": {"size": 15}},
        "margin": {"l": 12, "r": 16, "t": 44, "b": 12},
        "legend": {"font": {"size": 11}},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
        "xaxis": _AXIS | {"showline": True},
        "yaxis": _AXIS,
    }
)


def plain(text: str) -> str:
    """Keep plotly from reading a user's text as markup, LaTeX or a template."""
    escaped = html.escape(printable(text), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "%&#123;")


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def figure(title: str, caption: str, traces: list[Any], **layout: Any) -> go.Figure:
    """Make a figure. The report shows its title and caption as text above it."""
    described = {"title": {"text": title}, "meta": {"caption": caption}}
    return go.Figure(traces, {"template": _TEMPLATE, "height": 340} | described | layout)


def moves_axis(title: str, lowest: float, highest: float) -> dict[str, Any]:
    """Return a logarithmic axis with a few ticks, each written in full."""
    decades = np.arange(np.floor(np.log10(lowest)), np.log10(highest) + 1)
    within = (1, 2, 5) if highest < 100 * lowest else (1,)
    ticks = np.outer(10**decades, within).ravel().tolist()
    return {"title": title, "type": "log", "tickvals": ticks, "tickformat": ".3~s"}


def labelled_rows(labels: list[str]) -> dict[str, Any]:
    """Lay out one row per label, with the label above it, so that it fits a phone as well."""
    return {
        "height": max(340, 90 + 38 * len(labels)),
        "showlegend": False,
        "yaxis": {"visible": False, "range": [len(labels) - 0.5, -0.8], "fixedrange": True},
        "annotations": [
            {
                "text": plain(label),
                "xref": "paper",
                "x": 0,
                "y": row - 0.13,
                "xanchor": "left",
                "yanchor": "bottom",
                "showarrow": False,
                "font": {"size": 11},
            }
            for row, label in enumerate(labels)
        ],
    }
