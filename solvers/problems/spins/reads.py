"""*Reads*: anneals along a list of temperatures that give their last state, not their best."""

from collections.abc import Iterator

import numpy as np

from solvers.engine.kernels import kernel
from solvers.engine.launch import launch
from solvers.engine.records import RESTART, Budget
from solvers.engine.rng import restart_seeds, seeded
from solvers.engine.rule import Rule, threshold
from solvers.problems.spins.couplings import Couplings
from solvers.problems.spins.layouts import FEWEST_SIDE_BY_SIDE, Layouts

#: Rows of bits, and their costs.
Reads = tuple[np.ndarray, np.ndarray]

# A group of lanes takes about as long as so many reads do one by one.
_READS_PER_GROUP = 4


def reads_in_order(
    layouts: Layouts,
    starts: np.ndarray,
    temperatures: np.ndarray,
    sweeps: int,
    rule: Rule,
    seed: int,
) -> Iterator[Reads]:
    """A read from each row of `starts`, with `sweeps` at each temperature, a group at a time."""
    count, moves = len(starts), sweeps * layouts.energy.size
    layout = layouts.fastest(count if count < _READS_PER_GROUP else max(count, FEWEST_SIDE_BY_SIDE))
    steps = moves * len(temperatures)
    budget = Budget(steps=steps, cool_every=moves, cycle_steps=steps, acceptance=rule)
    for first in range(0, count, layout.lanes):
        given = starts[first : first + layout.lanes]
        restarts = np.zeros(len(given), RESTART)
        restarts["seed"] = restart_seeds(seed, first + np.arange(len(given)))
        restarts["gain"], restarts["trace_slot"] = 1.0, -1
        engine = layouts.engine(layout, given)
        launch(engine, budget, restarts, [lambda levels: temperatures[levels.astype(np.intp)]])
        yield engine.finals(len(given))


def reads_at_random(
    layouts: Layouts,
    starts: np.ndarray,
    temperatures: np.ndarray,
    sweeps: int,
    rule: Rule,
    seed: int,
) -> Iterator[Reads]:
    """The same, but each step tries a random spin. Lanes cannot, since they share their spin."""
    couplings = layouts.couplings.as_type(np.dtype(np.int64))
    for start, own_seed in zip(starts, restart_seeds(seed, np.arange(len(starts))), strict=True):
        bits = start.copy()
        _anneal_at_random(couplings, bits, temperatures, sweeps * len(bits), rule, own_seed)
        yield bits[None], np.array([layouts.energy.cost(bits)])


@kernel
def _anneal_at_random(
    couplings: Couplings,
    bits: np.ndarray,
    temperatures: np.ndarray,
    moves: int,
    rule: Rule,
    seed: int,
) -> None:
    linear, starts, neighbours, weights, unit = couplings[:5]
    rng, fields = seeded(seed), linear.copy()
    for spin in range(len(bits)):
        for entry in range(starts[spin], starts[spin + 1]):
            fields[spin] += weights[entry] * bits[neighbours[entry]]
    for temperature in temperatures:
        for _ in range(moves):
            chosen = np.uint64(rng.randrange(len(bits)))
            sign = 1 - 2 * bits[chosen]
            delta = sign * fields[chosen] * unit
            if delta > 0 or not rule.is_metropolis:
                u = rng.random()
                if delta * abs(delta) * u > temperature * temperature:  # as `Rule.is_bounded` says
                    continue
                if delta > threshold(rule, temperature, u):
                    continue
            bits[chosen] ^= 1
            for place in range(np.uint64(starts[chosen]), np.uint64(starts[chosen + np.uint64(1)])):
                fields[neighbours[place]] += sign * weights[place]
