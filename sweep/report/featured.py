"""One setting on one instance, as the figures of a close look draw it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.analysis.sample import Rows
from sweep.report.style import Pen, inert


@dataclass(frozen=True)
class Featured:
    """`verdict` holds on this instance alone; `is_recommended`, for the whole sweep."""

    label: str
    setting_id: str
    pen: Pen
    verdict: str
    is_recommended: bool
    runs: Rows
    failed: int
    curves: dict[str, np.ndarray] | None

    @property
    def scores(self) -> np.ndarray:
        """Each restart's result, with NaN where it is infeasible."""
        return self.runs.values["score"]

    @property
    def restarts(self) -> int:
        """Those that failed included, which a table's shares count too."""
        return len(self.runs) + self.failed

    @property
    def feasible_share(self) -> float:
        return float(np.isfinite(self.scores).sum() / self.restarts)

    @property
    def counts_moves(self) -> bool:
        """An outside solver does not."""
        return not np.isnan(self.runs.values["steps_done"]).any()

    def trace(self, **properties: Any) -> dict[str, Any]:
        """Return a trace that the page's switch for this setting shows and hides."""
        return {"name": inert(self.label), "legendgroup": self.setting_id} | properties

    def line(self, x: Any, y: Any, **line: Any) -> dict[str, Any]:
        stroke = self.pen.line(3.2) if self.is_recommended else self.pen.line()
        on_top = {"zorder": 1} if self.is_recommended else {}
        return self.trace(x=x, y=y, mode="lines", line=stroke | line, **on_top)
