"""What a study adds to its results folder: its record, best.toml and an Optuna journal."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import optuna
from optuna.storages.journal import BaseJournalBackend

from solvers.errors import InputError
from sweep.plain_values import to_toml
from sweep.results import Results
from sweep.store.folder import Folder
from sweep.verdict.optuna_study import STUDY_NAME, as_study
from sweep.verdict.recommendation import Recommendation
from sweep.verdict.tuning_record import BEST_SPEC, JOURNAL, RECORD, Record, read_record

if TYPE_CHECKING:
    import pandas as pd


def write_record(folder: Folder, record: Record) -> None:
    folder.write_json(RECORD, record.model_dump(mode="json"), indent=None)


class _Lines(BaseJournalBackend):
    """A journal in memory, so that the file is written whole and at any URI."""

    def __init__(self, logs: list[dict[str, Any]]) -> None:
        self.logs = logs

    def read_logs(self, log_number_from: int) -> Iterable[dict[str, Any]]:
        return self.logs[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.logs += logs


def write_journal(folder: Folder, record: Record) -> None:
    """An open dashboard reads on from where it was, so a journal that is there only grows."""
    earlier = folder.read(JOURNAL) or b""
    try:
        lines = _Lines([json.loads(line) for line in earlier.splitlines()])
        storage = optuna.storages.JournalStorage(lines)
        told = optuna.load_study(study_name=STUDY_NAME, storage=storage).get_trials(deepcopy=False)
        is_same = all(
            old.params == new.params for old, new in zip(told, record.trials, strict=False)
        )
        if not (is_same and earlier.endswith(b"\n") and any(t.value is not None for t in told)):
            raise ValueError("it is of a study that has been begun anew")
    except (ValueError, KeyError, TypeError, AssertionError):
        earlier, lines = b"", _Lines([])
        storage = optuna.storages.JournalStorage(lines)
    known = len(lines.logs)
    as_study(record, storage)
    if added := "".join(json.dumps(log) + "\n" for log in lines.logs[known:]):
        folder.write(JOURNAL, earlier + added.encode())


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
        return as_study(self.record)
