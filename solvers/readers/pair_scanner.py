"""A compiled reader of long lists of named pairs. Like `scan`, it gives up on anything unusual."""

import numpy as np

from solvers.engine.compiler import inlined
from solvers.engine.intrinsics import borrow
from solvers.engine.kernels import kernel
from solvers.readers.scanner import padded, powers_of_ten, scan_number

_SPACE, _TAB, _NEWLINE = b" \t\n"
_FIRST, _SECOND, _AMOUNT, _OTHER = range(4)
u64 = np.uint64


def scan_pairs(
    content: str, separator: str, width: int, ends: tuple[int, int], amount: int | None
) -> tuple[list[str], np.ndarray, np.ndarray] | None:
    """The names as they first occur, and each line's places among them and its amount."""
    content = content.rstrip("\n")
    if '"' in content or "#" in content or "%" in content:
        return None
    roles = np.full(width, _OTHER)
    roles[list(ends)] = _FIRST, _SECOND
    if amount is not None:
        roles[amount] = _AMOUNT
    data, count = padded(content), content.count("\n") + 1
    hashes, starts, values = np.empty(2 * count, u64), np.empty(2 * count, np.int64), np.ones(count)
    if not kernel(_cut)(data, ord(separator), roles, powers_of_ten(), hashes, starts, values):
        return None
    places, spelled = kernel(_number_names)(data, ord(separator), hashes, starts)
    names = spelled.tobytes().decode().split("\n")[:-1]
    is_plain = all(names) and all(name == name.strip() for name in names)
    return (names, places.reshape(-1, 2), values) if is_plain else None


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
    data: np.ndarray, cut: int, hashes: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Names are told apart by 64 bits of hash. Also returns them, a line each."""
    places, spelled = np.empty(len(hashes), np.int32), np.empty(len(data), np.uint8)
    table = np.zeros((1 << 12, 2), u64)  # a hash, and its name's place counted from 1
    count = length = 0
    for index, hashed in enumerate(hashes):
        slot = _slot(borrow(table), hashed)
        if not table[slot, 1]:
            count, at = count + 1, starts[index]
            table[slot, 0], table[slot, 1] = hashed, count
            while not _ends_cell(data[at], cut):
                spelled[length], length, at = data[at], length + 1, at + 1
            spelled[length], length = _NEWLINE, length + 1
        places[index] = table[slot, 1] - u64(1)
        if 2 * count > len(table):
            old, table = table, np.zeros((4 * len(table), 2), u64)
            for row in range(len(old)):
                if old[row, 1]:
                    slot = _slot(table, old[row, 0])
                    table[slot, 0], table[slot, 1] = old[row, 0], old[row, 1]
    return places, spelled[:length]


@inlined
def _slot(table: np.ndarray, hashed: np.uint64) -> np.uint64:
    mask = u64(len(table) - 1)
    slot = hashed & mask
    while table[slot, 1] and table[slot, 0] != hashed:
        slot = (slot + u64(1)) & mask
    return slot
