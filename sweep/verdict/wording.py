"""Say in one sentence what a comparison shows."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from sweep.analysis.costs import USABLE_SHARE
from sweep.analysis.ranking import Ranking
from sweep.analysis.sample import ANY_BUDGET, RunLength, Sample
from sweep.text import counted, percent

if TYPE_CHECKING:
    from sweep.verdict.comparison import Comparison

ENOUGH_RESTARTS = 8
_MOST_NAMED = 3
_PLAIN_KEY = re.compile(r"(?<= )(?!t0=|steps=|sweeps=|duration=)[\w.]+=[^ ,()]+(?= |$)")
_BUDGET = re.compile(r" (?:steps|sweeps|duration)=\S+(?= |$)")


def length_name(budget: RunLength) -> str:
    if budget.unit == "duration":
        amount = budget.amount
        return (f"{amount:,.12g} s" if amount >= 1 else f"{1e3 * amount:.12g} ms") + " of CPU time"
    if budget.unit in ("steps", "sweeps"):
        return f"{budget.amount:,.15g} {budget.unit[:-1] if budget.amount == 1 else budget.unit}"
    return "every budget" if budget == ANY_BUDGET else "the default budget"


def budget_name(ranking: Ranking) -> str:
    if ranking.budget.unit == "default" and ranking.steps:
        return counted(ranking.steps, "step")
    return length_name(ranking.budget)


def listed(names: list[str], separator: str = ", ") -> str:
    more = len(names) - _MOST_NAMED
    return separator.join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def instances_name(sample: Sample, ranking: Ranking) -> str:
    names = [sample.instances[code] for code in ranking.instances]
    if len(names) == 1 or len(names) < len(sample.present):
        return listed(names)
    return counted(len(names), "instance")


def ranking_name(sample: Sample, ranking: Ranking) -> str:
    return f"{instances_name(sample, ranking)}, {budget_name(ranking)}"


def shared_words(labels: np.ndarray) -> tuple[str, ...]:
    """Return the `key=value` that all labels have, which a title can say once."""
    found = _PLAIN_KEY.findall(labels[0]) if len(labels) else []
    return tuple(word for word in found if all(f" {word} " in f"{label} " for label in labels))


def without_budget(label: str) -> str:
    return _BUDGET.sub("", label)


def short_label(label: str, ranking: Ranking) -> str:
    """Drop from a label what its table's title says: the budget, and what every setting has."""
    label = label if ranking.budget == ANY_BUDGET else without_budget(label)
    return " ".join(word for word in label.split(" ") if word not in ranking.shared)


def usual_restarts(ranking: Ranking) -> float:
    """Return the typical number of restarts of a setting on one instance."""
    return float(np.median(ranking.columns["runs"])) / len(ranking.instances)


def sentence(comparison: Comparison) -> str:
    """Say what to use, or that the data cannot tell yet."""
    sample, main, tuning = comparison.sample, comparison.main, comparison.evidence.tuning
    if comparison.recommendation:
        return comparison.recommendation.sentence
    if main is None:
        if len(sample.failures):
            return "Every restart failed, so there is nothing to compare: see the `error` column."
        return "No restart has finished yet, so there is nothing to compare."
    budgets = {ranking.budget for ranking in comparison.rankings}
    rivals = [one for one in comparison.rankings[::-1] if one.budget == main.budget]
    if len(main) == 1 and len(comparison.rankings) > 1:
        if len(rivals) > 1:
            nouns = f"levels of {comparison.by}" if comparison.by else "settings"
            return f"No two {nouns} ran on the same instance, so none is ranked."
        return (
            f"No two settings share a budget, so none is ranked: compare by {_unit(main)} instead."
        )
    parts = []
    for ranking in [main, *(one for one in rivals if one is not main and len(one) > 1)][
        :_MOST_NAMED
    ]:
        is_part = len(ranking.instances) < len(sample.present) or tuning
        places = [f"at {budget_name(main)}"] * (len(budgets) > 1)
        places += [f"on {instances_name(sample, ranking)}"] * bool(is_part)
        advice = f"{' '.join(places)}, " * bool(places) + _advice(comparison, ranking)
        parts.append(advice[0].upper() + advice[1:])
    parts += ["Budgets are ranked apart."] * (len(budgets) > 1)
    return " ".join(parts + ([f"Overall: {tuning.sentence}"] if tuning else []))


def _unit(ranking: Ranking) -> str:
    return ranking.budget.unit if ranking.budget.amount else "steps"


def _advice(comparison: Comparison, ranking: Ranking) -> str:
    sample, by, columns = comparison.sample, comparison.by, ranking.columns
    name = short_label(sample.settings["setting"][columns["code"][0]], ranking)
    name, noun = (f"{by} = {name}", "level") if by else (name, "setting")
    tied, worse = ranking.count("tied"), ranking.count("worse")
    usable = columns["usable"][0]
    if not ranking.count("best"):
        return f"no restart found a feasible solution, so no {noun} can be recommended."
    if usable < USABLE_SHARE:
        return (
            f"no {noun} can be recommended: {name} leads, but only {percent(usable, 2)} of its "
            "restarts gave a feasible result."
        )
    if len(ranking) == 1:
        return f"only {name} has results, so there is nothing to compare it with."
    if (
        ranking.metric.needs_target
        and ranking.metric.name != "gap"
        and not columns["success"].any()
    ):
        return "no run hit the target, so this metric can't tell: compare by gap, or add steps."
    tally = (
        f"{counted(worse, noun)} {_are(worse)} worse, and {tied:,} {_are(tied)} too close to call"
    )
    tally = tally if worse else f"no {noun} is clearly worse"
    if comparison.evidence.tuning:
        return f"by {ranking.metric.title}, {name} leads: {tally}."
    if failed := columns["failed"][0]:
        but = f" But {failed:,} of its restarts failed."
    else:
        but = (
            f" But {percent(1 - usable, 2)} of its restarts were infeasible." if usable < 1 else ""
        )
    if comparison.unfinished or sample.tuned:
        left = f"{counted(comparison.unfinished, 'restart')} to go"
        state = "the tuning unfinished" if sample.tuned else left
        opening = "no verdict yet" if worse else "the data can't tell yet"
        return f"{opening}, with {state}. So far {name} leads: {tally}.{but}"
    if not worse:
        return _undecided(sample, ranking, name, noun) + but
    others = f"the other {noun}" if worse == 1 else f"the {worse:,} other {noun}s"
    return f"use {name}: {tally}.{but}" if tied else f"use {name}: it beats {others}.{but}"


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _undecided(sample: Sample, ranking: Ranking, name: str, noun: str) -> str:
    if all(sample.instances[code] in sample.void_targets for code in ranking.instances):
        return (
            f"the starts already beat the target, and no {noun} is clearly worse: check it first."
        )
    if not np.any(ranking.columns["effect"]) and usual_restarts(ranking) >= ENOUGH_RESTARTS:
        all_hit = ranking.metric.kind != "effort" and np.all(ranking.columns.get("success", 0) == 1)
        remedy = "compare by metric 'time'" if all_hit else "try a smaller budget"
        return f"all {len(ranking):,} {noun}s did equally well: use any, or {remedy}."
    more = "instances" if ranking.generalises else "restarts"
    return (
        f"the data can't tell yet: {name} leads, but no {noun} is clearly worse. "
        f"Add {more}, or take it if small differences don't matter."
    )
