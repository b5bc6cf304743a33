"""Takes dimod's models and networkx's graphs as problems, without importing either library."""

from typing import Any

from solvers.errors import InputError
from solvers.problems.adapters import ADAPTERS
from solvers.problems.spins.constrained import Constrained
from solvers.problems.spins.mappings import bqm_terms, is_from
from solvers.problems.spins.problems import Ising, MaxCut, Qubo, SpinProblem


def _adapt(model: Any) -> SpinProblem | None:
    if hasattr(model, "cost"):  # a subclass that is a problem of the user's own
        return None
    if is_from(model, "networkx"):
        return MaxCut(model)
    if type(model) is dict:
        raise InputError(
            "a dict does not say what its numbers mean. Write solvers.Qubo(Q) or "
            "solvers.Ising(h, J)"
        )
    if not is_from(model, "dimod"):
        return None
    if hasattr(model, "constraints"):
        return Constrained(model)
    if not (hasattr(model, "to_numpy_vectors") and hasattr(model, "spin")):
        raise InputError(
            f"a dimod {type(model).__name__} cannot be annealed; convert it to a "
            "BinaryQuadraticModel or a ConstrainedQuadraticModel first"
        )
    return (Ising if model.vartype.name == "SPIN" else Qubo)(bqm_terms(model))


# Ahead of adapters that go by an object's methods: dimod's models have an `energy` too.
ADAPTERS.insert(0, _adapt)
