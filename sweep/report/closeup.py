"""The close look at one instance: which settings it holds, and their figures."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sweep.analysis.columns import alike_in
from sweep.analysis.sample import Sample
from sweep.analysis.statistics import partition
from sweep.analysis.traces import Traces
from sweep.plain_values import plain
from sweep.report import curves, drawings, result_figures
from sweep.report.chart import Chart
from sweep.report.content import Content, tolerating
from sweep.report.featured import Featured
from sweep.report.scaling_figures import instance_times
from sweep.report.shortfall import Shortfall
from sweep.verdict.comparison import Comparison

SWITCHED = ("distributions", "convergence", "temperature", "acceptance", "hits", "restarts")
"""The figures that draw the settings that the reader chose."""
KINDS = (SWITCHED[0], "solution", *SWITCHED[1:], "tts")
ALL_SHOWN_UP_TO, ALL_LISTED_UP_TO = 16, 32
LEADERS, LOSERS, OTHER_BUDGETS = 3, 4, 3
MOST_SOLUTION_CHARACTERS = 2000


@dataclass(frozen=True)
class Lineup:
    """The settings that have results on an instance, as codes of the sample."""

    content: Content
    instance: str

    @cached_property
    def alone(self) -> Comparison:
        """The comparison that `--instance` gives."""
        return self.content.comparison.on(self.instance)

    @cached_property
    def verdicts(self) -> dict[int, str]:
        """The recommended setting, and then each budget's from best to worst, largest first."""
        ranked = {
            code: verdict
            for ranking in self.alone.rankings[::-1]
            for code, verdict in zip(
                *(ranking.by_verdict.columns[name].tolist() for name in ("code", "verdict")),
                strict=True,
            )
        }
        first = self.content.recommended
        return dict(sorted(ranked.items(), key=lambda entry: entry[0] != first))

    @cached_property
    def leaders(self) -> list[int]:
        largest = self.alone.rankings[-1].by_verdict.columns["code"]
        return self.among([self.content.recommended, *largest[:LEADERS]])

    @cached_property
    def usual(self) -> list[int]:
        """Those shown at first: the leaders, losers down to the last, and other budgets' best."""
        if len(self.verdicts) <= ALL_SHOWN_UP_TO:
            return list(self.verdicts)
        *smaller, largest = (ranking.by_verdict.columns["code"] for ranking in self.alone.rankings)
        places = np.linspace(min(LEADERS, len(largest)) - 1, len(largest) - 1, LOSERS + 1)
        spare = max(OTHER_BUDGETS, LEADERS + LOSERS + 1 - len(largest))
        others = [codes[0] for codes in smaller[::-1][:spare]]
        return self.among([*self.leaders, *largest[places.round().astype(int)], *others])

    @property
    def listed(self) -> list[int]:
        """Those that have a switch from the start."""
        return list(self.verdicts) if len(self.verdicts) <= ALL_LISTED_UP_TO else self.usual

    def at_most(self, count: int) -> list[int]:
        """Return the usual ones, and then the best of the rest."""
        return self.among(
            list(dict.fromkeys([*self.usual, *self.verdicts]))[: max(count, len(self.usual))]
        )

    def among(self, codes: Collection[int | None]) -> list[int]:
        """Return those of some settings that ran here, in order."""
        wanted = set(codes)
        return [code for code in self.verdicts if code in wanted]


@dataclass(frozen=True)
class Closeup:
    lineup: Lineup
    featured: dict[int, Featured]
    charts: dict[str, Chart]
    solution: str
    faults: list[str]


def _featured(lineup: Lineup, codes: list[int], traces: Traces) -> dict[int, Featured]:
    content, rows = lineup.content, lineup.alone.sample.rows
    positions = {rows.setting[chosen[0]]: chosen for chosen in partition(rows.setting)}
    failed = np.bincount(lineup.alone.sample.failures.setting, minlength=len(content.ids))
    return {
        code: Featured(
            label=content.label(code),
            setting_id=content.ids[code],
            pen=content.pen_with_budget(code),
            verdict=lineup.verdicts[code],
            is_recommended=code == content.recommended,
            runs=rows.take(positions[code]),
            failed=int(failed[code]),
            curves=traces.of(lineup.instance, content.ids[code]),
        )
        for code in codes
    }


def _cost_scale(sample: Sample, sign: float) -> tuple[Shortfall, str, Callable[[Featured], float]]:
    """Return the scale of the annealed costs, a note on it, and where each setting's begin.

    Costs under other params, such as another penalty, have another offset.
    """
    values, sort = sample.rows.values, alike_in(sample.parameters, ("params",))
    best, group = values["best"], sort[values["parameters"]]
    note = " This is the cost that each setting anneals, not the score."
    if not np.ptp(group):
        return Shortfall.of(best, sign, np.nan), note, lambda _: 0.0

    def origin(setting: Featured) -> float:
        return sign * np.min(sign * best[group == sort[setting.runs.values["parameters"][0]]])

    return Shortfall(sign, 0.0, "best found with the same params", False), note, origin


def _outcome_charts(lineup: Lineup, featured: list[Featured]) -> dict[str, Chart | None]:
    sample, name = lineup.alone.sample, lineup.instance
    values, code = sample.rows.values, sample.instances.index(name)
    scores, sign = values["score"], sample.signs[code]
    shortfall = Shortfall.of(scores, sign, sample.targets[code])
    charts = {
        "distributions": result_figures.distributions(featured, shortfall),
        "hits": result_figures.hits(featured),
        "restarts": result_figures.long_or_short(featured, shortfall),
    }
    if traced := [(setting, setting.curves) for setting in featured if setting.curves is not None]:
        outside = [setting for setting in featured if not setting.counts_moves]
        scale = _cost_scale(sample, sign) if sample.is_scored else (shortfall, "", lambda _: 0.0)
        charts["convergence"] = curves.convergence(traced, outside, *scale)
        charts["temperature"] = curves.temperature(traced)
        charts["acceptance"] = curves.acceptance(traced)
    return charts


def _shortened(solution: Any) -> str:
    text = json.dumps(plain(solution), ensure_ascii=False)
    return text[:MOST_SOLUTION_CHARACTERS] + "…" * (len(text) > MOST_SOLUTION_CHARACTERS)


def closeup(lineup: Lineup, codes: list[int], traces: Traces) -> Closeup:
    """Draw some settings on an instance. What a damaged folder cannot give is noted."""
    content, name = lineup.content, lineup.instance
    featured = _featured(lineup, codes, traces)
    drawn = _outcome_charts(lineup, list(featured.values()))
    faults: list[str] = []
    if best := content.bests.get(name):
        code = content.codes.get(best["setting_id"])
        found_by = f"setting {best['setting_id']}" if code is None else content.full_label(code)
        with tolerating("The best solution is not drawn", content.results, faults):
            drawn["solution"] = drawings.solution(content.results, best, found_by)
    drawn["tts"] = instance_times(content, name)
    # Labels leave out the budget only where there is one.
    whole = content.subject(lineup.alone.rankings[0]) if content.has_one_budget else name
    charts = {
        f"{kind}/{name}": replace(chart, subject=whole if kind in SWITCHED else name)
        for kind in KINDS
        if (chart := drawn.get(kind))
    }
    solution = _shortened(best["solution"]) if best else ""
    return Closeup(lineup, featured, charts, solution, faults)
