"""Simulated annealing: problems, schedules, T0 methods and one compiled loop."""

import importlib
from typing import Any

# Loaded on first use, so that reading a file or catching an error does not import numba.
_HOMES = {
    "Benchmark": "solvers.problems.continuous",
    "Constrained": "solvers.problems.spins",
    "Function": "solvers.problems.continuous.function",
    "InputError": "solvers.errors",
    "Ising": "solvers.problems.spins",
    "MaxCut": "solvers.problems.spins",
    "Progress": "solvers.api.result",
    "Qap": "solvers.problems.qap",
    "Qubo": "solvers.problems.spins",
    "Queens": "solvers.problems.queens",
    "Result": "solvers.api.result",
    "Tsp": "solvers.problems.tsp",
    "anneal": "solvers.api.anneal",
    "check": "solvers.api.check",
    "compiled": "solvers.engine.compiler",
    "minimize": "solvers.api.minimize",
    "solve": "solvers.api.solve",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "ocean":  # not in `__all__`, since it needs dimod
        return importlib.import_module("solvers.ocean")
    if name not in _HOMES:
        raise AttributeError(f"module 'solvers' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
