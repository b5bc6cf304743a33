"""Max-cut, Ising models and QUBOs, annealed many restarts at a time."""

from solvers.problems.spins import dimod_models, sources
from solvers.problems.spins.problems import Ising, MaxCut, Qubo

__all__ = ["Ising", "MaxCut", "Qubo", "dimod_models", "sources"]
