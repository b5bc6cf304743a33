"""Solutions in the file formats of their fields."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.readers.qaplib import MAX_FACILITIES
from solvers.readers.text import (
    Text,
    after_titles,
    check_length,
    count,
    numbers,
    permutation,
    read_text,
    spaced,
)
from solvers.readers.tsplib import Keywords


def read_solution(path: Path | str) -> list[int] | list[float] | Any:
    """Read a TSPLIB tour or QAPLIB solution (made 0-based), or else what is written."""
    text = read_text(path)
    suffix = text.suffix
    if suffix == ".json" or text.content.lstrip()[0] in "[{":
        return _json(text)
    if suffix == ".tour" or re.search("TOUR_SECTION", text.content, re.IGNORECASE):
        return _tour(text)
    return _assignment(text) if suffix == ".sln" else _list(text)


def format_tour(name: str, tour: Sequence[int] | np.ndarray, length: float) -> str:
    """Write a 0-based tour as a TSPLIB file."""
    lines = [
        f"NAME : {' '.join(name.split())}",
        f"COMMENT : Length {_shortest(length)}",
        "TYPE : TOUR",
        f"DIMENSION : {len(tour)}",
        "TOUR_SECTION",
        *(str(int(city) + 1) for city in tour),
        "-1",
        "EOF",
    ]
    return "\n".join(lines) + "\n"


def format_qap_solution(permutation: Sequence[int] | np.ndarray, cost: float) -> str:
    """Write a 0-based permutation as a QAPLIB solution file."""
    locations = " ".join(str(int(location) + 1) for location in permutation)
    return f"{len(permutation)} {_shortest(cost)}\n{locations}\n"


def _shortest(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _json(text: Text) -> Any:
    def finite(word: str) -> float:
        if not np.isfinite(value := float(word)):
            line = text.line_at(text.content.find(word))
            raise text.error(f"{word[:40]} is not a finite number. Correct it.", line)
        return value

    try:
        return json.loads(text.content, parse_float=finite, parse_constant=finite)
    except json.JSONDecodeError as error:
        raise text.error(f"not valid JSON: {error.msg}. Correct it.", error.lineno) from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise text.error("the JSON is too deep, or a number too long. Correct it.") from None


def _tour(text: Text) -> list[int]:
    keywords = Keywords(text)
    section = spaced(keywords.require("TOUR_SECTION"))
    values = numbers(section)
    ends = np.flatnonzero(values == -1)
    if len(ends):
        if len(ends) != len(values) - ends[0]:
            line = section.line_of_number(ends[0] + 1)
            raise text.error("more cities follow the closing -1. Keep one tour per file.", line)
        values = values[: ends[0]]
    if len(values) > 1 and values[0] == values[-1]:
        values = values[:-1]  # the return to the start, written out
    if "DIMENSION" in keywords.parts or not len(ends) or not len(values):
        check_length(section, values, keywords.dimension(), "cities")
    return _from_zero(section, values, "city")


def _assignment(text: Text) -> list[int]:
    text = after_titles(spaced(text))
    size = count(text, text.content.split(maxsplit=1)[0], "facilities", MAX_FACILITIES)
    check_length(text, numbers(text), size + 2, "numbers (size, cost and permutation)")
    body = text.part(next(islice(re.finditer(r"\S+", text.content), 2, None)).start())
    return _from_zero(body, numbers(body), "location")


def _from_zero(text: Text, values: np.ndarray, what: str) -> list[int]:
    return permutation(text, values, 0 if (values == 0).any() else 1, what).tolist()


def _list(text: Text) -> list[int] | list[float] | list[str]:
    lines = [line.strip() for line in text.content.split("\n")]
    if not any(re.match(r"[-+−#%\"]|\.?\d", line) for line in lines) and sum(map(bool, lines)) > 2:
        return [line for line in lines if line]  # names
    body = after_titles(spaced(text))
    pair = re.search(r"^[-+]?\d+,\d+$", text.content, re.MULTILINE)
    if pair and body.last_line() > body.first_line and not re.search(",.*,", text.content):
        raise text.error(
            "this may be two numbers, or one with a decimal comma. Write decimals with a point "
            "and separate numbers with spaces.",
            text.line_at(pair.start()),
        )
    values = numbers(body).tolist()
    return values if re.search("[.eE]", body.content) else [int(value) for value in values]
