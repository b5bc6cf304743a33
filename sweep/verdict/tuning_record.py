"""The stored record of a tuning: its trials and its conclusion."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from solvers.components import Model
from sweep.analysis.objectives import ObjectiveName
from sweep.store.folder import Folder, StoreError
from sweep.verdict.recommendation import Recommendation

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

RECORD, BEST_SPEC, JOURNAL = "tuning.json", "best.toml", "optuna.log"


class TrialRecord(Model):
    trial: int
    state: Literal["complete", "dropped", "infeasible", "failed", "invalid"]
    params: dict[str, Any]
    setting: str | None = None
    setting_id: str | None = None
    restarts: int = 0  # on all instances together
    #: The objective over those restarts, on the scale of one instance. The search flatters it.
    value: float | None = None
    #: The share of the tried settings that are likely to be better.
    rank: float | None = None
    error: str | None = None


class Record(Model):
    objective: ObjectiveName
    scale_instance: str
    maximise: bool
    distributions: dict[str, str]  # as Optuna writes them
    trials: list[TrialRecord]
    planned_trials: int | None = None  # None where only time limits the search
    recommendation: Recommendation | None = None  # until the study has ended

    @cached_property
    def space(self) -> dict[str, BaseDistribution]:
        from optuna.distributions import json_to_distribution

        return {name: json_to_distribution(text) for name, text in self.distributions.items()}

    def checked(self) -> Record:
        """Raise if a stored record names a parameter that it does not describe."""
        known = self.distributions.keys()
        if strays := {name for trial in self.trials for name in trial.params} - known:
            raise KeyError(min(strays))
        return self


def read_record(folder: Folder) -> Record | None:
    stored = folder.read_json(RECORD)
    try:
        return None if stored is None else Record.parse(stored).checked()
    except (ValueError, TypeError, KeyError) as error:
        raise StoreError(
            f"{folder.describe(RECORD)} is damaged ({error}). The same `sweep tune` writes it anew"
        ) from None
