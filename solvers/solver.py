"""What turns an instance, a seed and a budget into a solution: annealing, or a user's function."""

from typing import ClassVar

from solvers.components import Component, Family
from solvers.usercode.component import Own


class Solver(Component):
    #: Whether annealing's keys apply to it.
    anneals: ClassVar[bool] = False


SOLVERS = Family[Solver]("solver")


@SOLVERS.add_own
class OwnSolver(Own, Solver):
    inputs = ("problem", "seed", "budget")


@SOLVERS.add
class Anneal(Solver):
    """Simulated annealing, as the other keys describe it."""

    kind = "anneal"
    formula = "take a move when its change of cost is within the acceptance rule's threshold"
    anneals = True
