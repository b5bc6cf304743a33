"""The commands that draw a sweep: report, figures and serve."""

from typing import Annotated

from typer import Argument, Option

from sweep.cli.compare import Instance, Location, Metric


def report(
    location: Location,
    out: Annotated[
        str, Option("--out", "-o", metavar="FILE", help="The HTML file to write, or its URI.")
    ] = "report.html",
    metric: Metric = None,
    instance: Instance = None,
) -> None:
    """Write the verdict and its figures as one HTML file that works offline."""
    from sweep.report import report as write_report

    print(write_report(location, out, metric, instance))


def figures(
    location: Location,
    out: Annotated[
        str, Option("--out", "-o", metavar="FOLDER", help="Where the files go; may be a URI.")
    ] = "figures",
    format: Annotated[str, Option(metavar="KIND", help="pdf, svg or png.")] = "pdf",
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A figure, a kind or a pattern: scaling, '*/berlin52'..."),
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(metavar="ID", help="A setting to draw on each instance, by its id or label."),
    ] = None,
    metric: Metric = None,
    instance: Instance = None,
) -> None:
    """Save the report's figures as PDF, SVG or PNG files, for a paper."""
    from sweep.report import write_figures

    print(*write_figures(location, out, format, metric, instance, only, setting), sep="\n")


def serve(
    root: Annotated[str, Argument(metavar="ROOT", help="A folder or URI that holds sweeps.")] = ".",
    host: Annotated[
        str, Option(help="The address to listen on. The page has no login.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
) -> None:
    """Show the sweeps under a folder, with their progress and reports, as results arrive."""
    from sweep.report import serve as serve_sweeps

    serve_sweeps(root, host, port)
