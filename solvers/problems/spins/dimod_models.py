"""Takes dimod's binary quadratic models as problems, without importing dimod."""

from typing import Any

from solvers.errors import InputError
from solvers.problems.adapters import ADAPTERS
from solvers.problems.spins.matrices import real_array, with_linear
from solvers.problems.spins.problems import Ising, Qubo, SpinProblem
from solvers.readers.quadratic import Terms


def from_dimod(model: Any) -> SpinProblem | None:
    if not any(cls.__module__.startswith("dimod.") for cls in type(model).__mro__):
        return None
    if not (hasattr(model, "to_numpy_vectors") and hasattr(model, "spin")):
        raise InputError(
            f"a dimod {type(model).__name__} cannot be annealed; convert it to a "
            "BinaryQuadraticModel first"
        )
    labels = list(model.variables)
    if not labels:
        raise InputError("the dimod model has no variables")
    linear, (rows, columns, values), offset = model.to_numpy_vectors(labels, sort_indices=True)
    pairs = Terms(len(labels), rows, columns, real_array(values.tolist(), "the biases"))
    terms = with_linear(pairs, real_array(linear.tolist(), "the biases"))
    problem = (Ising if model.vartype.name == "SPIN" else Qubo)(terms, offset=float(offset))
    problem.labels = labels
    return problem


# Ahead of adapters that go by an object's methods: these models have an `energy` too.
ADAPTERS.insert(0, from_dimod)
