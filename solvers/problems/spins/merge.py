"""Merges solutions of a sparse model (iterative partial transcription, Möbius et al., 1999).

Two solutions cut the model into *pieces*: connected sets of spins on which they agree throughout,
or differ throughout. Flipping a piece where they differ takes it from the other solution. Flipping
one where they agree takes it from that solution's mirror image, which without fields is as good.
"""

import numpy as np

from solvers.engine.compiler import inlined, kernel
from solvers.problems.spins.energy import Energy


def merged_bits(energy: Energy, states: np.ndarray) -> tuple[np.ndarray, float]:
    """The best of these rows of bits, improved by pieces of the others, and its minimised cost."""
    costs = np.array([energy.cost(bits) for bits in states])
    order = np.argsort(costs, kind="stable")
    spins = (1 - 2 * states[order]).astype(np.int8)
    _transcribe(spins, *energy.as_ising())
    bits = (spins[0] < 0).astype(np.int8)
    cost = energy.cost(bits)
    if cost < costs[order[0]]:  # which only rounding could prevent
        return bits, cost
    return states[order[0]], float(costs[order[0]])


@kernel
def _transcribe(
    spins: np.ndarray, fields: np.ndarray, rows: np.ndarray, columns: np.ndarray, pairs: np.ndarray
) -> None:
    """Improve the first row of `spins` by each of the others in turn."""
    mine, size = spins[0], len(fields)
    piece, borders = np.empty(size, np.uint32), np.empty(len(pairs) + 1, np.uint32)
    stake, differs = np.empty(size, np.float64), np.empty(size, np.bool_)
    for other in range(1, len(spins)):
        for spin in range(size):
            piece[spin], differs[spin] = spin, mine[spin] != spins[other, spin]
        count = 0
        for term in range(len(pairs)):
            if differs[rows[term]] == differs[columns[term]]:
                one, two = _root(piece, rows[term]), _root(piece, columns[term])
                piece[max(one, two)] = min(one, two)
            else:
                borders[count] = term
                count += 1
        for spin in range(size):
            piece[spin] = piece[piece[spin]]  # a parent comes first, so it names the root by now

        # Pieces of one kind do not touch, so they can all be judged at once.
        for turn in range(4):
            kind = turn % 2 == 0
            for spin in range(size):
                stake[spin] = 0.0
                stake[piece[spin]] += fields[spin] * mine[spin]
            for place in range(count):
                term = borders[place]
                row, column = rows[term], columns[term]
                held = pairs[term] * mine[row] * mine[column]
                stake[piece[row]] += held
                stake[piece[column]] += held
            gained = False
            for spin in range(size):
                if stake[piece[spin]] > 0 and differs[spin] == kind:
                    mine[spin], gained = -mine[spin], True
            if turn and not gained:
                break


@inlined
def _root(parents: np.ndarray, spin: np.uint32) -> np.uint32:
    while parents[spin] != spin:
        parents[spin] = parents[parents[spin]]
        spin = parents[spin]
    return spin
