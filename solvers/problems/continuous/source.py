"""`kind = "function"` in a spec."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from solvers.components import Count, Seed, plain_name
from solvers.errors import InputError
from solvers.problems.base import SOURCES, Problem, Sense
from solvers.problems.continuous.benchmark import Benchmark
from solvers.problems.continuous.function import Function
from solvers.problems.continuous.landscapes import LANDSCAPES
from solvers.problems.continuous.variables import MAX_DIMENSION, read_bounds
from solvers.problems.custom.source import CodeSource
from solvers.usercode.loader import object_name, split_arguments


@SOURCES.add
class FunctionSource(CodeSource):
    """A function of real variables within bounds. `cauchy` and `gaussian` step in one
    coordinate, `covariance` along the valley that it has learnt, and `mixed` in either way, by what
    pays. `fsa` takes a Cauchy step in all coordinates, whose scale is the temperature."""

    kind = "function"
    formula = "minimise f(x) within bounds"
    function: str | None = Field(default=None, description=f"one of {', '.join(LANDSCAPES)}")
    dimension: Count | None = Field(default=None, description="the number of variables")
    shift_seed: Seed | None = Field(default=None, description="moves the minimum to a random point")
    rotation_seed: Seed | None = Field(default=None, description="rotates the function at random")
    object: Any = Field(default=None, description='instead of a test function, "model.py:cost"')
    bounds: Any = Field(default=None, description="a [low, high] pair for each variable of object")
    args: Any = Field(default=(), description="a list or a table of further arguments for object")
    integrality: Any = Field(default=None, description="for each variable: is it a whole number?")
    log_scale: Any = Field(default=None, description="for each variable: search its logarithm?")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.function is None) == (self.object is None):
            raise ValueError("give either function and dimension, or object and bounds")
        others: tuple[str, ...] = ("bounds", "args", "integrality", "log_scale")
        origin, needed = "function", "dimension"
        if self.function is None:
            origin, needed, others = "object", "bounds", ("shift_seed", "rotation_seed")
        if getattr(self, needed) is None:
            raise ValueError(f"{origin} needs {needed}")
        for key in others:
            value = getattr(self, key)
            if value is not None and not (key == "args" and isinstance(value, tuple) and not value):
                raise ValueError(f"{key} does not go with {origin}")
        return self

    def load(self, target_sense: Sense | None) -> Problem:
        if self.function is None:
            return self.load_code(FunctionSource._build)
        return Benchmark(self.function, self.dimension or 0, self.shift_seed, self.rotation_seed)

    def _build(self, function: Any) -> Function:
        low, high = read_bounds(self.bounds)
        if self.dimension and len(low) not in (1, self.dimension):
            raise InputError(f"dimension is {self.dimension}, but bounds has {len(low)} pairs")
        if (self.dimension or 0) > MAX_DIMENSION:
            raise InputError(f"dimension is {self.dimension}, but the most is {MAX_DIMENSION:,}")
        pairs = np.broadcast_to(np.c_[low, high], (self.dimension or len(low), 2))
        flags = {"integrality": self.integrality, "log_scale": self.log_scale}
        return Function(function, pairs, *split_arguments(self.args), **flags)

    def default_name(self) -> str:
        if self.function is None:
            return object_name(self.object)
        shift = "" if self.shift_seed is None else f"-shift{self.shift_seed}"
        rotation = "" if self.rotation_seed is None else f"-rotation{self.rotation_seed}"
        return f"{plain_name(self.function)}{self.dimension}{shift}{rotation}"
