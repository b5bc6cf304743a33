"""Why a setting lost: read from its traces how its temperatures missed the useful range."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sweep.analysis.sample import Sample, read_sample
from sweep.analysis.symptoms import Symptoms, symptoms
from sweep.analysis.traces import Traces, read_traces
from sweep.results import Results, load

if TYPE_CHECKING:
    import pandas as pd

REMEDIES = {
    "too hot": "It wandered at random before it began to improve. Lower t0.",
    "too cold": "It only went downhill, into the nearest local optimum. Raise t0.",
    "never froze": "It was still wandering at the end. Cool faster, or lower t_final.",
    "froze early": "Nothing changed any more, long before the end. Cool more slowly.",
}


class Ailment(NamedTuple):
    name: str
    wasted: float | None

    def __str__(self) -> str:
        return f"{self.name} ({self.wasted:.0%} wasted)" if self.wasted else self.name

    @property
    def brief(self) -> str:
        return f"{self.name} {self.wasted:.0%}" if self.wasted else self.name


def _findings(found: Symptoms, cell: int) -> Iterator[Ailment]:
    if found.too_hot[cell]:
        yield Ailment("too hot", found.wasted_hot[cell])
    if found.too_cold[cell]:
        yield Ailment("too cold", None)
    if found.never_froze[cell]:
        yield Ailment("never froze", None)
    if found.froze_early[cell]:
        yield Ailment("froze early", found.wasted_frozen[cell])


def _symptoms(sample: Sample, traces: Traces) -> Symptoms:
    rows, count = sample.rows, len(sample.instances)
    instance_codes = {name: code for code, name in enumerate(sample.instances)}
    setting_codes = {name: code for code, name in enumerate(sample.settings["setting_id"])}
    # During a sweep the traces can be ahead of the runs; a spare last instance stands for that.
    instance = np.array([instance_codes.get(name, count) for name, _ in traces.cells])
    setting = np.array([setting_codes[name] for _, name in traces.cells])
    budgets = np.full((len(setting_codes), count + 1), np.nan)
    budgets[rows.setting, rows.instance] = rows.values["steps"]
    # A restart that follows a clock ends its schedule after however many moves it had time for.
    clocked = rows.take(rows.values["clocked"] & ~rows.values["stopped"])
    np.fmin.at(budgets, (clocked.setting, clocked.instance), clocked.values["steps_done"])
    # A duration is spent evenly from point to point, but not from move to move: hot ones are slow.
    is_timed = np.array([budget.unit == "duration" for budget in sample.budgets])
    is_timed, step = is_timed[sample.settings["budget"][setting]], traces.curves["step"]
    spent = np.where(traces.per_run(is_timed)[:, None], 0 * step + np.arange(step.shape[1]), step)
    longest = np.fmax.reduceat(np.fmax.reduce(spent, axis=1), traces.starts)
    return symptoms(
        replace(traces, curves=traces.curves | {"step": spent}),
        np.append(sample.signs, np.nan)[instance],
        np.where(is_timed, longest, budgets[setting, instance]),
    )


def findings(sample: Sample, traces: Traces) -> dict[tuple[str, str], list[Ailment]]:
    """Return what is wrong with each (instance, setting id) that has traces."""
    if not traces.cells:
        return {}
    found = _symptoms(sample, traces)
    return {key: list(_findings(found, cell)) for cell, key in enumerate(traces.cells)}


def summarise(found: dict[tuple[str, str], list[Ailment]], instances: set[str]) -> dict[str, str]:
    """Name for each setting what is wrong with it on at least half of these instances."""
    traced: Counter[str] = Counter()
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (instance, setting), cell in found.items():
        if instance in instances:
            traced[setting] += 1
            for finding in cell:
                shares[setting][finding.name].append(finding.wasted or 0.0)
    return {
        setting: ", ".join(
            Ailment(name, float(np.mean(wasted[name]))).brief
            for name in REMEDIES
            if 2 * len(wasted[name]) >= traced[setting]
        )
        for setting, wasted in shares.items()
    }


def diagnose(results: Results | str | os.PathLike[str]) -> pd.DataFrame:
    """Return one row per instance and setting, saying how its temperatures were mis-set.

    The flags are `too_hot`, `too_cold`, `never_froze` and `froze_early`. `wasted_hot` and
    `wasted_frozen` are shares of the budget; `diagnosis` and `remedy` say it in words.
    """
    import pandas as pd

    results = load(results)
    sample = read_sample(results)
    settings = sample.settings
    labels = dict(zip(settings["setting_id"], settings["setting"], strict=True))
    traces = read_traces(results, list(labels))
    table = pd.DataFrame(traces.cells, columns=["instance", "setting_id"])
    if not traces.cells:
        return table.reindex(columns=[*table, "setting", "diagnosis", "remedy", *Symptoms._fields])
    found = _symptoms(sample, traces)
    cells = [list(_findings(found, cell)) for cell in table.index]
    return table.assign(
        setting=table["setting_id"].map(labels),
        diagnosis=[", ".join(map(str, cell)) for cell in cells],
        remedy=[" ".join(REMEDIES[finding.name] for finding in cell) for cell in cells],
        **found._asdict(),
    ).sort_values(["instance", "setting"], ignore_index=True)
