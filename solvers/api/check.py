"""Tests a user's problem for the mistakes that spoil an anneal without raising anything."""

import math
import reprlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from solvers.api.anneal import anneal
from solvers.engine.fingerprint import content_digest
from solvers.errors import InputError
from solvers.problems.adapters import as_problem
from solvers.problems.base import Problem
from solvers.problems.custom.plain import Held
from solvers.problems.custom.probe import Probe, probe_for
from solvers.usercode.copies import duplicate
from solvers.usercode.loader import describe_error

_WALKS, _REPEATED = 4, 100  # so many moves of each walk are made twice
_MANY_IDLE = 0.6
_TEMPERATURES = (1.0, 0.1, 10.0, 0.01)  # for moves that see one

_brief = reprlib.Repr()
_brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxdict = 30
_brief.maxstring = _brief.maxother = 400


class Fault(NamedTuple):
    kind: str
    message: str
    example: dict[str, str]
    is_fatal: bool = True  # otherwise annealing copes with it

    def __str__(self) -> str:
        lines = [f"  {name}: {value}" for name, value in self.example.items()]
        return "\n".join([f"{self.kind}: {self.message}", *lines])


class _Found(Exception):
    def __init__(self, kind: str, message: str, **example: Any) -> None:
        self.fault = Fault(kind, message, _shown(example))


def _shown(example: dict[str, Any]) -> dict[str, str]:
    shown = {key.replace("_", " "): value for key, value in example.items() if value is not None}
    return {key: " ".join(_brief.repr(value).split()) for key, value in shown.items()}


def check(problem: Any, moves: int = 1000, seed: int = 0) -> list[Fault]:
    """Make some moves on random walks, and return what is wrong, each with a counter-example."""
    if moves < 1:
        raise InputError(f"moves is {moves}, but it must be at least 1")
    instance = as_problem(problem)
    faults: list[Fault] = []
    if probe := probe_for(instance):
        with _caught(faults), probe.surroundings():
            _Inspection(probe, faults).run(moves, seed)
    # After an index error, compiled code might do any harm.
    if not any(fault.is_fatal for fault in faults):
        with _caught(faults):
            _anneal_twice(instance, min(moves, 200), seed)
    return faults


@contextmanager
def _caught(faults: list[Fault]) -> Iterator[None]:
    try:
        yield
    except _Found as found:
        faults.append(found.fault)
    except InputError as error:
        faults.append(Fault("error", str(error), {}))
    except (Exception, SystemExit) as error:
        faults.append(Fault("error", describe_error(error), {}))


def _anneal_twice(problem: Problem, steps: int, seed: int) -> None:
    with warnings.catch_warnings(action="ignore"):
        setting: dict[str, Any] = {"steps": steps, "t0": 1.0, "schedule": "constant"}
        first, second = (anneal(problem, seed=seed, restarts=2, **setting) for _ in range(2))
    if not np.array_equal(first.costs, second.costs):
        raise _Found(
            "unseeded randomness",
            _UNSEEDED,
            first=first.costs.tolist(),
            second=second.costs.tolist(),
        )


_UNSEEDED = (
    "the same seed gives different results. Draw from rng, create no generator inside a method, "
    "and keep whatever changes in the state"
)


def _rounding(delta: float, scale: float) -> float:
    """How far a right delta may be off, among costs of this size."""
    is_single = abs(delta) < 1e30 and float(np.float32(delta)) == delta and delta % 0.25 != 0
    return 1e-6 * abs(delta) + (1e-6 if is_single else 1e-9) * scale


class _Inspection:
    def __init__(self, probe: Probe, faults: list[Fault]) -> None:
        self.probe, self.faults = probe, faults
        self.made = self.idle = self.finite = 0
        self.not_finite: dict[str, Any] = {}  # a state for each of nan, inf and -inf
        self.idle_state: Any = None

    def run(self, moves: int, seed: int) -> None:
        steps = -(-moves // _WALKS)
        for walk in range(_WALKS):
            states = list(self._walk(seed + walk, steps, _TEMPERATURES[walk]))
            again = self._walk(seed + walk, min(steps, _REPEATED), _TEMPERATURES[walk])
            for step, (one, other) in enumerate(zip(states, again, strict=False)):
                if one[0] != other[0]:
                    example = {"moves_made": step, "first_time": one[1], "second_time": other[1]}
                    raise _Found("unseeded randomness", _UNSEEDED, **example)
        self._judge_costs()
        if self.idle > _MANY_IDLE * self.made:
            message = (
                f"{self.idle:,} of {self.made:,} moves change nothing. A move must alter the "
                "state that it is given, or return the new one"
            )
            example = _shown({"state": self.idle_state})
            self.faults.append(Fault("idle move", message, example, self.idle == self.made))

    def _judge_costs(self) -> None:
        forbidding = self.probe.problem.sign * math.inf
        for cost, state in self.not_finite.items():
            is_meant = float(cost) == forbidding and self.finite > 0
            message = (
                f"such a state is never entered. To forbid one on purpose, return {forbidding}"
            )
            if is_meant:
                message = "such a state is forbidden, and never entered"
            elif not self.finite:
                message = "no state that was tried has a finite cost"
            example = _shown({"state": state, "cost": float(cost)})
            self.faults.append(Fault("non-finite cost", message, example, not is_meant))

    def _walk(self, seed: int, steps: int, temperature: float) -> Iterator[tuple[str, Any]]:
        """The digest of each state, and early on the state itself."""
        rng = self.probe.generator(seed)
        held = self.probe.clone(self.probe.start(rng))
        cost = self._cost(held)
        for step in range(steps):
            before = duplicate(held.value)
            yield content_digest(before), before if step < _REPEATED else None
            held, cost = self._step(
                held, before, cost, lambda c: self.probe.propose(c, rng, temperature)
            )

    def _cost(self, held: Held) -> float:
        cost, again = self.probe.cost(held), self.probe.cost(held)
        if not math.isfinite(cost):
            self.not_finite.setdefault(str(cost), duplicate(held.value))
        elif not math.isclose(cost, again, rel_tol=1e-12):
            message = "the cost of one state differs from call to call, but must depend on it alone"
            raise _Found("unseeded randomness", message, state=held.value, costs=(cost, again))
        self.finite += math.isfinite(cost)
        return cost

    def _step(
        self, held: Held, before: Any, cost: float, propose: Callable[[Held], tuple[float, Any]]
    ) -> tuple[Held, float]:
        probe = self.probe
        saved = probe.clone(held)
        digest = content_digest(held.value)
        saved_digest = content_digest(saved.value)
        delta, move = propose(held)
        if content_digest(held.value) != digest and probe.was_altered(held, cost):
            raise _Found("aliased state", probe.aliasing_advice, before=before, after=held.value)
        self.made += 1
        if not math.isfinite(delta) and math.isfinite(cost) and probe.returns_deltas:
            return held, cost  # forbidden, so commit need not be able to make it
        probe.commit(held, move)
        if content_digest(saved.value) != saved_digest:
            message = "a copy of the state changed with it, so copying must go deeper"
            raise _Found("aliased state", message, copy_before=before, copy_after=saved.value)
        if content_digest(held.value) == digest:
            self.idle, self.idle_state = self.idle + 1, before
        new_cost = self._cost(held)
        if not math.isfinite(new_cost) and math.isfinite(cost) and not math.isfinite(delta):
            return saved, cost
        change, scale = new_cost - cost, max(abs(cost), abs(new_cost))
        if math.isfinite(cost) and not abs(delta - change) <= _rounding(delta, scale):
            what = "the new cost" if math.isclose(delta, new_cost) else "something else"
            what = "its negative" if math.isclose(delta, -change) else what
            raise _Found(
                "wrong delta",
                f"a move must return the change of cost, but this one returned {what}",
                state=before,
                move=move if probe.returns_deltas else None,
                new_state=held.value,
                cost=cost,
                new_cost=new_cost,
                change=change,
                returned=delta,
            )
        return held, new_cost
