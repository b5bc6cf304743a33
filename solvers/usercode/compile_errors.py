"""Turns numba's pages of complaint into a few lines that point at the user's code."""

import linecache
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import errors

from solvers.engine.fingerprint import is_own_file
from solvers.errors import InputError

_PLACE = re.compile(r'File "(.+?)", line (\d+)|(?:at|from) (\S.*?) \((\d+)\)')
_RETURNS = "cost must return a number, propose a pair (change of cost, move), and commit nothing"
_OUR_RULES = re.compile(r"a compiled state .*")


@contextmanager
def compile_errors_explained(
    what: str, remedy: str, fault: type[InputError] = InputError
) -> Iterator[None]:
    try:
        yield
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        raise fault(f"numba cannot compile {what}: {_summary(error)}\n{remedy}") from None


def _summary(error: Exception) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    if rule := _OUR_RULES.search(text):
        return rule[0]
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith(("Failed in", "- Resolution"))]
    reason = lines[0] if lines else type(error).__name__
    if reason.startswith("No implementation") and len(lines) > 1:
        reason = f"it has no {lines[1].removeprefix('>>> ')}"
    reason = re.sub(r"_[0-9a-f]{20}\b", "", reason)  # the versions in the names of classes
    for found in _PLACE.finditer(text):
        file, number = (group for group in found.groups() if group)
        file = file if file.startswith("<") else os.path.abspath(file)  # noqa: PTH100
        if is_own_file(file) and file.endswith((".py", ">")):
            linecache.checkcache(file)
            line = linecache.getline(file, int(number)).strip()
            return f"{reason:.300}\n  {file}, line {number}: {line}"
    return f"{reason:.300}\n  {_RETURNS}"
