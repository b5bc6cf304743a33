"""Say in plain words what a ranking shows, and what it does not."""

import numpy as np

from sweep.analysis.factors import ALL_BUDGETS
from sweep.analysis.ranking import Ranking, instances_needed
from sweep.analysis.sample import Sample
from sweep.text import counted, number

ENOUGH_RESTARTS = 8
NOTABLE_TEMPERATURE_RATIO = 3


def budget_name(ranking: Ranking) -> str:
    if ranking.budget == ALL_BUDGETS:
        return "every budget"
    return "the default budget" if ranking.steps is None else counted(ranking.steps, "step")


def short_label(label: str, ranking: Ranking) -> str:
    """Drop from a label what its table's title says: the steps, and what every setting has."""
    label = label.removesuffix(f" steps={ranking.budget}")
    return " ".join(word for word in label.split(" ") if word not in ranking.shared)


def sentence(sample: Sample, rankings: list[Ranking], by: str | None) -> str:
    """Say what to use, or that the data cannot tell yet."""
    if not rankings:
        if len(sample.failures):
            return "Every restart failed, so there is nothing to compare: see the `error` column."
        return "No restart has finished yet, so there is nothing to compare."
    if len(rankings) > 1 and all(len(ranking) == 1 for ranking in rankings):
        return "No two settings share a budget, so none is ranked: compare by steps instead."
    if len(rankings) == 1:
        advice = _advice(sample, rankings[0], by)
        return advice[0].upper() + advice[1:]
    largest = next(ranking for ranking in reversed(rankings) if len(ranking) > 1)
    return f"At {budget_name(largest)}, {_advice(sample, largest, by)} Budgets are ranked apart."


def _advice(sample: Sample, ranking: Ranking, by: str | None) -> str:
    columns = ranking.columns
    name = short_label(sample.settings["setting"][columns["code"][0]], ranking)
    name, noun = (f"{by} = {name}", "level") if by else (name, "setting")
    tied, worse = ranking.count("tied"), ranking.count("worse")
    if len(ranking) == 1:
        return f"only {name} has results, so there is nothing to compare it with."
    if ranking.metric.kind != "mean" and not columns["success"].any():
        return "no run hit the target, so this metric can't tell: compare by gap, or add steps."
    if not worse and not np.any(columns["effect"]) and _restarts(ranking) >= ENOUGH_RESTARTS:
        return f"all {len(ranking):,} {noun}s did equally well: use any, or try fewer steps."
    if not worse:
        more = "instances" if ranking.generalises else "restarts"
        return (
            f"the data can't tell yet: {name} leads, but no {noun} is clearly worse. "
            f"Add {more}, or take it if small differences don't matter."
        )
    others = f"the other {noun}" if worse == 1 else f"the {worse:,} other {noun}s"
    advice = f"use {name}: it beats {others}."
    if tied:
        advice = (
            f"use {name}: {counted(worse, noun)} {'is' if worse == 1 else 'are'} worse, "
            f"and {tied:,} {'is' if tied == 1 else 'are'} too close to call."
        )
    if failed := columns["failed"][0]:
        advice += f" But {failed:,} of its restarts failed."
    return advice


def _restarts(ranking: Ranking) -> float:
    """Return the typical number of restarts of a setting on one instance."""
    return float(np.median(ranking.columns["runs"])) / len(ranking.instances)


def scope(ranking: Ranking) -> str:
    """Say what a verdict is a claim about."""
    count = len(ranking.instances)
    if ranking.generalises:
        return f"Verdicts are for instances like these {count:,}; each counts as one observation."
    these = "this instance" if count == 1 else f"these {count} instances"
    needed = instances_needed(len(ranking))
    return f"Verdicts hold for {these} only; it takes {needed} instances to speak of others."


def notes(sample: Sample, rankings: list[Ranking], unfinished: int) -> list[str]:
    """List what limits the verdicts. Nothing is left out of a comparison without a note."""
    found = []
    if len(sample.failures):
        found.append(_failure_note(sample))
    if unfinished > 0:
        found.append(f"Restarts planned but not yet finished: {unfinished:,}.")
    elif short := sum(np.count_nonzero(ranking.columns["missing"]) for ranking in rankings):
        found.append(f"Rows with restarts missing: {short:,}. Pairs use the restarts they share.")
    if sample.confirming:
        found.append("Only the tuning's confirmation runs count: its search runs flatter winners.")
    elif sample.tuned:
        found.append("These are a tuning's search runs, which flatter the leaders: let it finish.")
    contested = [ranking for ranking in rankings if len(ranking) > 1]
    if any(_too_few(ranking) for ranking in contested):
        found.append(
            f"Under {ENOUGH_RESTARTS} restarts are too few to tell most differences, "
            "and their intervals are rough."
        )
    found += [note for ranking in contested[-1:] if (note := _ending_note(sample, ranking))]
    return found + [scope(ranking) for ranking in contested[-1:]]


def _too_few(ranking: Ranking) -> bool:
    return not ranking.generalises and _restarts(ranking) < ENOUGH_RESTARTS


def _failure_note(sample: Sample) -> str:
    note = f"Restarts that failed and are left out of the means: {len(sample.failures):,}."
    lost = np.setdiff1d(sample.failures.setting, np.flatnonzero(np.bincount(sample.rows.setting)))
    if len(lost):
        names = "; ".join(sample.settings["setting"][lost[:3]])
        more = f"; and {len(lost) - 3:,} more" if len(lost) > 3 else ""
        note += f" Unranked, as every restart failed: {names}{more}."
    return note


def _ending_note(sample: Sample, ranking: Ranking) -> str | None:
    """Warn where schedules differ in their final temperature as well as in shape."""
    if "schedule" not in sample.settings:
        return None
    code = ranking.columns["code"]
    if len(set(sample.settings["schedule"][code])) < 2:
        return None
    rows, instance = sample.rows, ranking.instances[0]
    chosen = (rows.instance == instance) & np.isin(rows.setting, code, kind="table")
    endings = rows.values["t_final"][chosen]
    lowest, highest = np.fmin.reduce(endings), np.fmax.reduce(endings)
    if not highest > NOTABLE_TEMPERATURE_RATIO * lowest:
        return None
    return (
        f"Final temperatures range from {number(lowest, 2)} to {number(highest, 2)} on "
        f"{sample.instances[instance]}, so these schedules differ in more than shape."
    )
