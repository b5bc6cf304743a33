"""Show a table in a terminal, with as many columns as fit."""

from __future__ import annotations

from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.table import Table
from rich.text import Text

from sweep.text import printable
from sweep.verdict.text_table import DIAGNOSIS_NOTE, TextTable

_STYLES = {"best": "bold green", "tied": "green"}
_GUTTER = 2
_NARROWEST_NAMES, _NARROWEST_DIAGNOSIS = 24, 15


def _shown(heading: str) -> str:
    """Verdicts explain themselves, and their heading is wider than they are."""
    return "" if heading == "verdict" else heading


def _foldable(cell: str, width: int) -> str:
    """A word that is too long breaks at its bracket, and not in the midst of a number."""
    words = printable(cell).split(" ")
    return " ".join(
        word.replace("(", "\n(", 1) if cell_len(word) > width else word for word in words
    )


@dataclass(frozen=True)
class FittedTable:
    table: TextTable

    def _widths(self, room: int) -> dict[str, int]:
        """Fit the essential columns and the diagnosis by wrapping, and then others as they are."""
        table = self.table
        needed = {
            name: max(map(cell_len, (_shown(name), *cells)))
            for name, cells in table.columns.items()
        }
        wrapped = {table.names: _NARROWEST_NAMES, "diagnosis": _NARROWEST_DIAGNOSIS, "instance": 16}
        widths: dict[str, int] = {}
        room += _GUTTER
        for position, (heading, width) in enumerate(needed.items()):
            least = min(width, wrapped.get(heading, width))
            taken = widths if heading in wrapped else needed
            free = room - sum(taken[name] for name in widths)
            if position < table.essential or least + _GUTTER <= free:
                widths[heading] = least
                room -= _GUTTER
            elif heading not in wrapped:
                break
        for heading in filter(widths.__contains__, wrapped):
            others = sum(widths.values()) - widths[heading]
            widths[heading] = max(min(needed[heading], room - others), 4)
        return widths

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        source, widths = self.table, self._widths(options.max_width)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for heading, width in widths.items():
            justify: JustifyMethod = "left" if source.is_text(heading) else "right"
            table.add_column(
                Text(_shown(heading)), justify=justify, max_width=width, overflow="fold"
            )
        verdicts = source.columns.get("verdict")
        for row, cells in enumerate(zip(*(source.columns[name] for name in widths), strict=True)):
            style = _STYLES.get(verdicts[row]) if verdicts else None
            table.add_row(*map(Text, map(_foldable, cells, widths.values())), style=style)
        yield Text(printable(source.title), style="bold")
        yield table
        footnote = (
            source.footnote
            if "diagnosis" in widths
            else source.footnote.replace(DIAGNOSIS_NOTE, "")
        )
        if footnote:
            yield Text(footnote.rstrip(), style="dim")
        yield Text()
