"""Keeps the arrays of problems in a temporary file, so that they take memory only while in use."""

import mmap
import os
import pickle
import tempfile
import weakref
from typing import NamedTuple

from solvers.problems.base import Problem

#: A smaller problem is not worth moving.
_SMALLEST_BYTES = 2**16
_FILE_BYTES = 2**32  # sparse; each file costs a descriptor
_ALIGNMENT = 64


class Shelved(NamedTuple):
    outline: bytes  # the pickle, without the contents of its arrays
    pages: mmap.mmap
    spans: list[slice]

    def problem(self) -> Problem:
        """A new object, whose arrays take memory from their first use until it is dropped."""
        whole = memoryview(self.pages)
        problem = pickle.loads(self.outline, buffers=[whole[span] for span in self.spans])
        weakref.finalize(problem, self._release).atexit = False
        return problem

    @property
    def size(self) -> int:
        return self.spans[-1].stop - self.spans[0].start

    def _release(self) -> None:
        start = self.spans[0].start - self.spans[0].start % mmap.PAGESIZE
        self.pages.madvise(mmap.MADV_DONTNEED, start, self.spans[-1].stop - start)


class Shelf:
    def __init__(self) -> None:
        self._pages: mmap.mmap | None = None
        self._used = 0

    def put(self, problem: Problem) -> Shelved | None:
        """None if the problem is to stay in memory."""
        if problem.runs_user_code or problem.judge is not None:
            return None
        buffers: list[pickle.PickleBuffer] = []
        try:
            outline = pickle.dumps(problem, 5, buffer_callback=buffers.append)
            contents = [buffer.raw() for buffer in buffers]
            size = sum(content.nbytes + _ALIGNMENT for content in contents)
            if size < _SMALLEST_BYTES:
                return None
            pages = self._with_room(size)
            return Shelved(outline, pages, list(map(self._write, contents)))
        except (OSError, pickle.PicklingError, AttributeError, TypeError):
            return None

    def _with_room(self, size: int) -> mmap.mmap:
        if self._pages is None or self._used + size > len(self._pages):
            self._pages, self._used = None, 0
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._file.truncate(max(size, _FILE_BYTES))
            self._pages = mmap.mmap(self._file.fileno(), 0)
        return self._pages

    def _write(self, content: memoryview) -> slice:
        """Not through the mapping, where a full disk would be a crash."""
        span, written = slice(self._used, self._used + content.nbytes), 0
        while written < content.nbytes:
            written += os.pwrite(self._file.fileno(), content[written:], span.start + written)
        self._used = span.stop + -span.stop % _ALIGNMENT
        return span
