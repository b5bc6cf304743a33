"""The protocol compiled: a user's `@compiled` class, inlined into the built-in loop."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numba.core import errors, types
from numba.extending import overload

from solvers.engine.chain import NOISE, Chain
from solvers.engine.compiler import INLINED, compiled
from solvers.engine.fingerprint import ATOMS
from solvers.engine.intrinsics import clone, overwrite
from solvers.engine.launch import Hosted, precompile
from solvers.engine.rng import Rng, seeded
from solvers.engine.versions import versioned
from solvers.errors import InputError
from solvers.problems.custom.protocol import ProtocolProblem
from solvers.usercode.compile_errors import compile_errors_explained
from solvers.usercode.generators import Generators

_REMEDY = "Use only what numba supports there, or drop @compiled to run as plain Python."


def _first_given(value: Any, fallback: Any) -> Any:
    return fallback if value is None else value


@overload(_first_given, jit_options=INLINED)
def _compiled_first_given(value, fallback):  # type: ignore[no-untyped-def]
    if isinstance(value, types.NoneType):
        return lambda value, fallback: fallback
    return lambda value, fallback: value


def _fits(one: Any, other: Any) -> bool:
    """Whether the arrays of two states have the same shapes. Compiled only."""
    raise NotImplementedError


@overload(_fits, jit_options=INLINED)
def _compiled_fits(one, other):  # type: ignore[no-untyped-def]
    if one != other or not isinstance(one, types.Array | types.BaseTuple):
        raise errors.TypingError(
            "a compiled state is an array or a tuple of arrays, and neighbour changes it or "
            f"returns another like it; here {one} is followed by {other}"
        )
    if isinstance(one, types.Array):
        return lambda one, other: one.shape == other.shape
    if len(one) == 0:
        return lambda one, other: True
    return lambda one, other: _fits(one[0], other[0]) and _fits(one[1:], other[1:])


@compiled
class DeltaWalker(NamedTuple):
    problem: Any
    given: Any  # a state, or None

    def first_state(self, rng: Rng) -> Any:
        # Compiled code has global generators of its own.
        np.random.seed(rng.bits() >> np.uint64(32))
        random.seed(rng.bits() >> np.uint64(32))  # type: ignore[arg-type]
        return _first_given(self.given, self.problem.start(rng))

    def start(self, rng: Rng) -> Any:
        return self.first_state(rng)

    def cost(self, state: Any) -> float:
        return float(self.problem.cost(state))

    def move(self, state: Any, rng: Rng, size: float) -> Any:
        raise NotImplementedError

    def propose(self, state: Any, rng: Rng, size: float) -> tuple[float, Any]:
        delta, move = self.move(state, rng, size)
        return float(delta), move

    def commit(self, state: Any, move: Any) -> Any:
        return self.problem.commit(state, move)


class Drafts(NamedTuple):
    current: Any
    draft: Any
    cost: np.ndarray  # one number


class NeighbourWalker(DeltaWalker):
    def start(self, rng: Rng) -> Drafts:
        state = clone(self, self.first_state(rng))
        return Drafts(state, clone(self, state), np.full(1, float(self.problem.cost(state))))

    def cost(self, state: Drafts) -> float:
        return float(self.problem.cost(state.current))

    def propose(self, state: Drafts, rng: Rng, size: float) -> tuple[float, float]:
        overwrite(self, state.draft, state.current)
        self.adopt(state.draft, _first_given(self.move(state.draft, rng, size), state.draft))
        cost = float(self.problem.cost(state.draft))
        return cost - state.cost[0], cost

    def adopt(self, draft: Any, made: Any) -> None:
        if not _fits(draft, made):
            raise ValueError("a compiled neighbour must keep the shapes of the state's arrays")
        overwrite(self, draft, made)

    def commit(self, state: Drafts, cost: float) -> float:
        overwrite(self, state.current, state.draft)
        state.cost[0] = cost
        return cost


# Which method makes the move, and with what, must be known when the walker is compiled.
_MOVES = {
    ("propose", False): lambda self, state, rng, size: self.problem.propose(state, rng),
    ("propose", True): lambda self, state, rng, size: self.problem.propose(state, rng, size),
    ("neighbour", False): lambda self, state, rng, size: self.problem.neighbour(state, rng),
    ("neighbour", True): lambda self, state, rng, size: self.problem.neighbour(state, rng, size),
    ("neighbor", False): lambda self, state, rng, size: self.problem.neighbor(state, rng),
    ("neighbor", True): lambda self, state, rng, size: self.problem.neighbor(state, rng, size),
}
_WALKERS: dict[tuple[str, bool], Any] = {
    key: type(
        "Walker",
        (DeltaWalker if key[0] == "propose" else NeighbourWalker,),
        {"move": move, "__module__": __name__},
    )
    for key, move in _MOVES.items()
}
# Digesting a user's class takes longer than a short restart, and the result does not pickle.
_SUBJECTS: WeakKeyDictionary["CompiledProblem", Any] = WeakKeyDictionary()


class CompiledProblem(ProtocolProblem):
    default_steps = 1_000_000

    def __init__(self, subject: Any, move_name: str) -> None:
        super().__init__(subject, move_name)
        for name, value in subject._asdict().items():
            if not is_data(value):
                raise InputError(
                    f"{type(subject).__name__}.{name} is a {type(value).__name__}, but a compiled "
                    "problem holds only numbers, NumPy arrays and tuples of them"
                )

    def engine(self, move: str, move_scale: str, restarts: int) -> Hosted:
        if self not in _SUBJECTS:
            _SUBJECTS[self] = versioned(self.subject)
        walker = _WALKERS[self.move_name, self.sees_temperature](_SUBJECTS[self], self.start)
        name = type(self.subject).__name__
        chain = Chain(walker, self.sign, noise=NOISE)
        return Hosted(chain, partial(compile_errors_explained, name, _REMEDY), True)

    def precompile(self) -> None:
        precompile(self.engine("", "", 1))

    def bare(self, state: Any) -> Any:
        return state.current if isinstance(state, Drafts) else state

    def checked_start(self, solution: Any) -> Any:
        with uncompiled():
            example = self.subject.start(seeded(0))
        return _typed_like(example, self.state_of(solution))


@contextmanager
def uncompiled() -> Iterator[None]:
    """Surroundings in which compiled methods can be called from Python."""
    with np.errstate(over="ignore"), Generators(None).preserved():  # `Rng` wraps around
        yield


def is_data(value: Any) -> bool:
    """Whether a compiled object can hold `value`."""
    if isinstance(value, tuple):
        return all(map(is_data, value))
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return type(value) in ATOMS or isinstance(value, np.generic)


def _typed_like(example: Any, given: Any) -> Any:
    if isinstance(example, tuple):
        if not isinstance(given, tuple | list) or len(given) != len(example):
            raise InputError(
                f"start must be a state, which has {len(example)} parts. To start from a "
                "solution instead, give the problem a method state_of(solution)"
            )
        parts = map(_typed_like, example, given)
        return example._make(parts) if hasattr(example, "_make") else tuple(parts)
    wanted = np.asarray(example)
    try:
        typed = np.array(given, wanted.dtype, order="C")
    except (TypeError, ValueError, OverflowError):
        typed = None
    exact = wanted.dtype.kind not in "iub" or np.array_equal(typed, given)  # type: ignore[arg-type]
    if typed is None or typed.shape != wanted.shape or not exact:
        raise InputError(f"start must fit an array of {wanted.dtype} and shape {wanted.shape}")
    return typed if isinstance(example, np.ndarray) else typed[()]
