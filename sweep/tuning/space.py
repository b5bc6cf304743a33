"""A `[settings]` table as a search space: lists are choices, and ranges are intervals."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import BaseTrial

from solvers.components import describe
from solvers.errors import InputError
from sweep.experiment.space import WHOLE_KEYS, Range, is_range

#: A value for each parameter that matters under the choices made, by Optuna's name for it.
Params = dict[str, Any]
Choose = Callable[["Parameter"], Any]

_DIGITS = 6


class Interval:
    def __init__(self, name: str, key: str, span: Range) -> None:
        self.name, self.span, self.is_whole = name, span, key in WHOLE_KEYS
        self.distribution: Any = FloatDistribution(span.low, span.high, log=span.log)
        if self.is_whole:
            low, high = math.ceil(span.low), math.floor(span.high)
            if low > high:
                raise InputError(f"no whole number lies between {span.low:g} and {span.high:g}")
            self.distribution = IntDistribution(low, high, log=span.log)
        if not math.isfinite(span.high - span.low):
            raise InputError("the range is too wide to compute with")

    def __str__(self) -> str:
        low, high = describe(self.span.low), describe(self.span.high)
        return f"{self.name}: {low} to {high}{', by ratios' * self.span.log}"

    def suggest(self, trial: BaseTrial) -> float:
        suggest = trial.suggest_int if self.is_whole else trial.suggest_float
        return suggest(self.name, self.distribution.low, self.distribution.high, log=self.span.log)

    def at(self, share: float) -> float:
        """The value so far along the interval."""
        low, high = self.distribution.low, self.distribution.high
        value = low ** (1 - share) * high**share if self.span.log else low + share * (high - low)
        return min(max(round(value) if self.is_whole else value, low), high)

    def value(self, chosen: float, choose: Choose) -> float:
        if self.is_whole:
            return int(chosen)
        # Short numbers are easier to read, and hide how this processor rounds a logarithm.
        low, high = self.span.low, self.span.high
        width = min(high - low, chosen) if self.span.log else high - low
        return min(
            max(round(float(chosen), _DIGITS - 1 - math.floor(math.log10(width))), low), high
        )


class Choice:
    def __init__(self, name: str, options: dict[Any, Any]) -> None:
        self.name, self.options, self.labels = name, options, list(options)
        self.distribution = CategoricalDistribution(self.labels)

    def __str__(self) -> str:
        return f"{self.name}: {', '.join(map(describe, self.labels))}"

    def suggest(self, trial: BaseTrial) -> Any:
        return trial.suggest_categorical(self.name, self.labels)

    def at(self, share: float) -> Any:
        return self.labels[min(int(share * len(self.labels)), len(self.labels) - 1)]

    def value(self, chosen: Any, choose: Choose) -> Any:
        return _fill(self.options[chosen], choose)


Parameter = Interval | Choice


class Space:
    """A parameter inside one option of a list exists only when that option is chosen."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._tree = {key: _grow(value, key, key) for key, value in settings.items()}
        self.parameters = {found.name: found for found in _parameters(self._tree)}
        self.searched = [key for key, node in self._tree.items() if any(_parameters(node))]

    @property
    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: parameter.distribution for name, parameter in self.parameters.items()}

    @property
    def is_conditional(self) -> bool:
        choices = (p for p in self.parameters.values() if isinstance(p, Choice))
        return any(any(_parameters(choice.options)) for choice in choices)

    def draw(self, choose: Choose) -> tuple[Params, dict[str, Any]]:
        """The parameters that were chosen, and the table of plain values that they make."""
        params: Params = {}

        def noting(parameter: Parameter) -> Any:
            params[parameter.name] = choose(parameter)
            return params[parameter.name]

        return params, _fill(self._tree, noting)

    def grid(self, most: int) -> list[Params]:
        """Every point of a space that has only choices and at most so many points; else none."""
        points: list[Params] = []
        pending: list[Params] = [{}]
        while pending and len(points) + len(pending) <= most:
            known = pending.pop()
            drawn, _ = self.draw(lambda p, known=known: known.get(p.name, p.at(0)))  # type: ignore[misc]
            open_ = next((self.parameters[name] for name in drawn if name not in known), None)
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


def _grow(value: Any, name: str, key: str) -> Any:
    try:
        if is_range(value):
            return Interval(name, key, Range.parse(value))
        if isinstance(value, Mapping):
            return {inner: _grow(item, f"{name}.{inner}", inner) for inner, item in value.items()}
        return _grow_list(value, name, key) if isinstance(value, list) else value
    except InputError as error:
        is_named = str(error).startswith(f"{key}: ")
        raise InputError(str(error) if is_named else f"{key}: {error}") from None


def _grow_list(items: list[Any], name: str, key: str) -> Any:
    if not items:
        raise InputError("the list is empty; give it a value, or leave the key out")
    if len(items) == 1:
        return _grow(items[0], name, key)
    options: dict[Any, Any] = {}
    for place, item in enumerate(items, 1):
        label = _label(item)
        if label in options and item != label:
            label = f"{label} {place}"
        options[label] = _grow(item, f"{name}.{label}", key)
    return Choice(name, options) if len(options) > 1 else options.popitem()[1]


def _label(item: Any) -> Any:
    if isinstance(item, Mapping):
        kind = item.get("kind")
        return "range" if is_range(item) else kind if isinstance(kind, str) else "table"
    return item if isinstance(item, int | float) else "list" if type(item) is list else str(item)


def _parameters(node: Any) -> Iterator[Parameter]:
    if isinstance(node, Parameter):
        yield node
    inner = node.options if isinstance(node, Choice) else node
    for child in inner.values() if isinstance(inner, dict) else ():
        yield from _parameters(child)


def _fill(node: Any, choose: Choose) -> Any:
    if isinstance(node, Parameter):
        return node.value(choose(node), choose)
    if isinstance(node, dict):
        return {key: _fill(child, choose) for key, child in node.items()}
    return node


def _alternatives(node: Any) -> Iterator[list[Any]]:
    if isinstance(node, Choice):
        for option in node.options.values():
            yield from _alternatives(option)
        return
    shares = np.linspace(0, 1, 101 if any(_parameters(node)) else 1).tolist()
    yield [_fill(node, lambda p, share=share: p.at(share)) for share in shares]  # type: ignore[misc]
