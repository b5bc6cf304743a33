"""`sweep list`: every component, with its formula and parameters."""

import textwrap
from collections.abc import Iterator
from typing import Any


def list_components() -> None:
    """Print the problems, schedules, T0 methods and acceptance rules, with their formulas."""
    from solvers.acceptance import ACCEPTANCES
    from solvers.problems.base import SOURCES, Source
    from solvers.problems.continuous.landscapes import LANDSCAPES
    from solvers.schedules import SCHEDULES
    from solvers.setting import Setting
    from solvers.solver import SOLVERS
    from solvers.temperatures import METHODS

    families: dict[str, Any] = {
        "Problems ([[problem]] kind)": SOURCES,
        "Solvers (solver)": SOLVERS,
        "Schedules (schedule), for levels k = 0 .. K": SCHEDULES,
        "T0 methods (t0, t_final), where Δ⁺ is an uphill change of cost": METHODS,
        "Acceptance rules (acceptance), where u is uniform on (0, 1)": ACCEPTANCES,
    }
    for title, family in families.items():
        print(title)
        for member in family:
            _show(2, f"{member.kind}: {member.formula}")
            _show(6, member.__doc__ or "")
            for line in _parameters(member, Source.model_fields if family is SOURCES else {}):
                _show(6, line)
        if family.own:
            _show(2, f'"file.py:name": your own function({", ".join(family.own.inputs)}, ...)')
        print()
    print("Functions (function)")
    for name, landscape in LANDSCAPES.items():
        _show(2, f"{name}: {landscape.formula}, within ±{landscape.half_range:g}")
    for title, model in (("Keys of every [[problem]]", Source), ("Keys of [settings]", Setting)):
        print(f"\n{title}")
        for line in _parameters(model, {}):
            _show(2, line)


def _parameters(model: Any, left_out: dict[str, Any]) -> Iterator[str]:
    from solvers.components import describe

    for name, field in model.model_fields.items():
        if name not in left_out:
            has_default = not field.is_required() and field.default not in (None, {})
            default = f" (default {describe(field.default).lower()})" if has_default else ""
            yield f"- {name}: {field.description}{default}"


def _show(indent: int, text: str) -> None:
    first, rest = " " * indent, " " * (indent + 2 * text.startswith("-") + 4 * (indent == 2))
    print(textwrap.fill(" ".join(text.split()), 100, initial_indent=first, subsequent_indent=rest))
