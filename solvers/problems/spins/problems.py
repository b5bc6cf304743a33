"""Max-cut, Ising and QUBO instances: their signs, their solutions and their engine."""

import math
import os
import re
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from solvers.components import Model, Number
from solvers.errors import InputError
from solvers.problems.base import Problem, Sense
from solvers.problems.spins.energy import Energy, check_total
from solvers.problems.spins.labels import label_order, listed, sort_keys
from solvers.problems.spins.lanes import Lanes
from solvers.problems.spins.layouts import Layouts
from solvers.problems.spins.mappings import (
    UnorderedTerms,
    graph_terms,
    is_dict,
    is_from,
    ising_terms,
    qubo_terms,
)
from solvers.problems.spins.matrices import edge_terms, matrix_terms, real_array, with_linear
from solvers.problems.spins.merge import merged_bits
from solvers.readers.quadratic import Terms, read_gset, read_ising, read_qubo

_SCATTERED = 2000
_GOLDEN = 0x9E3779B9

Biases = tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray]]


class _Options(Model):
    sense: Sense
    offset: Number


class SpinProblem(Problem):
    """A sum of terms in one or two variables that have two values each."""

    algorithm = 2
    moves = {"flip": ("fixed",)}  # noqa: RUF012
    #: What a variable is when its bit is clear, and when it is set.
    values: ClassVar[tuple[int, int]]
    #: `by_parity`, `on` and `off` of the `Energy`.
    form: ClassVar[tuple[bool, float, float]]
    #: If set, a solution is a dict from these to the values.
    labels: Sequence[Hashable] | None = None

    def __init__(self, terms: Terms, sense: Sense, offset: float) -> None:
        options = _Options.parse({"sense": sense, "offset": offset})
        self.size, self.sense, self.labels = terms.size, options.sense, terms.labels
        offset = options.offset + terms.offset
        check_total(terms.values, terms.offset)
        ranks: Any = slice(None)
        if isinstance(terms, UnorderedTerms):
            ranks = np.argsort(label_order(terms.labels or ()))
            terms = terms.ranked(ranks)
        places = _places_in_sweep(terms)
        self._places = places[ranks]
        by_parity, on, off = self.form
        energy = Energy(
            int(terms.size),
            places[terms.rows],
            places[terms.columns],
            terms.values.astype(np.float64),
            by_parity,
            *(self.sign * number for number in (on, off, offset)),
        )
        # Shared with the copies that `having` makes.
        self._layouts = Layouts(energy)

    @property
    def lanes(self) -> int:  # type: ignore[override]
        return self._layouts.most_lanes

    @property
    def known_range(self) -> tuple[float, float] | None:  # type: ignore[override]
        return self._layouts.working_range

    @property
    def default_steps(self) -> int:
        return min(1000 * self.size, max(100_000_000, 100 * self.size))

    def engine(self, move: str, move_scale: str, restarts: int) -> Lanes:
        given = np.empty(0, np.int8) if self.start is None else self.start
        return self._layouts.engine(self._layouts.fastest(restarts), given)

    def solution(self, state: np.ndarray) -> Any:
        values = np.array(self.values).take(state.take(self._places))
        if self.labels is None:
            return values
        return dict(zip(self.labels, values.tolist(), strict=True))

    def checked_start(self, solution: Any) -> np.ndarray:
        values = self._as_values(real_array(listed(solution, self._variables), "start"))
        if values.shape != (self.size,):
            raise InputError(f"start has {values.size} values, but it must list {self.size}")
        clear, set_ = self.values
        if not ((values == clear) | (values == set_)).all():
            raise InputError(f"start must hold only {clear} and {set_}")
        bits = np.empty(self.size, np.int8)
        bits[self._places] = values == set_
        return bits

    def _as_values(self, given: np.ndarray) -> np.ndarray:
        return given

    @property
    def _variables(self) -> Sequence[Hashable]:
        return range(self.size) if self.labels is None else self.labels

    def evaluate(self, solution: Any) -> float:
        try:
            bits = self.checked_start(solution)
        except InputError as error:
            raise InputError(re.sub(r"^start\b", "the solution", str(error))) from None
        return self.sign * self._layouts.energy.cost(bits) + 0.0

    def to_bqm(self) -> Any:
        """A dimod model whose samples are solutions. Its energy is the cost, negated if maximised.

        Its variables are the labels, or else 0, 1, 2 and so on.
        """
        import dimod

        energy, variable_at = self._layouts.energy, np.argsort(self._places)
        rows, columns = variable_at[energy.rows], variable_at[energy.columns]
        linear, pairs = self._biases(rows, columns, self.sign * energy.values)
        vartype = dimod.SPIN if -1 in self.values else dimod.BINARY
        return dimod.BinaryQuadraticModel.from_numpy_vectors(
            linear, pairs, energy.offset, vartype, variable_order=self._variables
        )

    def _biases(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Biases:
        """The linear and the quadratic biases of these terms."""
        pair = rows != columns
        linear = np.bincount(rows[~pair], values[~pair], self.size).astype(np.float64)
        return linear, (rows[pair], columns[pair], values[pair])

    def merged(self, solutions: Sequence[Any]) -> tuple[Any, float]:
        """The best of `solutions`, improved by connected pieces of the others, and its cost."""
        if not len(solutions):
            raise InputError("there are no solutions to merge")
        states = np.array([self.checked_start(solution) for solution in solutions])
        bits, cost = merged_bits(self._layouts.energy, states)
        return self.solution(bits), self.sign * cost + 0.0

    def content(self) -> list[Any]:
        if self.labels is None:
            return [*self._layouts.energy, self._places, None]
        keys = sort_keys(self.labels)
        return [*self._layouts.energy, [keys[index] for index in np.argsort(self._places)]]


def _places_in_sweep(terms: Terms) -> np.ndarray:
    """When each variable has its turn.

    A scattered sample goes first, since T0 methods judge by the first few moves. The rest keep
    their order, which often has neighbours close in memory.
    """
    is_used = np.zeros(terms.size, np.bool_)
    is_used[terms.rows] = is_used[terms.columns] = True
    used = np.flatnonzero(is_used)
    sample = used[np.argsort(used * _GOLDEN % 2**32)[:_SCATTERED]]
    order = np.concatenate([sample, np.delete(np.arange(terms.size), sample)])
    places = np.empty(terms.size, np.uint32)
    places[order] = np.arange(terms.size)
    return places


class MaxCut(SpinProblem):
    """Split a graph's vertices in two so that the edges between the sides weigh most.

    `adjacency` is a symmetric NumPy or SciPy matrix of weights, one triangle of it, or a networkx
    graph. A solution gives each vertex's side, 0 or 1.
    """

    kind = "maxcut"
    values = (0, 1)
    form = (True, 1.0, 0.0)

    def __init__(self, adjacency: Any) -> None:
        if is_from(adjacency, "networkx"):
            adjacency = graph_terms(adjacency)
        terms = adjacency if isinstance(adjacency, Terms) else edge_terms(adjacency)
        super().__init__(terms, "max", 0.0)

    @classmethod
    def read(cls, path: str | os.PathLike[str], *, weight: str | None = None) -> Self:
        """Read a graph in any format of docs/formats.md."""
        return cls(read_gset(os.fspath(path), weight))

    def _as_values(self, given: np.ndarray) -> np.ndarray:
        is_signs = (np.abs(given) == 1).all()  # as published cuts are often written
        return given > 0 if is_signs else given

    def _biases(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> Biases:
        # Make the sums exact, or as spins the model has fields of 1e-16, by which other tools
        # would choose their temperatures.
        ends = np.concatenate([rows, columns])
        heaviest = np.bincount(ends, np.tile(np.abs(values), 2), self.size).max()
        last_digit = math.ulp(2 * heaviest)
        values = np.rint(values / last_digit) * last_digit
        linear = np.bincount(ends, np.tile(values, 2), self.size).astype(np.float64)
        return linear, (rows, columns, -2 * values)


class Ising(SpinProblem):
    """Minimise `offset + Σ h[i]·s[i] + Σ J[i, j]·s[i]·s[j]` over spins of -1 and +1.

    The second sum takes every entry of the NumPy or SciPy matrix `J`, so a symmetric one counts
    each pair twice. Its diagonal holds further fields, as in a file. `Ising(J)` has no `h`.
    Or `h` and `J` are dicts, by label and by pair of labels, and so is a solution.
    """

    kind = "ising"
    values = (1, -1)
    form = (True, -1.0, 1.0)

    def __init__(self, h: Any = None, J: Any = None, *, offset: float = 0.0) -> None:
        if J is None:
            h, J = None, h
        if is_dict(J):
            h, J = None, ising_terms(h, J)
        elif is_dict(h):
            raise InputError("h is a dict, so J must be one too, such as {(0, 1): -1}")
        terms = J if isinstance(J, Terms) else matrix_terms(J, "J")
        if h is not None:
            fields = real_array(h, "h")
            if fields.shape != (terms.size,):
                raise InputError(f"h has shape {fields.shape}, but J has {terms.size} spins")
            terms = with_linear(terms, fields)
        super().__init__(terms, "min", offset)

    @classmethod
    def read(cls, path: str | os.PathLike[str], *, weight: str | None = None) -> Self:
        """Read a model in any format of docs/formats.md."""
        return cls(read_ising(os.fspath(path), weight))


class Qubo(SpinProblem):
    """Minimise or maximise `offset + x @ matrix @ x` over variables of 0 and 1.

    `matrix` may be a dict by pair of labels, and then a solution is a dict by label.
    """

    kind = "qubo"
    values = (0, 1)
    form = (False, 1.0, 0.0)

    def __init__(self, matrix: Any, *, sense: Sense = "min", offset: float = 0.0) -> None:
        if is_dict(matrix):
            matrix = qubo_terms(matrix)
        terms = matrix if isinstance(matrix, Terms) else matrix_terms(matrix, "the QUBO matrix")
        super().__init__(terms, sense, offset)

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], sense: Sense = "min", *, weight: str | None = None
    ) -> Self:
        """Read a model in any format of docs/formats.md. None says which way to optimise."""
        return cls(read_qubo(os.fspath(path), weight), sense=sense)
