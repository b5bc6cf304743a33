"""Named, validated parts (schedules, T0 methods, problems) and the families that list them."""

import math
from collections.abc import Iterator, Mapping
from functools import cache, partial
from numbers import Real
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from solvers.errors import InputError, unknown


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("needs a number, not true or false")
    return value


MAX_COUNT = 10**15
#: Ends what a stored spec says in place of a value that it cannot hold.
GIVEN_IN_PYTHON = " given in Python>"
Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1, le=MAX_COUNT)]
Seed = Annotated[Whole, Field(ge=0, lt=2**53)]


def plain_name(name: Any) -> Any:
    """Spell a name as the registries do, so that ``Lundy_Mees`` is ``lundy-mees``."""
    return name.strip().lower().replace("_", "-") if isinstance(name, str) else name


class Model(BaseModel):
    """An immutable record whose faults are reported as one readable `InputError`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        for key in values:
            if key not in cls.model_fields:
                raise InputError(unknown("key", key, cls.model_fields))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0])) from None

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        rule = fault["msg"].removeprefix("Value error, ")
        if not fault["loc"]:
            return str(rule)
        key = fault["loc"][0]
        if isinstance(fault.get("ctx", {}).get("error"), InputError):
            return f"{key}: {rule}"
        field = cls.model_fields.get(key)
        meaning = f" ({key}: {field.description})" if field and field.description else ""
        if fault["type"] == "missing":
            return f"{key} is missing{meaning}"
        return f"{key} is {fault['input']!r:.60}, but {rule.replace('Input', 'it')}{meaning}"

    def given(self) -> dict[str, Any]:
        """The values that differ from the defaults, written as in a spec."""
        values = {}
        for key, default in _defaults(type(self)):
            value = getattr(self, key)
            if value is not default and value != default:
                values[key] = _written(value)
        return values


def _written(value: Any) -> Any:
    if isinstance(value, Component):
        return value.spec()
    return list(value) if type(value) is tuple else value


@cache
def _defaults(model: Any) -> list[tuple[str, Any]]:
    return [(key, field.default) for key, field in model.model_fields.items()]


class Component(Model):
    """A part that a spec names by `kind`; its fields are its parameters."""

    kind: ClassVar[str]
    formula: ClassVar[str]

    def spec(self) -> Any:
        """The shortest way to write this component in a spec."""
        given = self.given()
        return {"kind": self.kind, **given} if given else self.kind

    def parameters(self) -> dict[str, Any]:
        """Its values, defaults included. One that is left to be worked out is missing."""
        values = {key: getattr(self, key) for key in type(self).model_fields}
        return {
            key: str(value) if isinstance(value, Component) else value
            for key, value in values.items()
            if value is not None
        }

    def keywords(self) -> dict[str, Any]:
        """The arguments for its compiled function."""
        return self.parameters()

    def __str__(self) -> str:
        parameters = ", ".join(f"{key}={describe(value)}" for key, value in self._shown().items())
        return f"{self.kind}({parameters})" if parameters else self.kind

    def _shown(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.given()}


def describe(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def own_table(value: Any) -> dict[str, Any] | None:
    """The table with `object` that `value` is, or is short for; None if it is no user's code."""
    table = dict(value) if isinstance(value, Mapping) else {"kind": value}
    named = table.get("kind")
    if "object" not in table and (callable(named) or (isinstance(named, str) and _is_code(named))):
        table["object"] = table.pop("kind")
    return _without_partial(table) if "object" in table else None


def _without_partial(table: dict[str, Any]) -> dict[str, Any]:
    """A partial's keywords become the table's, so that they are named in rows, and compile."""
    named = table["object"]
    if type(named) is not partial or named.args or "object" in named.keywords:
        return table
    are_storable = all(
        isinstance(value, str) or (isinstance(value, Real) and math.isfinite(value))
        for value in named.keywords.values()
    )
    return named.keywords | table | {"object": named.func} if are_storable else table


def _is_code(name: str) -> bool:
    return ".py" in name or name.endswith(GIVEN_IN_PYTHON)


C = TypeVar("C", bound=Component)
Member = TypeVar("Member", bound=type[Component])


class Family(Generic[C]):
    """All components of one sort."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.members: dict[str, type[C]] = {}
        self.own: type[C] | None = None  # what a user's function becomes

    def __iter__(self) -> Iterator[type[C]]:
        return iter(self.members.values())

    def add(self, member: Member) -> Member:
        self.members[member.kind] = member  # type: ignore[assignment]
        return member

    def add_own(self, member: Member) -> Member:
        self.own = member  # type: ignore[assignment]
        return member

    def named(self, kind: Any) -> type[C]:
        if not isinstance(kind, str) or plain_name(kind) not in self.members:
            raise InputError(unknown(self.what, kind, self.members))
        return self.members[plain_name(kind)]

    def parse(self, value: Any) -> C:
        """Build a member from its name, or from a table with `kind` and its parameters.

        A user's function, or a table with one as `object`, becomes the family's `own`.
        """
        if type(value) is self.own or type(value) in self.members.values():
            return value
        if self.own is not None and (table := own_table(value)) is not None:
            return self.own.parse(table)
        parameters = dict(value) if isinstance(value, Mapping) else {"kind": value}
        if "kind" not in parameters:
            raise InputError(f"the table needs a kind: one of {', '.join(self.members)}")
        member = self.named(parameters.pop("kind"))
        try:
            return member.parse(parameters)
        except InputError as error:
            raise InputError(f"{member.kind}: {error}") from None
