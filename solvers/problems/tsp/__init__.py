"""The symmetric travelling salesman problem."""

from solvers.problems.tsp.problem import Tsp

__all__ = ["Tsp"]
