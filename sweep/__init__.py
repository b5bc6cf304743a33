"""Sweeps of simulated annealing: run them, tune them, and compare the results."""

import importlib
from typing import Any

# Loaded on first use, so that `sweep --help` imports nothing heavy.
_HOMES = {
    "InputError": "solvers.errors:InputError",
    "Job": "sweep.cluster.jobs:Job",
    "Results": "sweep.results:Results",
    "Spec": "sweep.experiment.spec:Spec",
    "cancel": "sweep.cluster.lookup:cancel",
    "check": "sweep.api.check:check",
    "compare": "sweep.verdict.comparison:compare",
    "diagnose": "sweep.analysis.diagnosis:diagnose",
    "figures": "sweep.report:figures",
    "find_job": "sweep.cluster.lookup:find_job",
    "load": "sweep.results:load",
    "logs": "sweep.cluster.lookup:logs",
    "preview": "sweep.api.preview:preview",
    "replay": "sweep.api.replay:replay",
    "run": "sweep.api.run:run",
    "scaling": "sweep.verdict.scaling:scaling",
    "serve": "sweep.report:serve",
    "solve": "sweep.api.solve:solve",
    "status": "sweep.cluster.lookup:status",
    "submit": "sweep.api.submit:submit",
    "tune": "sweep.api.tune:tune",
    "write_figures": "sweep.report:write_figures",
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
