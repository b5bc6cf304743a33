"""The command that ranks a sweep's settings."""

from typing import Annotated

from typer import Argument, Option

from solvers.errors import InputError

Location = Annotated[str, Argument(metavar="DIR", help="The results folder or its URI.")]
Metric = Annotated[
    str | None,
    Option(
        help="Rank by best, median, final, gap, rank, success, moves, time or seconds.",
        show_default="what suits the sweep",
    ),
]
Instance = Annotated[str | None, Option(metavar="NAME", help="Count only this instance.")]


def compare(
    location: Location,
    by: Annotated[
        str | None,
        Option(
            metavar="FACTOR", help="Rank the levels of a key: schedule, alpha, penalty, solver..."
        ),
    ] = None,
    metric: Metric = None,
    instance: Instance = None,
    top: Annotated[
        int, Option(min=0, help="Settings per budget in the terminal's table; 0 for all.")
    ] = 20,
    scaling: Annotated[
        bool, Option("--scaling", help="Give the time to solution against budget and size.")
    ] = False,
    json: Annotated[bool, Option("--json", help="Print every setting as JSON.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print every setting as CSV.")] = False,
    markdown: Annotated[
        bool, Option("--markdown", help="Print every setting as Markdown.")
    ] = False,
    latex: Annotated[bool, Option("--latex", help="Print every setting as LaTeX.")] = False,
) -> None:
    """Rank the settings, and say which to use and how sure that is."""
    if json + csv + markdown + latex > 1:
        raise InputError("--json, --csv, --markdown and --latex exclude each other: give one.")
    if scaling and by:
        raise InputError("--scaling shows every setting by itself, so it takes no --by.")
    from rich.console import Console

    import sweep

    found = (
        sweep.scaling(location, metric, instance)
        if scaling
        else sweep.compare(location, by, metric, instance)
    )
    if json:
        print(found.to_json())
    elif csv:
        print(found.to_csv(), end="")
        # The table has no place for the notes, which must not be lost in silence.
        Console(stderr=True).print(found.conclusion())
    elif markdown or latex:
        print(found.to_latex() if latex else found.to_markdown(), end="")
    else:
        Console().print(found.render(top or None))
