"""`replay`: one stored restart again, with a full trace and its solution."""

import json
import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from solvers.api.anneal import Result, anneal
from solvers.errors import InputError, unknown
from solvers.problems.adapters import as_problem
from solvers.restarts import ALGORITHM_VERSION
from sweep.results import Results, load

_COLUMNS = ["instance", "sense", "setting_id", "setting", "restart", "seed", "best", "setting_spec"]


@dataclass(frozen=True)
class Replay:
    row: dict[str, Any]  # as stored
    result: Result
    trace: pd.DataFrame

    @property
    def matches(self) -> bool:
        """Whether the stored result came out again. A run that a clock ended need not."""
        return self.result.best == self.row["best"]


def replay(
    results: Results | str | os.PathLike[str],
    instance: str | None = None,
    setting: str | None = None,
    restart: int | None = None,
    *,
    points: int = 1000,
    run_code: bool = False,
    problem: Any = None,
) -> Replay:
    """Run a row again in this process. What is left unnamed is chosen for the best result.

    Parameters
    ----------
    setting
        A `setting_id`, the start of one, or a setting's label.
    points
        Checkpoints in the trace, at most one per move.
    run_code
        Allow the Python code stored in the folder to run.
    problem
        The problem itself, where the sweep was given it as an object.
    """
    results = load(results)
    if results.manifest["algorithm"] != ALGORITHM_VERSION:
        release = results.manifest["versions"]["anneal-sweep"]
        raise InputError(f"this release anneals differently; replay with anneal-sweep {release}")
    row = _choose(results, instance, setting, restart)
    stored = results.manifest["instances"][row["instance"]]
    if problem is None:
        problem = results.problem(row["instance"], run_code)
    result = anneal(
        as_problem(problem).having(None, stored["target"], stored["tolerance"]),
        seed=row["seed"],
        trace_points=points,
        **json.loads(row["setting_spec"]),
    )
    return Replay(row, result, pd.DataFrame(result.trace))


def _choose(
    results: Results, instance: str | None, setting: str | None, restart: int | None
) -> dict[str, Any]:
    names = list(results.manifest["instances"])
    if instance is None and len(names) > 1:
        raise InputError(f"name the instance to replay: one of {', '.join(names[:20])}")
    if instance not in (None, *names):
        raise InputError(unknown("instance", instance, names))
    rows = results.read(_COLUMNS).to_pandas()
    rows = rows[rows.instance == (instance or names[0])]
    if setting is not None:
        rows = rows[(rows.setting == setting) | rows.setting_id.str.startswith(setting)]
        if (count := rows.setting_id.nunique()) != 1:
            raise InputError(
                f"{count or 'no'} settings match {setting!r}; `sweep compare --csv` lists their ids"
            )
    if restart is not None:
        rows = rows[rows.restart == restart]
    if rows.empty:
        raise InputError(f"{results.location} holds no such restart")
    rows = rows.astype({"setting_id": str}).assign(cost=rows.best * (1 - 2 * (rows.sense == "max")))
    first = rows.sort_values(["cost", "setting_id", "restart"]).head(1)
    return first[_COLUMNS].to_dict("records")[0]
