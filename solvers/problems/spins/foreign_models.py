"""Takes Ocean's models and dicts, and networkx's graphs, as problems. Neither library is needed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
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
    if type(model) is tuple:
        return _of_parts(model)
    if type(model) in (dict, defaultdict, Counter):
        if any(isinstance(key, tuple) and len(key) == 2 and key[0] == key[1] for key in model):
            return Qubo(model)
        raise InputError(
            "with no key such as (0, 0), this dict could be a QUBO, couplings or edges. Write "
            "solvers.Qubo(Q) or solvers.Ising(h, J)"
        )
    if not is_from(model, "dimod"):
        return None
    if hasattr(model, "constraints"):
        return Constrained(model)
    if hasattr(model, "upper_bound"):  # a QuadraticModel, as an expression in integers is
        import dimod

        return Constrained(dimod.ConstrainedQuadraticModel.from_quadratic_model(model))
    if not (hasattr(model, "to_numpy_vectors") and hasattr(model, "spin")):
        raise InputError(
            f"a dimod {type(model).__name__} cannot be annealed; convert it to a "
            "BinaryQuadraticModel or a ConstrainedQuadraticModel first"
        )
    return (Ising if model.vartype.name == "SPIN" else Qubo)(bqm_terms(model))


def _of_parts(parts: tuple[Any, ...]) -> SpinProblem | None:
    """As `sample_ising` takes them, and as a BQM's `to_ising` and `to_qubo` give them."""
    match parts:
        case (h, Mapping() as couplings):
            return Ising(h, couplings)
        case (h, Mapping() as couplings, offset):
            return Ising(h, couplings, offset=offset)
        case (Mapping() as weights, offset):
            return Qubo(weights, offset=offset)
    return None


# Ahead of adapters that go by an object's methods: dimod's models have an `energy` too.
ADAPTERS.insert(0, _adapt)
