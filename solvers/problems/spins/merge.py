"""Merges solutions of a sparse model (iterative partial transcription, Möbius et al., 1999).

Two solutions cut the model into *pieces*: connected sets of spins on which they agree throughout,
or differ throughout. Flipping a piece where they differ takes it from the other solution. Flipping
one where they agree takes it from that solution's mirror image, which without fields is as good.
"""

from collections import deque
from operator import itemgetter

import numpy as np

from solvers.engine.compiler import inlined
from solvers.engine.kernels import kernel
from solvers.problems.spins.energy import Energy


def merged_bits(energy: Energy, states: np.ndarray) -> tuple[np.ndarray, float]:
    """The best of these rows of bits, improved by pieces of the others, and its minimised cost."""
    costs = np.array([energy.cost(bits) for bits in states])
    order, ising = np.argsort(costs, kind="stable"), energy.as_ising()
    spins = (1 - 2 * states).astype(np.int8)
    # A tournament first: its winner lies apart from all entrants, and so finds more in each.
    entrants = deque(zip(costs, spins, strict=True))
    while len(entrants) > 1:
        (cost, one), (_, other) = sorted(
            [entrants.popleft(), entrants.popleft()], key=itemgetter(0)
        )
        pair = np.array([one, other])
        entrants.append((cost - _transcribe(pair, *ising), pair[0]))
    spins = np.vstack([entrants[0][1], spins[order]])
    _transcribe(spins, *ising)

    bits = (spins[0] < 0).astype(np.int8)
    cost = energy.cost(bits)
    if cost < costs[order[0]]:  # which only rounding could prevent
        return bits, cost
    return states[order[0]], float(costs[order[0]])


@kernel
def _transcribe(
    spins: np.ndarray, fields: np.ndarray, rows: np.ndarray, columns: np.ndarray, pairs: np.ndarray
) -> float:
    """Improve the first row of `spins` by each of the others in turn. Returns the fall in cost."""
    mine, size, fall = spins[0], len(fields), 0.0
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
                    fall += 2 * stake[spin]  # 0 but at a piece's root
            if turn and not gained:
                break
    return fall


@inlined
def _root(parents: np.ndarray, spin: np.uint32) -> np.uint32:
    while parents[spin] != spin:
        parents[spin] = parents[parents[spin]]
        spin = parents[spin]
    return spin
