"""The keyword arguments that a spec gives to a user's function."""

import copy
import inspect
import json
from collections.abc import Mapping
from typing import Any

from solvers.errors import InputError, unknown

_USUAL_NAMES = {"t": "temperature", "temp": "temperature"}
_WHOLE = (int, int | None, "int", "int | None", "Optional[int]")


class Arguments(dict[str, Any]):
    """Values that a spec file can hold. Never changed, so they can be part of a setting."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.text)

    def __eq__(self, other: object) -> bool:  # 1, 1.0 and True may make a difference
        return isinstance(other, Mapping) and self.text == Arguments(other).text

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def text(self) -> str:
        return json.dumps(self, sort_keys=True, separators=(",", ":"))

    def for_call(self) -> dict[str, Any]:
        """A copy, since a function may change a list that it gets."""
        return copy.deepcopy(dict(self))

    def flat(self) -> dict[str, Any]:
        """With the keys of inner tables spelled `outer.inner`."""
        flat: dict[str, Any] = {}
        for key, value in self.items():
            if isinstance(value, Mapping):
                flat |= {f"{key}.{inner}": item for inner, item in Arguments(value).flat().items()}
            else:
                flat[key] = value
        return flat

    @classmethod
    def parse(cls, values: Any) -> "Arguments":
        if not isinstance(values, Mapping):
            raise InputError(f"it must be a table, such as {{ penalty = 20 }}, not {values!r:.40}")
        return cls({str(key): _storable(key, values[key]) for key in sorted(values, key=str)})


def _storable(key: str, value: Any) -> Any:
    try:
        text = json.dumps(value, allow_nan=False, default=lambda array: array.tolist())
    except (TypeError, ValueError, AttributeError):
        text = "null"
    if text == "null":
        raise InputError(
            f"{key} is {value!r:.40}, but a parameter is a finite number, text, true or false, "
            "or a list or table of those"
        )
    return json.loads(text)


def signature_of(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(getattr(function, "py_func", function))
    except (TypeError, ValueError):  # no function, or one that is written in C
        return None


def check_call(
    signature: inspect.Signature, name: str, inputs: tuple[str, ...], keywords: Mapping[str, Any]
) -> None:
    """Raise `InputError` unless the function takes `inputs` by position, and these keywords."""
    try:
        signature.bind(*inputs, **keywords)
    except TypeError as error:
        known = list(signature.parameters)[len(inputs) :]
        for key in keywords:
            if "unexpected" in str(error) and key not in known:
                raise InputError(f"{name}: {unknown('parameter', key, known)}") from None
        call = ", ".join([*inputs, *(f"{key}=..." for key in keywords)])
        raise InputError(f"{name}{signature} cannot be called as {name}({call}): {error}") from None
    _check_order(signature, name, inputs)


def _check_order(signature: inspect.Signature, name: str, inputs: tuple[str, ...]) -> None:
    """Numbers in the wrong order raise nothing, so only their names can give the mistake away."""
    for written, given in zip(signature.parameters, inputs, strict=False):
        meant = _USUAL_NAMES.get(written.lower(), written.lower())
        if meant != given and meant in inputs:
            raise InputError(
                f"{name}{signature} is called as {name}({', '.join(inputs)}), so its {written} "
                f"would get {given}"
            )


def whole_parameters(signature: inspect.Signature | None) -> set[str]:
    """The parameters that are annotated as `int`."""
    parameters = signature.parameters.values() if signature else ()
    return {parameter.name for parameter in parameters if parameter.annotation in _WHOLE}
