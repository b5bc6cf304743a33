"""A few settings on one instance, and the scale on which their results are drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.analysis.ranking import Ranking
from sweep.analysis.sample import Rows
from sweep.report.style import PALETTE, plain

LEADERS = 3
OTHER_BUDGETS = 3


@dataclass(frozen=True)
class Featured:
    """One setting on one instance. It keeps its colour in every figure."""

    label: str
    setting_id: str
    colour: str
    verdict: str
    runs: Rows
    curves: dict[str, np.ndarray] | None

    def line(self, **line: Any) -> dict[str, Any]:
        """Return the properties of a line that stands for this setting."""
        width = 3 if self.colour == PALETTE[0] else 1.6
        return {
            "name": plain(self.label),
            "legendgroup": self.colour,
            "mode": "lines",
            "line": {"color": self.colour, "width": width} | line,
        }


def featured_codes(rankings: list[Ranking]) -> list[int]:
    """Choose the largest budget's leaders, losers down to its last, and other budgets' best."""
    *smaller, largest = rankings
    spare = max(OTHER_BUDGETS, len(PALETTE) - len(largest))
    others = [ranking.columns["code"][0] for ranking in smaller[::-1][:spare]]
    room = len(PALETTE) - len(others)
    places = np.arange(len(largest))
    if len(largest) > room:
        losers = np.linspace(LEADERS - 1, len(largest) - 1, room - LEADERS + 1)[1:]
        places = np.concatenate([places[:LEADERS], losers.round().astype(int)])
    return [*largest.columns["code"][places], *others]


@dataclass(frozen=True)
class Shortfall:
    """Distance from the target, or from the best value found, which suits a logarithmic axis."""

    sign: float
    reference: float
    reference_name: str
    relative: bool

    @classmethod
    def of(cls, best: np.ndarray, sign: float, target: float | None) -> "Shortfall":
        found = sign * float(np.min(sign * best))
        unbeaten = target is not None and sign * target <= sign * found
        reference = target if target is not None and unbeaten else found
        relative = bool(np.quantile(np.abs(best - reference), 0.25) < abs(reference) / 2)
        return cls(sign, reference, "target" if unbeaten else "best found", relative)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        distance = self.sign * (values - self.reference)
        return distance / abs(self.reference) if self.relative else distance

    @property
    def hover_format(self) -> str:
        return ".3~p" if self.relative else ".4~g"

    def axis(self, distances: np.ndarray) -> tuple[dict[str, Any], float]:
        """Return an axis for these distances, and where it draws those that are 0."""
        axis: dict[str, Any] = {
            "title": f"gap to the {self.reference_name}",
            "hoverformat": self.hover_format,
        }
        positive = distances[np.isfinite(distances) & (distances > 0)]
        if not len(positive) or positive.max() < 12 * np.quantile(positive, 0.1):
            return axis | {"tickformat": self.hover_format}, -np.inf
        lowest = max(np.floor(np.log10(positive.min())), np.log10(positive.max()) // 1 - 14)
        decades = np.arange(lowest, np.log10(positive.max()) + 1)
        ticks = 10.0 ** decades[:: 1 + len(decades) // 7]
        if len(decades) <= 4:
            ticks = np.outer(ticks, (1, 3)).ravel()
        labels = [f"{100 * tick:g}%" if self.relative else f"{tick:g}" for tick in ticks]
        if (distances < ticks[0]).any():
            labels[0] = f"≤ {labels[0]}"
        return axis | {"type": "log", "tickvals": ticks.tolist(), "ticktext": labels}, ticks[0]
