"""`sweep run`, and the options and endings that `tune` shares with it."""

from __future__ import annotations

import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import sweep
from solvers.errors import InputError
from sweep.execution.signals import exit_code, interrupts

if TYPE_CHECKING:
    from sweep.api.preview import Preview
    from sweep.results import Results

SpecArgument = Annotated[
    str, Argument(metavar="SPEC", help="A TOML spec, or an instance file for a default sweep.")
]
Files = Annotated[
    list[str] | None,
    Argument(
        metavar="[FILE]...", help="Instance files, in place of the spec's or beside the first."
    ),
]
Out = Annotated[
    str | None,
    Option(
        "--out", "-o", metavar="DIR", help="The results folder or URI.", show_default="results/SPEC"
    ),
]
Workers = Annotated[
    int | None,
    Option(metavar="N", help="Ray workers; 0 stays in this process.", show_default="every CPU"),
]
Address = Annotated[str | None, Option(metavar="HOST:PORT", help="A Ray cluster to join.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Set a key of the spec, as in steps=1e6."),
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show what would run and how long it would take.")
]

_LISTED = 40
# Ranking holds every row in memory, which the driver of a huge sweep otherwise never does.
_MOST_RANKED = 1_000_000


def parse_overrides(
    assignments: list[str] | None, spec: str = "", files: list[str] | None = None
) -> dict[str, Any]:
    overrides: dict[str, Any] = {}
    if files:
        overrides["file"] = files if spec.lower().endswith(".toml") else [spec, *files]
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes KEY=VALUE, such as restarts=64, not {assignment!r}")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError as error:
            if text.lstrip().startswith(("[", "{")):
                raise InputError(
                    f"--set {key}: the value is not TOML ({error}). Names in a list need "
                    f"""quotes: --set '{key}=["a", "b"]'"""
                ) from None
            overrides[key] = text.strip()
    return overrides


def default_out(spec: str, suffix: str = "", files: list[str] | None = None) -> str:
    path = Path(spec).absolute()
    name = path.parent.name if path.stem in ("spec", "sweep") else path.stem
    if files and path.suffix.lower() != ".toml":
        name = path.parent.name
    elif files:
        first = Path(files[0]).absolute()
        name += f"-{first.stem if len(files) == 1 else first.parent.name}"
    return f"results/{name}{suffix}"


@contextmanager
def resumable() -> Iterator[None]:
    """End with the exit code of the signal, if one cuts the block short."""
    try:
        with interrupts():
            yield
    except KeyboardInterrupt as interrupt:
        print("Stopped. Finished work is saved, and the same command resumes.", file=sys.stderr)
        raise Exit(exit_code(interrupt)) from None


def exit_if_failed(results: Results) -> None:
    """Show the commonest error of the failed restarts, and exit with 1."""
    from collections import Counter

    from sweep.text import printable

    status = results.status()
    if not status.failed:
        return
    errors = Counter(results.read(["error"])["error"].drop_null().to_pylist())
    error, count = errors.most_common(1)[0]
    print(f"\n{count:,} of {errors.total():,} failed restarts have this error:", file=sys.stderr)
    print("\n".join(map(printable, error.splitlines())), file=sys.stderr)
    if skipped := status.given_up:
        print(f"Stopped early where every restart failed: {skipped:,} not run.", file=sys.stderr)
    raise Exit(1)


def run(
    spec: SpecArgument,
    files: Files = None,
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    overrides: Overrides = None,
    dry_run: DryRun = False,
) -> None:
    """Run, resume or extend a sweep, and rank its settings."""
    out, changes = out or default_out(spec, files=files), parse_overrides(overrides, spec, files)
    if dry_run:
        _print_preview(sweep.preview(spec, out, workers=workers, overrides=changes))
        return
    with resumable():
        results = sweep.run(
            spec, out, workers=workers, address=address, overrides=changes, on_saved=_print_ranking
        )
    exit_if_failed(results)


def _print_ranking(results: Results) -> None:
    from rich.console import Console

    done = results.status().done
    if done > _MOST_RANKED:
        print("`sweep compare` ranks the settings.", file=sys.stderr)
    elif done:
        Console().print(sweep.compare(results))
    print(f"Results are in {results.location}", file=sys.stderr)


def _print_preview(preview: Preview) -> None:
    from sweep.text import counted, duration, printable

    for noun, names in (("instance", preview.instances), ("setting", preview.settings)):
        print(f"{counted(len(names), noun)}:")
        for name in names[:_LISTED]:
            print(f"  {printable(name)}")
        if len(names) > _LISTED:
            print(f"  and {len(names) - _LISTED:,} more")
    for notice in preview.notices:
        print(f"Notice: {printable(notice)}")
    print(
        f"{counted(preview.restarts, 'restart')}, {preview.missing:,} still to run. Estimated "
        f"time: {duration(preview.seconds)} on {counted(preview.workers, 'worker')}, plus start-up."
    )
