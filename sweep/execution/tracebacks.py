"""A failure as it is stored. People share their rows, so it names no folder of theirs."""

import os
import re
import sysconfig
import traceback
from pathlib import Path

import solvers
import sweep
from solvers.errors import InputError

_FRAME = re.compile(r'^( +(?:\| +)?)File "(.+?)"(, line .*\n?(?:\1  .*\n)*)', re.MULTILINE)
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_OURS = tuple(f"{Path(str(package.__file__)).parent}/" for package in (solvers, sweep))
_STANDARD = (f"{sysconfig.get_path('stdlib')}/", "<frozen")


class RestartError(Exception):
    """A failure, with the status that its row gets."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message


def as_restart_error(error: BaseException) -> RestartError:
    if isinstance(error, RestartError):
        return error
    is_explained = isinstance(error, InputError)
    text = str(error) if is_explained else "".join(traceback.format_exception(error))
    return RestartError("error", text)


def shareable(message: str, folder: str) -> str:
    """Without our frames and Python's, and with paths that start from `folder`."""

    def frame(found: re.Match[str]) -> str:
        indent, path, rest = found.groups()
        if path.startswith(_OURS) or (path.startswith(_STANDARD) and not _INSTALLED.match(path)):
            return ""
        return f'{indent}File "{_shortened(path, folder)}"{rest}'

    text = _FRAME.sub(frame, message)
    if not _FRAME.search(text):
        text = text.replace("Traceback (most recent call last):\n", "")
    for start, name in ((folder, ""), (os.path.expanduser("~"), "~/")):  # noqa: PTH111
        text = text.replace(f"{start}/", name) if len(start) > 1 else text
    return text


def _shortened(path: str, folder: str) -> str:
    if _INSTALLED.match(path):
        return _INSTALLED.sub("", path)
    return (
        path.removeprefix(f"{folder}/")
        if folder and path.startswith(f"{folder}/")
        else Path(path).name
    )
