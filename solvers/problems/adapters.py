"""Recognises the objects that users hand over as problems."""

from collections.abc import Callable
from typing import Any

from solvers.errors import InputError
from solvers.problems.base import Problem

#: Each turns the objects that it knows into a `Problem`, and returns None for any other.
ADAPTERS: list[Callable[[Any], Problem | None]] = []


def as_problem(subject: Any) -> Problem:
    if isinstance(subject, Problem):
        return subject
    for adapt in ADAPTERS:
        if (problem := adapt(subject)) is not None:
            return problem
    raise InputError(
        f"this {type(subject).__name__} is not a problem: it needs the methods start, cost and "
        "neighbour, or start, cost, propose and commit"
    )
