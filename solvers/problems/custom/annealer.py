"""Runs subclasses of `simanneal.Annealer` as they are, without importing simanneal."""

import math
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np

from solvers.engine.launch import Hosted
from solvers.errors import InputError
from solvers.problems.custom.attributes import Attributes
from solvers.problems.custom.plain import Held, PlainWalker
from solvers.problems.custom.plain_chain import Candidate, PlainChain, Trial
from solvers.problems.custom.protocol import OwnProblem, as_cost, has_methods, shaped_like
from solvers.usercode.copies import duplicate
from solvers.usercode.generators import PlainRng
from solvers.usercode.pickler import CarriesCode

_SLICE = itemgetter(slice(None))


def is_annealer(subject: Any) -> bool:
    return not isinstance(subject, type) and has_methods(subject, "move", "energy", "copy_state")


def _overrides(annealer: Any, name: str) -> bool:
    return name in vars(annealer) or sum(name in vars(c) for c in type(annealer).__mro__) > 1


def _copier(annealer: Any) -> Callable[[Any], Any]:
    """The annealer's own way to copy, or a quicker one that does the same."""
    if _overrides(annealer, "copy_state"):
        return annealer.copy_state
    strategy = getattr(annealer, "copy_strategy", None)
    if strategy == "slice" and not isinstance(annealer.state, np.ndarray):
        return _SLICE
    if strategy in ("slice", "method"):  # the slice of an array is no copy
        return methodcaller("copy")
    return duplicate if strategy == "deepcopy" else annealer.copy_state


class AnnealerWalker(PlainWalker):
    """Lets `move` work on a copy of the state, which an accepted move then replaces."""

    def __init__(self, annealer: Any, given: Any, attributes: Attributes) -> None:
        super().__init__(annealer, _copier(annealer))
        self.attributes = attributes
        self.first = annealer.state if given is None else shaped_like(annealer.state, given)
        self.lowest, self.is_fresh = math.inf, True

    def first_state(self, rng: PlainRng) -> Any:
        self.attributes.restore()  # so that no restart sees another's counters or tabu list
        self.is_fresh = True
        return self.first

    def cost(self, held: Held) -> float:
        cost = super().cost(held)
        if self.is_fresh:
            self._note_best(held.value, cost)
        return cost

    def _note_best(self, state: Any, cost: float) -> None:
        """simanneal keeps these two up to date, and a move may read them."""
        self.lowest, self.is_fresh = cost if cost < math.inf else math.inf, False
        self.subject.best_state, self.subject.best_energy = self.copy(state), cost

    def evaluate(self, value: Any) -> float:
        self.subject.state = value
        return as_cost(self.subject.energy(), "energy")

    def candidates(
        self, held: Held, rng: PlainRng, sign: float, trials: Iterable[Trial]
    ) -> Iterator[Candidate]:
        annealer, copy, inf = self.subject, self.copy, math.inf
        slices = copy is _SLICE
        for step, limit, _ in trials:
            annealer.state = held.value[:] if slices else copy(held.value)
            delta = annealer.move()
            if delta is None:
                delta = (cost := float(annealer.energy())) - held.cost
            else:
                cost = held.cost + (delta := float(delta))
                if step == 1:
                    self._refuse_a_cost(held.cost, delta)
            if not limit < delta < inf:
                yield step, delta, cost

    def overwrite(self, target: Held, held: Held) -> None:
        target.value, target.cost = held.value, held.cost  # no move is ever made on it

    def _refuse_a_cost(self, before: float, returned: float) -> None:
        """In a cold run no such move would be taken, and nothing else would give it away."""
        after = float(self.subject.energy())
        if math.isclose(returned, after) and not math.isclose(returned, after - before):
            raise InputError(
                f"{type(self.subject).__name__}.move returned {returned:g}, which is the new "
                f"cost. It must return the change of cost ({after - before:g}), or None"
            )

    def commit(self, held: Held, cost: float) -> float:
        held.value, held.cost = self.subject.state, cost
        if cost < self.lowest:
            self._note_best(held.value, cost)
        return cost

    @contextmanager
    def surroundings(self, problem: CarriesCode) -> Iterator[None]:
        try:
            with super().surroundings(problem):
                yield
        finally:
            self.attributes.restore(with_class=False)


class AnnealerProblem(OwnProblem):
    def __init__(self, annealer: Any) -> None:
        super().__init__(annealer)
        name = type(annealer).__name__
        if not hasattr(annealer, "state"):
            raise InputError(f"{name} has no state: its __init__ must call the base class's")
        self._attributes = Attributes(annealer, left_out="state")
        if isinstance(annealer.state, Sized):
            self.size = max(1, len(annealer.state))
        if _overrides(annealer, "anneal"):
            warnings.warn(f"{name}.anneal is not called: only move and energy are", stacklevel=2)
        handler = signal.getsignal(signal.SIGINT)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and getattr(handler, "__name__", "") == "set_user_exit":
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @property
    def default_steps(self) -> int:
        return max(1, int(getattr(self.subject, "steps", 50_000)))

    def walker(self) -> AnnealerWalker:
        return AnnealerWalker(self.subject, self.start, self._attributes)

    def engine(self, move: str, move_scale: str, restarts: int) -> Hosted:
        walker = self.walker()
        return Hosted(PlainChain(walker), lambda: walker.surroundings(self))

    def solution(self, state: Held) -> Any:
        return state.value
