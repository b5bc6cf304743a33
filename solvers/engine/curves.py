"""The temperature of each level, which Python works out and the loop reads a window at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from solvers.engine.compiler import inlined
from solvers.engine.intrinsics import call_python

#: Gives the temperatures of some levels, whose numbers come as floats.
Curve = Callable[[np.ndarray], np.ndarray]

_MOST_VALUES, _WIDEST, _NARROWEST = 1 << 19, 1 << 14, 1 << 10


class Windows(NamedTuple):
    """For each curve, the temperatures of a run of levels."""

    values: np.ndarray  # [curve, level - first]
    firsts: np.ndarray
    request: np.ndarray  # the curve and the first level that `mover` is to fill in
    mover: int  # the address of a `WindowMover`


class WindowMover:
    """Fills the windows. It must outlive the compiled code that reads them."""

    def __init__(self, curves: Sequence[Curve], levels: int, may_skip: bool = False) -> None:
        self._curves, self._levels = curves, levels
        widest = 0 if may_skip else min(_WIDEST, _MOST_VALUES // len(curves))
        width = min(levels, max(_NARROWEST, widest))
        firsts, request = np.zeros(len(curves), np.int64), np.zeros(2, np.int64)
        self.windows = Windows(np.empty((len(curves), width)), firsts, request, id(self))
        for curve in range(len(curves)):
            self._fill(curve, 0)

    def __call__(self) -> float:
        self._fill(*self.windows.request.tolist())
        return 0.0

    def _fill(self, curve: int, first: int) -> None:
        row = self.windows.values[curve]
        first = self.windows.firsts[curve] = min(first, self._levels - len(row))
        row[:] = self._curves[curve](np.arange(first, first + len(row), dtype=np.float64))


@inlined
def window_on(windows: Windows, curve: int, first: int, last: int) -> int:
    """Bring these levels, at most 1,024, into view. Returns the level that the window starts at."""
    start = windows.firsts[curve]
    if first < start or last >= start + windows.values.shape[1]:
        windows.request[0], windows.request[1] = curve, first
        call_python(windows.mover)
    return windows.firsts[curve]
