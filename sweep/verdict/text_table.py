"""A table whose cells are already text."""

from dataclasses import dataclass

DIAGNOSIS_NOTE = "A diagnosis gives the share of the budget that was wasted."
INTERVAL_NOTE = "Intervals are of the distance behind the best."

_TEXT_HEADINGS = (
    *("verdict", "diagnosis", "instance", "role", "budget", "best budget", "best setting"),
    *("ranked by", "model", "setting", "note"),
)


@dataclass(frozen=True)
class TextTable:
    """Unescaped text by heading. The first `essential` columns are always shown.

    `names` is the heading of the settings' labels, and `setting_ids` has one id per row, or none.
    """

    title: str
    columns: dict[str, list[str]]
    essential: int
    names: str
    footnote: str = ""
    setting_ids: tuple[str, ...] = ()

    def is_text(self, heading: str) -> bool:
        return heading == self.names or heading in _TEXT_HEADINGS

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))
