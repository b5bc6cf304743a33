"""`sweep tune`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import sweep
from sweep.cli import run

if TYPE_CHECKING:
    from sweep.api.preview_tuning import TuningPreview
    from sweep.tuning.outputs import Tuned


def tune(
    spec: run.SpecArgument,
    files: run.Files = None,
    out: run.Out = None,
    workers: run.Workers = None,
    address: run.Address = None,
    overrides: run.Overrides = None,
    dry_run: run.DryRun = False,
) -> None:
    """Search for the best setting, and confirm it.

    DIR/best.toml gets the setting found, or the default if that was not beaten on fresh seeds.
    """
    out = out or run.default_out(spec, "-tuned", files)
    changes = run.parse_overrides(overrides, spec, files)
    if dry_run:
        from sweep.api.preview_tuning import preview_tuning

        _print_preview(preview_tuning(spec, out, workers, changes))
        return
    with run.resumable():
        results = sweep.tune(
            spec, out, workers=workers, address=address, overrides=changes, on_saved=_print_advice
        )
    run.exit_if_failed(results)


def _print_advice(results: Tuned) -> None:
    from rich.console import Console

    from sweep.verdict.tuning_record import BEST_SPEC

    if results.status().done:
        Console().print(results.recommendation)
        best = results.folder.describe(BEST_SPEC)
        how = f"`sweep run {best} [FILE]...` runs it, on other instance files if you name any"
        print(f"Recommended spec: {best if '://' in best else how}", file=sys.stderr)


def _print_preview(preview: TuningPreview) -> None:
    from sweep.text import counted, duration, printable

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
