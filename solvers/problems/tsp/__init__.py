"""The travelling salesman problem."""

from solvers.problems.tsp.problem import Tsp
from solvers.problems.tsp.source import TspSource

__all__ = ["Tsp", "TspSource"]
