"""Functions of real variables within bounds."""

from solvers.problems.continuous.benchmark import Benchmark
from solvers.problems.continuous.source import FunctionSource

__all__ = ["Benchmark", "FunctionSource"]
