"""The command that ranks a sweep's settings."""

from typing import Annotated

from typer import Argument, Option

from solvers.errors import InputError

Location = Annotated[str, Argument(metavar="DIR", help="The results folder or its URI.")]
Metric = Annotated[
    str | None,
    Option(
        help="Rank by best, final, gap, rank, success, moves, time or seconds.",
        show_default="what suits the sweep",
    ),
]
Instance = Annotated[str | None, Option(metavar="NAME", help="Count only this instance.")]


def compare(
    location: Location,
    by: Annotated[
        str | None,
        Option(metavar="FACTOR", help="Rank the levels of a factor: schedule, t0_method, alpha..."),
    ] = None,
    metric: Metric = None,
    instance: Instance = None,
    top: Annotated[
        int, Option(min=0, help="Settings per budget in the terminal's table; 0 for all.")
    ] = 20,
    json: Annotated[bool, Option("--json", help="Print every setting as JSON.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print every setting as CSV.")] = False,
    markdown: Annotated[
        bool, Option("--markdown", help="Print every setting as Markdown.")
    ] = False,
) -> None:
    """Rank the settings, and say which to use and how sure that is."""
    if json + csv + markdown > 1:
        raise InputError("--json, --csv and --markdown exclude each other: give one of them.")
    from rich.console import Console

    from sweep.verdict.comparison import compare as compare_settings
    from sweep.verdict.terminal import conclusion

    comparison = compare_settings(location, by, metric, instance)
    if json:
        print(comparison.to_json())
    elif csv:
        print(comparison.to_csv(), end="")
        # The table has no place for the notes, which must not be lost in silence.
        Console(stderr=True).print(conclusion(comparison, None))
    elif markdown:
        print(comparison.to_markdown(), end="")
    else:
        Console().print(comparison.render(top or None))
