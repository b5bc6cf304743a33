"""What problems of the user's own have in common, whichever way they are written."""

import inspect
import math
import numbers
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from solvers.engine.fingerprint import content_digest
from solvers.errors import InputError
from solvers.problems.base import Problem
from solvers.usercode.copies import duplicate
from solvers.usercode.pickler import CarriesCode

_ARGUMENTS = {
    "start": ("rng",),
    "cost": ("state",),
    "neighbour": ("state", "rng"),
    "propose": ("state", "rng"),
    "commit": ("state", "move"),
}
_USUAL_SIZE = 20


def has_methods(subject: Any, *names: str) -> bool:
    return all(callable(getattr(subject, name, None)) for name in names)


def move_method(subject: Any) -> str | None:
    """The name of the method that makes a move, if `subject` follows the protocol."""
    if isinstance(subject, type) or not has_methods(subject, "start", "cost"):
        return None
    if has_methods(subject, "propose", "commit"):
        return "propose"
    return next((name for name in ("neighbour", "neighbor") if has_methods(subject, name)), None)


def sees_temperature(move: Callable[..., Any]) -> bool:
    """A third parameter is the temperature, unless it is some option with a default."""
    third = list(inspect.signature(move).parameters.values())[2:3]
    return any(
        p.kind <= p.POSITIONAL_OR_KEYWORD and (p.default is p.empty or p.name == "temperature")
        for p in third
    )


def as_cost(value: Any, method: str = "cost") -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"{method} must return one number, not {value!r:.60}") from None


class OwnProblem(CarriesCode, Problem):
    """A user's object, as the rest of the package wants to see it."""

    kind = "python"
    algorithm = 2
    runs_user_code = True
    moves: Mapping[str, tuple[str, ...]] = {"own": ("fixed",)}
    size = _USUAL_SIZE

    def __init__(self, subject: Any) -> None:
        self.subject = subject

    def content(self) -> list[Any]:
        return [self.digest_of(self.subject)]

    def digest(self) -> str:
        # The repr of a start of any shape may be cut short, or hold an address.
        return content_digest([Problem.digest(self.without_start()), self.start])

    def checked_start(self, solution: Any) -> Any:
        return duplicate(solution)


class ProtocolProblem(OwnProblem):
    """An object with `start`, `cost`, and either `neighbour` or `propose` and `commit`."""

    def __init__(self, subject: Any, move_name: str) -> None:
        super().__init__(subject)
        self.move_name = move_name
        self.sees_temperature = sees_temperature(getattr(subject, move_name))
        self._check_signatures()
        if self.sees_temperature:
            self.moves, self.absolute_moves = {"own": ("temperature", "fixed")}, ("own",)
        self.sense = getattr(subject, "sense", "min")
        if self.sense not in ("min", "max"):
            raise InputError(f'sense is {self.sense!r}, but it must be "min" or "max"')
        if (target := getattr(subject, "target_cost", None)) is not None:
            if not isinstance(target, numbers.Real) or not math.isfinite(target):
                raise InputError(f"target_cost is {target!r:.60}, but it must be a finite number")
            self.target = float(target)
        # This name may just as well hold data of the problem's own.
        if isinstance(size := getattr(subject, "size", None), numbers.Integral):
            self.size = max(1, int(size))

    def _check_signatures(self) -> None:
        changes = ["propose", "commit"] if self.move_name == "propose" else [self.move_name]
        for name in ["start", "cost", *changes]:
            given = _ARGUMENTS.get(name, _ARGUMENTS["neighbour"])
            if name == self.move_name and self.sees_temperature:
                given = (*given, "temperature")
            try:
                inspect.signature(getattr(self.subject, name)).bind(*given)
            except TypeError:
                owner = type(self.subject).__name__
                raise InputError(
                    f"{owner}.{name} must take these arguments: {name}(self, {', '.join(given)})"
                ) from None

    @abstractmethod
    def bare(self, state: Any) -> Any:
        """The user's own state within an engine's."""

    def solution(self, state: Any) -> Any:
        state = self.bare(state)
        with self.imports_served():
            return self.subject.solution(state) if has_methods(self.subject, "solution") else state

    def as_start(self, state: Any) -> Any:
        return self.solution(state) if has_methods(self.subject, "state_of") else self.bare(state)

    def state_of(self, solution: Any) -> Any:
        if has_methods(self.subject, "state_of"):
            with self.imports_served():
                return self.subject.state_of(duplicate(solution))
        return duplicate(solution)


def shaped_like(example: Any, given: Any) -> Any:
    """Give a start that was written as a list, as in a spec, the type that states have."""
    if not isinstance(given, list):
        return given
    if isinstance(example, np.ndarray):
        return np.array(given, example.dtype)
    return type(example)(given) if type(example) in (tuple, set, frozenset) else given
