"""Figures of a sweep, the HTML report that shows them, and a live page that serves it."""

from sweep.report.catalogue import figures
from sweep.report.export import write_figures
from sweep.report.page import report
from sweep.report.server import serve

__all__ = ["figures", "report", "serve", "write_figures"]
