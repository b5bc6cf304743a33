"""The one grammar of lists and ranges. A grid takes every value, and a search draws some."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self, get_args, get_origin

import numpy as np
from pydantic import Field, model_validator

from solvers.components import Count, Model, Number, describe, plain_name
from solvers.errors import InputError
from solvers.setting import FAMILIES
from solvers.usercode.arguments import whole_parameters
from solvers.usercode.function import Reference

#: A value for each dimension that matters under the choices made, by the dimension's name.
Point = dict[str, Any]
Choose = Callable[["Dimension"], Any]

_DIGITS = 6


class Range(Model):
    """An interval that `tune` searches, and from which `run` takes `count` values."""

    low: Number
    high: Number
    log: bool = Field(default=False, description="space the values by equal ratios")
    count: Count | None = Field(default=None, description="how many values `run` takes")
    whole: bool = Field(default=False, description="take whole numbers only")

    @model_validator(mode="after")
    def _is_an_interval(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if self.log and self.low <= 0:
            raise ValueError(f"low is {self.low:g}, but a log range must be above 0")
        if not math.isfinite(self.high - self.low):
            raise ValueError("the range is too wide to compute with")
        return self


class Interval:
    def __init__(self, name: str, written: Mapping[str, Any], is_whole: bool, is_own: bool) -> None:
        span = Range.parse(written)
        self.name, self.log, self.count = name, span.log, span.count
        self.is_whole, self.low, self.high = is_whole or span.whole, span.low, span.high
        # A stored setting is known by its values, so a built-in's must keep their digits.
        self._grid_digits = _DIGITS if is_own else 12
        self._has_whole_ends = type(written["low"]) is type(written["high"]) is int
        if self.is_whole:
            self.low, self.high = math.ceil(span.low), math.floor(span.high)
            if self.low > self.high:
                raise InputError(f"no whole number lies between {span.low:g} and {span.high:g}")

    def __str__(self) -> str:
        return (
            f"{self.name}: {describe(self.low)} to {describe(self.high)}{', by ratios' * self.log}"
        )

    def suggest(self, trial: Any) -> float:
        """Ask an Optuna trial."""
        suggest = trial.suggest_int if self.is_whole else trial.suggest_float
        return suggest(self.name, self.low, self.high, log=self.log)

    def at(self, share: float) -> float:
        """The value so far along the interval."""
        low, high = self.low, self.high
        value = low ** (1 - share) * high**share if self.log else low + share * (high - low)
        return min(max(round(value) if self.is_whole else value, low), high)

    def share_of(self, value: float) -> float:
        """The reverse of `at`."""
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def value(self, chosen: float, choose: Choose) -> float:
        if self.is_whole:
            return int(chosen)
        # Short numbers are easier to read, and hide how this processor rounds a logarithm.
        low, high = self.low, self.high
        width = min(high - low, chosen) if self.log else high - low
        digits = _DIGITS - 1 - math.floor(math.log10(width))
        return min(max(round(float(chosen), digits), low), high)

    def grid(self, count: int) -> list[float]:
        spaced = (np.geomspace if self.log else np.linspace)(self.low, self.high, count)
        values = [float(f"{x:.{self._grid_digits}g}") for x in spaced]
        if len(set(values)) < count:
            values = [float(f"{x:.12g}") for x in spaced]
        if self.is_whole or (self._has_whole_ends and all(x.is_integer() for x in values)):
            return [round(x) for x in spaced]
        return values


class Choice:
    def __init__(self, name: str, options: dict[Any, Any]) -> None:
        self.name, self.options, self.labels = name, options, list(options)

    def __str__(self) -> str:
        return f"{self.name}: {', '.join(map(describe, self.labels))}"

    def suggest(self, trial: Any) -> Any:
        """Ask an Optuna trial."""
        return trial.suggest_categorical(self.name, self.labels)

    def at(self, share: float) -> Any:
        return self.labels[min(int(share * len(self.labels)), len(self.labels) - 1)]

    def value(self, chosen: Any, choose: Choose) -> Any:
        return _fill(self.options[chosen], choose)


Dimension = Interval | Choice


class _Keys(NamedTuple):
    """What the grammar must know about the keys of one table."""

    whole: Collection[str] = ()
    listed: Collection[str] = ()  # those whose one value is a list
    are_own: bool = False  # they are a user's, so a list within a list is one value

    @classmethod
    def of_models(cls, models: Iterable[Any]) -> "_Keys":
        fields = [pair for model in models for pair in model.model_fields.items()]
        kinds = [(key, _kind(field.annotation)) for key, field in fields]
        whole, listed = ({key for key, kind in kinds if kind is one} for one in (int, tuple))
        return cls(whole, listed)

    def inside(self, table: Mapping[str, Any]) -> "_Keys":
        if self.are_own:
            return self
        if "object" in table:
            named = [one for one in _listed(table["object"]) if isinstance(one, Reference)]
            return _Keys(
                {k for o in named for k in whole_parameters(o.function.signature)}, (), True
            )
        kinds = [plain_name(kind) for kind in _listed(table.get("kind"))]
        return self.of_models(m for family in FAMILIES.values() for m in family if m.kind in kinds)


class Space:
    """A table of lists and ranges. What lies within an option exists only when that is chosen."""

    def __init__(
        self, table: Mapping[str, Any], models: Iterable[Any], whole_params: Collection[str] = ()
    ) -> None:
        """`models` declare the table's keys. `whole_params` are the integers among `params`."""
        keys, own = _Keys.of_models(models), _Keys(whole_params, (), True)
        self._tree = {
            key: _grow(value, key, key, own if key == "params" else keys)
            for key, value in table.items()
        }
        self.dimensions = {found.name: found for found in _dimensions(self._tree)}
        self.searched = [key for key, node in self._tree.items() if any(_dimensions(node))]

    def count(self) -> int:
        """The size of the grid, without making it."""
        return _count(self._tree)

    def values(self, key: str | None = None) -> Iterator[Any]:
        """Every table of plain values in the grid, or every value under one key."""
        return _values(self._tree if key is None else self._tree[key])

    @property
    def is_grid(self) -> bool:
        """Whether every range has a count."""
        return all(isinstance(one, Choice) or one.count for one in self.dimensions.values())

    @property
    def is_conditional(self) -> bool:
        choices = (one for one in self.dimensions.values() if isinstance(one, Choice))
        return any(any(_dimensions(choice.options)) for choice in choices)

    def unconditional_intervals(self) -> list[Interval]:
        """Those that every point has."""
        choices = (one for one in self.dimensions.values() if isinstance(one, Choice))
        inner = {one.name for choice in choices for one in _dimensions(choice.options)}
        found = (one for name, one in self.dimensions.items() if name not in inner)
        return [one for one in found if isinstance(one, Interval)]

    def draw(self, choose: Choose) -> tuple[Point, dict[str, Any]]:
        """The point that was chosen, and the table of plain values that it makes."""
        point: Point = {}

        def noting(dimension: Dimension) -> Any:
            point[dimension.name] = choose(dimension)
            return point[dimension.name]

        return point, _fill(self._tree, noting)

    def fixed(self) -> dict[str, Any]:
        """The table without what varies. `params` keeps those of its keys that do not."""
        fixed = {key: node for key, node in self._tree.items() if key not in self.searched}
        if "params" in self.searched and isinstance(params := self._tree["params"], dict):
            fixed["params"] = {k: node for k, node in params.items() if not any(_dimensions(node))}
        return fixed

    def points(self, most: int) -> list[Point]:
        """Every point of a space that has only choices and at most so many points; else none."""
        points: list[Point] = []
        pending: list[Point] = [{}]
        while pending and len(points) + len(pending) <= most:
            known = pending.pop()
            drawn, _ = self.draw(lambda one, known=known: known.get(one.name, one.at(0)))  # type: ignore[misc]
            open_ = next((self.dimensions[name] for name in drawn if name not in known), None)
            if open_ is None:
                points.append(known)
            elif isinstance(open_, Choice):
                pending += [known | {open_.name: label} for label in reversed(open_.labels)]
            else:
                return []
        return [] if pending else points

    def alternatives(self, key: str) -> Iterator[list[Any]]:
        """For each option that is written under a key, some values that it can take."""
        return _alternatives(self._tree[key])


def _kind(annotation: Any) -> Any:
    if (kind := get_origin(annotation) or annotation) in (int, float, tuple):
        return kind
    return next(filter(None, map(_kind, get_args(annotation))), None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_range(value: Any) -> bool:
    is_table = isinstance(value, Mapping) and not {"kind", "object"} & set(value)
    return is_table and bool({"low", "high"} & set(value))


def _grow(value: Any, name: str, key: str, keys: _Keys) -> Any:
    try:
        if _is_range(value) and not (key == "params" and name.partition(".")[0] == key):
            interval = Interval(name, value, key in keys.whole, keys.are_own)
            return interval if interval.low < interval.high else interval.grid(1)[0]
        if isinstance(value, Mapping):
            inner = keys.inside(value)
            return {k: _grow(item, f"{name}.{k}", k, inner) for k, item in value.items()}
        if not isinstance(value, list):
            return value
        if key in keys.listed and not any(isinstance(item, list) for item in value):
            return value
        return _grow_list(value, name, key, keys)
    except InputError as error:
        is_named = str(error).startswith(f"{key}: ")
        raise InputError(str(error) if is_named else f"{key}: {error}") from None


def _grow_list(items: list[Any], name: str, key: str, keys: _Keys) -> Any:
    if not items:
        raise InputError("the list is empty; give it a value, or leave the key out")
    if keys.are_own and set(map(type, items)) == {int, float}:
        items = [float(item) for item in items]  # compiled code would be compiled for each type
    options: dict[Any, Any] = {}
    for place, item in enumerate(items, 1):
        label = _label(item)
        if label in options and not item == label == options[label]:  # a repeat counts once
            label = f"{label} {place}"
        inner = f"{name}.{label}" if len(items) > 1 else name
        is_one_value = keys.are_own and isinstance(item, list)
        options[label] = item if is_one_value else _grow(item, inner, key, keys)
    return Choice(name, options) if len(options) > 1 else options.popitem()[1]


def _label(item: Any) -> Any:
    if isinstance(item, Mapping):
        named = item.get("object", item.get("kind"))
        return "range" if _is_range(item) else _label(named) if isinstance(named, str) else "table"
    if isinstance(item, Reference):
        return item.function.name
    return item if isinstance(item, int | float) else "list" if type(item) is list else str(item)


def _dimensions(node: Any) -> Iterator[Dimension]:
    if isinstance(node, Dimension):
        yield node
    inner = node.options if isinstance(node, Choice) else node
    for child in inner.values() if isinstance(inner, dict) else ():
        yield from _dimensions(child)


def _count(node: Any) -> int:
    if isinstance(node, Interval):
        if node.count is None:
            advice = "`run` needs a count in a range, such as count = 5; `tune` does not"
            raise InputError(f"{node.name}: {advice}")
        return node.count
    if isinstance(node, Choice):
        return sum(map(_count, node.options.values()))
    return math.prod(map(_count, node.values())) if isinstance(node, dict) else 1


def _values(node: Any) -> Iterator[Any]:
    if isinstance(node, Interval):
        yield from node.grid(_count(node))
    elif isinstance(node, Choice):
        for option in node.options.values():
            yield from _values(option)
    elif isinstance(node, dict):
        for chosen in itertools.product(*map(_values, node.values())):
            yield dict(zip(node, chosen, strict=True))
    else:
        yield node


def _fill(node: Any, choose: Choose) -> Any:
    if isinstance(node, Dimension):
        return node.value(choose(node), choose)
    if isinstance(node, dict):
        return {key: _fill(child, choose) for key, child in node.items()}
    return node


def _alternatives(node: Any) -> Iterator[list[Any]]:
    if isinstance(node, Choice):
        for option in node.options.values():
            yield from _alternatives(option)
        return
    shares = np.linspace(0, 1, 101 if any(_dimensions(node)) else 1).tolist()
    yield [_fill(node, lambda one, share=share: one.at(share)) for share in shares]  # type: ignore[misc]
