"""The `[[problem]]` tables of the spin problems."""

from pathlib import Path

from pydantic import Field

from solvers.errors import InputError
from solvers.problems.base import SOURCES, Sense, Source
from solvers.problems.spins.problems import Ising, MaxCut, Qubo


@SOURCES.add
class MaxCutSource(Source):
    """The maximum cut of a weighted graph. `flip` moves each vertex in turn to the other side."""

    kind = "maxcut"
    formula = "maximise the weight of the edges that join the two sides"
    suffixes = (".txt", "")
    file: Path = Field(description="a Gset file: 'vertices edges', then 'i j weight' lines")

    def load(self, target_sense: Sense | None) -> MaxCut:
        return MaxCut.read(self.file)


@SOURCES.add
class IsingSource(Source):
    """The ground state of an Ising model. `flip` reverses each spin in turn."""

    kind = "ising"
    formula = "minimise Σ h_i·s_i + Σ J_ij·s_i·s_j over s_i = ±1"
    suffixes = (".ising",)
    file: Path = Field(description="'i j value' lines that count from 1; i = j gives a field")

    def load(self, target_sense: Sense | None) -> Ising:
        return Ising.read(self.file)


@SOURCES.add
class QuboSource(Source):
    """Quadratic unconstrained binary optimisation. `flip` changes each variable in turn."""

    kind = "qubo"
    formula = "minimise or maximise Σ Q_ij·x_i·x_j over x_i = 0 or 1"
    suffixes = (".qubo", ".sparse")
    file: Path = Field(description="a qbsolv or Biq Mac file")
    sense: Sense | None = Field(
        default=None, description="min or max; by default that of the targets file, or else min"
    )

    def load(self, target_sense: Sense | None) -> Qubo:
        if self.sense and target_sense and self.sense != target_sense:
            raise InputError(
                f"sense is {self.sense!r}, but the targets file lists {self.file.name} as "
                f"{target_sense!r}. Leave sense out, or correct one of them"
            )
        return Qubo.read(self.file, self.sense or target_sense or "min")
