"""`kind = "python"` in a spec, and the adapters for users' objects."""

import copy
from collections.abc import Callable, Mapping
from inspect import Signature
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, PrivateAttr

from solvers.errors import InputError
from solvers.problems.adapters import ADAPTERS, as_problem
from solvers.problems.base import SOURCES, Problem, Sense, Source
from solvers.problems.custom.annealer import AnnealerProblem, is_annealer
from solvers.problems.custom.native import CompiledProblem
from solvers.problems.custom.plain import PlainProblem
from solvers.problems.custom.protocol import move_method
from solvers.usercode import loader
from solvers.usercode.arguments import signature_of
from solvers.usercode.pickler import CarriesCode


def _adapt(subject: Any) -> Problem | None:
    if name := move_method(subject):
        is_compiled = hasattr(type(subject), "__compiled__")
        return (CompiledProblem if is_compiled else PlainProblem)(subject, name)
    return AnnealerProblem(subject) if is_annealer(subject) else None


ADAPTERS.append(_adapt)


def _is_finished(found: Any) -> bool:
    """Whether it is a problem already, and not what returns one."""
    return not callable(found) or bool(move_method(found)) or is_annealer(found)


class CodeSource(Source):
    """A problem that may be made by the user's code."""

    object: Any = None
    args: Any = ()
    #: How many of the object's parameters come before `args`, as a function's x does.
    leading_inputs: ClassVar[int] = 1

    _origin: loader.Origin = PrivateAttr(default=loader.Origin())
    _signature: Signature | None = PrivateAttr(default=None)
    _params: Mapping[str, Any] = PrivateAttr(default={})
    _only_if_lacking: bool = PrivateAttr(default=False)
    _taken: dict[str, Any] = PrivateAttr(default={})

    def with_params(self, params: Mapping[str, Any], only_if_lacking: bool = False) -> Self:
        """A source whose object gets those of `params` that it takes, over `args`."""
        other = self.model_copy()
        other._params, other._only_if_lacking = params, only_if_lacking
        return other

    @property
    def origin(self) -> loader.Origin:
        return self._origin

    @property
    def signature(self) -> Signature | None:
        """Once it is loaded: the parameters that `args` and `params` may fill."""
        return self._signature

    @property
    def taken(self) -> dict[str, Any]:
        """Once it is loaded: the params that the object got."""
        return self._taken

    def load_code(self, build: Callable[[Self, Any], Problem]) -> Problem:
        """`build` gets this source with the params among its `args`, and the object."""

        def build_whole(found: Any) -> Problem:
            problem = build(self.model_copy(update={"args": self._call(found)}), found)
            if not isinstance(problem, CarriesCode):
                return problem
            problem.late_imports = loader.late_imports(vars(problem))
            return problem.as_received()

        problem, self._origin = loader.load(self.object, build_whole)
        if isinstance(problem, CarriesCode):
            problem.source_digest = self._origin.digest
            problem.source_folders = self._origin.folders
        return problem

    def _call(self, found: Any) -> loader.Call:
        call = loader.split_arguments(self.args)
        signature = None if _is_finished(found) else signature_of(found)
        if signature is None:
            return call
        listed = list(signature.parameters.values())[self.leading_inputs :]
        self._signature = signature.replace(parameters=listed)
        ordered = [p.name for p in listed if p.kind <= p.POSITIONAL_OR_KEYWORD]
        placed = ordered[: len(call.positional)]
        names = {p.name for p in listed}
        if self._only_if_lacking:
            names = {p.name for p in listed if p.default is p.empty} - {*placed, *call.named}
        elif any(p.kind == p.VAR_KEYWORD for p in listed):
            names = set(self._params)
        self._taken = {key: value for key, value in self._params.items() if key in names}
        named, positional = call.named | copy.deepcopy(self._taken), list(call.positional)
        for place, name in enumerate(placed):
            if name in self._taken:
                positional[place] = named.pop(name)
        return loader.Call(tuple(positional), named)

    def files(self) -> list[Path]:
        """The object's file, and the modules and data files under its folder that it loads."""
        if not isinstance(self.object, str):
            return []
        if loader.split_reference(self.object)[0] not in self._origin.files[:1]:
            self.load(None)
        return list(self._origin.files)


@SOURCES.add
class PythonSource(CodeSource):
    """A problem of your own, plain or compiled, a simanneal `Annealer`, or a dimod model."""

    kind = "python"
    formula = "minimise or maximise your own cost"
    leading_inputs = 0
    object: Any = Field(description='"model.py:make": a problem, or what returns one when called')
    args: Any = Field(default=(), description="a list or a table of arguments for that call")

    def load(self, target_sense: Sense | None) -> Problem:
        return self.load_code(PythonSource._build)

    def _build(self, found: Any) -> Problem:
        positional, named = loader.split_arguments(self.args)
        if not _is_finished(found):
            found = found(*positional, **named)
        elif positional or named:
            raise InputError("args is given, but object is a finished problem, which takes none")
        return as_problem(found)

    def default_name(self) -> str:
        return loader.object_name(self.object)
