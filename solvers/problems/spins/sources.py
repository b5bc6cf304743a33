"""The `[[problem]]` tables of the spin problems."""

from pathlib import Path

from pydantic import Field

from solvers.errors import InputError
from solvers.problems.base import SOURCES, Sense, Source
from solvers.problems.spins.constrained import Constrained
from solvers.problems.spins.problems import Ising, MaxCut, Qubo
from solvers.readers.dimod_files import is_constrained


class _ListedSource(Source):
    weight: str | None = Field(
        default=None, description="the heading of the column of weights, in a table with several"
    )


@SOURCES.add
class MaxCutSource(_ListedSource):
    """The maximum cut of a weighted graph. `flip` moves each vertex in turn to the other side."""

    kind = "maxcut"
    formula = "maximise the weight of the edges that join the two sides"
    suffixes = (".txt", "", ".mtx", ".col", ".clq", ".mc", ".edges", ".edgelist")
    file: Path = Field(description="a Gset, DIMACS or Matrix Market file, an edge list or a square")

    def load(self, target_sense: Sense | None) -> MaxCut:
        return MaxCut.read(self.file, weight=self.weight)


@SOURCES.add
class IsingSource(_ListedSource):
    """The ground state of an Ising model. `flip` reverses each spin in turn."""

    kind = "ising"
    formula = "minimise Σ h_i·s_i + Σ J_ij·s_i·s_j over s_i = ±1"
    suffixes = (".ising",)
    file: Path = Field(description="'i j value' lines, where i = j gives a field; or a dimod file")

    def load(self, target_sense: Sense | None) -> Ising:
        return Ising.read(self.file, weight=self.weight)


@SOURCES.add
class QuboSource(_ListedSource):
    """Quadratic unconstrained binary optimisation. `flip` changes each variable in turn."""

    kind = "qubo"
    formula = "minimise or maximise Σ Q_ij·x_i·x_j over x_i = 0 or 1"
    suffixes = (".qubo", ".sparse", ".qs", ".coo", ".bqm", ".cqm")
    file: Path = Field(description="a qbsolv, Biq Mac, QOBLIB or dimod file, or a square table")
    sense: Sense | None = Field(
        default=None, description="min or max; by default that of the targets file, or else min"
    )

    def load(self, target_sense: Sense | None) -> Qubo:
        if self.sense and target_sense and self.sense != target_sense:
            raise InputError(
                f"sense is {self.sense!r}, but the targets file lists {self.file.name} as "
                f"{target_sense!r}. Leave sense out, or correct one of them"
            )
        sense = self.sense or target_sense or "min"
        if not is_constrained(self.file):
            return Qubo.read(self.file, sense, weight=self.weight)
        if sense == "max":
            raise InputError(f"{self.file.name} is a constrained model, and dimod minimises those")
        return Constrained.read(self.file)
