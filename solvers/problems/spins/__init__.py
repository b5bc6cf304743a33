"""Max-cut, Ising models and QUBOs, annealed many restarts at a time."""

from solvers.problems.spins import foreign_models, sources
from solvers.problems.spins.constrained import Constrained
from solvers.problems.spins.problems import Ising, MaxCut, Qubo

__all__ = ["Constrained", "Ising", "MaxCut", "Qubo", "foreign_models", "sources"]
