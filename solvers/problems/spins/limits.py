"""The random part of the lanes: the largest cost change that each coming attempt will take.

A restart's numbers are a hash of its keys and the step, not a stream. So 64 of them can be made at
once either way, for 64 restarts or for 64 steps of one, and both ways agree.
"""

from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled
from solvers.engine.logarithm import ln
from solvers.engine.rule import Rule, threshold
from solvers.engine.vectors import convert, full, load, store, view, where

SLOTS = 64
#: The hash counts steps in 32 bits, and takes other keys for each such span.
KEY_SPAN = 1 << 32
GOLDEN = 0x9E3779B9


@compiled
class Limits(NamedTuple):
    """Draws for `SLOTS` attempts at a time. Costs and temperatures are in whole units."""

    phases: np.ndarray  # of each slot: its first key, moved on by as many steps as it runs ahead
    keys: np.ndarray  # of each slot: its second key
    temperatures: np.ndarray  # [draw, slot], flat; one row serves all draws of one level
    largest: np.ndarray  # [draw, slot], flat: the largest cost change to take
    lazy: np.ndarray  # a mask for each draw: the slots that pass over a change of 0

    def draw(self, rule: Rule, reach: int, unit: float, step: int, count: int, stride: int) -> None:
        """Make `count` draws, for the steps from `step` on, within one `KEY_SPAN`.

        `stride` is `SLOTS` if each draw has temperatures of its own, and otherwise 0.
        """
        phases = load(self.phases, 0, SLOTS)
        keys = load(self.keys, 0, SLOTS) + step // KEY_SPAN * GOLDEN
        cap: Any = full(SLOTS, reach, np.float32)
        for draw in range(count):
            bits = phases + (step + draw) * GOLDEN
            bits = (bits ^ (bits >> 16)) * 0x21F0AAAD
            bits = (bits ^ (bits >> 15) ^ keys) * 0x735A2D97
            bits = bits ^ (bits >> 15)
            # 23 bits make a float from 1 to 2, which moves to the open interval from 0 to 1.
            uniform = view((bits >> 9) ^ 0x3F800000, np.float32) - (1.0 - 2.0**-24)
            limit = -load(self.temperatures, draw * stride, SLOTS) * ln(uniform)
            if not rule.is_metropolis:
                limits = np.empty(SLOTS, np.float32)
                store(limits, 0, uniform)
                for slot in range(SLOTS):
                    temperature = self.temperatures[draw * stride + slot] * unit
                    limits[slot] = threshold(rule, temperature, limits[slot]) / unit
                limit = load(limits, 0, SLOTS)
            binds = limit < cap
            limit = where(binds, limit, cap)
            limit = where(-cap < limit, limit, -cap)
            store(self.largest, draw * SLOTS, convert(limit, self.largest))
            # Spins in a fixed order that always took a free flip could circle for ever.
            self.lazy[draw] = binds & ((bits & 31) == 0)
