"""The scale on which an instance's results are drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.report.style import titled

_ROUNDING = 1e-10


@dataclass(frozen=True)
class Shortfall:
    """Distance from the target, or from the best value found, which suits a logarithmic axis."""

    sign: float
    reference: float
    reference_name: str
    relative: bool

    @classmethod
    def of(cls, best: np.ndarray, sign: float, target: float) -> "Shortfall":
        """`target` is NaN where there is none."""
        best = best[np.isfinite(best)]
        if not len(best):
            return cls(sign, 0.0, "best found", False)
        found = sign * float(np.min(sign * best))
        unbeaten = sign * target <= sign * found
        reference = target if unbeaten else found
        relative = bool(np.quantile(np.abs(best - reference), 0.25) < abs(reference) / 2)
        name = f"{'target' if unbeaten else 'best found'} ({reference:,.8g})"
        return cls(sign, reference, name, relative)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        distance = self.sign * (values - self.reference)
        # Sums taken in another order differ in their last digits, which is no gap.
        distance[np.abs(distance) < _ROUNDING * abs(self.reference)] = 0.0
        return distance / abs(self.reference) if self.relative else distance

    @property
    def hover_format(self) -> str:
        return ".3~p" if self.relative else ".4~g"

    def axis(self, distances: np.ndarray) -> tuple[dict[str, Any], float]:
        """Return an axis for these distances, and where it draws those that are 0."""
        axis = titled(f"gap to the {self.reference_name}") | {"hoverformat": self.hover_format}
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
