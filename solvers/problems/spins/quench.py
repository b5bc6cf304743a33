"""Local minima of a spin model, by a loop that is plain enough to compile in a moment."""

from typing import NamedTuple

import numpy as np

from solvers.engine.kernels import kernel
from solvers.problems.spins.couplings import Couplings

u64 = np.uint64

_DRAWS = -np.log((np.arange(1024) + 0.5) / 1024)
_MOST_GREEDY_SWEEPS = 50


class Minima(NamedTuple):
    """A row for each minimum. Costs are in the couplings' units."""

    bits: np.ndarray
    rises: np.ndarray  # what it would cost to flip each spin
    costs: np.ndarray  # above the lowest of them
    mean_rises: np.ndarray  # of each spin


def local_minima(couplings: Couplings, count: int, temperatures: np.ndarray) -> Minima:
    """From random states: a sweep at each temperature, then downhill. `couplings` hold int64."""
    linear = couplings.linear
    bits, fields = np.zeros((count, len(linear)), np.int8), np.tile(linear, (count, 1))
    levels = np.concatenate([temperatures, np.zeros(_MOST_GREEDY_SWEEPS)])
    _cool(couplings.starts, couplings.neighbours, couplings.weights, bits, fields, levels, _DRAWS)
    costs = (bits * (linear + fields)).sum(axis=1)
    rises = np.where(bits, -fields, fields).astype(np.float64)
    return Minima(bits, rises, (costs - costs.min()) / 2, np.maximum(rises.mean(axis=0), 0))


@kernel
def _cool(
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    bits: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    draws: np.ndarray,
) -> None:
    noise = u64(1)
    for row in range(bits.shape[0]):
        for level in range(-1, levels.size):  # the first sweep makes the random state
            is_done = level >= 0 and levels[level] == 0
            for spin in range(bits.shape[1]):
                noise = noise * u64(6364136223846793005) + u64(1442695040888963407)
                sign = 1 - 2 * bits[row, spin]
                limit = levels[level] * draws[noise >> u64(54)]
                if noise >> u64(63) if level < 0 else sign * fields[row, spin] < limit:
                    bits[row, spin] += sign
                    is_done = False
                    for entry in range(u64(starts[spin]), u64(starts[spin + 1])):
                        fields[row, neighbours[entry]] += sign * weights[entry]
            if is_done:
                break
