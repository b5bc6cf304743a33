"""Finds the user's functions in a `[settings]` table, loads each once, and names them apart."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from solvers.components import Component, own_table
from solvers.errors import InputError
from solvers.setting import FAMILIES, Setting
from solvers.usercode.function import Reference, UserFunction, as_user_function


def _with_objects(settings: Mapping[str, Any], replace: Callable[[Any], Any]) -> dict[str, Any]:
    """A copy in which each function is a table, whose `object` has gone through `replace`."""

    def within(value: Any) -> Any:
        value = value.spec() if isinstance(value, Component) else value
        if isinstance(value, list):
            return [within(item) for item in value]
        if (table := own_table(value)) is not None:
            named = table["object"]
            found = list(map(replace, named)) if isinstance(named, list) else replace(named)
            return table | {"object": found}
        if isinstance(value, Mapping):
            if isinstance(kinds := value.get("kind"), list) and any(map(own_table, kinds)):
                raise InputError("a list under kind takes built-in names; list functions beside it")
            return {key: item if key == "kind" else within(item) for key, item in value.items()}
        return value

    replaced = dict(settings)
    for key in (key for key in settings if key in FAMILIES):
        try:
            replaced[key] = within(settings[key])
        except InputError as error:
            raise InputError(f"settings: {key}: {error}") from None
    return replaced


def with_functions_loaded(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Each `object` becomes a `Reference`. Its name is no built-in's, nor another function's."""
    loaded: dict[Any, Reference] = {}
    taken: dict[str, Any] = {kind: None for family in FAMILIES.values() for kind in family.members}

    def load(named: Any) -> Reference:
        key = named if isinstance(named, str) else id(named)
        if key not in loaded:
            function = as_user_function(named, folder)
            home = function.files[0].stem if function.files else "own"
            names = [function.name, f"{home}.{function.name}"]
            names += (f"{function.name}.{number}" for number in range(2, len(taken)))
            name = next(n for n in names if taken.setdefault(n, function.digest) == function.digest)
            loaded[key] = function.renamed(name).reference
        return loaded[key]

    return _with_objects(settings, load)


def functions_in(settings: Mapping[str, Any]) -> list[UserFunction]:
    """Of a table that has been loaded."""
    found: list[Reference] = []
    _with_objects(settings, found.append)
    return list(dict.fromkeys(reference.function for reference in found))


def stored_setting(setting_spec: str, find: Callable[[str], Any]) -> Setting:
    """The setting of a stored row. `find` gives the function that a stored reference stands for.

    Parsing it directly would run whatever file the row names.
    """
    return Setting.parse(_with_objects(json.loads(setting_spec), lambda named: find(str(named))))


def among(functions: Iterable[UserFunction]) -> Callable[[str], UserFunction]:
    """A `find` for `stored_setting` that knows these functions only."""
    known: dict[str, UserFunction] = {function.reference: function for function in functions}

    def find(reference: str) -> UserFunction:
        if reference not in known:
            raise InputError(f"{reference} is not among the functions that were given")
        return known[reference]

    return find
