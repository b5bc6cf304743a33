"""`sweep tune`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import sweep
from sweep.cli import running

if TYPE_CHECKING:
    from sweep.tuning.previewing import TuningPreview
    from sweep.tuning.record import Tuned


def tune(
    spec: running.SpecArgument,
    out: running.Out = None,
    workers: running.Workers = None,
    address: running.Address = None,
    overrides: running.Overrides = None,
    dry_run: running.DryRun = False,
) -> None:
    """Search for the best setting, confirm it on fresh seeds, and write DIR/best.toml."""
    out, changes = out or running.default_out(spec, "-tuned"), running.parse_overrides(overrides)
    if dry_run:
        from sweep.tuning.previewing import preview_tuning

        _print_preview(preview_tuning(spec, out, workers, changes))
        return
    with running.resumable():
        results = sweep.tune(
            spec, out, workers=workers, address=address, overrides=changes, on_saved=_print_advice
        )
    running.exit_if_failed(results)


def _print_advice(results: Tuned) -> None:
    from rich.console import Console

    from sweep.tuning.record import BEST_SPEC

    if results.status().done:
        Console().print(results.recommendation)
        print(f"The recommended spec is {results.folder.describe(BEST_SPEC)}", file=sys.stderr)


def _print_preview(preview: TuningPreview) -> None:
    from sweep.analysis.text import counted, duration, printable

    instances = counted(len(preview.train), "training instance")
    print(f"{instances}, {counted(len(preview.test), 'test instance')}. The space:")
    for parameter in preview.parameters:
        print(f"  {printable(parameter)}")
    print(f"The default to beat: {printable(preview.default)}")
    print(
        f"{counted(preview.trials, 'trial')}, about {counted(preview.restarts, 'restart')}. "
        f"Estimated time: {duration(preview.seconds)} on {counted(preview.workers, 'worker')}, "
        "plus start-up."
    )
