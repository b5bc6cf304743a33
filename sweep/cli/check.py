"""`sweep check`."""

from typing import Annotated

from typer import Exit, Option

import sweep
from sweep.cli.run import Overrides, SpecArgument, parse_overrides


def check(
    spec: SpecArgument,
    moves: Annotated[int, Option(min=1, metavar="N", help="Moves to try per problem.")] = 1000,
    overrides: Overrides = None,
) -> None:
    """Test your own problem for wrong deltas, aliased states and other mistakes."""
    from sweep.text import printable

    found = sweep.check(spec, moves, parse_overrides(overrides))
    for name, faults in found.items():
        if not faults:
            print(printable(f"{name}: no fault found"))
        for fault in faults:
            text = f"{name}: {'' if fault.is_fatal else 'warning: '}{fault}"
            print(*map(printable, text.splitlines()), sep="\n")
    if any(fault.is_fatal for faults in found.values() for fault in faults):
        raise Exit(1)
