"""What the rest of the package needs to know about a problem, and how a spec describes one."""

import copy
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from solvers.components import Component, Family, Number
from solvers.engine.fingerprint import digest
from solvers.engine.launch import Outcome, launch_starts
from solvers.errors import InputError
from solvers.readers.targets import Sense
from solvers.readers.text import unpacked_name

# A target that is met but for rounding counts as met.
_TARGET_SLACK = 1e-11


class Problem(ABC):
    """One instance, ready to anneal. It pickles, so that workers can receive it."""

    kind: ClassVar[str]
    #: Raise this whenever the same seed would give other results, so that they are never mixed.
    algorithm: ClassVar[int] = 1
    #: Each move with its `move_scale` values. The first of either is the default.
    moves: Mapping[str, tuple[str, ...]]
    #: Moves whose size is the temperature itself, not a share of `move_size`.
    absolute_moves: tuple[str, ...] = ()
    #: The size that `propose` gets: always if fixed, and at T0 if it follows the temperature.
    move_size: float = 1.0
    #: The widest coordinate range of a bounded continuous problem.
    widest_range: float | None = None
    #: The shares of moves that go uphill and are taken at which `auto` starts and ends.
    climb_rates: tuple[float, float] = (0.15, 0.00003)
    #: The temperatures at which `auto` starts and ends, if the instance itself tells them.
    known_range: tuple[float, float] | None = None
    #: Whether annealing runs a user's code, which may raise, crash or hang.
    runs_user_code: bool = False
    #: How many restarts are best run together.
    lanes: int = 1
    #: Whether solutions are judged by `score`, as when the cost holds penalties.
    has_score: bool = False
    #: The names that `with_parameters` takes, which a sweep's `params` may then vary.
    parameters: tuple[str, ...] = ()

    size: int
    sense: Sense = "min"
    bound: float | None = None  # a cost that is proven unbeatable
    target: float | None = None
    tolerance: float = 0.0
    start: Any = None
    #: Stands in for `score`. It gets the problem and an engine's state.
    judge: Callable[["Problem", Any], float | None] | None = None

    @property
    @abstractmethod
    def default_steps(self) -> int:
        """The budget of a restart when none is given."""

    @abstractmethod
    def engine(self, move: str, move_scale: str, restarts: int) -> Any:
        """An engine (see `solvers.engine.loop`) for so many restarts, from `start` if set."""

    @abstractmethod
    def solution(self, state: Any) -> Any:
        """The solution in an engine's state, as users see it."""

    @abstractmethod
    def checked_start(self, solution: Any) -> Any:
        """Validate a user's starting solution and return it as `engine` wants it."""

    @abstractmethod
    def content(self) -> list[Any]:
        """The arrays, bytes and plain values that define the instance."""

    def miniature(self) -> "Problem":
        """A smaller instance that freezes at the same temperatures, for `auto` to try out."""
        return self

    def check_move(self, move: str) -> None:  # noqa: B027
        """Raise `InputError` if this instance cannot use one of its kind's moves."""

    def precompile(self) -> None:  # noqa: B027
        """Raise `InputError` if the user's compiled code does not compile. Runs none of it."""

    def evaluate(self, solution: Any) -> float:
        """The cost of a solution, in the problem's own sign. A malformed one is an `InputError`."""
        return self.sign * float(self.placed(solution).restarts["cost"][0]) + 0.0

    def placed(self, solution: Any) -> Outcome:
        """A restart that stands at a solution, and has made no move."""
        move, scales = next(iter(self.moves.items()))
        try:
            if solution is None:
                raise InputError("start is None")
            problem = self.having(solution)
        except InputError as error:
            raise InputError(re.sub(r"^start\b", "the solution", str(error))) from None
        return launch_starts(problem.engine(move, scales[0], 1), np.zeros(1, np.int64))

    def as_start(self, state: Any) -> Any:
        """An engine's state in the form that `start` and `evaluate` take."""
        return self.solution(state)

    def score(self, solution: Any) -> float | None:
        """If `has_score`: what a solution is really worth, or None if it is infeasible."""
        raise NotImplementedError

    def with_parameters(self, values: Mapping[str, Any]) -> "Problem":
        """The same model with other values for some of its `parameters`, and the same start."""
        raise NotImplementedError

    def polishing(self) -> Self:
        """What polishes restarts: a problem with the methods `before_polish` and `polished`."""
        raise InputError(f"polish is for functions of real variables, not for kind {self.kind}")

    def solution_file(self, name: str, solution: Any, cost: float) -> tuple[str, str] | None:
        """(suffix, text) of a solution in the field's own file format, if it has one."""
        return None

    @property
    def sign(self) -> float:
        """Times this, a cost is one to minimise."""
        return 1.0 if self.sense == "min" else -1.0

    def having(
        self, start: Any = None, target: float | None = None, tolerance: float | None = None
    ) -> Self:
        """A copy with any of these replaced."""
        other = copy.copy(self)
        if start is not None:
            other.start = self.checked_start(start)
        if target is not None:
            other.target = float(target)
        if tolerance is not None:
            other.tolerance = float(tolerance)
        return other

    def without_start(self) -> Self:
        other = copy.copy(self)
        other.start = None
        return other

    def digest(self) -> str:
        """Changes whenever the results on this instance could."""
        parts = [self.kind, self.sense, *self.content(), self.start]
        return digest(*map(_as_bytes, parts))

    def gap(self, best: np.ndarray) -> np.ndarray:
        """The shortfall from the target, relative to it unless it is 0; NaN without one."""
        if self.target is None:
            return np.full(len(best), math.nan)
        gap = self.sign * (best - self.target) / (abs(self.target) or 1.0)
        return np.where(np.abs(gap) <= _TARGET_SLACK * bool(self.target), 0.0, gap)

    @property
    def bound_cost(self) -> float:
        """The minimised cost that nothing can beat."""
        return -math.inf if self.bound is None else self.sign * self.bound

    @property
    def hit_cost(self) -> float:
        """The minimised cost at or below which the target is hit."""
        if self.target is None:
            return -math.inf
        allowed = max(self.tolerance, _TARGET_SLACK * bool(self.target))
        return self.sign * self.target + allowed * (abs(self.target) or 1.0)


#: Called as `execute(function, problem, *arguments)`, it returns `function(problem, *arguments)`,
#: which it may work out in another process.
Executor = Callable[..., Any]


def directly(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _as_bytes(part: Any) -> bytes:
    if isinstance(part, np.ndarray):
        return f"{part.dtype}{part.shape}".encode() + part.tobytes()
    return part if isinstance(part, bytes) else repr(part).encode()


def whole_numbers(solution: Any, count: int, what: str, permutation: bool = True) -> np.ndarray:
    """Check a start that lists `count` indices below `count`."""
    try:
        values = np.asarray(solution, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"start must be a list of {count} {what}") from None
    if values.shape != (count,):
        raise InputError(f"start has {values.size} values, but it must list {count} {what}")
    if not np.isin(values, np.arange(count)).all():
        raise InputError(f"start must hold whole numbers from 0 to {count - 1} ({what})")
    if permutation and len(np.unique(values)) < count:
        raise InputError(f"start must hold each of the {count} {what} once")
    return values.astype(np.uint32)


class Source(Component):
    """A `[[problem]]` table. Subclasses add the keys of their kind."""

    name: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, description="the instance's name in the results"
    )
    target: Number | None = Field(default=None, description="the optimum or best known result")
    targets: Path | None = Field(default=None, description="a CSV with columns file and best_known")
    tolerance: Annotated[Number, Field(ge=0)] | None = Field(
        default=None, description="the largest gap that counts as hitting the target"
    )
    start: Any = Field(default=None, description="a starting solution, or a file that holds one")
    score: Any = Field(
        default=None,
        description='"model.py:score": what a solution is worth, or None if infeasible',
    )
    role: Literal["train", "test"] = Field(
        default="train", description="tuning only confirms on a test"
    )

    #: Suffixes by which `sweep run FILE` recognises an instance file of this kind.
    suffixes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def load(self, target_sense: Sense | None) -> Problem:
        """Build the problem. A `file` field holds one absolute path by now.

        `target_sense` is the sense that the `targets` file gives for this instance.
        """

    def files(self) -> list[Path]:
        """The files that `load` reads, which travel with the results."""
        file = getattr(self, "file", None)
        return [file] if file else []

    def default_name(self) -> str:
        return unpacked_name(self.files()[0]).stem


SOURCES = Family[Source]("problem kind")
