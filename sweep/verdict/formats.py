"""Tables of text, and the formats in which they leave: terminal, Markdown, LaTeX and CSV."""

from __future__ import annotations

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.text import Text

from sweep.text import for_markdown, for_spreadsheet, printable
from sweep.verdict.latex import latex
from sweep.verdict.terminal import FittedTable
from sweep.verdict.text_table import TextTable

USUAL_LIMIT = 20


class Tabulated(ABC):
    """Tables, then notes, then one sentence. `limit` is the most rows that a table shows."""

    @property
    @abstractmethod
    def sentence(self) -> str: ...

    @abstractmethod
    def text_tables(self, limit: int | None) -> list[TextTable]: ...

    @abstractmethod
    def shown_notes(self, limit: int | None) -> list[str]: ...

    @abstractmethod
    def to_json(self) -> str: ...

    @abstractmethod
    def to_csv(self) -> str: ...

    def to_markdown(self, limit: int | None = None) -> str:
        blocks = []
        for table in self.text_tables(limit):
            rule = [":--" if table.is_text(heading) else "--:" for heading in table.columns]
            heading, *rows = (map(for_markdown, row) for row in (table.columns, *table.rows))
            lines = "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows))
            blocks += [f"**{for_markdown(table.title)}**", lines, table.footnote]
        blocks.append("\n".join(f"- {for_markdown(note)}" for note in self.shown_notes(limit)))
        blocks.append(f"**{for_markdown(self.sentence)}**")
        return "\n\n".join(filter(None, blocks)) + "\n"

    def to_latex(self, limit: int | None = None) -> str:
        """Return `table` environments that need no package, with the notes as comments."""
        return latex(self.text_tables(limit), [*self.shown_notes(limit), self.sentence])

    def conclusion(self, limit: int | None = None) -> RenderableType:
        notes = (Text(printable(note), style="dim") for note in self.shown_notes(limit))
        return Group(*notes, Text(printable(self.sentence), style="bold"))

    def render(self, limit: int | None = None) -> RenderableType:
        """Return something for rich to print."""
        return Group(*map(FittedTable, self.text_tables(limit)), self.conclusion(limit))

    def __rich__(self) -> RenderableType:
        return self.render(USUAL_LIMIT)

    def _repr_markdown_(self) -> str:
        return self.to_markdown(USUAL_LIMIT)

    def __repr__(self) -> str:
        output = io.StringIO()
        Console(file=output, width=100, color_system=None, force_jupyter=False).print(self)
        return output.getvalue().rstrip()


def plain_records(columns: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """Return rows of Python values, with None for numbers that are unknown or infinite."""
    lists = []
    for column in columns.values():
        known = np.isfinite(column) if column.dtype == float else True
        lists.append(np.where(known, column.astype(object), np.array(None)).tolist())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def to_csv(records: list[dict[str, Any]], leading: Sequence[str] = ()) -> str:
    names = dict.fromkeys([*leading, *(name for record in records for name in record)])
    output = io.StringIO()
    writer = csv.DictWriter(output, list(names), lineterminator="\n")
    writer.writeheader()
    for record in records:
        inert = {name: for_spreadsheet(v) for name, v in record.items() if isinstance(v, str)}
        writer.writerow(record | inert)
    return output.getvalue()
