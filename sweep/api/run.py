"""`run`: every restart of a spec's grid that a folder does not hold yet."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sweep.execution.session import open_session
from sweep.execution.turns import in_turns
from sweep.execution.work import Cell
from sweep.experiment.loading import show_loading
from sweep.experiment.plan import Plan, identify
from sweep.experiment.spec import SpecLike, blaming, load_spec
from sweep.results import Results, load
from sweep.store.ledger import Ledger


def missing_cells(plan: Plan, ledger: Ledger) -> Iterator[Cell]:
    wanted = range(plan.spec.restarts)
    for instance, setting in plan.cells():
        for restarts in ledger.missing((instance.name, identify(setting).id), wanted):
            yield Cell(instance.name, setting, restarts, plan.spec.traces)


def run(
    spec: SpecLike,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    address: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = True,
    on_saved: Callable[[Results], None] | None = None,
) -> Results:
    """Run, resume or extend a sweep.

    Parameters
    ----------
    spec
        A TOML file, an instance file, a dict or a `Spec`.
    out
        The results folder, or a URI.
    workers
        0 for this process alone, or the number of Ray workers. By default a small sweep of
        built-in problems stays in this process, and any other uses every CPU.
    address
        A Ray cluster to join, instead of starting a private Ray.
    overrides
        Dotted keys to set in the spec, such as ``{"settings.steps": 1000}``. The key
        ``"file"`` takes instance files to run in place of the spec's own.
    progress
        Whether to show progress on stderr.
    on_saved
        Gets the results as soon as they are complete, a moment before Ray has shut down.

    Restarts that fail become rows with their error, and `status().failed` counts them.
    """
    with blaming(spec), show_loading(progress):
        plan = Plan(load_spec(spec, overrides))
    saved = (lambda: on_saved(load(out))) if on_saved else None
    with open_session(
        plan.spec,
        plan.instances,
        out,
        workers,
        address,
        progress,
        on_saved=saved,
        examples=plan.cells_with_own_code(),
    ) as session:
        for notice in plan.notices:
            session.progress.warn(notice)
        restarts, moves = session.measure(missing_cells(plan, session.store.ledger))
        session.expect(restarts, moves, done=plan.cell_count * plan.spec.restarts - restarts)
        session.execute(in_turns(missing_cells(plan, session.store.ledger)))
        session.drop_the_rest()
        session.warn_of_failures()
    return load(out)
