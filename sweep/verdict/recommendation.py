"""What a study concludes, and how that is put into words."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from solvers.components import Model
from sweep.analysis.costs import USABLE_SHARE
from sweep.analysis.metrics import Metric
from sweep.analysis.objectives import OBJECTIVES, ObjectiveName
from sweep.text import NOTHING, compact, counted, number, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

#: Restart r has one seed under every setting, so each stage of a study has its own numbers.
BLOCK = 1_000_000
PLAYOFF_START, FINAL_START = BLOCK, 2 * BLOCK

_MOST_ROWS = 20


class Figure(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float


class Measured(NamedTuple):
    """The objective of one setting on one instance, in the instance's units or in moves."""

    figure: Figure | None  # None where no restart gave a feasible result, or none hit
    restarts: int
    failed: int
    infeasible: int = 0


class InstanceResult(Model):
    instance: str
    role: str
    default: Measured
    tuned: Measured | None


class Recommendation(Model):
    """Every figure here comes from restarts that had no part in choosing the setting."""

    #: The `[settings]` table to use: the tuned one if `improved`, and otherwise the default.
    settings: dict[str, Any]
    improved: bool
    objective: ObjectiveName
    default_label: str
    #: The best finalist and its trial; None if the search found nothing that works.
    tuned_settings: dict[str, Any] | None
    tuned_label: str | None
    trial: int | None
    #: Its lead over the default, on the test instances if there are any: in standard deviations
    #: of a restart's result, or for "ert" the logarithm of how many times fewer moves it needs.
    gain: Figure | None
    instances: list[InstanceResult]
    is_scored: bool = False

    @property
    def metric(self) -> Metric:
        return OBJECTIVES[self.objective].metric.named_for(self.is_scored)

    @property
    def judges(self) -> list[InstanceResult]:
        """The instances that the verdict rests on."""
        return [result for result in self.instances if result.role == "test"] or self.instances

    @property
    def is_usable(self) -> bool:
        """Whether the setting to use gave a feasible result in most of its restarts."""
        return usable((one.tuned if self.improved else one.default) for one in self.judges)

    @property
    def sentence(self) -> str:
        advice = f"Use {self.tuned_label}" if self.improved else "Keep the default"
        if not self.is_usable:
            advice = "No setting can be recommended: most restarts failed or were infeasible"
        if self.gain is None:
            return (
                f"Tuning did not beat the default: it found no other setting that works. {advice}."
            )
        tests = sum(result.role == "test" for result in self.instances)
        where = f"on {counted(tests, 'test instance')}" if tests else "on fresh seeds"
        if OBJECTIVES[self.objective].counts_moves:
            value, low, high = (number(math.exp(min(x, 700))) for x in self.gain)
            size = f"reaches the target {value} times as fast"
        else:
            lead, lowest, highest = self.gain
            verb, ends = (
                ("leads", self.gain) if lead >= 0 else ("trails", (-lead, -highest, -lowest))
            )
            value, low, high = (f"{x:.2f}" for x in ends)
            size = f"{verb} by {value} standard deviations of a restart"
        if self.gain.low > 0 and not self.improved:
            return (
                f"Tuning did not beat the default {where}: most restarts of its best setting "
                f"failed or were infeasible. {advice}."
            )
        verdict = "beat" if self.improved else "did not beat"
        return (
            f"Tuning {verdict} the default {where}: its best setting {size} "
            f"(95% interval {low} to {high}). {advice}."
        )

    def __str__(self) -> str:
        return printable(self.sentence)

    def __rich__(self) -> RenderableType:
        from rich import box
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        objective = OBJECTIVES[self.objective]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for heading in ("instance", "role", "restarts", "default", "tuned"):
            justify: Any = "left" if heading in ("instance", "role") else "right"
            table.add_column(heading, justify=justify, overflow="fold")
        shown = sorted(self.instances, key=lambda result: result.role != "test")[:_MOST_ROWS]
        for result in shown:
            named = [printable(result.instance), result.role, f"{result.default.restarts:,}"]
            both = (_written(one, objective.counts_moves) for one in (result.default, result.tuned))
            table.add_row(*map(Text, [*named, *both]))
        notes = [f"default: {self.default_label}", f"tuned:   {self.tuned_label or NOTHING}"]
        if hidden := len(self.instances) - len(shown):
            notes.insert(0, f"and {counted(hidden, 'more instance')}, in tuning.json")
        title = self.metric.title.capitalize()
        return Group(
            Text(f"{title} on fresh seeds, with 95% intervals", style="bold"),
            table,
            *(Text(printable(note), style="dim") for note in notes),
            Text(f"\n{self}", style="bold"),
        )


def usable(results: Iterable[Measured | None]) -> bool:
    shares = [1 - (one.failed + one.infeasible) / one.restarts if one else 0.0 for one in results]
    return sum(shares) >= USABLE_SHARE * len(shares)


def _written(measured: Measured | None, counts_moves: bool) -> str:
    if measured is None:
        return NOTHING
    failures = f", {measured.failed:,} failed" if measured.failed else ""
    failures += f", {measured.infeasible:,} infeasible" if measured.infeasible else ""
    if measured.figure is None:
        return ("no result" if failures else "no hit") + failures
    value, low, high = measured.figure
    if counts_moves:
        return f"{compact(value)} ({compact(low)}–{compact(high)}){failures}"
    margin, digits = max(value - low, high - value), 7
    if value and margin:  # as many decimals as the margin has
        digits = 2 + math.floor(math.log10(abs(value))) - math.floor(math.log10(margin))
    return f"{number(value, min(max(digits, 2), 15))} ± {number(margin, 2)}{failures}"
