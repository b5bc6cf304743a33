"""Ways to choose the first and the last temperature."""

from solvers.temperatures import auto, classic, own, state_variation
from solvers.temperatures.method import METHODS, Method, parse_method

__all__ = ["METHODS", "Method", "auto", "classic", "own", "parse_method", "state_variation"]
