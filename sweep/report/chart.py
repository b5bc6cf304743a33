"""A figure's one definition, which the page, a notebook and a saved file all draw."""

import json
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from sweep.report.style import MUTED, TEMPLATE, inert

WIDTH, HEIGHT = 700, 320
MOST_BANDS = 6
"""With more lines than this, the bands around them hide more than they show."""

_ROW, _KEY_ROW, _CAPTION_ROW = 38, 19, 15
_CAPTION_CHARACTERS, _TITLE_CHARACTERS = 108, 72


@dataclass(frozen=True)
class Chart:
    """Traces and layout as plain values, since plotly's classes take a millisecond a trace.

    `title`, `caption` and `subject` are unescaped. The subject names the instances and budget,
    which a page says around the figure and a saved figure must say itself.
    """

    title: str
    caption: str
    traces: list[Any]
    layout: dict[str, Any]
    subject: str = ""

    def figure(self) -> go.Figure:
        """Return a figure that stands alone, with its title, caption and key."""
        return go.Figure(self._whole())

    def json(self) -> str:
        return json.dumps(self._whole(), default=_listed, separators=(",", ":"), allow_nan=False)

    def _whole(self) -> dict[str, Any]:
        traces = [t if isinstance(t, dict) else t.to_plotly_json() for t in self.traces]
        traces = [{"showlegend": bool(trace.get("name"))} | trace for trace in traces]
        names = [trace["name"] for trace in traces if trace["showlegend"]]
        hidden = {"visible": len(names) <= MOST_BANDS}
        traces = [trace | hidden if trace.get("meta") == "band" else trace for trace in traces]
        has_key = self.layout.get("showlegend", True) and bool(names)
        columns = max(1, int((WIDTH - 30) / (48 + 5.6 * max(map(len, names), default=0))))

        title = f"{self.title} on {self.subject}" if self.subject else self.title
        caption = self.caption
        if len(title) > _TITLE_CHARACTERS and self.subject:
            title, caption = self.title, f"{self.subject}. {caption}"
        lines = textwrap.wrap(caption, _CAPTION_CHARACTERS)
        top = 58 + _CAPTION_ROW * len(lines)
        # The page's script sizes a figure from these when settings are switched off.
        meta = self.layout.get("meta", {}) | {
            "caption": self.caption,
            "height": self.layout.get("height", HEIGHT),
            "key_columns": columns,
            "key_row": _KEY_ROW,
            "bands_up_to": MOST_BANDS,
        }
        rows = 60 + _ROW * len(self.layout["annotations"]) if meta.get("rows") else 0
        key = _KEY_ROW * math.ceil(len(names) / columns) * has_key
        subtitle = {"text": "<br>".join(map(inert, lines)), "font": {"size": 11, "color": MUTED}}
        corner = {"x": 0.015, "y": 1, "yanchor": "top", "pad": {"t": 18}, "font": {"size": 15}}
        layout = self.layout | {
            "template": TEMPLATE,
            "title": corner | {"text": inert(title), "subtitle": subtitle},
            "meta": meta,
            "showlegend": has_key,
            "legend": {
                "orientation": "h",
                "xref": "container",
                "yref": "container",
                "x": 0.015,
                "y": 0.005,
            }
            | {"yanchor": "bottom", "maxheight": 1, "traceorder": "normal"},
            "margin": {"t": top},
            "width": WIDTH,
            "height": top + max(meta["height"], rows) + key,
        }
        return {"data": traces, "layout": layout}


def rounded(values: np.ndarray, digits: int = 4) -> np.ndarray:
    """Drop digits that no eye can see, which would take most of a report's size."""
    with np.errstate(all="ignore"):
        spread = np.ptp(values[np.isfinite(values)]) if np.isfinite(values).any() else 0.0
        # A curve that varies little around a large value keeps the digits in which it varies.
        size = np.minimum(np.abs(values), spread or np.inf)
        unit = 10.0 ** (np.floor(np.log10(size)) + 1 - digits)
        return np.where(unit > 0, np.round(values / unit) * unit, values)


def _listed(values: Any) -> Any:
    """Write an array for JSON, with null for what is not finite."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return values.tolist()
    if values.ndim > 1:
        return list(values)
    digits = 7 if values.dtype == np.float32 else 12
    return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in values.tolist()]
