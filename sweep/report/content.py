"""A comparison, with what every part of its report shares: labels, colours and traces."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from solvers.errors import InputError
from sweep.analysis.costs import USABLE_SHARE
from sweep.analysis.ranking import Ranking
from sweep.analysis.traces import Traces, read_traces
from sweep.report.progress import progress
from sweep.report.style import DASHES, Pen
from sweep.results import Results, load
from sweep.store.folder import Folder
from sweep.verdict.comparison import compare
from sweep.verdict.scaling import Scaling, families, has_scaling, scaling_of
from sweep.verdict.wording import ranking_name, short_label

NO_TRACES = Traces([], np.zeros(0, dtype=int), {})


def folder_name(folder: Folder) -> str:
    """Return the last part of a path. The rest, and a URI's options, stay off a shared page."""
    return posixpath.basename(posixpath.normpath(folder.root or "/"))


@contextmanager
def tolerating(loss: str, results: Results, faults: list[str]) -> Iterator[None]:
    """Note a file that is missing or damaged, which costs a report only the part that needs it."""
    try:
        yield
    except (InputError, OSError) as error:
        reason, folder = str(error), results.folder
        for path in (folder.describe(""), folder.path("")):
            reason = reason.replace(path, "")
        if (fault := f"{loss}: {reason}") not in faults:
            faults.append(fault)


class Content:
    def __init__(
        self,
        results: Results | str | os.PathLike[str],
        metric: str | None = None,
        instance: str | None = None,
    ) -> None:
        self.results = load(results)
        self.progress = progress(self.results)  # before the rows, so no verdict is final too soon
        self.comparison = comparison = compare(self.results, metric=metric, instance=instance)
        self.sample, self.main = comparison.sample, comparison.main
        self.ids: list[str] = self.sample.settings["setting_id"].tolist()
        self.codes = {setting_id: code for code, setting_id in enumerate(self.ids)}
        #: The instances that have results.
        self.instances = [self.sample.instances[code] for code in self.sample.present]
        self.faults: list[str] = []

    @property
    def recommended(self) -> int | None:
        """The setting that the sentence is about."""
        if self.main is None or self.main.columns["usable"][0] < USABLE_SHARE:
            return None
        return int(self.main.columns["code"][0])

    @cached_property
    def is_decided(self) -> bool:
        """Whether the work has ended and tells which setting to use."""
        if self.progress.state != "finished" or self.main is None or self.recommended is None:
            return False
        return bool(self.comparison.recommendation or self.main.count("worse"))

    def full_label(self, code: int) -> str:
        return self.sample.settings["setting"][code]

    def label(self, code: int) -> str:
        """Return a label without what all settings share."""
        label = self.full_label(code)
        return short_label(label, self.main) if self.main and self.has_one_budget else label

    @property
    def has_one_budget(self) -> bool:
        return len(self.sample.budgets) == 1

    def subject(self, ranking: Ranking) -> str:
        """Name a ranking's instances, its budget and what its labels leave out."""
        return ", ".join([ranking_name(self.sample, ranking), *ranking.shared])

    def colours(self, setting_ids: Iterable[str]) -> list[str]:
        return [self.pen(self.codes[name]).colour for name in setting_ids]

    def pen(self, code: int) -> Pen:
        """A setting has one colour under all its budgets."""
        return Pen.numbered(self._arrivals[code])

    def pen_with_budget(self, code: int) -> Pen:
        """Where budgets are drawn together, dashes tell them apart. The largest has none."""
        if self.has_one_budget:
            return self.pen(code)
        larger = len(self.sample.budgets) - 1 - self.sample.settings["budget"][code]
        return self.pen(code)._replace(dash=DASHES[larger % len(DASHES)])

    @cached_property
    def _arrivals(self) -> list[int]:
        """Number the settings as their first results were stored, which later rows leave be."""
        whole = self.comparison.evidence.sample
        setting, family = whole.rows.setting, families(whole)
        used, first = np.unique(family[setting], return_index=True)
        order = dict.fromkeys([*used[np.argsort(first)].tolist(), *family.tolist()])
        numbers = {one: number for number, one in enumerate(order)}
        return [numbers[one] for one in family.tolist()]

    def traces(self, wanted: Iterable[int]) -> Traces:
        with tolerating("No curves are drawn", self.results, self.faults):
            return read_traces(self.results, [self.ids[code] for code in set(wanted)])
        return NO_TRACES

    @cached_property
    def bests(self) -> dict[str, dict[str, Any]]:
        with tolerating("No solutions are drawn", self.results, self.faults):
            return {best["instance"]: best for best in self.results.best()}
        return {}

    @cached_property
    def scaling(self) -> Scaling | None:
        comparison = self.comparison
        metric = "moves" if comparison.metric_asked and comparison.metric.name == "moves" else None
        return scaling_of(comparison, metric) if has_scaling(comparison) else None
