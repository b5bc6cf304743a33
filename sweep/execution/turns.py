"""Lets settings with a `duration` take turns, so that they share the machine's good and bad spells.

Its speed drifts over seconds, and decides how many moves a restart gets.
"""

import itertools
from collections.abc import Iterable, Iterator

from sweep.execution.work import PROBLEMS_PER_WORKER, Cell

_MOST_TURNS, _MOST_CELLS = 64, 4096


def in_turns(cells: Iterable[Cell]) -> Iterator[Cell]:
    """The same restarts. Those without a `duration` stay in their order."""
    for (_, is_timed), alike in itertools.groupby(cells, _kind):
        if not is_timed:
            yield from alike
            continue
        for group in _groups(alike):
            for turn in itertools.zip_longest(*map(_pieces, group)):
                yield from filter(None, turn)


def _kind(cell: Cell) -> tuple[str, bool]:
    return cell.instance, bool(cell.setting.duration)


def _groups(cells: Iterable[Cell]) -> Iterator[list[Cell]]:
    group: list[Cell] = []
    variants: set[str] = set()
    for cell in cells:
        variants.add(cell.setting.params.text)
        if len(group) == _MOST_CELLS or len(variants) > PROBLEMS_PER_WORKER:
            yield group
            group, variants = [], {cell.setting.params.text}
        group.append(cell)
    yield group


def _pieces(cell: Cell) -> Iterator[Cell]:
    size = -(-len(cell.restarts) // _MOST_TURNS)
    for first in range(0, len(cell.restarts), size):
        yield cell._replace(restarts=cell.restarts[first : first + size])
