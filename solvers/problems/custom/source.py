"""`kind = "python"` in a spec, and the adapters for users' objects."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr

from solvers.errors import InputError
from solvers.problems.adapters import ADAPTERS, as_problem
from solvers.problems.base import SOURCES, Problem, Sense, Source
from solvers.problems.custom.annealer import AnnealerProblem, is_annealer
from solvers.problems.custom.native import CompiledProblem
from solvers.problems.custom.plain import PlainProblem
from solvers.problems.custom.protocol import move_method
from solvers.usercode import loader
from solvers.usercode.pickler import CarriesCode


def _adapt(subject: Any) -> Problem | None:
    if name := move_method(subject):
        is_compiled = hasattr(type(subject), "__compiled__")
        return (CompiledProblem if is_compiled else PlainProblem)(subject, name)
    return AnnealerProblem(subject) if is_annealer(subject) else None


ADAPTERS.append(_adapt)


class CodeSource(Source):
    """A problem that may be made by the user's code."""

    object: Any = None
    _origin: loader.Origin = PrivateAttr(default=loader.Origin())

    def load_code(self, build: Callable[[Any], Problem]) -> Problem:
        def build_whole(found: Any) -> Problem:
            problem = build(found)
            if not isinstance(problem, CarriesCode):
                return problem
            problem.late_imports = loader.late_imports(vars(problem))
            return problem.as_received()

        problem, origin = loader.load(self.object, build_whole)
        if isinstance(problem, CarriesCode) and origin.files:
            folder = origin.files[0].parent
            problem.source_digest = origin.digest
            problem.source_folders = (str(folder), str(folder.resolve()))
        self._origin = origin
        return problem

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
    object: Any = Field(description='"model.py:make": a problem, or what returns one when called')
    args: Any = Field(default=(), description="a list or a table of arguments for that call")

    def load(self, target_sense: Sense | None) -> Problem:
        return self.load_code(self._build)

    def _build(self, found: Any) -> Problem:
        positional, named = loader.split_arguments(self.args)
        if callable(found) and not (move_method(found) or is_annealer(found)):
            found = found(*positional, **named)
        elif positional or named:
            raise InputError("args is given, but object is a finished problem, which takes none")
        return as_problem(found)

    def default_name(self) -> str:
        return loader.object_name(self.object)
