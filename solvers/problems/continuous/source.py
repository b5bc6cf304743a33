"""`kind = "function"` in a spec."""

from pydantic import Field

from solvers.components import Count, Seed, plain_name
from solvers.problems.base import SOURCES, Problem, Sense, Source
from solvers.problems.continuous.benchmark import Benchmark
from solvers.problems.continuous.landscapes import LANDSCAPES


@SOURCES.add
class FunctionSource(Source):
    """A function of real variables within bounds. `cauchy` and `gaussian` step in one
    coordinate; `fsa` takes a Cauchy step in all of them, whose scale is the temperature."""

    kind = "function"
    formula = "minimise f(x) within bounds"
    function: str = Field(description=f"one of {', '.join(LANDSCAPES)}")
    dimension: Count = Field(description="the number of variables")
    shift_seed: Seed | None = Field(default=None, description="moves the minimum to a random point")
    rotation_seed: Seed | None = Field(default=None, description="rotates the function at random")

    def load(self, target_sense: Sense | None) -> Problem:
        return Benchmark(self.function, self.dimension, self.shift_seed, self.rotation_seed)

    def default_name(self) -> str:
        shift = "" if self.shift_seed is None else f"-shift{self.shift_seed}"
        rotation = "" if self.rotation_seed is None else f"-rotation{self.rotation_seed}"
        return f"{plain_name(self.function)}{self.dimension}{shift}{rotation}"
