"""The random part of the lanes: the largest cost change that each coming attempt will take.

Working out a logarithm in each lane would be most of a step. Instead, a table holds the shuffled
quantiles of the rule's threshold at T = 1. A restart's draw is the entry at its *index* plus a hash
of the step. Restarts that follow one another have indices that do, so one load serves many lanes,
and yet a draw depends on nothing but the seed and the step.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from solvers.engine.compiler import compiled, inlined, signed
from solvers.engine.records import Budget
from solvers.engine.rng import restart_seeds
from solvers.engine.rule import Rule, threshold
from solvers.engine.vectors import (
    aligned_zeros,
    bit_width,
    convert,
    first_lane,
    floor,
    full,
    load,
    store,
    where,
    whole,
)
from solvers.problems.spins.couplings import BURST, Couplings

u64 = np.uint64

_QUANTILE_BITS = 15
_QUANTILES = 1 << _QUANTILE_BITS
#: So many indices share a hash. The lowest quantiles of u lie as far apart in the table, and are
#: refined by a second draw, so that rare climbs have their exact chance.
_FAMILY = 1 << 10
#: The most lanes that one load serves.
_CHUNK = 64
#: The hash counts steps in 32 bits, and takes other keys for each such span.
KEY_SPAN = 1 << 32
_GOLDEN = 0x9E3779B9
_COINS = np.uint32(1 << 13)
# In units. Less would change nothing, and subnormal floats are slow.
_COLDEST = 1e-20
# Times this, the seeds of successive restarts are successive numbers.
_TO_INDEX = pow(int(restart_seeds(0, np.ones(1))[0]), -1, 2**53)


@inlined
def mixed(bits: Any) -> Any:
    """SplitMix64's hash, of a uint64 or an array of them."""
    bits = bits + u64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@compiled
class Limits(NamedTuple):
    """Draws for up to `BURST` steps, each of which has a row in `largest` and in `keen`."""

    ranks: np.ndarray  # each entry's quantile of u
    logarithms: np.ndarray  # -ln u of each entry
    thresholds: np.ndarray  # the same under another rule
    tabulated: np.ndarray  # the address of that rule, or 0 while they are not in use
    coins: np.ndarray  # 0 one time in 32, and otherwise 1
    turns: np.ndarray  # the hash's input for the steps from 0 on
    entries: np.ndarray  # scratch: for each step, the entry of a chunk's first lane
    scales: np.ndarray  # scratch: a row of temperatures in units for each level
    chunks: np.ndarray  # [lane, 3], at each chunk's first lane: its length, index and key
    largest: np.ndarray  # the largest cost change to take, in units
    keen: np.ndarray  # 0 to pass over a change of 0
    unit: float
    molten: float  # in units; from here up, the lowest quantiles take any flip, refined or not
    hottest: float  # in units; any more heat would change nothing
    every_lane: Any
    #: Masks with a bit for each lane of the shortest load and of the longest. Each type of mask
    #: costs the compiler another `look_up`, so both are of 32 bits where that will do.
    short_chunk: Any
    long_chunk: Any

    def assign(self, group: np.ndarray) -> None:
        """Cut the group into *chunks* of restarts that follow one another."""
        chunks, first = self.chunks, 0
        for lane in range(len(group)):
            index = group[lane]["seed"] * _TO_INDEX & (2**53 - 1)
            chunks[lane, 1], chunks[lane, 2] = index, mixed(u64(index // _FAMILY))
            follows = index - chunks[first, 1] == lane - first
            if not follows or index % _FAMILY == 0:
                first = lane
            chunks[first, 0] = lane + 1 - first

    def draw(
        self, budget: Budget, lanes: int, step: int, count: int, table: np.ndarray, offset: int
    ) -> None:
        """Draw for `count` steps within one `KEY_SPAN`, from `offset` moves into `table` on."""
        width = bit_width(self.every_lane)
        rule, cool_every, hottest = budget.acceptance, budget.cool_every, self.hottest
        wanted = rule.address if rule.is_linear else 0
        if self.tabulated[0] != wanted:
            for entry in range(len(self.ranks) if wanted else 0):
                u = (self.ranks[entry] + 0.5) / _QUANTILES
                self.thresholds[entry] = threshold(rule, 1.0, u)
            self.tabulated[0] = wanted

        row = signed(u64(offset) // u64(cool_every))
        made, level, refines = offset - row * cool_every, 0, not rule.is_metropolis
        while level * cool_every < made + count:
            scale = load(table, (row + level) * width, width) * (1.0 / self.unit)
            scale = where(scale < hottest, where(scale < _COLDEST, _COLDEST, scale), hottest)
            store(self.scales, level * row_length(width), convert(scale, np.float32))
            refines |= (scale < self.molten) != 0
            level += 1

        lane = 0
        while lane < lanes:
            rare, length = self.find_entries(lane, step), self.chunks[lane, 0]
            if width == 1 or length <= 16:
                self.look_up(rule, lane, count, cool_every - made, cool_every, self.short_chunk)
            elif width == 32 or length <= 32:
                self.look_up(rule, lane, count, cool_every - made, cool_every, np.uint32(0))
            else:
                self.look_up(rule, lane, count, cool_every - made, cool_every, self.long_chunk)
            singly = (rare if refines else u64(0)) if rule.is_linear else ~u64(0)
            while first_lane(singly) < count:
                turn = first_lane(singly)
                singly &= singly - u64(1)
                level = row if made + turn < cool_every else (offset + turn) // cool_every
                self.work_out(rule, lane, turn, step, table, level)
            lane += length

    def find_entries(self, lane: int, step: int) -> np.uint64:
        """Fill in a chunk's `entries`. Returns the turns at which it meets a lowest quantile."""
        length, index, key = self.chunks[lane, 0], self.chunks[lane, 1], self.chunks[lane, 2]
        bits = load(self.turns, 0, BURST) + (step * _GOLDEN + key)
        bits = (bits ^ (bits >> 16)) * 0x21F0AAAD
        bits = (bits ^ (bits >> 15) ^ ((key >> 32) + step // KEY_SPAN * _GOLDEN)) * 0x735A2D97
        bits = ((bits >> (32 - _QUANTILE_BITS)) + index) & (_QUANTILES - 1)
        store(self.entries, 0, bits)
        return convert(-bits & (_FAMILY - 1), np.int32) < length

    def look_up(
        self, rule: Rule, lane: int, count: int, end: int, every: int, chunk_mask: Any
    ) -> None:
        """A chunk's draws, for as many lanes as `chunk_mask` has bits.

        The first level ends at the turn `end`, and each other one `every` turns later.
        """
        chunk = bit_width(chunk_mask)
        quantiles = self.thresholds if self.tabulated[0] else self.logarithms
        largest, stride = self.largest, row_length(bit_width(self.every_lane))
        first, place = 0, lane
        while first < count:
            scales = load(self.scales, place, chunk)
            for turn in range(u64(first), u64(end if end < count else count)):
                entry, slot = self.entries[turn], turn * u64(stride) + u64(lane)
                limit = scales * load(quantiles, entry, chunk)
                store(largest, slot, whole(limit if rule.is_metropolis else floor(limit), largest))
                store(self.keen, slot, convert(load(self.coins, entry % _COINS, chunk), largest))
            first, end, place = end, end + every, place + stride

    def keen_at(self, slot: np.uint64) -> Any:
        return load(self.keen, slot, bit_width(self.every_lane))

    def work_out(
        self, rule: Rule, lane: int, turn: int, step: int, table: np.ndarray, row: int
    ) -> None:
        """Ask the rule itself, with u in full: for the lowest quantile, or if it has no table."""
        entry, hottest = signed(self.entries[u64(turn)]), self.hottest
        slot = turn * row_length(bit_width(self.every_lane)) + lane
        first = -entry % _FAMILY * rule.is_linear
        for place in range(first, first + 1 if rule.is_linear else self.chunks[lane, 0]):
            noise = mixed(mixed(u64(self.chunks[lane, 1] + place)) + u64(step + turn)) >> u64(28)
            u = (self.ranks[entry + place] + (noise + 0.5) * 2.0**-36) / _QUANTILES
            limit = full(1, threshold(rule, table[row, lane + place], u) / self.unit, np.float32)
            limit = where(-hottest < limit, where(limit < hottest, limit, hottest), -hottest)
            store(self.largest, slot + place, whole(floor(limit), self.largest))


class LoneLimits(Limits):
    """The same draws for one restart, whose vectors run along the steps."""

    def look_up(
        self, rule: Rule, lane: int, count: int, end: int, every: int, chunk_mask: Any
    ) -> None:
        quantiles = self.thresholds if self.tabulated[0] else self.logarithms
        scales, first, level = self.scales, 0, 0
        for turn in range(u64(count)):  # beyond the levels' own places
            scales[turn + u64(BURST)] = quantiles[self.entries[turn]]
        while first < count:
            for ahead in range(first, end if end < count else count, 16):
                limit = load(scales, BURST + ahead, 16) * scales[u64(level)]
                limit = limit if rule.is_metropolis else floor(limit)
                store(self.largest, ahead, whole(limit, self.largest))
            first, end, level = end, end + every, level + 1

    def keen_at(self, slot: np.uint64) -> Any:
        return convert(load(self.coins, self.entries[slot] % _COINS, 1), self.largest)


@inlined
def row_length(width: int) -> int:
    """It leaves room for a chunk that overhangs the last lane."""
    return 1 if width == 1 else 2 * width


def limits_for(couplings: Couplings, every_lane: Any, lanes: int) -> Limits:
    ranks, logarithms, coins = _tables()
    turns = np.arange(BURST, dtype=np.uint32) * np.uint32(_GOLDEN)
    room = BURST * (row_length(lanes) + 2)
    largest, keen = aligned_zeros(2 * room, couplings.weights.dtype).reshape(2, room)
    return (LoneLimits if lanes == 1 else Limits)(
        ranks=ranks,
        logarithms=logarithms,
        thresholds=np.empty_like(logarithms),
        tabulated=np.zeros(1, np.int64),
        coins=coins,
        turns=turns,
        entries=np.zeros_like(turns),
        scales=np.zeros(room, np.float32),
        chunks=np.zeros((lanes, 3), np.int64),
        largest=largest,
        keen=keen,
        unit=couplings.unit,
        molten=couplings.reach / (0.99 * math.log(_FAMILY)),
        # Narrow fields need products of a temperature and a quantile that fit in 32 bits.
        hottest=1.9e8 if couplings.reach < 2**15 else 1e30,
        every_lane=every_lane,
        short_chunk=np.uint32(0) if lanes == 1 else np.uint16(0),
        long_chunk=np.uint64(0) if lanes == 64 else np.uint32(0),
    )


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each repeats its beginning, so that a load can run past its end."""
    keys = mixed(np.arange(_QUANTILES, dtype=u64))
    keys[::_FAMILY] = np.arange(_QUANTILES // _FAMILY)
    ranks = np.empty(_QUANTILES, np.uint16)
    ranks[np.argsort(keys)] = np.arange(_QUANTILES)
    ranks = np.resize(ranks, _QUANTILES + _CHUNK)
    logarithms = -np.log((ranks + 0.5) / _QUANTILES).astype(np.float32)
    coins = np.argsort(mixed(keys[:_COINS])) % 32 > 0
    return ranks, logarithms, np.resize(coins, len(coins) + _CHUNK).astype(np.int8)
