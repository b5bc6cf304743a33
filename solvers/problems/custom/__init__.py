"""Problems of the user's own: plain Python, compiled, and simanneal classes."""

from solvers.problems.custom.source import PythonSource

__all__ = ["PythonSource"]
