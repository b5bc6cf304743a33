"""A compiled reader of plainly written numbers, for files of many megabytes.

It gives up on anything unusual, which the slower readers then accept or explain.
"""

from fractions import Fraction
from functools import cache

import numpy as np

from solvers.engine.compiler import inlined, signed
from solvers.engine.intrinsics import borrow
from solvers.engine.kernels import kernel

#: Below this many characters, loading the kernel takes longer than it saves.
WORTH_SCANNING = 2_000_000
PADDING = 3
_REACH = 80  # the largest power of ten, either way
_SPACE, _TAB, _NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _E, _I, _N, _F = b" \t\n+-.0einf"
_LOWER = 0x20


def scan(content: str, separator: str = " ") -> tuple[np.ndarray, int] | None:
    """The numbers, and how many each line has (0 if that varies). An empty cell gives NaN."""
    data = padded(content)
    values = np.empty(len(data))
    cut = -1 if separator == " " else ord(separator)
    count, width = kernel(_scan)(data, cut, powers_of_ten(), values)
    return None if count < 0 else (values[:count], width)


def padded(content: str) -> np.ndarray:
    """Its bytes, and enough line ends after them that no look ahead passes the end."""
    return np.frombuffer((content + "\n" * PADDING).encode(), np.uint8)


@cache
def powers_of_ten() -> np.ndarray:
    """Each as the sum of two floats."""
    exact = [Fraction(10) ** power for power in range(-_REACH, _REACH + 1)]
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


def _scan(data: np.ndarray, cut: int, powers: np.ndarray, values: np.ndarray) -> tuple[int, int]:
    data, powers, values = borrow((data, powers, values))
    at = count = line_start = 0
    width, is_filled = -1, False
    while at < len(data):
        byte = data[np.uint64(at)]
        if byte == cut:
            if not is_filled:
                values[count] = np.nan
                count += 1
            is_filled = False
        elif byte == _NEWLINE:
            if count > line_start:
                width = count - line_start if width < 0 or width == count - line_start else 0
            line_start, is_filled = count, False
        elif byte != _SPACE and byte != _TAB:
            at, value = scan_number(data, at, powers)
            byte = data[np.uint64(at)]
            if value != value or (byte > _SPACE and byte != cut) or (is_filled and cut >= 0):
                return -1, 0
            values[np.uint64(count)] = value
            count, is_filled = count + 1, True
            continue
        at += 1
    return count, max(width, 0)


@inlined
def scan_number(data: np.ndarray, at: int, powers: np.ndarray) -> tuple[int, float]:
    """The place after the number that starts here, and its value or NaN."""
    sign = -1.0 if data[np.uint64(at)] == _MINUS else 1.0
    first = at + (sign < 0 or data[np.uint64(at)] == _PLUS)
    at, digits, dropped = _digits(data, first, np.uint64(0))
    power, length = dropped, at - first
    if data[np.uint64(at)] == _POINT:
        first = at + 1
        at, digits, dropped = _digits(data, first, digits)
        power, length = power - (at - first), length + at - first
    if length == 0:
        is_inf = data[at] | _LOWER == _I and data[at + 1] == _N and data[at + 2] == _F
        return (at + 3, sign * np.inf) if is_inf and data[at - 1] != _POINT else (at, np.nan)
    if data[np.uint64(at)] | _LOWER == _E:
        is_down = data[at + 1] == _MINUS
        first = at + 1 + (is_down or data[at + 1] == _PLUS)
        at, exponent, _ = _digits(data, first, np.uint64(0))
        dropped += not 0 < at - first < 4
        power += -signed(exponent) if is_down else signed(exponent)
    if dropped or abs(power) > _REACH:
        return at, np.nan
    return at, sign * _scaled(digits, power, powers)


@inlined
def _digits(data: np.ndarray, at: int, number: np.uint64) -> tuple[int, np.uint64, int]:
    """Append the digits from here on to `number`, and count those that 19 places cannot hold."""
    dropped = 0
    while _ZERO <= data[np.uint64(at)] <= _ZERO + 9:
        if number < np.uint64(10**18):
            number = number * np.uint64(10) + np.uint64(data[np.uint64(at)] - _ZERO)
        else:
            dropped += 1
        at += 1
    return at, number, dropped


@inlined
def _scaled(digits: np.uint64, power: int, powers: np.ndarray) -> float:
    """digits·10^power, rounded once from about 100 bits (Dekker's exact product)."""
    high = float(digits)
    if power == 0:
        return high
    if digits < np.uint64(2**53) and -22 <= power < 0:
        return high / powers[_REACH - power, 0]  # both are exact
    low = float(np.int64(digits - np.uint64(high)))
    scale, rest = powers[_REACH + power, 0], powers[_REACH + power, 1]
    (a, b), (c, d) = _halves(high), _halves(scale)
    product = high * scale
    error = ((a * c - product) + a * d + b * c) + b * d
    return product + (error + (high * rest + low * scale))


@inlined
def _halves(value: float) -> tuple[float, float]:
    spread = value * (2.0**27 + 1.0)
    high = spread - (spread - value)
    return high, value - high
