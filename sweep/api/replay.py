"""`replay`: one stored restart again, with a full trace and its solution."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from solvers.api.anneal import Result, anneal
from solvers.components import GIVEN_IN_PYTHON
from solvers.errors import InputError, unknown
from solvers.outside import run_outside
from solvers.scores import scored
from solvers.setting import KEY_VERSIONS
from solvers.usercode.arguments import Arguments
from solvers.usercode.function import UserFunction
from sweep.experiment.functions import stored_setting
from sweep.results import Results, load
from sweep.store.provenance import key_versions

_COLUMNS = [
    "instance",
    "sense",
    "setting_id",
    "setting",
    "restart",
    "seed",
    "best",
    "score",
    "stop_reason",
    "setting_spec",
]


@dataclass(frozen=True)
class Replay:
    row: dict[str, Any]  # as stored
    result: Result
    trace: pd.DataFrame
    is_continuous: bool

    @property
    def matches(self) -> bool:
        """Whether the stored result came out again. A run that follows a clock need not.

        Maths libraries round differently, which real variables carry along from move to move.
        """
        slack = 1e-6 if self.is_continuous else 0.0
        cost, stored = self.result.costs[0], self.row["best"]  # `result.best` may be a score
        return math.isclose(cost, stored, rel_tol=max(slack, 1e-12), abs_tol=slack / 10)


def replay(
    results: Results | str | os.PathLike[str],
    instance: str | None = None,
    setting: str | None = None,
    restart: int | None = None,
    *,
    points: int = 1000,
    run_code: bool = False,
    problem: Any = None,
    functions: Sequence[Any] = (),
) -> Replay:
    """Run a row again in this process. What is left unnamed is chosen for the best result.

    Parameters
    ----------
    setting
        A `setting_id`, the start of one, or enough words of a setting's label to single it out.
    points
        Checkpoints in the trace, at most one per move.
    run_code
        Allow the Python code stored in the folder to run.
    problem
        The problem, or its factory or function, where the sweep was given that as an object.
    functions
        The same for the schedules, rules and solvers that it was given as Python functions.
    """
    results = load(results)
    row = _choose(results, instance, setting, restart)
    stored = results.manifest["instances"][row["instance"]]
    with results.local_copy("inputs/code") as root:
        chosen = stored_setting(
            row["setting_spec"], partial(_find, results, root, run_code, functions)
        )
    with results.stored_instance(row["instance"], run_code, chosen.params, problem) as original:
        params = chosen.params
        if original.signature is None:  # a finished problem was built with the others
            params = Arguments(
                {k: v for k, v in params.items() if k in original.problem.parameters}
            )
        problem = original.variant(params).problem
    problem = problem.having(None, stored["target"], stored["tolerance"])
    versions = key_versions(results.manifest)
    if stored.get("algorithm", 1) != problem.algorithm or any(
        versions.get(key) != KEY_VERSIONS[key] for key in KEY_VERSIONS.keys() & chosen.given()
    ):
        release = results.manifest["versions"]["anneal-sweep"]
        raise InputError(f"this release anneals differently; replay with anneal-sweep {release}")

    if chosen.is_foreign:
        runs = scored(problem, run_outside(problem, chosen, row["seed"]))
        known = {key: runs.columns[key].item() for key in ("best", "score", "final", "seconds")}
        known["costs"], known["scores"] = runs.columns["best"], runs.columns["score"]
        known["feasible"] = not math.isnan(known["score"])
        known["best"] = known["score" if known["feasible"] else "best"]
        known |= {"solution": runs.solutions[0], "seed": row["seed"], "trace": {}}
        result = Result(**{field.name: known.get(field.name) for field in fields(Result)})  # type: ignore[arg-type]
    else:
        keys = {key: value for key, value in chosen.given().items() if key != "params"}
        if chosen.max_seconds and not (chosen.sweeps or chosen.duration):
            keys["steps"] = chosen.steps_on(problem)  # in a sweep it is only a cap
        if row["stop_reason"] != "target":  # its cost may have hit, though its score did not
            keys.pop("stop_at_target", None)
        result = anneal(problem, seed=row["seed"], trace_points=points, **keys)
    return Replay(row, result, pd.DataFrame(result.trace), problem.widest_range is not None)


def _find(
    results: Results, root: Path, run_code: bool, given: Sequence[Any], reference: str
) -> UserFunction:
    """The function that a stored row names."""
    stored = results.manifest.get("functions", {})
    name = next((name for name in stored if stored[name]["object"] == reference), reference)
    for function in map(
        UserFunction, [*given, *(one.func for one in given if type(one) is partial)]
    ):
        if function.digest == stored.get(name, {}).get("hash"):
            return function.renamed(name)
    if reference.endswith(GIVEN_IN_PYTHON):
        raise InputError(
            f"{name} was given as a Python function, which the folder cannot hold. Pass the "
            "same, unchanged, among the `functions` of sweep.replay"
        )
    results.allow_code(name, run_code)
    return UserFunction(reference, root).renamed(name)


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
        labels = rows[["setting_id", "setting"]].drop_duplicates().to_numpy()
        rows = rows[rows.setting_id == _setting_id(dict(labels), setting)]
    if restart is not None:
        rows = rows[rows.restart == restart]
    if rows.empty:
        raise InputError(f"{results.location} holds no such restart")
    rows = rows.astype({"setting_id": str}).assign(
        cost=rows.score * (1 - 2 * (rows.sense == "max"))
    )
    first = rows.sort_values(["cost", "setting_id", "restart"]).head(1)
    return first[_COLUMNS].to_dict("records")[0]


def _setting_id(labels: dict[str, str], given: str) -> str:
    """Tables leave out of a label what all their rows share, so a part of one will do."""
    found = [key for key, label in labels.items() if label == given or key.startswith(given)]
    if not found:
        found = [key for key, label in labels.items() if set(given.split()) <= set(label.split())]
        fewest = min((len(labels[key].split()) for key in found), default=0)
        found = [key for key in found if len(labels[key].split()) == fewest]
    if len(found) != 1:
        examples = "".join(f"\n  {key}  {labels[key]}" for key in sorted(found or labels)[:5])
        raise InputError(
            f"{len(found) or 'no'} settings match {given!r}; `sweep compare --csv` lists their "
            f"ids. For example:{examples}"
        )
    return found[0]
