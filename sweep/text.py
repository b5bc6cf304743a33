"""Write numbers for people, and keep users' text inert wherever it is written."""

import math
import re

NOTHING = "–"

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<!\w)_|_(?!\w)")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def for_spreadsheet(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def number(value: float | None, digits: int = 3) -> str:
    """Round to some significant digits, but keep every digit before the point."""
    if value is None or not math.isfinite(value):
        return NOTHING
    if value == 0:
        return "0"
    if not 1e-3 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def compact(count: float | None) -> str:
    """Write a large count briefly, as in 1.25M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count is not None and math.isfinite(count) and count >= size:
            return number(count / size) + suffix
    return number(count)


def percent(share: float | None, digits: int = 3) -> str:
    return (
        NOTHING if share is None or not math.isfinite(share) else f"{number(100 * share, digits)}%"
    )


def share(part: float | None) -> str:
    """Write a share of runs briefly, but never as all of them when it is not."""
    return "> 99%" if part is not None and 0.995 <= part < 1 else percent(part, 2)


def duration(seconds: float | None) -> str:
    if seconds is None or not math.isfinite(seconds):
        return NOTHING
    if seconds >= 7200:
        return f"{number(seconds / 3600)} h"
    if seconds >= 120:
        return f"{number(seconds / 60)} min"
    if 0 < seconds < 1e-3:
        return f"{number(1e6 * seconds)} µs"
    return f"{number(1e3 * seconds)} ms" if seconds < 1 else f"{number(seconds)} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
