"""The commands that draw a sweep: report and serve."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sweep.cli.compare import Instance, Location, Metric


def report(
    location: Location,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The file to write.")] = Path(
        "report.html"
    ),
    metric: Metric = None,
    instance: Instance = None,
) -> None:
    """Write the verdict and its figures as one HTML file that works offline."""
    from sweep.report import report as write_report

    print(write_report(location, out, metric, instance))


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
