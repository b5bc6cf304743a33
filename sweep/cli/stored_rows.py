"""The commands that look into a results folder: best and replay."""

import json as jsonlib
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import sweep
from sweep.cli.compare import Location

if TYPE_CHECKING:
    from sweep.results import Results

Json = Annotated[bool, Option("--json", help="Print JSON.")]
RunCode = Annotated[
    bool, Option("--run-code", help="Allow the Python code stored in the folder to run.")
]
_SHOWN = 400


def best(
    location: Location,
    json: Json = False,
    export: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Write a file per instance: .tour, .sln or else .json."),
    ] = None,
) -> None:
    """Print the best solution of each instance."""
    from sweep.plain_values import plain
    from sweep.text import printable

    results = sweep.load(location)
    if export is not None:
        print(*results.export_best(export), sep="\n")
    elif json:
        print(jsonlib.dumps(plain(results.best())))
    else:
        bests = results.best()
        for name in _never_feasible(results, bests):
            print(printable(f"{name}: no restart found a feasible solution"))
        for found in plain(bests):
            origin = f"setting {found['setting_id']}, restart {found['restart']}"
            print(printable(f"{found['instance']}: {found['best']:.15g} ({origin})"))
            print(f"  {abridged(found['solution'])}")


def _never_feasible(results: "Results", bests: list[dict[str, Any]]) -> list[str]:
    unsolved = results.manifest["instances"].keys() - {best["instance"] for best in bests}
    if not unsolved:
        return []
    feasible = results.read(["instance", "feasible"]).to_pandas().dropna()
    is_ever = feasible.groupby("instance").feasible.any()
    return sorted(unsolved & set(is_ever.index[~is_ever.astype(bool)]))


def abridged(solution: object) -> str:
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
    trace: Annotated[str | None, Option(metavar="FILE", help="Write the trace as CSV.")] = None,
    json: Json = False,
    run_code: RunCode = False,
) -> None:
    """Run one row again, with a full trace and its solution."""
    from sweep.plain_values import plain
    from sweep.store.output import OutputFile
    from sweep.text import printable

    file = None if trace is None else OutputFile(trace)
    again = sweep.replay(location, instance, setting, restart, points=points, run_code=run_code)
    row, result = again.row, again.result
    if file is not None:
        file.write(again.trace.to_csv(index=False).encode())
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
    if len(again.trace):
        print(again.trace.iloc[:: max(1, len(again.trace) // 20)].to_string(index=False))
    when = "" if result.best_step is None else f" at move {result.best_step:,}"
    verdict = "as stored" if again.matches else f"but {row['best']:.15g} is stored"
    if not again.matches and row["stop_reason"] in ("duration", "max_seconds"):
        verdict += ": a run that follows the clock differs each time"
    print(f"best {result.best:.15g}{when}, {verdict}")
    print(abridged(plain(result.solution)))
