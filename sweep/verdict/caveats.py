"""The notes under a comparison. Nothing is left out of one, or adjusted, without a note."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sweep.analysis.factors import varying
from sweep.analysis.metrics import has_uneven_gaps
from sweep.analysis.ranking import Ranking
from sweep.analysis.sample import Sample
from sweep.analysis.statistics import instances_needed
from sweep.text import number
from sweep.verdict.wording import ENOUGH_RESTARTS, listed, usual_restarts

if TYPE_CHECKING:
    from sweep.verdict.comparison import Comparison

NOTABLE_TEMPERATURE_RATIO = 3
PRICED_NOTE = (
    "Restarts that ran side by side share one timing, so their times are their moves at the speed "
    "of the fullest groups."
)


def notes(comparison: Comparison) -> list[str]:
    sample, main = comparison.sample, comparison.main
    found = [*_factor_notes(comparison), *_loss_notes(comparison), *_coverage_notes(comparison)]
    if void := [
        name for code in sample.present if (name := sample.instances[code]) in sample.void_targets
    ]:
        found.append(
            f"The starts already beat the target of {listed(void)}, so nothing is ranked by it. "
            "Check its `target` and `sense`."
        )
    found += _tuning_notes(comparison)
    if main is None or len(main) == 1:
        return found
    found += _metric_notes(sample, main)
    if not main.generalises and usual_restarts(main) < ENOUGH_RESTARTS and not sample.tuned:
        found.append(
            f"Under {ENOUGH_RESTARTS} restarts are too few to tell most differences, "
            "and their intervals are rough."
        )
    found += _ending_notes(sample, main)
    return found if comparison.recommendation else [*found, _scope(main)]


def _scope(ranking: Ranking) -> str:
    count = len(ranking.instances)
    if ranking.generalises:
        return f"Verdicts are for instances like these {count:,}; each counts as one observation."
    these = "this instance" if count == 1 else f"these {count} instances"
    needed = instances_needed(len(ranking))
    return f"Verdicts hold for {these} only; it takes {needed} instances to speak of others."


def _factor_notes(comparison: Comparison) -> Iterator[str]:
    if not (comparison.by and comparison.rankings):
        return
    levels = comparison.evidence.prepared(comparison.metric)
    yield "Each level scores the average of its settings; its best setting may do far better."
    if not levels.balanced:
        yield (
            f"The levels of {comparison.by} were not run with the same other factors, "
            "so a difference may be due to those."
        )
    elif levels.left_out:
        yield f"Settings left out, as other levels have no counterpart: {levels.left_out:,}."


def _loss_notes(comparison: Comparison) -> Iterator[str]:
    sample, values = comparison.sample, comparison.sample.runs.values
    rule = "They are left out of the means, and count as worse than any result in the verdicts."
    if failed := int(values.get("failures", values["failed"]).sum()):
        note = f"Restarts that failed: {failed:,}. {rule}"
        lost = np.setdiff1d(sample.failures.setting, sample.runs.setting[values["failed"] < 1])
        if len(lost):
            key = f"{comparison.by} = " * bool(comparison.by)
            names = listed([key + name for name in sample.settings["setting"][lost]], "; ")
            note += f" Unranked, as every restart failed: {names}."
        yield note
    if any("feasible" in ranking.columns for ranking in comparison.rankings):
        yield f"Results are scores, and some restarts were infeasible. {rule}"


def _coverage_notes(comparison: Comparison) -> Iterator[str]:
    sample, rankings = comparison.sample, comparison.rankings
    if comparison.unfinished:
        yield f"Restarts planned but not yet finished: {comparison.unfinished:,}."
    elif short := sum(np.count_nonzero(ranking.columns["missing"]) for ranking in rankings):
        yield f"Rows with restarts missing: {short:,}. Pairs use the restarts they share."
    if comparison.recommendation:
        return
    if len({ranking.budget for ranking in rankings}) < len(rankings):
        yield "Not every setting ran on every instance, so each table has those that met."
    ranked = [code for ranking in rankings for code in ranking.instances]
    if len(unranked := np.setdiff1d(sample.present, ranked)):
        names = listed([sample.instances[code] for code in unranked])
        yield f"Left out, as only some of the settings ran there: {names}."


def _tuning_notes(comparison: Comparison) -> Iterator[str]:
    sample, tuning = comparison.sample, comparison.evidence.tuning
    if comparison.recommendation:
        tested = comparison.recommendation.judges[0].role == "test"
        yield (
            f"The first two rows are the tuning's final{', on the test instances alone' * tested}; "
            "any others lost its playoff. The default stays first unless it is clearly beaten."
        )
    elif sample.confirming:
        yield "Only the tuning's confirmation runs count: its search runs flatter winners."
        if tuning and len(tuning.judges) < len(sample.present):
            yield "Training and test instances are pooled here. The verdict rests on the test ones."
    elif sample.tuned:
        yield "These are a tuning's search runs, which flatter the leaders: let it finish."


def _metric_notes(sample: Sample, ranking: Ranking) -> Iterator[str]:
    metric, values, several = ranking.metric, sample.runs.values, len(ranking.instances) > 1
    if metric.is_timed and values["priced"].any():
        yield PRICED_NOTE
    if (values["hurried"] * (values["lanes"] > 1)).any():
        yield (
            "`max_seconds` cut whole groups of restarts short, so only large differences can be "
            "told from the machine's load. A `duration` counts CPU time, and tells more."
        )
    if metric.name == "time" and np.isnan(sample.rows.values["steps_done"]).any():
        yield "An outside solver does not say when it hit, so every run's whole time counts."
    if metric.kind == "effort" and several:
        yield "Instances add up by the geometric mean, so each weighs the same."
        if unsolved := int(np.isinf(ranking.cells).all(axis=0).sum()):
            yield f"Instances that no setting solved, which have no say: {unsolved:,}."
    is_uneven = metric.name == "gap" and (has_uneven_gaps(sample) or not ranking.relative_gaps)
    if several and (metric.in_problem_units or is_uneven):
        yield "Instances whose results spread widely weigh most here; by metric 'rank' none does."


def _ending_notes(sample: Sample, ranking: Ranking) -> Iterator[str]:
    """Warn where schedules differ in their final temperature as well as in shape."""
    rows, instance = sample.rows, ranking.instances[0]
    if "t_final" not in rows.values:
        return
    code = ranking.columns["code"]
    chosen = (rows.instance == instance) & np.isin(rows.setting, code, kind="table")
    endings = rows.values["t_final"][chosen]
    lowest, highest = (end.reduce(endings, initial=np.nan) for end in (np.fmin, np.fmax))
    if highest > NOTABLE_TEMPERATURE_RATIO * lowest and "schedule" in varying(sample, ranking):
        yield (
            f"Final temperatures range from {number(lowest, 2)} to {number(highest, 2)} on "
            f"{sample.instances[instance]}, so these schedules differ in more than shape."
        )
