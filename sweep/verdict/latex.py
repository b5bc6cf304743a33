"""Tables as LaTeX that any engine compiles without a package."""

import unicodedata

from sweep.text import printable
from sweep.verdict.text_table import INTERVAL_NOTE, TextTable

ROWS_PER_FLOAT, FLOATS_PER_PAGE_BREAK = 20, 12
_LONGEST_UNWRAPPED = 24
_FIGURES = ("gap", "hit", "unsolved")
"""Columns that a paper's table has beyond the essential ones, as far as there is room."""
_MOST_COLUMNS = 6

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi".split()  # noqa: SIM905
_SPECIAL = {
    **{char: rf"\{char}" for char in "#$%&_"},
    **{char: f"${char}$" for char in "<>|"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break they would be its arguments
    **{chr(0x3B1 + place): rf"$\{name}$" for place, name in enumerate(_GREEK)},
    **{"{": r"$\{$", "}": r"$\}$", "\\": r"$\backslash$", "^": r"\^{}", "~": r"\~{}"},
    **{"-": "-{}", "`": r"\`{}", '"': "''", "–": "--", "×": r"$\times$", "±": r"$\pm$"},
    **{"σ": r"$\sigma$", "µ": r"$\mu$", "∞": r"$\infty$", "ß": r"\ss{}", "ø": r"\o{}"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _character(char: str) -> str:
    if char in _SPECIAL or char.isascii():
        return _SPECIAL.get(char, char)
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def for_latex(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _column(table: TextTable, heading: str) -> str:
    if not table.is_text(heading):
        return "r"
    is_long = max(map(len, table.columns[heading]), default=0) > _LONGEST_UNWRAPPED
    return r"p{0.3\linewidth}" if is_long else "l"


def _floats(table: TextTable) -> list[str]:
    headings = list(table.columns)[: table.essential]
    headings += [name for name in _FIGURES if name in table.columns and name not in headings]
    headings = headings[: max(table.essential, _MOST_COLUMNS)]
    head, *rows = (
        " & ".join(map(for_latex, row)) + r" \\"
        for row in (headings, *zip(*(table.columns[name] for name in headings), strict=True))
    )
    alignment = "".join(_column(table, heading) for heading in headings)
    floats = []
    for start in range(0, len(rows), ROWS_PER_FLOAT):
        caption = table.title + " (continued)" * bool(start) + "."
        caption = for_latex(caption + f" {INTERVAL_NOTE}" * ("behind" in headings))
        lines = [
            r"\begin{table}[htbp]",
            rf"\caption{{{caption}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\hline", head, r"\hline", *rows[start : start + ROWS_PER_FLOAT], r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines))
    return floats


def latex(tables: list[TextTable], comments: list[str]) -> str:
    floats = [one for table in tables for one in _floats(table)]
    # LaTeX holds only a few dozen floats that wait for a page.
    for place in range(FLOATS_PER_PAGE_BREAK, len(floats), FLOATS_PER_PAGE_BREAK):
        floats[place] = "\\clearpage\n" + floats[place]
    notes = "\n".join(f"% {for_latex(comment)}" for comment in comments)
    return "\n\n".join([notes, *floats]) + "\n"
