"""Expands the lists and ranges in a spec into the values that they stand for."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from solvers.components import Count, Model, Number
from solvers.errors import InputError

MAX_SETTINGS = 1_000_000
WHOLE_KEYS = {"steps", "cool_every", "cycles", "patience", "cells", "size", "cities", "dimension"}


class Range(Model):
    """An interval that `tune` searches, and from which `run` takes `count` values."""

    low: Number
    high: Number
    log: bool = Field(default=False, description="space the values by equal ratios")
    count: Count | None = Field(default=None, description="how many values `run` takes")

    @model_validator(mode="after")
    def _is_an_interval(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if self.log and self.low <= 0:
            raise ValueError(f"low is {self.low:g}, but a log range must be above 0")
        return self


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and "kind" not in value and bool({"low", "high"} & set(value))


def count_values(value: Any) -> int:
    """How many values `expand` gives, without making them."""
    if is_range(value):
        count = Range.parse(value).count
        if count is None:
            raise InputError("`run` needs a count in a range, such as count = 5; `tune` does not")
        return count
    if isinstance(value, Mapping):
        return math.prod(_count_under(key, item) for key, item in value.items())
    if isinstance(value, list):
        if not value:
            raise InputError("the list is empty; give it a value, or leave the key out")
        return sum(map(count_values, value))
    return 1


def _count_under(key: str, value: Any) -> int:
    try:
        return count_values(value)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def expand(value: Any, key: str = "") -> Iterator[Any]:
    """Every plain value that `value`, found under `key`, stands for."""
    if is_range(value):
        span = Range.parse(value)
        numbers = (np.geomspace if span.log else np.linspace)(span.low, span.high, span.count or 1)
        is_whole = key in WHOLE_KEYS or key.endswith("_seed")
        yield from (round(x) if is_whole else float(f"{x:.12g}") for x in numbers)
    elif isinstance(value, Mapping):
        for chosen in itertools.product(*(expand(item, name) for name, item in value.items())):
            yield dict(zip(value, chosen, strict=True))
    elif isinstance(value, list):
        for item in value:
            yield from expand(item, key)
    else:
        yield value
