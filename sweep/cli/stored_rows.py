"""The commands that look into a results folder: best and replay."""

import json as jsonlib
from pathlib import Path
from typing import Annotated

from typer import Option

import sweep
from solvers.errors import InputError
from sweep.cli.compare import Location

Json = Annotated[bool, Option("--json", help="Print JSON.")]
RunCode = Annotated[
    bool, Option("--run-code", help="Allow the Python code stored in the folder to run.")
]
_SHOWN = 400


def best(
    location: Location,
    json: Json = False,
    export: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write a file per instance: .tour, .sln or else .json."),
    ] = None,
) -> None:
    """Print the best solution of each instance."""
    from sweep.text import printable

    results = sweep.load(location)
    if export is not None:
        print(*results.export_best(export), sep="\n")
    elif json:
        print(jsonlib.dumps(results.best()))
    else:
        for found in results.best():
            origin = f"setting {found['setting_id']}, restart {found['restart']}"
            print(printable(f"{found['instance']}: {found['best']:.15g} ({origin})"))
            print(f"  {_abridged(found['solution'])}")


def _abridged(solution: object) -> str:
    text = jsonlib.dumps(solution)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]} ... (--json prints all of it)"


def replay(
    location: Location,
    instance: Annotated[str | None, Option(metavar="NAME", help="The row's instance.")] = None,
    setting: Annotated[
        str | None, Option(metavar="ID", help="Its setting_id or label.", show_default="the best")
    ] = None,
    restart: Annotated[
        int | None, Option(metavar="N", help="Its restart number.", show_default="the best")
    ] = None,
    points: Annotated[int, Option(min=1, help="Checkpoints in the trace.")] = 1000,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Write the trace as CSV.")] = None,
    json: Json = False,
    run_code: RunCode = False,
) -> None:
    """Run one row again, with a full trace and its solution."""
    from sweep.plain_values import plain
    from sweep.text import printable

    again = sweep.replay(location, instance, setting, restart, points=points, run_code=run_code)
    row, result = again.row, again.result
    if trace is not None:
        try:
            again.trace.to_csv(trace, index=False)
        except OSError as error:
            raise InputError(f"{trace} cannot be written: {error.strerror or error}") from None
    if json:
        names = {key: row[key] for key in ("instance", "setting_id", "setting", "restart", "seed")}
        outcome = {
            "best": result.best,
            "matches": again.matches,
            "solution": plain(result.solution),
        }
        curves = jsonlib.loads(again.trace.to_json(orient="records", double_precision=15))
        print(jsonlib.dumps(names | outcome | {"trace": curves}))
        return
    print(printable(f"{row['instance']}, {row['setting']}, restart {row['restart']}"))
    print(again.trace.iloc[:: max(1, len(again.trace) // 20)].to_string(index=False))
    verdict = "as stored" if again.matches else f"but {row['best']:.15g} is stored"
    print(f"best {result.best:.15g} at move {result.best_step:,}, {verdict}")
    print(_abridged(plain(result.solution)))
