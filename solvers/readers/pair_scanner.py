"""A compiled reader of long lists of named pairs. Like `scan`, it gives up on anything unusual."""

from collections.abc import Iterable

import numpy as np

from solvers.engine.compiler import inlined
from solvers.engine.intrinsics import borrow
from solvers.engine.kernels import kernel
from solvers.readers.scanner import PADDING, padded, powers_of_ten, scan_number

_SPACE, _TAB, _NEWLINE = b" \t\n"
_FIRST, _SECOND, _AMOUNT, _OTHER = range(4)
_BATCH = 512
u64 = np.uint64


def scan_pairs(
    pieces: Iterable[str], separator: str, width: int, ends: tuple[int, int], amount: int | None
) -> tuple[list[str], np.ndarray, np.ndarray] | None:
    """The names as they first occur, and each line's places among them and its amount.

    `pieces` are runs of whole lines, and short enough to stay in the processor's cache.
    """
    roles, cut = np.full(width, _OTHER), ord(separator)
    roles[list(ends)] = _FIRST, _SECOND
    if amount is not None:
        roles[amount] = _AMOUNT
    table = np.zeros((1, 2), u64)  # a name's hash, and its place counted from 1
    names: list[str] = []
    places, values, has_gap = [], [], False
    for piece in pieces:
        if '"' in piece or "#" in piece or "%" in piece:
            return None
        if not (lines := piece.rstrip("\n")):
            continue
        if has_gap:
            return None  # the rows would no longer tell their lines
        data, has_gap = padded(lines), len(piece) > len(lines) + 1
        rows = np.count_nonzero(data == _NEWLINE) - PADDING + 1
        hashes, starts = np.empty(2 * rows, u64), np.empty(2 * rows, np.int64)
        places.append(np.empty(2 * rows, np.int32))
        values.append(np.ones(rows))
        if not kernel(_cut)(data, cut, roles, powers_of_ten(), hashes, starts, values[-1]):
            return None
        if 3 * (len(names) + len(hashes)) > 2 * len(table):
            old, table = table, np.zeros((4 << (len(names) + len(hashes)).bit_length(), 2), u64)
            kernel(_refill)(table, old)
        spelled = kernel(_number_names)(data, cut, hashes, starts, table, len(names), places[-1])
        new = spelled.tobytes().decode().split("\n")[:-1]
        if not all(new) or new != list(map(str.strip, new)):
            return None
        names += new
    return names, np.concatenate(places).reshape(-1, 2), np.concatenate(values)


@inlined
def _ends_cell(byte: int, cut: int) -> bool:
    return (byte == cut) | (byte == _NEWLINE) | ((byte == _TAB) & (cut == _SPACE))


def _cut(
    data: np.ndarray,
    cut: int,
    roles: np.ndarray,
    powers: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
) -> bool:
    data, powers = borrow((data, powers))
    at = 0
    for row in range(len(values)):
        for column, role in enumerate(roles):
            while data[u64(at)] == _SPACE:
                at += 1
            if role == _AMOUNT:
                at, values[row] = scan_number(data, at, powers)
            else:
                start, hashed = at, u64(0xCBF29CE484222325)
                while not _ends_cell(data[u64(at)], cut):
                    hashed = (hashed ^ u64(data[u64(at)])) * u64(0x9E3779B97F4A7C15)
                    hashed, at = hashed ^ (hashed >> u64(32)), at + 1
                if role != _OTHER:
                    hashes[2 * row + role], starts[2 * row + role] = hashed, start
            is_last = column == len(roles) - 1
            if not _ends_cell(data[u64(at)], cut) or (data[u64(at)] == _NEWLINE) != is_last:
                return False
            at += 1
        if values[row] != values[row]:
            return False
    return True


def _number_names(
    data: np.ndarray,
    cut: int,
    hashes: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    count: int,
    places: np.ndarray,
) -> np.ndarray:
    """Names are told apart by 64 bits of hash. Returns the new ones, a line each."""
    spelled, length = np.empty(len(data), np.uint8), 0
    data, hashes, table, places = borrow((data, hashes, table, places))
    for first in range(0, len(hashes), _BATCH):
        batch = range(first, min(first + _BATCH, len(hashes)))
        for index in batch:  # without a branch, so that the waits for memory overlap
            places[index] = table[hashes[index] & u64(len(table) - 1), 1]
        for index in batch:
            slot = _slot(table, hashes[index])
            if not table[slot, 1]:
                count, at = count + 1, starts[index]
                table[slot, 0], table[slot, 1] = hashes[index], count
                while not _ends_cell(data[at], cut):
                    spelled[length], length, at = data[at], length + 1, at + 1
                spelled[length], length = _NEWLINE, length + 1
            places[index] = table[slot, 1] - u64(1)
    return spelled[:length]


def _refill(table: np.ndarray, old: np.ndarray) -> None:
    table, old = borrow((table, old))
    for row in range(len(old)):
        if old[row, 1]:
            slot = _slot(table, old[row, 0])
            table[slot, 0], table[slot, 1] = old[row, 0], old[row, 1]


@inlined
def _slot(table: np.ndarray, hashed: np.uint64) -> np.uint64:
    mask = u64(len(table) - 1)
    slot = hashed & mask
    while table[slot, 1] and table[slot, 0] != hashed:
        slot = (slot + u64(1)) & mask
    return slot
