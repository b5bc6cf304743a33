"""Turns models whose variables have labels into lists of terms: dicts, graphs and dimod's BQMs."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.problems.spins.matrices import real_array
from solvers.readers.quadratic import Terms


@dataclass(frozen=True)
class UnorderedTerms(Terms):
    """Terms whose variables came in an order that may be chance, such as that of a set."""

    def ranked(self, ranks: np.ndarray) -> Terms:
        """With variable i as number `ranks[i]`, and the terms in one fixed order."""
        ends = ranks[self.rows], ranks[self.columns]
        rows, columns = np.minimum(*ends), np.maximum(*ends)
        order = np.lexsort((self.values, rows * self.size + columns))
        order = order[self.values[order] != 0]
        return Terms(self.size, rows[order], columns[order], self.values[order], self.offset)


def is_from(subject: Any, library: str) -> bool:
    """Whether it is an object of this library, which need not be installed."""
    return any(cls.__module__.startswith(f"{library}.") for cls in type(subject).__mro__)


def is_dict(subject: Any) -> bool:
    return isinstance(subject, Mapping) and not is_from(subject, "scipy")  # as its dok_array is


def qubo_terms(weights: Mapping[Any, Any]) -> Terms:
    return _terms([], _pairs(weights, "a QUBO's dict"), "the QUBO")


def ising_terms(h: Any, couplings: Mapping[Any, Any]) -> Terms:
    if not isinstance(h, Mapping):
        fields = real_array([] if h is None else h, "h")
        if fields.ndim != 1:
            raise InputError("h must be a dict by label, or a list of numbers")
        h = dict(enumerate(fields.tolist()))
    pairs = _pairs(couplings, "J", " For fields alone, write Ising(h, {})")
    for one, two, _ in pairs:
        if len({one, two}) == 1:
            raise InputError(f"J couples the spin {one!r} to itself. A field belongs in h")
    return _terms([], [(x, x, field) for x, field in h.items()] + pairs, "the Ising model")


def graph_terms(graph: Any) -> Terms:
    """Of a networkx graph. Parallel edges add up, and a loop is never cut."""
    if graph.is_directed():
        raise InputError(
            "a cut needs an undirected graph. Pass graph.to_undirected(), which keeps one of two "
            "opposite edges, or networkx.MultiGraph(graph.edges(data=True)), which adds them up"
        )
    edges = [edge for edge in graph.edges(data="weight", default=1) if len({*edge[:2]}) > 1]
    return _terms(graph.nodes, edges, "the graph")


def bqm_terms(model: Any) -> Terms:
    labels = list(model.variables)
    if not labels:
        raise InputError("the dimod model has no variables")
    linear, (rows, columns, values), offset = model.to_numpy_vectors(labels)
    every = np.arange(len(labels))
    biases = np.concatenate([linear, values])
    biases = real_array(biases.tolist() if biases.dtype == object else biases, "the biases")
    rows, columns = np.concatenate([every, rows]), np.concatenate([every, columns])
    return UnorderedTerms(len(labels), rows, columns, biases, float(offset), labels)


def _pairs(weights: Mapping[Any, Any], what: str, advice: str = "") -> list[tuple[Any, Any, Any]]:
    for key in weights:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise InputError(
                f"each key of {what} must be a pair of labels, such as (0, 1), not {key!r:.60}."
                + advice
            )
    return [(*key, weight) for key, weight in weights.items()]


def _terms(labels: Iterable[Hashable], entries: list[tuple[Any, Any, Any]], what: str) -> Terms:
    numbers = {label: number for number, label in enumerate(labels)}
    ends = [numbers.setdefault(label, len(numbers)) for entry in entries for label in entry[:2]]
    if not numbers:
        raise InputError(f"{what} has no variables")
    values = np.empty(len(entries))
    for place, (one, two, weight) in enumerate(entries):
        try:
            values[place] = float(weight * 1.0)  # which text, unlike any number, cannot do
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{what} has {weight!r:.60} for ({one!r}, {two!r}), where a real number must be"
            ) from None
    rows, columns = np.array(ends, np.int64).reshape(-1, 2).T
    return UnorderedTerms(len(numbers), rows, columns, values, labels=list(numbers))
