"""A finished tuning as a ranking, whose verdicts are those of its recommendation."""

from dataclasses import replace

import numpy as np

from sweep.analysis.contests import contests
from sweep.analysis.metrics import Metric
from sweep.analysis.ranking import Ranking, rank_contest
from sweep.analysis.sample import Rows, Sample
from sweep.verdict.recommendation import FINAL_START, Recommendation


def judged_part(sample: Sample, recommendation: Recommendation) -> Sample:
    """Keep the instances that the verdict rests on, and of the final the restarts that counted."""
    ends = np.zeros(len(sample.instances), dtype=int)
    for result in recommendation.judges:
        if result.instance in sample.instances:
            ends[sample.instances.index(result.instance)] = FINAL_START + result.default.restarts
    return sample.only(sample.runs.restart < ends[sample.runs.instance])


def _pair(sample: Sample, final: Rows, recommendation: Recommendation) -> list[int]:
    """Find the default, and the tuned setting if there is one. Earlier finals left rows too."""
    codes, first = np.unique(final.setting, return_index=True)
    trial = final.values["trial"][first]
    is_tuned = trial == (np.nan if recommendation.trial is None else recommendation.trial)
    is_named = sample.settings["setting"][codes] == recommendation.default_label
    default = np.lexsort((trial, ~np.isnan(trial), ~is_named, is_tuned))[0]
    return [codes[default], *codes[is_tuned & (codes != codes[default])][:1]]


def final_ranking(sample: Sample, metric: Metric, recommendation: Recommendation) -> Ranking | None:
    """Rank the judged part. The final's two settings have its figures, others the playoff's."""
    rows = max(contests(sample, is_growing=True), key=len, default=None)
    if rows is None or not (is_final := rows.restart >= FINAL_START).any():
        return None
    pair = _pair(sample, rows.take(is_final), recommendation)
    pair = pair[::-1] if recommendation.improved else pair
    in_pair = np.isin(rows.setting, pair)
    everyone = rank_contest(sample, rows.take(in_pair | ~is_final), metric, pair[0])
    final = rank_contest(sample, rows.take(in_pair & is_final), metric, pair[0])
    everyone = everyone.take(np.argsort(~np.isin(everyone.columns["code"], pair), kind="stable"))

    columns, cells = everyone.columns, everyone.cells
    cells[: len(final)] = final.cells
    for name in columns.keys() & final.columns.keys():
        columns[name][: len(final)] = final.columns[name]
    behind = np.full((3, len(everyone)), np.nan)
    behind[0, 0] = 0.0
    if len(final) == 2 and (gain := recommendation.gain):
        behind[:, 1] = gain if recommendation.improved else (-gain.value, -gain.high, -gain.low)
        columns["verdict"][1] = "worse" if behind[1, 1] > 0 else "tied"
    if metric.kind == "effort":
        behind = np.exp(behind.clip(max=700))
    return replace(
        everyone,
        columns=columns | dict(zip(("behind", "behind_low", "behind_high"), behind, strict=True)),
        behind_unit="ratio" if metric.kind == "effort" else "sigma",
        is_final=True,
    )
