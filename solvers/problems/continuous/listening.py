"""Lets Ctrl-C into a search whose objective never calls Python."""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.intrinsics import call_python

_CALLS_PER_LISTEN = 256


def _listen() -> float:
    """Gives Python a moment to run signal handlers."""
    return 0.0


@compiled
class Listening(NamedTuple):
    objective: Any
    calls: np.ndarray  # one number
    listener: int  # the address of `_listen`

    def value(self, x: np.ndarray) -> float:
        self.calls[0] += 1
        if self.calls[0] % _CALLS_PER_LISTEN == 0:
            call_python(self.listener)
        return self.objective.value(x)


def listening(objective: Any) -> Listening:
    return Listening(objective, np.zeros(1, np.int64), id(_listen))
