"""Figures as PDF, SVG or PNG files, drawn by kaleido in a browser that reaches no host."""

import asyncio
import logging
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from solvers.errors import InputError, unknown
from sweep.report.catalogue import USUAL_INSTANCES, chosen_charts
from sweep.report.chart import Chart
from sweep.report.content import Content
from sweep.results import Results
from sweep.store.folder import Folder
from sweep.store.layout import file_stem

FORMATS = ("pdf", "svg", "png")
_PNG_SCALE = 3
#: The browser calls its makers unasked. The first flag fails every name and address, a proxy's too.
_OFFLINE = ("--host-resolver-rules=MAP * ^NOTFOUND", "--disable-background-networking")


def _file_name(name: str, format: str) -> str:
    kind, _, subject = name.partition("/")
    if not re.fullmatch(r"[\w.+-]{,80}", subject, re.ASCII):
        subject = file_stem(subject)
    return f"{kind}-{subject}.{format}" if subject else f"{kind}.{format}"


async def _draw(charts: dict[str, Chart], format: str, keep: Callable[[str, bytes], None]) -> None:
    try:
        from choreographer.browsers import Chromium
        from kaleido import Kaleido
        from kaleido.errors import BrowserFailedError, ChromeNotFoundError
    except ImportError:
        raise InputError("saving figures needs kaleido. Install it: pip install kaleido") from None

    class Offline(Chromium):
        def get_cli(self) -> list[str]:
            return [*super().get_cli(), *_OFFLINE]

    options = {"format": format, "scale": _PNG_SCALE if format == "png" else 1}
    try:
        async with Kaleido(mathjax=False, browser_cls=Offline) as browser:  # MathJax is on the web
            for name, chart in charts.items():
                keep(name, await browser.calc_fig(chart.figure(), options))
    except ChromeNotFoundError:
        raise InputError(
            "saving figures needs Chromium or Chrome. Install one, and put it on PATH or "
            "name it in BROWSER_PATH"
        ) from None
    except BrowserFailedError as error:
        raise InputError(f"the browser that draws the figures failed: {error}") from None


def write_figures(
    results: Results | str | os.PathLike[str],
    out: str | os.PathLike[str] = "figures",
    format: str = "pdf",
    metric: str | None = None,
    instance: str | None = None,
    only: Sequence[str] | str | None = None,
    settings: Sequence[str] | str | None = None,
) -> list[Path | str]:
    """Save a sweep's figures in a folder or at a URI, and return where each one lies.

    `format` is "pdf", "svg" or "png". The other arguments are as in `figures`.
    """
    format = format.lower()
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    folder = Folder(out)
    if Path(folder.root).suffix.lower()[1:] in FORMATS:
        raise InputError(
            f"{folder.location} reads like a file, but each figure gets its own. "
            "Name a folder, and choose the kind of file with --format"
        )
    content = Content(results, metric, instance)
    charts = chosen_charts(content, only, settings)
    if not charts:
        raise InputError("there is nothing to draw: no restart of this sweep has a result yet")
    if not only and len(content.instances) > USUAL_INSTANCES:
        logging.getLogger(__name__).warning(
            "The first %d of %d instances are drawn. Choose others with --only '*/NAME'",
            USUAL_INSTANCES,
            len(content.instances),
        )
    names = {name: _file_name(name, format) for name in charts}
    drawing = _draw(charts, format, lambda name, image: folder.write(names[name], image))
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(drawing)
    else:  # as in a notebook
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, drawing).result()
    locate = (lambda name: Path(folder.path(name))) if folder.is_local else folder.describe
    return [locate(name) for name in names.values()]
