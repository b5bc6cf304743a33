"""Sweeps of simulated annealing: run them, tune them, and compare the results."""

import importlib
from typing import Any

# Loaded on first use, so that `sweep --help` imports nothing heavy.
_HOMES = {
    "InputError": "solvers.errors:InputError",
    "Job": "sweep.cluster.jobs:Job",
    "Results": "sweep.results:Results",
    "Spec": "sweep.spec:Spec",
    "cancel": "sweep.cluster.finding:cancel",
    "check": "sweep.checking:check",
    "compare": "sweep.analysis:compare",
    "diagnose": "sweep.analysis:diagnose",
    "figures": "sweep.report:figures",
    "find_job": "sweep.cluster.finding:find_job",
    "load": "sweep.results:load",
    "logs": "sweep.cluster.finding:logs",
    "preview": "sweep.previewing:preview",
    "replay": "sweep.replaying:replay",
    "run": "sweep.running:run",
    "serve": "sweep.report:serve",
    "status": "sweep.cluster.finding:status",
    "submit": "sweep.cluster.submitting:submit",
    "tune": "sweep.tuning.running:tune",
    "write_report": "sweep.report:report",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sweep' has no attribute {name!r}")
    module, _, attribute = _HOMES[name].partition(":")
    return getattr(importlib.import_module(module), attribute)


def __dir__() -> list[str]:
    return __all__
