"""The protocol in plain Python, with states of any kind."""

import inspect
import numbers
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

from solvers.engine.launch import Hosted
from solvers.problems.custom.plain_chain import Candidate, PlainChain, Trial
from solvers.problems.custom.protocol import ProtocolProblem, as_cost, shaped_like
from solvers.usercode.copies import duplicate
from solvers.usercode.generators import Generators, PlainRng
from solvers.usercode.pickler import CarriesCode


class Held:
    """Holds a user's state, which may be immutable, and its cost."""

    __slots__ = ("cost", "value")

    def __init__(self, value: Any, cost: float) -> None:
        self.value, self.cost = value, cost


class PlainWalker:
    """What `PlainChain` needs of a walker that runs uncompiled."""

    def __init__(self, subject: Any, copy: Callable[[Any], Any]) -> None:
        self.subject, self.copy = subject, copy
        self.generators = Generators(subject)

    @abstractmethod
    def first_state(self, rng: PlainRng) -> Any: ...

    @abstractmethod
    def evaluate(self, value: Any) -> float: ...

    @abstractmethod
    def candidates(
        self, held: Held, rng: PlainRng, sign: float, trials: Iterable[Trial]
    ) -> Iterator[Candidate]: ...

    def propose(self, held: Held, rng: PlainRng, size: float) -> tuple[float, Any]:
        return next(self.candidates(held, rng, 1.0, [(0, inf, size)]))[1:]

    def generator(self, seed: int) -> PlainRng:
        self.generators.seed(seed)
        return PlainRng(seed)

    def start(self, rng: PlainRng) -> Held:
        return Held(self.first_state(rng), 0.0)

    def cost(self, held: Held) -> float:
        held.cost = self.evaluate(held.value)
        return held.cost

    def clone(self, held: Held) -> Held:
        return Held(self.copy(held.value), held.cost)

    def overwrite(self, target: Held, held: Held) -> None:
        target.value, target.cost = self.copy(held.value), held.cost

    @contextmanager
    def surroundings(self, problem: CarriesCode) -> Iterator[None]:
        with self.generators.preserved(), problem.imports_served():
            yield


class _ProtocolWalker(PlainWalker):
    def __init__(self, problem: "PlainProblem") -> None:
        copy: Any = getattr(problem.subject, "copy", None)
        super().__init__(problem.subject, copy if _copies_a_state(copy) else duplicate)
        self.given, self.sees_temperature = problem.start, problem.sees_temperature
        self.move = getattr(problem.subject, problem.move_name)

    def first_state(self, rng: PlainRng) -> Any:
        state = self.subject.start(rng)
        return state if self.given is None else shaped_like(state, duplicate(self.given))

    def evaluate(self, value: Any) -> float:
        return as_cost(self.subject.cost(value))


def _copies_a_state(method: Any) -> bool:
    """As opposed to a `copy()` of the problem itself, which a base class may bring."""
    try:
        inspect.signature(method).bind("state")
    except (TypeError, ValueError):
        return False
    return True


class NeighbourWalker(_ProtocolWalker):
    def candidates(
        self, held: Held, rng: PlainRng, sign: float, trials: Iterable[Trial]
    ) -> Iterator[Candidate]:
        copy, neighbour, evaluate = self.copy, self.move, self.subject.cost
        for step, limit, size in trials:
            draft = copy(held.value)  # so that a neighbour may be made in place
            made = neighbour(draft, rng, size) if self.sees_temperature else neighbour(draft, rng)
            if made is None:
                made = draft
            cost = float(evaluate(made))
            if not limit < (delta := sign * (cost - held.cost)) < inf:
                yield step, delta, (made, cost, made is draft)

    def commit(self, held: Held, move: tuple[Any, float, bool]) -> float:
        made, held.cost, is_ours = move
        held.value = made if is_ours else self.copy(made)  # it may be a buffer that is used again
        return held.cost


class DeltaWalker(_ProtocolWalker):
    def candidates(
        self, held: Held, rng: PlainRng, sign: float, trials: Iterable[Trial]
    ) -> Iterator[Candidate]:
        propose, is_warm = self.move, self.sees_temperature
        for step, limit, size in trials:
            delta, move = propose(held.value, rng, size) if is_warm else propose(held.value, rng)
            if not limit < (delta := sign * float(delta)) < inf:
                yield step, delta, move

    def commit(self, held: Held, move: Any) -> float | None:
        result = self.subject.commit(held.value, move)
        if result is None:
            return None
        if isinstance(result, numbers.Real) and not isinstance(held.value, numbers.Real):
            return float(result)
        held.value = result
        return None


class PlainProblem(ProtocolProblem):
    default_steps = 100_000

    def walker(self) -> NeighbourWalker | DeltaWalker:
        return (DeltaWalker if self.move_name == "propose" else NeighbourWalker)(self)

    def engine(self, move: str, move_scale: str, restarts: int) -> Hosted:
        walker = self.walker()
        return Hosted(PlainChain(walker, self.sign), lambda: walker.surroundings(self))

    def bare(self, state: Held) -> Any:
        return state.value

    def checked_start(self, solution: Any) -> Any:
        return self.state_of(solution)
