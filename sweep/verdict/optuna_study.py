"""A tuning's record as Optuna's own objects."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.trial import TrialState, create_trial

from sweep.verdict.tuning_record import Record, TrialRecord

STUDY_NAME = "anneal-sweep"


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Keep Optuna from logging each trial, and from calling its features experimental."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def frozen_trial(record: Record, trial: TrialRecord, **outcome: Any) -> optuna.trial.FrozenTrial:
    distributions = {name: record.space[name] for name in trial.params}
    return create_trial(params=trial.params, distributions=distributions, **outcome)


def as_study(record: Record, storage: optuna.storages.BaseStorage | None = None) -> optuna.Study:
    """Trials that were dropped from their race count as pruned. Those in `storage` stay."""
    with quiet_optuna():
        direction: Any = "maximize" if record.maximise else "minimize"
        study = optuna.create_study(
            storage=storage, study_name=STUDY_NAME, direction=direction, load_if_exists=True
        )
    advice = record.recommendation and record.recommendation.sentence
    if advice and advice != study.user_attrs.get("recommendation"):
        study.set_user_attr("recommendation", advice)
    for trial in record.trials[len(study.get_trials(deepcopy=False)) :]:
        state = TrialState.FAIL if trial.rank is None else TrialState.PRUNED
        if trial.state == "complete" and trial.value is not None:
            state = TrialState.COMPLETE
        facts = trial.model_dump(exclude={"trial", "params", "value"}, exclude_none=True)
        study.add_trial(
            frozen_trial(record, trial, state=state, value=trial.value, user_attrs=facts)
        )
    return study
