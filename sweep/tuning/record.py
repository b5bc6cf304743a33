"""What a study adds to its results folder: its trials, its conclusion, and an Optuna journal."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import optuna
from optuna.distributions import BaseDistribution, json_to_distribution
from optuna.storages.journal import BaseJournalBackend
from optuna.trial import TrialState, create_trial

from solvers.components import Model
from solvers.errors import InputError
from sweep.plain_values import to_toml
from sweep.results import Results
from sweep.store.folder import Folder, StoreError
from sweep.tuning.options import ObjectiveName, quiet_optuna
from sweep.tuning.recommendation import Recommendation

if TYPE_CHECKING:
    import pandas as pd

RECORD, BEST_SPEC, JOURNAL = "tuning.json", "best.toml", "optuna.log"
STUDY_NAME = "anneal-sweep"


class TrialRecord(Model):
    trial: int
    state: Literal["complete", "dropped", "failed", "invalid"]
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
    recommendation: Recommendation | None = None  # until the study has ended

    @cached_property
    def space(self) -> dict[str, BaseDistribution]:
        return {name: json_to_distribution(text) for name, text in self.distributions.items()}

    def checked(self) -> Record:
        """Raise if a stored record names a parameter that it does not describe."""
        if strays := {name for trial in self.trials for name in trial.params} - self.space.keys():
            raise KeyError(min(strays))
        return self

    def frozen(self, trial: TrialRecord, **outcome: Any) -> optuna.trial.FrozenTrial:
        distributions = {name: self.space[name] for name in trial.params}
        return create_trial(params=trial.params, distributions=distributions, **outcome)

    def study(self, storage: optuna.storages.BaseStorage | None = None) -> optuna.Study:
        """Trials that were dropped from their race count as pruned."""
        with quiet_optuna():
            direction: Any = "maximize" if self.maximise else "minimize"
            study = optuna.create_study(storage=storage, study_name=STUDY_NAME, direction=direction)
        if self.recommendation:
            study.set_user_attr("recommendation", self.recommendation.sentence)
        for trial in self.trials:
            state = TrialState.FAIL if trial.rank is None else TrialState.PRUNED
            if trial.state == "complete" and trial.value is not None:
                state = TrialState.COMPLETE
            facts = trial.model_dump(exclude={"trial", "params", "value"}, exclude_none=True)
            study.add_trial(self.frozen(trial, state=state, value=trial.value, user_attrs=facts))
        return study


def read_record(folder: Folder) -> Record | None:
    stored = folder.read_json(RECORD)
    try:
        return None if stored is None else Record.parse(stored).checked()
    except (ValueError, TypeError, KeyError) as error:
        raise StoreError(
            f"{folder.describe(RECORD)} is damaged ({error}). The same `sweep tune` writes it anew"
        ) from None


def write_record(folder: Folder, record: Record) -> None:
    folder.write_json(RECORD, record.model_dump(mode="json"), indent=None)


class _Lines(BaseJournalBackend):
    """A journal in memory, so that the file is written whole and at any URI."""

    def __init__(self) -> None:
        self.logs: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> Iterable[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


def write_journal(folder: Folder, record: Record) -> None:
    lines = _Lines()
    record.study(optuna.storages.JournalStorage(lines))
    folder.write(JOURNAL, "".join(json.dumps(log) + "\n" for log in lines.logs).encode())


def write_best_spec(folder: Folder, spec: dict[str, Any], recommendation: Recommendation) -> None:
    tables = {key: value for key, value in spec.items() if key != "tune"}
    # With the study's seed, a run would repeat the very restarts that picked the setting.
    tables |= {"seed": (spec["seed"] + 1) % 2**53, "settings": recommendation.settings}
    folder.write(BEST_SPEC, f"# {recommendation}\n{to_toml(tables)}".encode())


class Tuned(Results):
    """The results of a study that has ended."""

    @cached_property
    def record(self) -> Record:
        record = read_record(self.folder)
        if record is None:
            raise InputError(f"{self.location} holds no study: it has no {RECORD}")
        return record

    @property
    def recommendation(self) -> Recommendation:
        if self.record.recommendation is None:
            raise InputError(f"the study in {self.location} has not ended; run it again")
        return self.record.recommendation

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row per trial, with a column for each parameter of the space."""
        import pandas as pd

        trials = self.record.trials
        facts = pd.DataFrame([trial.model_dump(exclude={"params"}) for trial in trials])
        return facts.join(pd.DataFrame([trial.params for trial in trials]))

    @cached_property
    def study(self) -> optuna.Study:
        """The trials as an Optuna study in memory, for `optuna.visualization` and the like."""
        return self.record.study()
