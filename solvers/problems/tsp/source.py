"""The `[[problem]]` table of a TSP."""

from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from solvers.components import Seed
from solvers.problems.base import SOURCES, Sense, Source
from solvers.problems.tsp.problem import CityCount, Tsp
from solvers.readers.cities import Columns
from solvers.readers.packed import unpacked_name


def _column(what: str) -> Any:
    return Field(default=None, description=f"the heading of the column of {what}")


@SOURCES.add
class TspSource(Source):
    """The travelling salesman. `2-opt` joins a city to a near one, `segment` moves a stretch of
    the tour beside a near city, `mixed` does both, and `reverse` reverses any stretch."""

    kind = "tsp"
    formula = "minimise the length of a round trip through all cities"
    suffixes = (".tsp", ".atsp", ".csv", ".tsv")
    file: Path | None = Field(
        default=None, description="a TSPLIB file, or a table of points, of distances or of legs"
    )
    cities: CityCount | None = Field(
        default=None, description="instead of a file, this many random cities in the unit square"
    )
    instance_seed: Seed = Field(default=0, description="the seed of the random cities")
    x: str | None = _column("flat x coordinates")
    y: str | None = _column("flat y coordinates")
    latitude: str | None = _column("latitudes, in degrees")
    longitude: str | None = _column("longitudes, in degrees")
    label: str | None = _column("the points' names")
    origin: str | None = _column("the places where legs start")
    destination: str | None = _column("the places where legs end")
    distance: str | None = _column("the legs' distances or times")
    directed: bool | None = Field(
        default=None, description="whether a leg without a way back listed is a one-way road"
    )

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.file is None) == (self.cities is None):
            raise ValueError("give either file or cities")
        if self.file is None and self._columns():
            raise ValueError(f"{next(iter(self._columns()))} applies only to a file")
        return self

    def _columns(self) -> dict[str, Any]:
        keys = (field.name for field in fields(Columns))
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def load(self, target_sense: Sense | None) -> Tsp:
        if self.file:
            return Tsp.read(self.file, **self._columns())
        return Tsp.random(self.cities or 0, self.instance_seed)

    def default_name(self) -> str:
        if not self.file:
            return f"cities{self.cities}-{self.instance_seed}"
        return unpacked_name(self.file).stem
