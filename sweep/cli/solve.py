"""`sweep solve`."""

from __future__ import annotations

import json as jsonlib
import sys
import warnings
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from sweep.cli.run import Files, Overrides, parse_overrides
from sweep.cli.stored_rows import abridged

if TYPE_CHECKING:
    from solvers.api.result import Progress
    from sweep.api.solve import Solved

_CLEAR_LINE = "\r\x1b[K"
_INFEASIBLE, _INTERRUPTED = 1, 130


def solve(
    spec: Annotated[
        str, Argument(metavar="SPEC", help="An instance file, or a spec such as a best.toml.")
    ],
    files: Files = None,
    seconds: Annotated[float, Option(metavar="S", help="Wall time for each instance.")] = 5.0,
    workers: Annotated[
        int | None, Option(metavar="N", help="Cores to use.", show_default="every CPU")
    ] = None,
    overrides: Overrides = None,
    json: Annotated[bool, Option("--json", help="Print a line of JSON per instance.")] = False,
    export: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Write a file per instance: .tour, .sln or else .json."),
    ] = None,
) -> None:
    """Find the best solution that some seconds give."""
    import sweep.api.solve
    from sweep.store.folder import Folder
    from sweep.store.output import export_solution

    folder, code = None if export is None else Folder(export), 0
    changes = parse_overrides(overrides, spec, files)
    show = _show_progress if sys.stderr.isatty() else None
    with warnings.catch_warnings():
        warnings.showwarning = _show_notice
        for solved in sweep.api.solve.solve(
            spec, seconds, workers=workers, overrides=changes, callback=show
        ):
            name, problem, result = solved
            print(_as_json(solved) if json else _as_text(solved), flush=True)
            if folder is not None and result.feasible:
                written = export_solution(folder, name, problem, result.solution, result.best)
                print(f"Wrote {written}", file=sys.stderr)
            code = max(code, _INFEASIBLE * (not result.feasible))
            code = _INTERRUPTED if result.stop_reason == "interrupt" else code
    raise Exit(code)


def _as_json(solved: Solved) -> str:
    from sweep.plain_values import plain

    keys = ("best", "gap", "feasible", "stop_reason", "seconds", "solution")
    facts = {key: getattr(solved.result, key) for key in keys}
    return jsonlib.dumps(plain({"instance": solved.name, **facts}))


def _as_text(solved: Solved) -> str:
    from sweep.plain_values import plain
    from sweep.text import counted, duration, printable

    result = solved.result
    if not result.feasible:
        return printable(f"{solved.name}: no restart found a feasible solution")
    facts = [f"{counted(len(result.costs), 'restart')} in {duration(result.seconds)}"]
    if result.gap is not None:
        facts.append(f"target {solved.problem.target:.15g}")
    heading = printable(f"{solved.name}: {result.best:.15g} ({', '.join(facts)})")
    return f"{heading}\n  {abridged(plain(result.solution))}"


def _show_progress(name: str, progress: Progress) -> None:
    from sweep.text import printable

    line = f"{name[:40]}: {progress.best:.10g} after {progress.seconds:.1f} s"
    print(_CLEAR_LINE + printable(line) * (progress.fraction < 1), end="", file=sys.stderr)
    sys.stderr.flush()


def _show_notice(message: Any, *_: Any, **__: Any) -> None:
    from sweep.text import printable

    print(f"Notice: {printable(str(message))}", file=sys.stderr)
