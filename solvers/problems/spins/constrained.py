"""A dimod ConstrainedQuadraticModel, annealed as a QUBO with penalties."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from solvers.components import Model, Number
from solvers.errors import InputError
from solvers.problems.spins.encoding import Encoding
from solvers.problems.spins.labels import listed, sort_keys
from solvers.problems.spins.mappings import is_from
from solvers.problems.spins.matrices import real_array
from solvers.problems.spins.problems import Qubo
from solvers.problems.spins.program import program_of
from solvers.readers.dimod_files import read_constrained


class _Parameters(Model):
    penalty: Number


class Constrained(Qubo):
    """Minimise a CQM's objective plus `penalty` times the square of each constraint's breach.

    A solution is a dict of the model's own variables. Its score is the objective if it is feasible.
    """

    has_score = True
    parameters = ("penalty",)

    def __init__(self, model: Any, *, penalty: float | None = None) -> None:
        if not isinstance(model, Encoding):
            if not (is_from(model, "dimod") and hasattr(model, "constraints")):
                raise InputError("Constrained takes a dimod ConstrainedQuadraticModel")
            model = Encoding(program_of(model))
        self._encoding, self._program = model, model.program
        if penalty is None:
            penalty = self._program.default_penalty()
        self.penalty = _Parameters.parse({"penalty": penalty}).penalty
        if self.penalty < 0:
            raise InputError(f"penalty must be 0 or more, not {self.penalty:g}")
        super().__init__(model.terms(self.penalty))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:  # type: ignore[override]
        """Read what a CQM's `to_file` wrote."""
        return cls(read_constrained(Path(path)))

    def with_parameters(self, values: Mapping[str, Any]) -> "Constrained":
        penalty = _Parameters.parse({"penalty": self.penalty, **values}).penalty
        start = None if self.start is None else self.as_start(self.start)
        return Constrained(self._encoding, penalty=penalty).having(
            start, self.target, self.tolerance
        )

    def solution(self, state: np.ndarray) -> dict[Any, int]:
        program = self._program
        values = self._encoding.values(state[self._places]).astype(np.int64).tolist()
        return {program.labels[index]: values[index] for index in program.order.tolist()}

    def score(self, solution: Any) -> float | None:
        values = self._values(solution)
        return self._program.objective(values) + 0.0 if self._program.is_feasible(values) else None

    def checked_start(self, solution: Any) -> np.ndarray:
        return super().checked_start(self._encoding.bits(self._values(solution)))

    def _values(self, solution: Any) -> np.ndarray:
        """It takes values of the model's variables, or a sample of `to_bqm()`."""
        try:
            return self._own_values(solution)
        except InputError as error:
            try:
                return self._encoding.values(super().checked_start(solution)[self._places])
            except InputError:
                raise error from None

    def _own_values(self, solution: Any) -> np.ndarray:
        program = self._program
        given = real_array(listed(solution, [program.labels[i] for i in program.order]), "start")
        if given.shape != program.order.shape:
            raise InputError(
                f"start has {given.size} values, but it must list {len(program.order)}"
            )
        values = np.empty(len(given))
        values[program.order] = given
        steps = (values - program.lows) / program.strides
        for bad in np.flatnonzero(~((steps >= 0) & (values <= program.highs) & (steps % 1 == 0))):
            low, high = program.lows[bad], program.highs[bad]
            allowed = f"a whole number from {low:g} to {high:g}"
            raise InputError(
                f"start has {values[bad]:g} for {program.labels[bad]!r}, which must be "
                + ("-1 or 1" if program.strides[bad] == 2 else allowed)
            )
        return values

    def content(self) -> list[Any]:
        program = self._program
        arrays = program.lows, program.strides, program.limits, program.is_equality
        rows = program.rows.data, program.rows.indices, program.rows.indptr
        return [*self._layouts.energy, self._places, sort_keys(program.labels), *arrays, *rows]
